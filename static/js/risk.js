// The risk page's slider, lists and maps all set one form. The server draws; the maps are repainted where they stand.

import "./map-figure.js";

const form = document.getElementById("shown");
const slider = document.getElementById("slider");
const FOLLOWING = ["#again", "#about", "#area_risk"];
let isBusy = false;

const wanted = () => `${location.pathname}?${new URLSearchParams(new FormData(form))}`;

function focusOn(area) {
  if (![...form.elements.focus.options].some((option) => option.value === area)) return;
  form.elements.focus.value = area;
  update().then(() => document.getElementById("area_risk").scrollIntoView({ block: "nearest", behavior: "smooth" }));
}

/** A mark bears its area's name, and the form takes its id. */
const areaOf = (mark) => [...form.elements.focus.options].find((option) => option.textContent === mark.label)?.value;

function paint(figure, description) {
  figure.show(description, (mark) => focusOn(areaOf(mark)));
  const focused = form.elements.focus.selectedOptions[0].textContent;
  for (const drawn of figure.groups.flatMap((group) => group.getLayers())) {
    if (drawn.mark?.label === focused) drawn.bringToFront().getElement().classList.add("focused");
  }
}

function take(page) {
  for (const selector of FOLLOWING) document.querySelector(selector).replaceWith(page.querySelector(selector));
  for (const figure of document.querySelectorAll("dmap-figure")) {
    const card = page.getElementById(figure.dataset.name);
    const fresh = card.querySelector("dmap-figure");
    figure.previousElementSibling.replaceWith(fresh.previousElementSibling);
    figure.setAttribute("aria-label", fresh.getAttribute("aria-label"));
    paint(figure, JSON.parse(fresh.querySelector("script").textContent));
  }
}

/** One request at a time; when it is done, the latest choice is fetched if it has changed. */
async function update() {
  if (isBusy) return;
  isBusy = true;
  const fault = document.getElementById("shown-fault");
  try {
    for (let shown = ""; shown !== wanted(); ) {
      shown = wanted();
      const answer = await fetch(shown, { headers: { "HX-Request": "true" } });
      take(new DOMParser().parseFromString(await answer.text(), "text/html"));
      history.replaceState(null, "", shown);
    }
    fault.hidden = true;
  } catch {
    fault.hidden = false;
  }
  isBusy = false;
}

function followPeriod() {
  slider.value = form.elements.show.selectedIndex;
  slider.setAttribute("aria-valuetext", form.elements.show.value);
}

if (form) {
  form.addEventListener("input", (event) => {
    if (event.target === slider) form.elements.show.selectedIndex = slider.valueAsNumber;
    if (slider) followPeriod();
    update();
  });
  if (slider) followPeriod();
  for (const figure of document.querySelectorAll("dmap-figure")) paint(figure, figure.description);
  for (const link of document.querySelectorAll("a[data-area]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      focusOn(link.dataset.area);
    });
  }
}
