// The patient may see the screen, so findings stay covered until someone asks for them.

// Whoever asked has probably left after this long without a touch, and the next patient may come in.
const UNATTENDED_MS = 60000;
let unattended;

export function cover(covered) {
  document.body.classList.toggle("covered", covered);
  // A dialog that was left open keeps its writing, which shows again at the next touch or key.
  document.querySelector("dialog")?.classList.toggle("veiled", covered);
}

function attend() {
  clearTimeout(unattended);
  if (!("uncovered" in document.body.dataset)) unattended = setTimeout(() => cover(true), UNATTENDED_MS);
}

for (const sign of ["pointerdown", "pointermove", "keydown", "wheel"]) document.addEventListener(sign, attend);
attend();
for (const sign of ["pointerdown", "keydown", "input"]) {
  document.addEventListener(sign, () => document.querySelector("dialog")?.classList.remove("veiled"));
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cover]");
  if (!button) return;
  const covering = button.dataset.cover === "on";
  cover(covering);
  document.querySelector(`[data-cover="${covering ? "off" : "on"}"]`)?.focus();
});
