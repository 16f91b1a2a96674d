// The map page: asks the server for the map that the address bar describes, and paints it.

import { createMap, fit, tie, toBounds, wholeBounds } from "./basemap.js";
import { $, address, asked, box, search, windowOf } from "./map-address.js";
import { followsView, refreshDrawer, watchDrawer } from "./map-drawer.js";
import { showFilters, watchFilters } from "./map-filters.js";
import { watchKeeping } from "./map-keeping.js";
import { closePanel, encircle, keepClearOfPanel, openPanel } from "./map-panel.js";
import { ask, latestOnly } from "./map-requests.js";
import { isDrawing, watchShapes } from "./map-shapes.js";
import { paint, paintLegend, panelsOf } from "./paint.js";

const [element, summary, problem] = ["map", "summary", "problem"].map($);
const map = createMap(element);
const askMarks = latestOnly();
let other; // the map of the period compared with
let answer; // the last one, unless it was an error
let answered; // the query that it is for
let painted = []; // the layers of its marks
let overlays = { key: "", answers: [], painted: [] };
let settling; // a timer, while the map moves
let isFramed; // the link gave the view, so the first answer must not move it

const maps = () => (other ? [other, map] : [map]);

async function refresh() {
  const query = location.search;
  const isNew = query !== answered;
  if (isNew || followsView()) refreshDrawer();
  refreshOverlays();
  if (!isNew) isFramed = false;
  if (!isNew && !answer.follows_view) return element.removeAttribute("aria-busy");
  if (isNew) answered = undefined;
  element.setAttribute("aria-busy", true);
  summary.classList.toggle("stale", isNew);
  const framedBefore = String(answer?.map.bounds ?? null);
  const got = await askMarks(address("marks", { ...windowOf(map), summary: isNew && "1" }));
  if (!settling) element.removeAttribute("aria-busy");
  summary.classList.remove("stale");
  problem.hidden = !got.error;
  const hadFocus = document.activeElement.matches(".pin");
  for (const layer of painted.splice(0)) layer.remove();
  if (hadFocus) element.focus({ preventScroll: true });
  if (got.error) {
    // Nothing stays on show that could be taken for the answer to the new filters.
    problem.firstChild.textContent = got.error;
    summary.replaceChildren();
    answer = answered = undefined;
    return showLegend();
  }
  [answer, answered] = [got, query];
  const panels = panelsOf(got.map);
  arrange(panels);
  painted = maps().map((one, at) => paint(one, got.map, { panel: panels[at], onChoose: (mark) => choose(one, mark) }));
  for (const layer of overlays.painted) layer.invoke("bringToFront");
  showLegend();
  if (!isNew) return;
  showFilters(got.filters);
  summary.innerHTML = got.summary;
  $("announcement").textContent = `${$("total").textContent}. ${got.map.title}`;
  if (got.map.bounds && String(got.map.bounds) !== framedBefore && !isFramed) fit(map, got.map.bounds);
  isFramed = false;
}

/** One map, or two side by side. */
function arrange(panels) {
  document.querySelectorAll(".caption").forEach((caption, at) => Object.assign(caption, { hidden: !panels[0], textContent: panels[at] }));
  if (Boolean(other) === panels.length > 1) return;
  $("other").parentNode.hidden = Boolean(other);
  map.invalidateSize({ animate: false });
  if (other) other = void other.remove();
  else {
    other = createMap($("other")).setView(map.getCenter(), map.getZoom(), { animate: false });
    tie(map, other);
  }
  paintOverlays();
}

async function refreshOverlays() {
  const names = asked().getAll("overlay");
  const key = names.length ? JSON.stringify([names, windowOf(map)]) : "";
  if (key === overlays.key) return;
  overlays.key = key;
  const root = address("overlay").split("?")[0];
  const answers = await Promise.all(names.map((name) => ask(`${root}?${new URLSearchParams({ name, ...windowOf(map) })}`)));
  if (key !== overlays.key) return;
  overlays.answers = answers;
  paintOverlays();
  showLegend();
}

