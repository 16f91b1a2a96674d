// The forms beside the map. Each edit changes only its own keys of the address bar.

import { $, address, asked, edit } from "./map-address.js";
import { latestOnly } from "./map-requests.js";
import { ticks } from "./map-ticks.js";

const FURTHER = ["area", "within", "hours", "weekdays", "weigh", "initiator", "disposition", "match", "source", "where"];
const askOptions = latestOnly();
const overlays = () => [...document.querySelectorAll("[name=overlay]")];
const shown = () => $("show").value.split(":")[0];
let typing; // a timer, while a date is being typed
let unsent; // a field whose text has been changed, and not yet entered
let offeredFor; // the kind of record whose further choices have been read

function suits(measure) {
  const isShown = !measure.dataset.shows || measure.dataset.shows.split(" ").includes(shown());
  return isShown && (measure.value !== "rate" || $("show").selectedOptions[0]?.hasAttribute("data-rates"));
}

function dates() {
  const [from, to] = [$("from").value, $("to").value];
  if ($("from").validity.valid && $("to").validity.valid) edit({ from, to, last: from || to ? "" : "all", step: "" });
}

// Breaks are in the units of one view, so they go when it does.
const EDITS = {
  records: ({ value }) => edit({ records: value, step: "", source: "", disposition: "", where: "" }),
  last: ({ value }) => (value ? edit({ last: value, from: "", to: "", step: "" }) : ($("from").value || $("to").value) && dates()),
  from: dates,
  to: dates,
  show({ value }) {
    const layer = value.slice("areas:".length);
    const measure = suits($("measure").selectedOptions[0]) ? asked().get("measure") : "";
    edit({ ...(shown() === "areas" ? { show: "", layer } : { show: value, layer: "" }), measure, breaks: "" });
  },
  measure: ({ value }) => edit({ measure: value, breaks: "" }),
  compare({ value }) {
    $("compare-from").parentNode.hidden = value !== "date";
    if (value === "date") return EDITS["compare-from"]($("compare-from"));
    edit({ compare: value, ...(!value && $("measure").value === "change" && { measure: "", breaks: "" }) });
  },
  "compare-from": ({ value, validity }) => value && validity.valid && edit({ compare: value }),
  where: ({ value }) => edit({ where: value.split("\n").map((line) => line.trim()) }),
  weigh: ({ checked, value }) => edit({ weigh: checked ? value : "" }),
  overlay: () => edit({ overlay: overlays().filter((box) => box.checked).map((box) => box.value) }),
};

export function watchFilters() {
  for (const form of document.querySelectorAll("form.asking")) {
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target }) => (unsent = target));
    form.addEventListener("change", ({ target }) => {
      unsent = undefined;
      if (!target.name) return;
      const apply = () => {
        typing = clearTimeout(typing);
        (EDITS[target.name] ?? (() => edit({ [target.name]: target.value.trim() })))(target);
      };
      if (target.type !== "date") return apply();
      clearTimeout(typing);
      typing = setTimeout(apply, 400); // a date changes with every digit typed
    });
  }
  $("clear").addEventListener("click", () => edit(Object.fromEntries(FURTHER.map((key) => [key, ""]))));
  $("within").lastElementChild.addEventListener("click", () => edit({ within: "" }));
  $("further").addEventListener("toggle", offerFurther);
}

async function offerFurther() {
  const records = $("records").value;
  if (!$("further").open || offeredFor === records) return;
  const { error, kept, ...lists } = await askOptions(`${address("options").split("?")[0]}?records=${records}`);
  if (error) return;
  offeredFor = records;
  for (const [key, offered] of Object.entries(lists)) {
    ticks[key].show({ offered });
    $(key).parentNode.hidden = Object.values(offered).flat().length < 2 && !asked().has(key);
  }
  $("where").parentNode.hidden = !kept.length;
  $("kept").textContent = kept.join(", ");
}

function tag(fold, text) {
  Object.assign($(fold).querySelector(".tag"), { hidden: !text, textContent: text });
}

/** "12w" is "Last 12 weeks". */
function periodName(last) {
  const [, count, unit] = /^(\d+)([dwmy])$/.exec(last) ?? [];
  if (!unit) return `Last ${last}`;
  const noun = { d: "day", w: "week", m: "month", y: "year" }[unit];
  return count === "1" ? `Last ${noun}` : `Last ${count} ${noun}s`;
}

/** Show the filters as the server understood them. */
export function showFilters({ values, ticked, categories, within, weighed }) {
  if (![...$("last").options].some((option) => option.value === values.last)) $("last").add(new Option(periodName(values.last), values.last), 0);
  for (const [id, value] of Object.entries(values)) {
    const field = $(id);
    const isBeingTyped = field === document.activeElement && (typing || field === unsent || !field.validity.valid);
    if (field.value !== value && !isBeingTyped) field.value = value;
  }
  for (const [key, chosen] of Object.entries(ticked)) ticks[key].show({ chosen, ...(key === "category" && { offered: categories }) });
  for (const measure of $("measure").options) measure.hidden = measure.disabled = !suits(measure);
  $("measure").parentNode.hidden = [...$("measure").options].filter(suits).length < 2;
  $("compare-from").parentNode.hidden = values.compare !== "date";
  for (const field of document.querySelectorAll(".field[data-shows]")) field.hidden = !field.dataset.shows.includes(shown());
  $("weigh").checked = weighed;
  $("within").hidden = !within;
  $("within").firstElementChild.textContent = `Only ${within}.`;

  const query = asked();
  const layers = query.getAll("overlay").map((name) => name.toLowerCase());
  for (const box of overlays()) box.checked = layers.includes(box.value.toLowerCase());
  const count = (number) => (number ? `${number} on` : "");
  tag("further", count(FURTHER.filter((key) => query.get(key)).length));
  tag("comparing", values.compare && "On");
  tag("look", count(layers.length));
  offerFurther();
}
