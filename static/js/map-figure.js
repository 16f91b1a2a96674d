// The element of outputs/map.html. It paints itself wherever it appears, also when htmx swaps it in.
// Once painted it has `map` (Leaflet's) and `description`, and sends a bubbling "painted" event.

import { createMap, tie } from "./basemap.js";
import { paint, paintLegend, panelsOf } from "./paint.js";

customElements.define("dmap-figure", class extends HTMLElement {
  connectedCallback() {
    this.description = JSON.parse(this.querySelector("script").textContent);
    this.maps = [...this.querySelectorAll(".map")].map((element) => {
      // The wheel scrolls the page until the map is clicked or tabbed to.
      const map = createMap(element, { bounds: this.description.bounds, scrollWheelZoom: false });
      map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
      return map;
    });
    [this.map] = this.maps;
    for (const other of this.maps.slice(1)) tie(this.map, other);
    this.show(this.description);
    this.dispatchEvent(new Event("painted", { bubbles: true }));
  }

  /** Paint another description with the same panels, and keep the view. `onChoose` is as for `paint`. */
  show(description, onChoose) {
    const panels = panelsOf((this.description = description));
    for (const group of this.groups ?? []) group.remove();
    this.groups = this.maps.map((map, number) => paint(map, description, { panel: panels[number], onChoose }));
    paintLegend(this.querySelector(".legend"), description);
  }

  disconnectedCallback() {
    for (const map of this.maps) map.remove();
  }
});