function paintOverlays() {
  for (const layer of overlays.painted) layer.remove();
  const drawn = overlays.answers.filter((one) => one.map);
  overlays.painted = maps().flatMap((one) => drawn.map((overlay) => paint(one, overlay.map)));
}

function showLegend() {
  const keys = [answer, ...overlays.answers].flatMap((one) => one?.map?.legend.keys ?? []);
  const notes = [...(answer?.scale_notes ?? []), ...overlays.answers.flatMap((one) => one.error ?? one.map.notes)];
  paintLegend($("legend"), { legend: { title: answer?.map.legend.title, keys } }, notes);
}

function choose(on, mark) {
  if (!mark.link || isDrawing()) return;
  const [action, value] = mark.link.slice(1).split("/");
  const point = mark.geometry.coordinates && [...mark.geometry.coordinates].reverse();
  if (action === "closer") return on.once("click", ({ latlng }) => on.setView(latlng, on.getZoom() + 2));
  if (action === "zoom") {
    const closest = on.getBoundsZoom(toBounds(value.split(",").map(Number)), false, L.point(80, 80));
    return on.setView(point, Math.max(on.getZoom() + 1, Math.min(closest, on.getZoom() + 3)));
  }
  const url = address("records", { [action === "records" ? "box" : action]: value, other: on === other && "1" });
  if (!point) return openPanel(url);
  openPanel(url, () => {
    encircle(on, point, mark.radius);
    if (!other) keepClearOfPanel(on, point);
  });
}

/** A saved view's `frame` becomes the fragment, which then follows the map. */
function viewFromAddress() {
  const frame = asked().get("frame")?.split(",").map(Number);
  const [zoom, lat, lon] = location.hash.slice(1).split("/").map(Number);
  const hasFragment = Number.isFinite(zoom) && Math.abs(lat) <= 85 && Math.abs(lon) <= 180;
  const hasFrame = frame?.length === 4 && frame.every(Number.isFinite);
  if (hasFragment) map.setView([lat, lon], zoom, { animate: false });
  else if (hasFrame) map.fitBounds(toBounds(frame), { animate: false });
  if (hasFrame) history.replaceState(null, "", search({ frame: "" }) + fragment());
  isFramed = hasFragment || hasFrame;
}

function fragment() {
  const { lat, lng } = map.getCenter();
  return `#${map.getZoom()}/${lat.toFixed(5)}/${lng.toFixed(5)}`;
}

function frame() {
  const whole = answer?.map.bounds ?? wholeBounds();
  return whole && map.getBounds().contains(toBounds(whole)) ? "" : box(map.getBounds());
}

function start() {
  // What was all in view stays so when the drawer or a second map takes some of the room.
  let wasWhole = !frame();
  map.on("resize", () => wasWhole && frame() && fit(map, answer?.map.bounds ?? undefined));
  map.on("moveend", () => {
    element.setAttribute("aria-busy", true);
    clearTimeout(settling);
    settling = setTimeout(() => {
      settling = undefined;
      wasWhole = !frame();
      history.replaceState(null, "", fragment());
      refresh();
    }, 40);
  });
  addEventListener("popstate", viewFromAddress);
  addEventListener("asked", () => {
    closePanel();
    refresh();
  });
  summary.addEventListener("click", ({ target }) => {
    if (target.dataset.open === "table") openPanel(address("table"));
    if (target.dataset.open === "view") openPanel(address("records", { box: box(map.getBounds()) }));
    if (target.dataset.open === "unlocated") openPanel(address("records", { unlocated: "1" }));
  });
  watchFilters();
  watchShapes(map);
  watchKeeping(frame);
  watchDrawer(map);
  refresh();
}

viewFromAddress();
if (!$("filters").hidden) start();
