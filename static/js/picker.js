// Choosing cells of a result's grid fills in the picker form and sends it. The form alone serves the keyboard.

const form = document.querySelector("form.picker");
let anchor = null;
let pointer = "";

function cellOf(event) {
  const cell = event.target.closest(".picked .output-grid tbody td");
  return cell?.closest(".output-grid").querySelector("script") ? cell : null;
}

// The rows, then the columns, from one cell to another. The first column holds the rows' labels.
function between(from, to) {
  const ends = (place) => [place(from), place(to)].sort((a, b) => a - b);
  return [ends((cell) => cell.parentElement.sectionRowIndex), ends((cell) => cell.cellIndex - 1)];
}

function mark(from, to) {
  const spans = between(from, to);
  for (const cell of from.closest("tbody").querySelectorAll("td")) {
    const inside = between(cell, cell).every(([place], axis) => spans[axis][0] <= place && place <= spans[axis][1]);
    cell.classList.toggle("marked", inside);
  }
}

function choose(from, to) {
  const choices = JSON.parse(from.closest(".output-grid").querySelector("script").textContent);
  const spans = between(from, to);
  Object.entries(choices).forEach(([key, values], axis) => {
    form.elements[key].value = values.slice(spans[axis][0], spans[axis][1] + 1).join(",");
  });
  mark(from, to);
  form.requestSubmit();
}

if (form) {
  let reached = null;
  document.addEventListener("pointerdown", (event) => {
    pointer = event.pointerType;
    anchor = reached = event.button === 0 ? cellOf(event) : null;
  });
  document.addEventListener("pointerover", (event) => {
    if (anchor && pointer === "mouse" && cellOf(event)) mark(anchor, (reached = cellOf(event)));
  });
  document.addEventListener("pointercancel", () => (anchor = null)); // a finger that scrolls chooses nothing
  document.addEventListener("pointerup", () => {
    if (anchor) choose(anchor, reached);
    anchor = null;
  });
  form.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.successful) history.replaceState(null, "", event.detail.xhr.responseURL);
  });
}
