// The filter form. It edits only its own keys of the address bar, so a link's other filters are kept.

const form = document.getElementById("filters");
const fields = form.elements;
const toggle = document.getElementById("category");
const list = document.getElementById("categories");
let typing; // a timer, while a date is being typed
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const ticked = () => [...list.querySelectorAll(":checked")].map((box) => box.value);

function openList(open) {
  list.hidden = !open;
  toggle.setAttribute("aria-expanded", open);
}

/** Calls `changed(query)` with the address bar's query as each edit leaves it. */
export function watchFilters(changed) {
  const edit = (values) => {
    const query = new URLSearchParams(location.search);
    for (const [key, value] of Object.entries(values)) {
      query.delete(key);
      for (const one of [value].flat()) if (one) query.append(key, one);
    }
    changed(query);
  };
  const dates = () => {
    typing = undefined;
    const [from, to] = [fields.from.value, fields.to.value];
    if (fields.from.validity.valid && fields.to.validity.valid) edit({ from, to, period: from || to ? "" : "all" });
  };
  const period = (value) => {
    if (value) edit({ period: value, from: "", to: "" });
    else if (fields.from.value || fields.to.value) dates();
  };
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    typing = clearTimeout(typing);
    if (target.type === "date") typing = setTimeout(dates, 400); // it changes with every digit typed
    else if (target.name === "period") period(target.value);
    else if (target.name === "category") edit({ category: ticked() });
    else if (target.name === "layer" && !hasRates()) edit({ layer: target.value, measure: "" });
    else edit({ [target.name]: target.value });
  });
  toggle.addEventListener("click", () => openList(list.hidden));
  list.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    openList(false);
    toggle.focus();
    edit({ category: [] });
  });
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, ({ target }) => toggle.parentNode.contains(target) || openList(false));
  }
  toggle.parentNode.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || list.hidden) return;
    event.stopPropagation();
    openList(false);
    toggle.focus();
  });
}

const hasRates = () => fields.layer.selectedOptions[0]?.hasAttribute("data-rates");

/** Show the filters as the server understood them. */
export function showFilters({ values, chosen, groups, categories }) {
  for (const [name, value] of Object.entries(values)) {
    const isBeingTyped = fields[name] === document.activeElement && (typing || !fields[name].validity.valid);
    if (fields[name].value !== value && !isBeingTyped) fields[name].value = value;
  }
  fields.measure.parentNode.hidden = !hasRates();

  const same = (one, other) => one.toLowerCase() === other.toLowerCase();
  const others = chosen.filter((name) => ![...groups, ...categories].some((known) => same(name, known)));
  const sections = JSON.stringify({ Chosen: others, Groups: groups, Categories: categories });
  if (list.dataset.sections !== sections) fillList(JSON.parse((list.dataset.sections = sections)));
  for (const box of list.querySelectorAll("input")) box.checked = chosen.some((name) => same(name, box.value));
  toggle.textContent = chosen.map(capitalised).join(", ") || "All";
}

function fillList(sections) {
  const make = (name, properties) => Object.assign(document.createElement(name), properties);
  list.replaceChildren(make("button", { type: "button", className: "link", textContent: "All categories" }));
  for (const [heading, names] of Object.entries(sections)) {
    if (names.length) list.append(make("small", { textContent: heading }));
    for (const value of names) {
      list.appendChild(make("label")).append(make("input", { type: "checkbox", name: "category", value }), capitalised(value));
    }
  }
}
