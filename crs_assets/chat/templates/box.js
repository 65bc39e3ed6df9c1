// Gradio's own box is emptied a moment later, which wipes what has been typed since.
element.addEventListener("submit", (event) => {
  event.preventDefault();
  const input = element.querySelector("input");
  if (input.value.trim()) trigger("submit", { text: input.value });
  input.value = "";
});
element.querySelector("input")?.focus();
