// The search box's suggestions, as an ARIA combobox, and "Near me". The box also works as a plain form.

const form = document.querySelector(".finder");

export function lookAround(lon, lat, more = {}) {
  location.assign(`${form.dataset.point}?${new URLSearchParams({ lon: lon.toFixed(6), lat: lat.toFixed(6), ...more })}`);
}

function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

function suggestIn(box, list, status) {
  let hits = [];
  let active = -1;
  let asking = false;

  function activate(index) {
    active = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    if (index < 0) return box.removeAttribute("aria-activedescendant");
    box.setAttribute("aria-activedescendant", list.children[index].id);
    list.children[index].scrollIntoView({ block: "nearest" });
  }

  function show(found) {
    const chosen = hits[active]?.link;
    hits = found;
    list.replaceChildren(...hits.map((hit, index) => {
      const words = element("span", "", hit.label, " ", element("small", "", hit.detail));
      const option = Object.assign(element("li", "", words, " ", element("span", "tag", hit.kind)), { id: `suggestion-${index}` });
      option.setAttribute("role", "option");
      option.addEventListener("click", () => location.assign(hit.link));
      return option;
    }));
    list.hidden = !hits.length;
    box.setAttribute("aria-expanded", hits.length > 0);
    status.textContent = hits.length ? `Suggestions: ${hits.length}` : "";
    activate(hits.findIndex((hit) => hit.link === chosen));
  }

  // One request at a time, and no delay: a quick line answers every letter, and a slow one never queues up.
  async function ask() {
    const text = box.value.trim();
    if (text.length < 2) return show([]);
    if (asking) return;
    asking = true;
    const url = `${form.dataset.suggestions}?${new URLSearchParams({ q: text })}`;
    const answer = await fetch(url, { headers: { Accept: "application/json" }, signal: AbortSignal.timeout(10_000) })
      .then((response) => response.json())
      .catch(() => ({}));
    asking = false;
    if (document.activeElement !== box) return;
    show(answer.hits ?? []);
    if (box.value.trim() !== text) ask();
  }

  box.addEventListener("input", () => {
    activate(-1);
    ask();
  });
  box.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus, so that the click lands
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !hits.length) ask();
    else if (step) activate(((active + 1 + step + hits.length + 1) % (hits.length + 1)) - 1);
    else if (event.key === "Enter" && active >= 0) location.assign(hits[active].link);
    else if (event.key === "Escape" && hits.length) show([]);
    else return;
    event.preventDefault();
  });
  if (box.value && document.activeElement === box) ask();
}

if (form) suggestIn(form.elements.q, form.querySelector("[role=listbox]"), form.querySelector("[role=status]"));

document.getElementById("near-me")?.addEventListener("click", () => {
  const notice = document.getElementById("position");
  const say = (text) => Object.assign(notice, { textContent: text, hidden: false });
  say("Finding your position…");
  navigator.geolocation.getCurrentPosition(
    ({ coords }) => lookAround(coords.longitude, coords.latitude, { accuracy: Math.ceil(coords.accuracy) }),
    () => say("This device gave no position. Allow location for this site, or click on the map."),
    { enableHighAccuracy: true, timeout: 10_000, maximumAge: 5_000 },
  );
});
