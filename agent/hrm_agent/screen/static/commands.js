// Corrections. Each button carries its whole command, so it acts on what it was drawn for, whatever arrives since.

const dialog = document.querySelector("dialog");
const toast = document.querySelector("#toast");
const PATIENCE_MS = 10000;
let fading;
// All the dialogs as they were when the first was opened, so that one that leads to another stays on its study.
let dialogs;

export function say(text, failed = false) {
  const inDialog = failed && dialog.open;
  const place = inDialog ? dialog.querySelector(".error") : toast;
  place.textContent = text;
  toast.classList.toggle("error", failed);
  clearTimeout(fading);
  fading = setTimeout(() => (toast.textContent = ""), failed ? 9000 : 3500);
}

// A refusal is worded for integrators: it starts with a field's name.
async function why(response) {
  if (response.status !== 422) return response.text();
  return (await response.json()).message.replace(/^\w+: /, "").replace(/^./, (first) => first.toUpperCase());
}

// Resolves to whether the agent took the command.
export async function send(command) {
  const command_id = `screen-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  // A symptom is felt when its button is pressed, and not when that was drawn.
  const recorded_at = command.action === "note_symptom" ? new Date().toISOString() : undefined;
  try {
    const response = await fetch("/commands", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...command, command_id, recorded_at }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (!response.ok) say(`Not done. ${await why(response)}`, true);
    return response.ok;
  } catch {
    say("The agent did not answer, so this may not have been saved. Check once it is back.", true);
    return false;
  }
}

// The screen has turned to another study. Only a dialog that holds someone's writing stays open, on its own.
export function leaveDialog() {
  const fields = [...dialog.querySelectorAll("textarea, input:not([type=checkbox])")];
  if (!dialog.open || !fields.some((field) => field.value !== field.defaultValue)) dialog.close();
  else say("The screen has turned to another study. This still concerns the one in the title.", true);
}

async function act(command, done) {
  const asking = dialog.firstChild;
  const taken = await send(command);
  if (taken && dialog.firstChild === asking) dialog.close();
  if (taken) say(done);
  return taken;
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  // The second of a double tap would land on whichever button has just taken the first one's place.
  if (detail > 1) return;
  if (button?.dataset.command) act(JSON.parse(button.dataset.command), button.dataset.done);
  else if (button?.dataset.dialog) {
    if (!dialog.open) dialogs = document.querySelector("#dialogs").cloneNode(true);
    const content = dialogs.querySelector(`[data-dialog-content="${button.dataset.dialog}"]`);
    dialog.replaceChildren(...content.cloneNode(true).childNodes);
    dialog.setAttribute("aria-label", dialog.querySelector("h2").textContent);
    if (!dialog.open) dialog.showModal();
    dialog.querySelector("input, textarea, button:enabled").focus();
  } else if (button && "close" in button.dataset) dialog.close();
});

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const command = JSON.parse(form.dataset.command);
  for (const field of form.querySelectorAll("[name]")) {
    const value = field.type === "checkbox" ? field.checked : field.value.trim();
    if (field.type === "radio") {
      // Only an answer that was changed is sent, since the console may have given another meanwhile.
      if (field.checked && !field.defaultChecked) command[field.name] = JSON.parse(value);
    } else if (field.type === "checkbox" && field.hasAttribute("value")) {
      command[field.name] = [...(command[field.name] ?? []), ...(value ? [field.value] : [])];
    } else if (value !== "") command[field.name] = value;
  }
  const button = form.querySelector("button");
  button.disabled = true;
  const taken = await act(command, form.dataset.done);
  button.disabled = false;
  if (taken && command.action === "start" && location.search) location.assign("/");
});
