// Drawing a polygon, a radius or a corridor. The server turns it into the outline that is shown.

import { $, address, edit } from "./map-address.js";
import { latestOnly } from "./map-requests.js";

const HINTS = {
  polygon: "Click each corner.",
  radius: "Click the centre.",
  corridor: "Click along the line.",
};
const FEWEST = { polygon: 3, radius: 1, corridor: 2 };
const MOST_CORNERS = 100; // which keep the link within the web server's limit
const form = $("drawing");
const askStreets = latestOnly();
let kind; // of the shape being drawn
let corners;
let opener;

export const isDrawing = () => Boolean(kind);

function asText() {
  const listed = (points) => points.map(({ lng, lat }) => `${+lng.toFixed(6)} ${+lat.toFixed(6)}`).join(",");
  const near = `${$("distance").value.replaceAll(" ", "")} of`;
  if (kind === "corridor" && $("street").value.trim()) return `${near} ${$("street").value.trim()}`;
  if (corners.length < FEWEST[kind]) return "";
  if (kind === "polygon") return `POLYGON((${listed([...corners, corners[0]])}))`;
  return `${near} ${kind === "radius" ? "POINT" : "LINESTRING"}(${listed(corners)})`;
}

export function watchShapes(map) {
  const sketch = L.layerGroup().addTo(map);
  const style = { className: "halo", interactive: false };
  const redraw = () => {
    sketch.clearLayers();
    if (kind === "polygon") L.polygon(corners, style).addTo(sketch);
    if (kind === "corridor") L.polyline(corners, { ...style, className: "halo open" }).addTo(sketch);
    for (const corner of corners) L.circleMarker(corner, { ...style, radius: 5 }).addTo(sketch);
    form.querySelector(".primary").disabled = !asText();
  };
  const add = (corner) => {
    if (kind === "radius") corners = [];
    if (corners.length < MOST_CORNERS && !corners.at(-1)?.equals(corner)) corners.push(corner);
    redraw();
  };
  const turn = (to) => {
    [kind, corners] = [to, []];
    form.hidden = !kind;
    $("map").classList.toggle("drawing", isDrawing());
    map.doubleClickZoom[kind ? "disable" : "enable"]();
    redraw();
    (kind ? $("map") : opener).focus();
  };
  for (const button of document.querySelectorAll("[data-draw]")) {
    button.addEventListener("click", () => {
      const { draw, streets } = (opener = button).dataset;
      $("drawing-hint").textContent = `${HINTS[draw]} Enter marks the middle of the map.`;
      $("street").value = "";
      $("street-field").hidden = streets === undefined;
      $("distance-field").hidden = $("distance").disabled = draw === "polygon";
      turn(draw);
      $("map").scrollIntoView({ block: "nearest" });
    });
  }
  map.on("click", ({ latlng }) => kind && add(latlng));
  map.on("dblclick", () => kind && form.requestSubmit());
  map.on("keydown", ({ originalEvent: { key } }) => {
    if (kind && key === "Enter") add(map.getCenter());
    if (kind && key === "Backspace") redraw(corners.pop());
  });
  document.addEventListener("keydown", ({ key }) => kind && key === "Escape" && turn());
  form.addEventListener("reset", () => turn());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const within = asText();
    if (!within) return;
    turn();
    edit({ within });
  });
  $("street").addEventListener("input", async () => {
    redraw();
    const { streets = [] } = await askStreets(`${address("options").split("?")[0]}?street=${encodeURIComponent($("street").value)}`);
    $("streets").replaceChildren(...streets.map((name) => new Option(name)));
  });
}
