// The element of outputs/map.html. It paints itself wherever it appears, also when htmx swaps it in.
// Once painted it has `map` (Leaflet's) and `description`, and sends a bubbling "painted" event.

import { createMap } from "./basemap.js";
import { paint, paintLegend } from "./paint.js";

customElements.define("dmap-figure", class extends HTMLElement {
  connectedCallback() {
    this.description = JSON.parse(this.querySelector("script").textContent);
    // The wheel scrolls the page until the map is clicked or tabbed to.
    const map = createMap(this.querySelector(".map"), { bounds: this.description.bounds, scrollWheelZoom: false });
    map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
    this.map = map;
    paint(map, this.description);
    paintLegend(this.querySelector(".legend"), this.description);
    this.dispatchEvent(new Event("painted", { bubbles: true }));
  }

  disconnectedCallback() {
    this.map.remove();
  }
});
