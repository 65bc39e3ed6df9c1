element.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-item]");
  if (!button) return;
  const wasPressed = button.getAttribute("aria-pressed") === "true";
  for (const each of button.parentElement.children) {
    each.setAttribute("aria-pressed", String(each === button && !wasPressed));
  }
  const { item, index, rating } = button.dataset;
  trigger("click", { item, index: Number(index), rating: wasPressed ? 0 : Number(rating) });
});
