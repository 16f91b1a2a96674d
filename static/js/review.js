// The review queue: one text at a time, ruled on by keyboard.

import { createMap, fit } from "./basemap.js";
import { latestOnly } from "./map-requests.js";
import { paint, paintLegend } from "./paint.js";

const $ = (id) => document.getElementById(id);
const settings = $("review").dataset;
const items = [...$("texts").querySelectorAll("button")];
const map = createMap($("map"), { keyboardPanDelta: 24 });
const [askDetail, askSuggestions] = [latestOnly(), latestOnly()];
const made = []; // this sitting's rulings, for undoing in turn

let at = 0; // the item on show
let detail; // what the server says of it
let options = [];
let selected = -1;
let mode = "choose"; // or "pin", "place", "alias" or "town"
let marks;
let searching; // until the options are those for what has been typed

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

const records = (count) => `${count.toLocaleString("en")} record${count === 1 ? "" : "s"}`;
const query = (url, values) => `${url}?${new URLSearchParams(values)}`;

// A key that is pressed while a text loads or saves is dropped: nobody should rule on what they have not seen.
const isBusy = () => $("ruling").ariaBusy === "true";
const setBusy = (busy) => ($("ruling").ariaBusy = String(busy));

function say(text, kind = "") {
  $("said").className = text ? `notice ${kind}` : "";
  $("said").textContent = text;
}

async function post(url, values) {
  const headers = { Accept: "application/json", "X-CSRFToken": settings.token };
  setBusy(true);
  const answer = await fetch(url, { method: "POST", headers, body: new URLSearchParams(values) })
    .then((response) => response.json())
    .catch(() => ({ error: "The server did not answer, so this may not be saved. Reload the page to see." }));
  setBusy(false);
  say(answer.error ?? answer.said, answer.error ? "error" : "success");
  return answer.error ? null : answer;
}

async function show(index, { passSettled = false } = {}) {
  setBusy(true);
  const answer = await askDetail(query(settings.detail, { text: items[index].dataset.text }));
  setBusy(false);
  if (answer.error) return say(answer.error, "error");
  // An alias, or a colleague, may have settled it since the list was made.
  const isSettled = !answer.is_open && !("found" in settings);
  items[index].classList.toggle("done", isSettled || Boolean(answer.ruling));
  if (isSettled && passSettled && index + 1 < items.length) return show(index + 1, { passSettled });

  items[at].ariaCurrent = null;
  [at, detail] = [index, answer];
  items[at].ariaCurrent = "true";
  $("texts").scrollTop = items[at].offsetTop - $("texts").clientHeight / 3;
  describe();
  choose();
}

function describe() {
  const line = (text, className = "muted") => element("p", className, text);
  const counted = ([text, count]) => (detail.reasons.length > 1 ? `${text} (${count})` : text);
  const districts = detail.districts.map(([name, count]) => `${name} (${count})`).join(", ");
  const lines = [
    line(`${records(detail.records)}${districts && `; district ${districts}`}`),
    ...detail.reasons.map((reason) => line(counted(reason), "")),
  ];
  if (detail.spellings.length) lines.push(line(`Written as: ${detail.spellings.join("; ")}`));
  if (detail.supplied) lines.push(line(`${records(detail.supplied)} came with coordinates, which are kept unless they are far from your ruling.`));
  $("text").textContent = detail.text;
  $("about").replaceChildren(...lines);
  $("same-town").hidden = !detail.ending;
  $("standing").hidden = !detail.ruling;
  $("standing").firstChild.textContent = detail.ruling ? `${detail.ruling.said}.` : "";
}

/** Back to the text's own candidates. Enter confirms a match, but never picks among guesses by itself. */
function choose() {
  askSuggestions.abandon();
  searching = null;
  $("typed").value = "";
  setMode("choose");
  offer(detail, detail.is_located ? 0 : -1);
  $("ruling").focus({ preventScroll: true });
}

function setMode(name) {
  mode = name;
  const isAiming = mode === "pin" || mode === "place";
  $("search").hidden = $("options").hidden = $("actions").hidden = mode !== "choose";
  $("pin").hidden = !isAiming;
  $("name").parentElement.hidden = $("name").disabled = mode !== "place";
  $("alias").hidden = mode !== "alias";
  $("town").hidden = mode !== "town";
  $("map").classList.toggle("aiming", isAiming);
}

function offer(answer, first) {
  options = answer.options;
  const rows = options.map((option, index) => {
    const words = element("span", "", option.label || "Supplied coordinates", element("small", "", option.note));
    const button = element("button", "", element("kbd", "", index + 1), words);
    button.addEventListener("click", () => isBusy() || accept(index));
    return element("li", "", button);
  });
  $("options").replaceChildren(...(rows.length ? rows : [element("li", "muted", "No candidates. Search, or drop a pin.")]));
  marks?.remove();
  marks = paint(map, answer.map, { onChoose: (mark) => select(mark.text - 1, true) });
  paintLegend($("legend"), answer.map);
  fit(map, answer.map.bounds ?? undefined);
  select(Math.min(first, options.length - 1));
}

