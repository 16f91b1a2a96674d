// Drawing an operation's target and control. Each shape goes into a hidden field, as the Selection writes it.

import { createMap } from "./basemap.js";

const NAMES = { within: "target", control_within: "control (dashed)" };
const LISTS = { within: "area", control_within: "control" };
const form = document.querySelector(".study-form");
const hint = document.getElementById("drawing-hint");
const map = createMap(document.getElementById("operation-map"), { scrollWheelZoom: false });
map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
const shown = {};
let drawing = null;

function show(key, geometry) {
  shown[key]?.remove();
  delete shown[key];
  if (geometry) shown[key] = L.geoJSON(geometry, { className: `drawn-${key}`, interactive: false }).addTo(map);
  const drawn = Object.keys(shown).map((each) => NAMES[each]);
  hint.textContent = drawn.length ? `Drawn: the ${drawn.join(" and the ")}.` : "Choose areas above, or draw them here.";
}

for (const [key, geometry] of Object.entries(JSON.parse(document.getElementById("outlines").textContent))) show(key, geometry);
if (Object.keys(shown).length) map.fitBounds(L.featureGroup(Object.values(shown)).getBounds().pad(1), { animate: false });

for (const button of form.querySelectorAll("[data-draw]")) {
  button.addEventListener("click", () => {
    drawing?.tool.disable();
    const key = button.dataset.draw;
    drawing = { key, tool: new L.Draw.Polygon(map, { shapeOptions: { className: `drawn-${key}` } }) };
    drawing.tool.enable();
    hint.textContent = "Click each corner, and then the first one again.";
  });
}

map.on(L.Draw.Event.CREATED, ({ layer }) => {
  const { geometry } = layer.toGeoJSON(6);
  form.elements[drawing.key].value = `POLYGON((${geometry.coordinates[0].map((corner) => corner.join(" ")).join(",")}))`;
  form.elements[LISTS[drawing.key]].selectedIndex = -1;
  show(drawing.key, geometry);
});

function clear(key) {
  form.elements[key].value = "";
  show(key, null);
}

for (const [key, list] of Object.entries(LISTS)) form.elements[list].addEventListener("change", () => clear(key));
document.getElementById("clear-drawn").addEventListener("click", () => {
  drawing?.tool.disable();
  Object.keys(NAMES).forEach(clear);
});
