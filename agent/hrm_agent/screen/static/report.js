// The report as the agent serves it: it prints, and is covered when left unattended.

import "./cover.js";

document.querySelector("#print").addEventListener("click", () => print());
