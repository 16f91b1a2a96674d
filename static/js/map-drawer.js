// Under the map: the histogram with its slider, the week's hours, and the table of records.

import { $, address, asked, box, edit } from "./map-address.js";
import { encircle } from "./map-panel.js";
import { latestOnly } from "./map-requests.js";

const PAUSE_MS = 1100; // on each step, while playing
const [linked, slider, play] = ["linked", "step", "play"].map($);
const inView = $("only-in-view").firstElementChild;
const ask = latestOnly();
let map;
let tab = ""; // the open one
let steps = []; // each is its first day, its last, and words for both
let playing; // a timer
let loaded; // the address of what is showing

/** The keys that narrow a request to what the drawer counts. */
export const drawerLimits = () => (inView.checked ? { box: box(map.getBounds()) } : {});

export async function refreshDrawer(url = tab && address(tab, { ...drawerLimits(), rows: tab === "records" && "1" })) {
  if (url === loaded) return;
  loaded = url;
  if (!url) return ask.abandon();
  linked.setAttribute("aria-busy", true);
  const answer = await ask(url);
  linked.removeAttribute("aria-busy");
  const hadFocus = linked.contains(document.activeElement);
  if (answer.error) linked.textContent = answer.error;
  else linked.innerHTML = answer.html;
  if (hadFocus) $("drawer").querySelector("[aria-expanded=true]").focus();
  if (tab === "records") linked.scrollTop = 0;
  const week = linked.querySelector(".output-grid table");
  if (week && week.offsetWidth > week.parentNode.offsetWidth) { // the shades alone fit, and the figures show on hover
    week.classList.add("crowded");
    for (const cell of week.querySelectorAll("td")) cell.title = cell.textContent;
  }
  steps = answer.steps ?? [];
  $("stepper").hidden = steps.length < 2;
  const day = asked().get("step");
  slider.max = steps.length;
  slider.value = steps.findIndex(([first, last]) => first <= day && day <= last) + 1;
  showStep();
}

function showStep() {
  const at = slider.value - 1;
  slider.ariaValueText = slider.nextElementSibling.value = steps[at]?.[2] ?? "Whole period";
  linked.querySelectorAll(".slot").forEach((slot, number) => slot.classList.toggle("marked", number === at));
}

function stepTo(number) {
  slider.value = number;
  showStep();
  edit({ step: steps[number - 1]?.[0] }, { quietly: asked().has("step") });
}

function setPlaying(isOn) {
  playing = clearInterval(playing);
  play.ariaPressed = isOn;
  if (!isOn) return;
  if (+slider.value % steps.length === 0) stepTo([...linked.querySelectorAll(".slot")].findIndex((slot) => !slot.matches(".missing")) + 1);
  playing = setInterval(() => {
    if (document.querySelector("[aria-busy]")) return;
    if (+slider.value < steps.length) stepTo(+slider.value + 1);
    else setPlaying(false);
  }, PAUSE_MS);
}

function open(name) {
  tab = name;
  setPlaying(false);
  for (const button of document.querySelectorAll("[data-tab]")) button.ariaExpanded = button.dataset.tab === tab;
  linked.hidden = $("only-in-view").hidden = !tab;
  linked.replaceChildren();
  $("stepper").hidden = true;
  if (!tab && asked().has("step")) edit({ step: "" });
  refreshDrawer();
}

/** Calls `choose` with the first and last place along each axis, when a drag over these elements ends. */
function watchDrags(selector, placeOf, choose) {
  let from, to;
  const spans = () => placeOf(from).map((one, axis) => [one, placeOf(to)[axis]].sort((a, b) => a - b));
  linked.addEventListener("pointerdown", ({ target, button }) => (from = to = button === 0 && target.closest(selector)));
  linked.addEventListener("pointerover", ({ target }) => {
    if (!from?.isConnected || !target.closest(selector)) return;
    to = target.closest(selector);
    const within = spans();
    for (const one of linked.querySelectorAll(selector)) {
      one.classList.toggle("marked", placeOf(one).every((at, axis) => within[axis][0] <= at && at <= within[axis][1]));
    }
  });
  document.addEventListener("pointercancel", () => (from = null)); // a finger that scrolls chooses nothing
  document.addEventListener("pointerup", () => {
    if (from?.isConnected) choose(...spans());
    from = null;
  });
}

export function watchDrawer(given) {
  map = given;
  $("drawer").addEventListener("click", (event) => {
    const { tab: name, point, always } = event.target.dataset;
    if (name) open(name === tab ? "" : name);
    if (always !== undefined) edit({ hours: "", weekdays: "" });
    if (point) {
      const at = point.split(",").map(Number);
      encircle(map, at);
      if (inView.checked) map.panInside(at);
      else map.setView(at, Math.max(map.getZoom(), 16));
      $("map").scrollIntoView({ block: "nearest" });
    }
    if (event.target.matches(".pages a")) {
      event.preventDefault();
      refreshDrawer(loaded.split("?")[0] + event.target.search);
    }
  });
  inView.addEventListener("change", () => refreshDrawer());
  slider.addEventListener("input", () => {
    setPlaying(false);
    stepTo(+slider.value);
  });
  play.addEventListener("click", () => setPlaying(!playing));
  watchDrags(".slot", (slot) => [[...linked.querySelectorAll(".slot")].indexOf(slot)], ([first, last]) => {
    if (first === last) stepTo(+slider.value === first + 1 ? 0 : first + 1);
    else edit({ from: steps[first][0], to: steps[last][1], last: "", step: "" });
  });
  watchDrags(".output-grid td", (cell) => [cell.parentNode.sectionRowIndex, cell.cellIndex - 1], (days, hours) => {
    const { weekdays } = JSON.parse(linked.querySelector(".output-grid script").textContent);
    edit({
      weekdays: days[1] - days[0] < 6 && weekdays.slice(days[0], days[1] + 1).join(),
      hours: hours[1] - hours[0] < 23 && `${hours[0]}-${hours[1] + 1}`,
    });
  });
  if (asked().has("step")) open("times");
}

export const followsView = () => tab && inView.checked;
