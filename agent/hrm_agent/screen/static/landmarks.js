// Dragging a landmark, by finger, mouse or keys. Letting go, or Enter, has the agent measure again.

import { say, send } from "./commands.js";

const KEY_STEPS_CM = { ArrowUp: -0.1, ArrowDown: 0.1, PageUp: -1, PageDown: 1 };
const SLIP_PX = 4;
let held = null;

function take(level) {
  const plot = level.closest(".plot");
  const fromCm = Number(level.dataset.cm);
  held = {
    level,
    plot,
    fromCm,
    cm: fromCm,
    source: plot.dataset.source,
    lengthCm: Number(plot.dataset.lengthCm),
    labelY: parseFloat(level.style.getPropertyValue("--label-y")),
  };
}

function place({ level, cm, fromCm, lengthCm, labelY }) {
  const y = (100 * cm) / lengthCm;
  const movedLabelY = Math.min(Math.max(labelY + (100 * (cm - fromCm)) / lengthCm, 0), 100);
  level.classList.toggle("held", cm !== fromCm);
  level.style.setProperty("--y", `${y}%`);
  level.style.setProperty("--label-y", `${movedLabelY}%`);
  level.querySelector("line").setAttribute("y1", `${y}%`);
  level.querySelector("line").setAttribute("y2", `${movedLabelY}%`);
  level.querySelector("small").textContent = level.matches(".unplaced:not(.held)") ? "?" : cm.toFixed(1);
  level.querySelector(".label").setAttribute("aria-valuenow", cm);
  level.querySelector(".label").setAttribute("aria-valuetext", `${cm} cm`);
}

function moveTo(cm) {
  held.cm = Math.min(Math.max(Math.round(cm * 10) / 10, 0), held.lengthCm);
  place(held);
}

function cancel() {
  if (held) moveTo(held.fromCm);
  held = null;
}

async function apply() {
  const move = held;
  held = null;
  if (move.cm === move.fromCm) return;
  const name = move.level.querySelector(".label").title;
  const command = { ...JSON.parse(move.plot.dataset.move), landmark: move.level.dataset.landmark, cm: move.cm };
  if (await send(command)) say(`${name} moved to ${move.cm.toFixed(1)} cm, and measured again.`);
  else if (stillShown(move)) place({ ...move, cm: move.fromCm });
}

function stillShown({ level, plot, source }) {
  return level.isConnected && plot.dataset.source === source;
}

// An update redraws the plot under the finger. A drag goes on only if it is still the same swallow.
export function resumeDrag() {
  if (held && stillShown(held)) place(held);
  else held = null;
}

document.addEventListener("pointerdown", (event) => {
  const level = event.target.closest(".level:has([role=slider])");
  if (!level || event.button !== 0 || !event.isPrimary) return;
  cancel();
  event.preventDefault();
  level.querySelector(".label").focus({ focusVisible: false });
  take(level);
  Object.assign(held, { pointer: event.pointerId, startY: event.clientY });
  event.target.setPointerCapture(event.pointerId);
});

document.addEventListener("pointermove", (event) => {
  if (held?.pointer !== event.pointerId) return;
  const movedPx = event.clientY - held.startY;
  held.dragging ||= Math.abs(movedPx) > SLIP_PX;
  if (held.dragging) moveTo(held.fromCm + (movedPx / held.level.clientHeight) * held.lengthCm);
});

document.addEventListener("pointerup", (event) => held?.pointer === event.pointerId && apply());
document.addEventListener("pointercancel", cancel);
document.addEventListener("focusout", ({ target }) => held?.level.contains(target) && cancel());

document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[role=slider]")) return;
  if (event.key in KEY_STEPS_CM) {
    if (!held) take(event.target.closest(".level"));
    moveTo(held.cm + KEY_STEPS_CM[event.key]);
    say("Enter measures again. Escape puts it back.");
  } else if (event.key === "Enter" && held) apply();
  else if (event.key === "Escape") cancel();
  else return;
  event.preventDefault();
});
