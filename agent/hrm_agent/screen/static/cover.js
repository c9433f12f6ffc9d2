// The patient may see the screen, so findings stay covered until someone asks for them.

export function cover(covered) {
  document.body.classList.toggle("covered", covered);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cover]");
  if (!button) return;
  const covering = button.dataset.cover === "on";
  cover(covering);
  document.querySelector(`[data-cover="${covering ? "off" : "on"}"]`)?.focus();
});
