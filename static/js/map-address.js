// The address bar is the map page's one state: its query holds what is asked, and its fragment the view.

export const $ = (id) => document.getElementById(id);
export const asked = () => new URLSearchParams(location.search);

function withValues(values) {
  const query = asked();
  for (const [key, value] of Object.entries(values)) {
    query.delete(key);
    for (const one of [value].flat()) if (one) query.append(key, one);
  }
  return query;
}

/** The query as it would be with these keys set. An empty value removes its key. */
export const search = (values) => `?${withValues(values)}`.replaceAll("%2C", ",").replaceAll("%3A", ":");

/** The address of one of the page's own views, for what is asked now. */
export const address = (view, values = {}) => $("map").dataset.root + view + search(values);

/** Change some keys, and keep the rest. `quietly` leaves no step for the Back button. */
export function edit(values, { quietly = false } = {}) {
  history[quietly ? "replaceState" : "pushState"](null, "", search(values) + location.hash);
  dispatchEvent(new Event("asked"));
}

addEventListener("popstate", () => dispatchEvent(new Event("asked")));

export function box(bounds) {
  const within = (value, limit) => Math.max(-limit, Math.min(limit, +value.toFixed(6)));
  return [within(bounds.getWest(), 180), within(bounds.getSouth(), 90), within(bounds.getEast(), 180), within(bounds.getNorth(), 90)].join();
}

/** A little more than is in view, so that a short pan uncovers no bare ground. */
export const windowOf = (map) => ({ box: box(map.getBounds().pad(0.15)), zoom: String(Math.round(2 * map.getZoom()) / 2) });
