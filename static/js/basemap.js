// Leaflet on DMAP's own tiles, or on those of the server that the agency names. The page includes outputs/map_head.html.

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

let given;
export const settings = () => (given ??= JSON.parse(document.getElementById("basemap-settings").textContent));

/** The jurisdiction's [west, south, east, north], if there is one. */
export const wholeBounds = () => settings().bounds;

/** Leaflet's bounds from [west, south, east, north]. */
export const toBounds = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);

// The server draws tiles at half zooms too, where Leaflet would stretch those of the nearest whole one.
const HalfZoomTiles = L.TileLayer.extend({
  _setView(centre, zoom, ...rest) {
    this._halfZoom = Math.round(2 * zoom) / 2;
    L.TileLayer.prototype._setView.call(this, centre, zoom, ...rest);
  },
  _clampZoom() {
    return this._halfZoom;
  },
});

/** The base map's tiles, or with `namesOnly` just its lettering, to lay over shaded areas. */
export function tileLayer(namesOnly = false) {
  const { tiles, bounds, deepest, outside } = settings();
  if (outside.url && namesOnly) return L.layerGroup(); // its names are in its own tiles
  if (outside.url) {
    const credit = Object.assign(document.createElement("span"), { textContent: outside.credit });
    const options = { maxZoom: deepest, noWrap: true, referrerPolicy: "origin", attribution: credit.innerHTML };
    const layer = outside.wms ? L.tileLayer.wms(outside.url, outside.wms) : L.tileLayer(outside.url);
    L.setOptions(layer, options);
    return layer;
  }
  const layer = new HalfZoomTiles(tiles, {
    style: () => (darkScheme.matches ? "dark" : "light") + (namesOnly ? "-names" : ""),
    density: devicePixelRatio > 1.1 ? 2 : 1,
    maxZoom: deepest,
    noWrap: true,
    bounds: bounds ? toBounds(bounds).pad(3) : L.latLngBounds([-85, -180], [85, 180]),
    pane: namesOnly ? "names" : "tilePane",
    updateWhenZooming: false,
  });
  // Tiles of the last zoom are kept until the new ones arrive, but lettering would show through, twice the size.
  if (namesOnly) layer._retainParent = () => true;
  const redraw = () => layer.redraw();
  layer.on("add", () => darkScheme.addEventListener("change", redraw));
  layer.on("remove", () => darkScheme.removeEventListener("change", redraw));
  return layer;
}

/** Show [west, south, east, north], or the jurisdiction. */
export function fit(map, bounds = settings().bounds) {
  if (bounds) map.fitBounds(toBounds(bounds), { padding: [10, 10], maxZoom: 18, animate: false });
  else map.setView([20, 0], 2);
}

/** A map in `element`, fitted to the jurisdiction or to `options.bounds`. Other options go to Leaflet. */
export function createMap(element, { bounds, ...options } = {}) {
  const { units, deepest, outside } = settings();
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  element.classList.add("map");
  const map = L.map(element, {
    attributionControl: false,
    zoomSnap: 0.5,
    minZoom: 2,
    maxZoom: deepest,
    zoomAnimation: !still,
    fadeAnimation: !still,
    ...options,
  });
  map.createPane("names");
  if (outside.credit) L.control.attribution({ prefix: false }).addTo(map);
  L.control.scale({ metric: units === "metres", imperial: units === "feet" }).addTo(map);
  fit(map, bounds ?? undefined);
  tileLayer().addTo(map);

  // A map made inside something hidden has no size to be fitted to until it is shown.
  let hasSize = element.clientHeight > 0;
  const resizing = new ResizeObserver(() => {
    if (!element.clientHeight) return;
    map.invalidateSize();
    if (!hasSize) fit(map, bounds ?? undefined);
    hasSize = true;
  });
  resizing.observe(element);
  map.on("unload", () => resizing.disconnect());
  return map;
}

/** Keep two maps on the same ground. */
export function tie(one, other) {
  let isFollowing = false;
  for (const [leader, follower] of [[one, other], [other, one]]) {
    const follow = () => {
      if (isFollowing) return;
      isFollowing = true;
      follower.setView(leader.getCenter(), leader.getZoom(), { animate: false });
      isFollowing = false;
    };
    leader.on("move", follow);
    follower.on("unload", () => leader.off("move", follow));
  }
}