function select(index, centre = false) {
  selected = index;
  $("options").querySelectorAll("button").forEach((button, place) => (button.ariaCurrent = place === index ? "true" : null));
  if (centre && options[index]) map.setView([options[index].lat, options[index].lon], Math.max(map.getZoom(), 16), { animate: false });
}

function accept(index) {
  if (!options[index]) return say("Choose a candidate by its number, or search for one.");
  const { label, lon, lat } = options[index];
  return rule({ kind: label ? "accept" : "pin", target: label, lon, lat });
}

async function rule(values) {
  const index = at;
  const ruling = await post(settings.rule, { text: detail.text, ...values });
  if (!ruling) return;
  made.push({ ...ruling, index });
  items[index].classList.add("done");
  if ("found" in settings) return show(index);
  if (index + 1 < items.length) return show(index + 1, { passSettled: true });
  say(`${ruling.said} That was the last on this page: reload it for any that are left.`, "success");
  return show(index);
}

async function undo(ruling) {
  if (!ruling) return say("You have made no ruling on this page. Earlier ones are under Corrections.");
  const place = made.findIndex(({ id }) => id === ruling.id);
  if (place >= 0) made.splice(place, 1);
  if (await post(`${settings.corrections}${ruling.id}/undo/`, { text: ruling.text })) await show(ruling.index ?? at);
}

function aim(name) {
  if (options[selected]) select(selected, true);
  setMode(name);
  $("name").value = detail.text.split(",")[0];
  $("map").focus();
}

function startAlias() {
  setMode("alias");
  [$("written").value, $("street").value] = [detail.street, ""];
  $("street").focus();
}

function startTown() {
  if (!detail.ending) return;
  setMode("town");
  $("ending").textContent = detail.ending;
  $("town").querySelector("button").focus();
}

function step(by) {
  if (items[at + by]) show(at + by, { passSettled: by > 0 });
  else say(`This is the ${by > 0 ? "last" : "first"} on this page.`);
}

const KEYS = {
  "/": () => $("typed").focus(),
  p: () => aim("pin"),
  n: () => aim("place"),
  a: startAlias,
  t: startTown,
  x: () => rule({ kind: "not_a_place" }),
  s: () => step(1),
  b: () => step(-1),
  u: () => undo(made.at(-1)),
};

/** What a key does where the focus is, if anything. */
function actionFor({ key, target }) {
  const onMap = target === $("map");
  const inSearch = target === $("typed");
  if (key === "Escape") return choose;
  if (mode !== "choose") return key === "Enter" && onMap && !$("pin").hidden ? enterOnMap : null;
  if (target.matches("input, select") && !inSearch) return null;
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (by && !onMap) return () => select(Math.max(0, Math.min(selected + by, options.length - 1)), true);
  if (inSearch) return null;
  if (key === "Enter") return target.closest("a, button, summary, .pin") ? null : () => accept(selected);
  return /^[1-9]$/.test(key) ? () => accept(key - 1) : KEYS[key.toLowerCase()];
}

const enterOnMap = () => (mode === "place" ? $("name").select() || $("name").focus() : $("pin").requestSubmit());

// Single keys act only while the focus is within the queue.
$("review").addEventListener("keydown", (event) => {
  const action = event.ctrlKey || event.metaKey || event.altKey || !detail ? null : actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!isBusy() && (!event.repeat || event.key.startsWith("Arrow"))) action();
});

function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!isBusy()) act();
  });
  form.addEventListener("reset", choose);
}

onSubmit($("pin"), () => {
  const { lng: lon, lat } = map.getCenter();
  if (map.getZoom() < 14) return say("Zoom in until you can see the streets, so that the pin is where you mean it.", "warning");
  return rule({ kind: mode, target: mode === "place" ? $("name").value : "", lon: lon.toFixed(7), lat: lat.toFixed(7) });
});
onSubmit($("alias"), () => rule({ kind: "alias", text: $("written").value, target: $("street").value }));
onSubmit($("town"), () => rule({ kind: "town" }));
onSubmit($("search"), () => searching || accept(selected));

$("typed").addEventListener("input", async () => {
  const text = (searching = $("typed").value.trim());
  if (!text) {
    askSuggestions.abandon();
    return offer(detail, -1);
  }
  const answer = await askSuggestions(query(settings.suggest, { text }));
  if (answer.error) return say(answer.error, "error");
  searching = null;
  return offer(answer, 0);
});
$("street").addEventListener("input", async () => {
  const { streets = [] } = await askSuggestions(query(settings.suggest, { text: $("street").value, streets: 1 }));
  $("streets").replaceChildren(...streets.map((name) => new Option(name)));
});
$("standing").lastChild.addEventListener("click", () => isBusy() || undo(detail.ruling));
for (const button of $("actions").children) button.addEventListener("click", () => isBusy() || KEYS[button.dataset.key]());
items.forEach((item, index) => item.addEventListener("click", () => isBusy() || show(index)));
map.on("click", ({ latlng }) => $("pin").hidden || map.panTo(latlng, { animate: false }));

show(0);
