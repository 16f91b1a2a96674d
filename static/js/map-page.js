// The map page. The query holds the filters and the fragment holds the view, so a link or Back restores both.

import { createMap, toBounds } from "./basemap.js";
import { showFilters, watchFilters } from "./map-filters.js";
import { latestOnly } from "./map-requests.js";
import { paint, paintLegend } from "./paint.js";

const [element, legend, summary, problem, panel, announcement] =
  ["map", "legend", "summary", "problem", "panel", "announcement"].map((id) => document.getElementById(id));
const map = createMap(element);
const [askMarks, askPanel] = [latestOnly(), latestOnly()];
let painted; // the layer of marks
let summarised; // the query that the totals are for
let opener; // what had the focus before the panel did
let halo; // around the pin whose records are open

function address(view, extra) {
  const query = new URLSearchParams(location.search);
  for (const [key, value] of Object.entries(extra)) query.set(key, value);
  return `${element.dataset[view]}?${query}`;
}

function box(bounds) {
  const within = (value, limit) => Math.max(-limit, Math.min(limit, value));
  return [within(bounds.getWest(), 180), within(bounds.getSouth(), 90), within(bounds.getEast(), 180), within(bounds.getNorth(), 90)].join();
}

async function refresh() {
  const query = location.search;
  const isNew = query !== summarised;
  if (!isNew && new URLSearchParams(query).get("layer")) return; // areas do not depend on the view
  if (isNew) summarised = undefined;
  element.setAttribute("aria-busy", true);
  summary.classList.toggle("stale", isNew);
  const view = { box: box(map.getBounds().pad(0.15)), zoom: Math.round(2 * map.getZoom()) / 2, ...(isNew && { summary: 1 }) };
  const answer = await askMarks(address("marks", view));
  element.removeAttribute("aria-busy");
  summary.classList.remove("stale");
  problem.hidden = !answer.error;
  const hadFocus = document.activeElement.matches(".pin");
  painted?.remove();
  if (hadFocus) element.focus({ preventScroll: true });
  if (answer.error) {
    // Nothing stays on show that could be taken for the answer to the new filters.
    problem.firstChild.textContent = answer.error;
    summary.replaceChildren();
    legend.hidden = true;
    summarised = undefined;
    return;
  }
  painted = paint(map, answer.map, { onChoose: choose });
  paintLegend(legend, answer.map);
  if (!isNew) return;
  summarised = query;
  showFilters(answer.filters);
  summary.innerHTML = answer.summary;
  announcement.textContent = `${document.getElementById("total").textContent}. ${answer.map.title}`;
}

function choose(mark) {
  if (!mark.link) return mark.value === "No data" || openPanel(address("records", { in: mark.label }));
  const [action, edges] = mark.link.slice(1).split("/");
  const [lon, lat] = mark.geometry.coordinates;
  if (action === "zoom") {
    const closest = map.getBoundsZoom(toBounds(edges.split(",").map(Number)), false, L.point(80, 80));
    return map.setView([lat, lon], Math.max(map.getZoom() + 1, Math.min(closest, map.getZoom() + 3)));
  }
  openPanel(address("records", { box: edges }));
  halo = L.circleMarker([lat, lon], { radius: mark.radius + 7, className: "halo", interactive: false }).addTo(map);
}

async function openPanel(url, { keepHalo = false } = {}) {
  if (!keepHalo) halo?.remove();
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  const answer = await askPanel(url);
  const content = panel.lastElementChild;
  if (answer.error) content.textContent = answer.error;
  else content.innerHTML = answer.html;
  panel.dataset.url = url;
  panel.hidden = false;
  content.scrollTop = 0;
  panel.focus();
  if (halo && map.hasLayer(halo)) keepClearOfPanel(halo.getLatLng());
}

function keepClearOfPanel(point) {
  const isSheet = panel.offsetWidth > element.offsetWidth * 0.8;
  const covered = isSheet ? [30, panel.offsetHeight + 40] : [panel.offsetWidth + 50, 30];
  map.panInside(point, { paddingTopLeft: [30, 30], paddingBottomRight: covered });
}

function closePanel() {
  askPanel.abandon();
  halo?.remove();
  if (panel.contains(document.activeElement)) (opener?.isConnected ? opener : element).focus();
  panel.hidden = true;
}

function viewFromFragment() {
  const [zoom, lat, lon] = location.hash.slice(1).split("/").map(Number);
  if (Number.isFinite(zoom) && Math.abs(lat) <= 85 && Math.abs(lon) <= 180) map.setView([lat, lon], zoom, { animate: false });
}

function start() {
  map.on("moveend", () => {
    const { lat, lng } = map.getCenter();
    history.replaceState(null, "", `#${map.getZoom()}/${lat.toFixed(5)}/${lng.toFixed(5)}`);
    refresh();
  });
  watchFilters((query) => {
    history.pushState(null, "", `?${query}${location.hash}`);
    closePanel();
    refresh();
  });
  addEventListener("popstate", () => {
    closePanel();
    viewFromFragment();
    refresh();
  });
  summary.addEventListener("click", ({ target }) => {
    if (target.dataset.open === "table") openPanel(address("table", {}));
    if (target.dataset.open === "view") openPanel(address("records", { box: box(map.getBounds()) }));
    if (target.dataset.open === "unlocated") openPanel(address("records", {}));
  });
  panel.addEventListener("click", (event) => {
    const { target } = event;
    if (target.id === "close") closePanel();
    if (target.dataset.area) openPanel(address("records", { in: target.dataset.area }));
    if (target.matches(".pages a")) {
      event.preventDefault();
      openPanel(panel.dataset.url.split("?")[0] + target.search, { keepHalo: true });
    }
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closePanel());
  refresh();
}

viewFromFragment();
if (!document.getElementById("filters").hidden) start();
