// The panel over the map that lists the records of what was clicked, or a view's figures.

import { $, address } from "./map-address.js";
import { latestOnly } from "./map-requests.js";

const panel = $("panel");
const ask = latestOnly();
let opener; // what had the focus before the panel did
let halo; // around the place whose records are open

export function encircle(map, point, radius = 6) {
  halo?.remove();
  halo = L.circleMarker(point, { radius: radius + 7, className: "halo", interactive: false }).addTo(map);
}

/** `then` runs once the panel is showing. */
export async function openPanel(url, then = () => halo?.remove()) {
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  const answer = await ask(url);
  const content = panel.lastElementChild;
  if (answer.error) content.textContent = answer.error;
  else content.innerHTML = answer.html;
  panel.dataset.url = url;
  panel.hidden = false;
  content.scrollTop = 0;
  panel.focus();
  then();
}

export function keepClearOfPanel(map, point) {
  const [over, under] = [panel, map.getContainer()].map((element) => element.getBoundingClientRect());
  const isSheet = over.width > 0.8 * innerWidth;
  const covered = isSheet ? [30, Math.max(under.bottom - over.top, 0) + 40] : [Math.max(under.right - over.left, 0) + 40, 30];
  map.panInside(point, { paddingTopLeft: [30, 30], paddingBottomRight: covered });
}

export function closePanel() {
  ask.abandon();
  halo?.remove();
  if (panel.contains(document.activeElement)) (opener?.isConnected ? opener : $("map")).focus();
  panel.hidden = true;
}

panel.addEventListener("click", (event) => {
  const { target } = event;
  if (target.id === "close") closePanel();
  if (target.dataset.unit) openPanel(address("records", { unit: target.dataset.unit }));
  if (target.matches(".pages a")) {
    event.preventDefault();
    openPanel(panel.dataset.url.split("?")[0] + target.search, () => {});
  }
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closePanel());
