// The element of outputs/map.html. It paints itself wherever it appears, also when htmx swaps it in.
// Once painted it has `map` (Leaflet's) and `description`, and sends a bubbling "painted" event.

import { createMap, tie } from "./basemap.js";
import { paint, paintLegend, panelsOf } from "./paint.js";

customElements.define("dmap-figure", class extends HTMLElement {
  connectedCallback() {
    this.description = JSON.parse(this.querySelector("script").textContent);
    const panels = panelsOf(this.description);
    this.maps = [...this.querySelectorAll(".map")].map((element, number) => {
      // The wheel scrolls the page until the map is clicked or tabbed to.
      const map = createMap(element, { bounds: this.description.bounds, scrollWheelZoom: false });
      map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
      paint(map, this.description, { panel: panels[number] });
      return map;
    });
    [this.map] = this.maps;
    for (const other of this.maps.slice(1)) tie(this.map, other);
    paintLegend(this.querySelector(".legend"), this.description);
    this.dispatchEvent(new Event("painted", { bubbles: true }));
  }

  disconnectedCallback() {
    for (const map of this.maps) map.remove();
  }
});
