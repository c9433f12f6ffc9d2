// Corrections. Each button carries its whole command, so it acts on what it was drawn for, whatever arrives since.

const dialog = document.querySelector("dialog");
const toast = document.querySelector("#toast");
const PATIENCE_MS = 10000;
let fading;

export function say(text, failed = false) {
  const inDialog = failed && dialog.open;
  const place = inDialog ? dialog.querySelector(".error") : toast;
  place.textContent = text;
  toast.classList.toggle("error", failed);
  clearTimeout(fading);
  fading = setTimeout(() => (toast.textContent = ""), failed ? 9000 : 3500);
}

// A refusal starts with the field's name, which is for integrators.
async function why(response) {
  return response.status === 422 ? (await response.json()).message.replace(/^\w+: (.)/, (_, first) => first.toUpperCase()) : response.text();
}

// Resolves to whether the agent took the command.
export async function send(command) {
  try {
    const response = await fetch("/commands", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...command, command_id: `screen-${crypto.getRandomValues(new Uint32Array(3)).join("-")}` }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (!response.ok) say(`Not done. ${await why(response)}`, true);
    return response.ok;
  } catch {
    say("The agent did not answer, so this may not have been saved. Check once it is back.", true);
    return false;
  }
}

let busy = false;
async function act(command, done) {
  if (busy) return false;
  busy = true;
  const taken = await send(command);
  if (taken) {
    dialog.close();
    say(done);
  }
  // A double tap would otherwise land on the button that has just taken this one's place.
  setTimeout(() => (busy = false), taken ? 250 : 0);
  return taken;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.command) act(JSON.parse(button.dataset.command), button.dataset.done);
  else if (button?.dataset.dialog) {
    const content = document.querySelector(`#app [data-dialog-content="${button.dataset.dialog}"]`);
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
    if (value !== "") command[field.name] = value;
  }
  if ((await act(command, form.dataset.done)) && command.action === "start" && location.search) location.assign("/");
});
