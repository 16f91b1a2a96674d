// Paints a description from dmap/outputs/maps.py. Every class, colour and word is decided there.

import { tileLayer } from "./basemap.js";

const SVG = "http://www.w3.org/2000/svg";
// Corners, in radii. map_drawing.py has the same shapes.
const CORNERS = {
  square: [[-0.85, -0.85], [0.85, -0.85], [0.85, 0.85], [-0.85, 0.85]],
  diamond: [[0, -1.25], [1.25, 0], [0, 1.25], [-1.25, 0]],
  triangle: [[0, -1.65], [1.5, 0.8], [-1.5, 0.8]],
};

function svg(name, attributes = {}, ...children) {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

function html(name, ...children) {
  const element = document.createElement(name);
  element.append(...children);
  return element;
}

/** map.css chooses between the two colours, so a change of scheme needs no repainting. */
function dress(element, key) {
  element.classList.add("mark", key.symbol);
  element.style.setProperty("--light", key.colour);
  element.style.setProperty("--dark", key.dark);
  if (key.symbol === "hatched" && !document.getElementById("hatching")) {
    const pattern = { id: "hatching", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
    const stripe = svg("rect", { width: 1, height: 6 });
    stripe.style.setProperty("--light", key.colour);
    stripe.style.setProperty("--dark", key.dark);
    document.body.append(svg("svg", { class: "unseen", "aria-hidden": true }, svg("pattern", pattern, stripe)));
  }
  return element;
}

function symbol(key, radius, text = "") {
  let shape = svg("circle", { r: key.symbol === "ring" ? radius - 1 : radius });
  if (key.symbol in CORNERS) shape = svg("polygon", { points: CORNERS[key.symbol].flat().map((at) => at * radius).join(" ") });
  if (key.symbol === "line") shape = svg("path", { d: "M-9 0H9" });
  if (key.symbol === "area" || key.symbol === "hatched") shape = svg("rect", { x: -9, y: -7, width: 18, height: 14, rx: 2 });
  const half = Math.max(radius, 12);
  const frame = { viewBox: `${-half} ${-half} ${2 * half} ${2 * half}`, width: 2 * half, height: 2 * half, "aria-hidden": true };
  return svg("svg", frame, dress(shape, key), ...(text ? [svg("text", {}, text)] : []));
}

const said = (mark) => [mark.label, mark.value].filter(Boolean).join(": ");

function point(mark, key, choose, inView) {
  const [lon, lat] = mark.geometry.coordinates;
  const size = 2 * Math.max(mark.radius, 12);
  const icon = L.divIcon({ html: symbol(key, mark.radius, mark.text), className: "pin", iconSize: [size, size] });
  const keyboard = Boolean(choose) && inView.contains([lat, lon]);
  const marker = L.marker([lat, lon], { icon, keyboard, riseOnHover: true, autoPanOnFocus: false });
  marker.on("add", () => {
    marker.getElement().setAttribute("aria-label", said(mark) || key.label);
    if (!keyboard) marker.getElement().setAttribute("role", "img");
  });
  return marker.on("keydown", ({ originalEvent: event }) => {
    if (!choose || ![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    choose(mark);
  });
}

function shape(mark, key) {
  const [layer] = L.geoJSON(mark.geometry, { smoothFactor: 0.4 }).getLayers();
  return layer.on("add", () => dress(layer.getElement(), key));
}

/**
 * Add a description's marks to a Leaflet map, and return them as one layer group.
 * `onChoose(mark)` takes a click or a key press on a mark; without it, a mark's link is followed.
 */
export function paint(map, description, { onChoose } = {}) {
  const group = L.layerGroup();
  const { keys } = description.legend;
  let order = 0;
  for (const mark of description.layers.flatMap((layer) => layer.marks)) {
    const choose = onChoose ?? (mark.link && (() => location.assign(mark.link)));
    const isPoint = mark.geometry.type === "Point";
    const drawn = isPoint ? point(mark, keys[mark.key], choose, map.getBounds()) : shape(mark, keys[mark.key]);
    if (isPoint) drawn.setZIndexOffset(100 * order++).options.riseOffset = 1e7;
    // An element, because Leaflet would take a string for HTML.
    const placing = isPoint ? { direction: "top", offset: [0, -mark.radius] } : { sticky: true };
    if (said(mark)) drawn.bindTooltip(() => html("span", said(mark)), placing);
    if (choose) drawn.on("click", () => choose(mark));
    group.addLayer(drawn);
  }
  if (keys.some((key) => key.symbol === "area")) group.addLayer(tileLayer(true));
  return group.addTo(map);
}

/** Fill an element with a description's legend. */
export function paintLegend(element, { legend }) {
  const lines = legend.keys.map((key) => html("li", symbol(key, 6), key.label));
  element.replaceChildren(...(legend.title ? [html("strong", legend.title)] : []), html("ul", ...lines));
  element.hidden = !lines.length;
}
