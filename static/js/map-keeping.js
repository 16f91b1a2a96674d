// Saving the view, sharing its link, and downloading it.

import { $, address, asked, search } from "./map-address.js";
import { drawerLimits } from "./map-drawer.js";
import { ask } from "./map-requests.js";

/** `frame()` is the part of the map in view, or nothing if all of it is. */
export function watchKeeping(frame) {
  const form = $("save");
  const say = (words) => (form.querySelector("[role=status]").textContent = words);
  const send = async (url, done) => {
    const body = new FormData(form);
    body.set("query", search({ frame: frame() }).slice(1));
    const answer = await ask(url, { method: "POST", body });
    if (!answer.error) $("views").innerHTML = answer.html;
    say(answer.error ?? done);
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(form.action, "Saved.");
  });
  $("views").addEventListener("click", async ({ target }) => {
    if (!target.dataset.forget || !confirm(`${target.ariaLabel}?`)) return;
    await send(target.dataset.forget, "Deleted.");
    $("view-name").focus();
  });
  $("copy").addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(location.href);
      say("Copied.");
    } catch {
      say("Copy the address bar: it holds this view.");
    }
  });

  document.addEventListener("click", ({ target }) => {
    const { what } = (target.matches("button") && target.parentNode?.dataset) || {};
    if (!what) return;
    const limits = $("drawer").contains(target) ? drawerLimits() : { frame: frame() };
    location.assign(address("download", { what, format: target.value, ...limits }));
  });
  const offerLayers = () => {
    for (const row of document.querySelectorAll("#downloads [data-layer]")) {
      row.hidden = row.previousElementSibling.hidden = !asked().getAll("overlay").includes(row.dataset.layer);
    }
  };
  addEventListener("asked", offerLayers);
  offerLayers();
}
