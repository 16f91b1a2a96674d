// The lists of maps/ticks.html: a button that says what is chosen, and opens boxes to tick.

import { edit } from "./map-address.js";

const make = (name, properties) => Object.assign(document.createElement(name), properties);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const same = (one, other) => one.toLowerCase() === other.toLowerCase();

class Ticks {
  offered = {};
  chosen = [];

  constructor(field) {
    const { key } = field.dataset;
    [, this.toggle, this.list] = field.children;
    const values = (selector) => [...this.list.querySelectorAll(selector)].map((box) => box.value);
    this.toggle.addEventListener("click", () => this.open(this.list.hidden));
    this.list.addEventListener("change", () => edit({ [key]: values(":checked") }));
    this.list.addEventListener("click", ({ target }) => {
      if (!target.matches("button")) return;
      this.open(false);
      this.toggle.focus();
      // Some views keep to calls from the public unless the initiators are named.
      edit({ [key]: key === "initiator" ? values("input") : [] });
    });
    for (const type of ["pointerdown", "focusin"]) {
      document.addEventListener(type, ({ target }) => field.contains(target) || this.open(false));
    }
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || this.list.hidden) return;
      event.stopPropagation();
      this.open(false);
      this.toggle.focus();
    });
  }

  open(isOpen) {
    this.list.hidden = !isOpen;
    this.toggle.setAttribute("aria-expanded", isOpen);
  }

  /** `offered` has, under each heading, values or [value, label] pairs. Either argument may be left as it was. */
  show({ offered = this.offered, chosen = this.chosen }) {
    Object.assign(this, { offered, chosen });
    const pair = (option) => (Array.isArray(option) ? option : [option, capitalised(option)]);
    const known = Object.values(offered).flat().map(pair);
    const find = (value) => known.find(([other]) => same(value, other));
    const sections = [["Chosen", chosen.filter((value) => !find(value))], ...Object.entries(offered)];
    if (this.filled !== JSON.stringify(sections)) {
      this.filled = JSON.stringify(sections);
      this.list.replaceChildren(make("button", { type: "button", className: "link", textContent: "All" }));
      for (const [heading, options] of sections) {
        if (heading && options.length) this.list.append(make("small", { textContent: capitalised(heading) }));
        for (const [value, label] of options.map(pair)) {
          this.list.appendChild(make("label")).append(make("input", { type: "checkbox", value }), label);
        }
      }
    }
    for (const box of this.list.querySelectorAll("input")) box.checked = chosen.some((value) => same(value, box.value));
    this.toggle.textContent = chosen.map((value) => (find(value) ?? pair(value))[1]).join(", ") || "All";
  }
}

export const ticks = Object.fromEntries([...document.querySelectorAll(".ticks")].map((field) => [field.dataset.key, new Ticks(field)]));
