// A click on the map, or Enter on it, looks around that point.

import { createMap } from "./basemap.js";
import { lookAround } from "./lookup.js";

const DOUBLE_CLICK_MS = 250;

function offer(map) {
  let waiting;
  map.on("click", ({ latlng }) => {
    clearTimeout(waiting);
    waiting = setTimeout(() => lookAround(latlng.lng, latlng.lat), DOUBLE_CLICK_MS);
  });
  map.on("dblclick zoomstart", () => clearTimeout(waiting));
  map.getContainer().classList.add("picking");
  map.getContainer().addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === map.getContainer()) lookAround(map.getCenter().lng, map.getCenter().lat);
  });
}

const element = document.getElementById("pick");
offer(element ? createMap(element) : document.querySelector("dmap-figure").map);
