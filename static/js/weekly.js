// Dragging a section to its place. Its arrow buttons do the same from the keyboard.
let dragged = null;
const rowOf = (event) => event.target.closest?.(".arranged li");

document.addEventListener("dragstart", (event) => { dragged = rowOf(event); });
document.addEventListener("dragover", (event) => { if (dragged && rowOf(event)) event.preventDefault(); });
document.addEventListener("drop", (event) => {
  const row = rowOf(event);
  if (!dragged || !row) return;
  event.preventDefault();
  const { top, height } = row.getBoundingClientRect();
  const before = event.clientY < top + height / 2 ? row : row.nextElementSibling;
  const source = row.closest("form");
  htmx.ajax("POST", source.action, { source, values: { move: dragged.dataset.key, before: before?.dataset.key ?? "" } });
});

document.addEventListener("click", (event) => {
  const question = event.target.dataset?.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
// Someone else has changed or published the pack: show it as it now is.
document.addEventListener("htmx:responseError", () => location.reload());
