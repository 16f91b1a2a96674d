// Paints a description from dmap/outputs/maps.py. Every class, colour and word is decided there.

import { settings, tileLayer } from "./basemap.js";

const SVG = "http://www.w3.org/2000/svg";
const FILLS = ["area", "shade", "zone", "hatched"];
const STROKES = ["line", "dashed"];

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
  if (key.size) element.style.setProperty("--size", key.size);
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
  const corners = settings().corners[key.symbol];
  if (corners) shape = svg("polygon", { points: corners.flat().map((at) => at * radius).join(" ") });
  if (STROKES.includes(key.symbol)) shape = svg("path", { d: "M-9 0H9" });
  if (FILLS.includes(key.symbol)) shape = svg("rect", { x: -9, y: -7, width: 18, height: 14, rx: 2 });
  const half = Math.max(radius, 12);
  const frame = { viewBox: `${-half} ${-half} ${2 * half} ${2 * half}`, width: 2 * half, height: 2 * half, "aria-hidden": true };
  return svg("svg", frame, dress(shape, key), ...(text ? [svg("text", {}, text)] : []));
}

const said = (mark) => [mark.label, mark.value].filter(Boolean).join(": ");

function point(mark, key, choose, inView) {
  const [lon, lat] = mark.geometry.coordinates;
  if ([...FILLS, ...STROKES].includes(key.symbol)) { // the name of an area
    const icon = L.divIcon({ html: html("span", mark.text), className: "area-name", iconSize: [0, 0] });
    return L.marker([lat, lon], { icon, keyboard: false, interactive: false });
  }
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

/** The parts, rings and corners of a geometry from dmap/outputs/packing.py. */
function unpack({ packed, digits = 5 }) {
  const corners = (text) => {
    const [found, at] = [[], [0, 0]];
    for (let place = 0, axis = 0, number = 0, shift = 0; place < text.length; place++) {
      const bits = text.charCodeAt(place) - 63;
      number |= (bits & 31) << shift;
      shift += 5;
      if (bits >= 32) continue;
      at[axis] += number & 1 ? ~(number >> 1) : number >> 1;
      if (axis) found.push([at[1] / 10 ** digits, at[0] / 10 ** digits]);
      [axis, number, shift] = [1 - axis, 0, 0];
    }
    return found;
  };
  return packed.split(",").map((part) => part.split(" ").map(corners));
}

function shape({ geometry }, key) {
  const options = { smoothFactor: 0.4 };
  let layer;
  if (geometry.type === "Areas") layer = L.polygon(unpack(geometry), options);
  else if (geometry.type === "Lines") layer = L.polyline(unpack(geometry).flat(), options);
  else [layer] = L.geoJSON(geometry, options).getLayers();
  return layer.on("add", () => dress(layer.getElement(), key));
}

/**
 * Add a description's marks to a Leaflet map, and return them as one layer group.
 * `onChoose(mark)` takes a click or a key press on a mark; without it, a mark's link is followed.
 * Of maps side by side, `panel` is the caption of the one to paint.
 */
export function paint(map, description, { onChoose, panel = "" } = {}) {
  const group = L.layerGroup();
  const { keys } = description.legend;
  let order = 0;
  const layers = description.layers.filter((layer) => !layer.panel || layer.panel === panel);
  for (const mark of layers.flatMap((layer) => layer.marks)) {
    if (mark.geometry.packed === "") continue;
    const choose = onChoose ?? (mark.link && (() => location.assign(mark.link)));
    const isPoint = mark.geometry.type === "Point";
    const drawn = isPoint ? point(mark, keys[mark.key], choose, map.getBounds()) : shape(mark, keys[mark.key]);
    if (isPoint) drawn.setZIndexOffset(100 * order++).options.riseOffset = 1e7;
    // An element, because Leaflet would take a string for HTML.
    const placing = isPoint ? { direction: "top", offset: [0, -mark.radius] } : { sticky: true };
    if (said(mark)) drawn.bindTooltip(() => html("span", said(mark)), placing);
    if (choose) drawn.on("click", () => choose(mark));
    group.addLayer(Object.assign(drawn, { mark }));
  }
  if (keys.some((key) => ["area", "shade"].includes(key.symbol))) group.addLayer(tileLayer(true));
  return group.addTo(map);
}

/** The captions of a description's maps side by side, or one empty caption. */
export function panelsOf({ layers }) {
  const captions = [...new Set(layers.map((layer) => layer.panel).filter(Boolean))];
  return captions.length ? captions : [""];
}

/** Fill an element with a description's legend, and any notes on it. */
export function paintLegend(element, { legend }, notes = []) {
  const lines = legend.keys.map((key) => html("li", symbol(key, key.size || 6), key.label));
  element.replaceChildren(...(legend.title ? [html("strong", legend.title)] : []), html("ul", ...lines));
  element.append(...notes.map((note) => html("small", note)));
  element.hidden = !lines.length && !notes.length;
}
