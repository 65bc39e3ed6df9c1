// Gradio's own box is emptied a moment later, which wipes what has been typed since.
element.addEventListener("submit", (event) => {
  event.preventDefault();
  const input = element.querySelector("input");
  const text = input.value;
  input.value = "";
  if (!text.trim()) return;
  trigger("submit", { text });
  // If the server is away, the message comes back into the box.
  fetch("gradio_api/app_id").catch(() => (input.value = `${text} ${input.value}`.trim()));
});
element.querySelector("input")?.focus();
