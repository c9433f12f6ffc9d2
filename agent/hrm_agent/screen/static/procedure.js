// Keeps the procedure screen live, and says so plainly when it is not.

import { leaveDialog } from "./commands.js";
import { cover } from "./cover.js";
import { showChoice } from "./impedance.js";
import { resumeDrag } from "./landmarks.js";
import { morph } from "./morph.js";

const body = document.body;
const app = document.querySelector("#app");
// A pulled cable or a frozen agent closes nothing, so silence counts as a loss.
const SILENCE_MS = 3 * Number(body.dataset.beatMs);
const RETRY_MS = 1000;
let socket, watchdog, readyAt, ticking;

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/live`);
  socket.onopen = () => socket.send(location.search);
  socket.onclose = lose;
  socket.onmessage = ({ data }) => {
    const { broker, healthy, html, wait_s } = JSON.parse(data);
    expectBeat();
    body.classList.remove("gone");
    body.classList.toggle("no-broker", !broker);
    body.classList.toggle("stalled", !healthy);
    if (html) show(html, wait_s);
    reloadBrokenPlots();
  };
  expectBeat();
}

// A browser never asks again for a picture that failed to load, as one does while the agent is away.
function reloadBrokenPlots() {
  for (const image of app.querySelectorAll("img")) {
    if (image.complete && !image.naturalWidth) image.setAttribute("src", image.getAttribute("src"));
  }
}

function expectBeat() {
  clearTimeout(watchdog);
  watchdog = setTimeout(lose, SILENCE_MS);
}

function lose() {
  clearTimeout(watchdog);
  socket.onclose = socket.onmessage = null;
  socket.close();
  body.classList.add("gone");
  setTimeout(retry, RETRY_MS);
}

// Browsers slow down sockets that keep failing, and hide why. A plain request finds the agent sooner.
async function retry() {
  const answer = await fetch("/live", { signal: AbortSignal.timeout(SILENCE_MS) }).catch(() => null);
  if (answer?.status === 401) location.reload();
  else if (answer?.ok) connect();
  else setTimeout(retry, RETRY_MS);
}

function show(html, waitS) {
  const study = () => app.querySelector(".top").dataset.study;
  const current = () => app.querySelector(".slot[aria-current]");
  const doubted = () => app.querySelector('.guide [data-dialog="patient"]');
  const [studyBefore, swallowBefore, doubtedBefore] = [study(), current()?.href, doubted()];
  const wanted = document.createElement("template");
  wanted.innerHTML = html;
  morph(app, wanted.content);
  if (study() !== studyBefore) leaveDialog();
  // A second patient may also come under the first one's id.
  if (study() !== studyBefore || (doubted() && !doubtedBefore)) cover(!("uncovered" in body.dataset));
  if (current()?.href !== swallowBefore) current()?.scrollIntoView({ block: "nearest", inline: "nearest" });
  document.title = app.querySelector(".top").dataset.title;
  resumeDrag();
  showChoice();
  countDown(waitS);
}

function countDown(waitS) {
  readyAt = performance.now() + 1000 * waitS;
  tick();
}

function tick() {
  clearTimeout(ticking);
  const dial = app.querySelector(".countdown");
  if (!dial) return;
  const leftMs = Math.max(readyAt - performance.now(), 0);
  const leftS = Math.ceil(leftMs / 1000);
  // The agent cannot tell when the patient has been turned or a fault mended, so the dial then never says go.
  const go = !leftS && "ready" in dial.dataset;
  dial.hidden = !leftS && !go;
  dial.classList.toggle("ready", go);
  dial.style.setProperty("--left", leftS / dial.dataset.intervalS);
  dial.querySelector("b").textContent = go ? "✓" : leftS;
  dial.querySelector("small").textContent = go ? "ready" : "s to wait";
  if (leftS) ticking = setTimeout(tick, (leftMs % 1000) + 5);
}

app.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-view]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (socket.readyState !== WebSocket.OPEN) return;
  history.replaceState(null, "", link.href);
  socket.send(location.search);
});

countDown(Number(body.dataset.waitS));
connect();
