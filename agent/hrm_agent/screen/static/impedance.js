// Impedance is drawn over the plot on request. The choice holds for every swallow, until the page is reloaded.

export function showChoice() {
  const shown = document.body.classList.contains("with-impedance");
  document.querySelector("[data-impedance]")?.setAttribute("aria-pressed", shown);
}

document.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-impedance]")) return;
  document.body.classList.toggle("with-impedance");
  showChoice();
});
