"""A pack's plan: its sections in order, each a small dictionary that says how to make it."""

import secrets
from datetime import date
from typing import Any

from dmap.jobs.models import Run
from dmap.maps.models import SavedView

Section = dict[str, Any]
STANDARD = {
    "summary": "Summary",
    "areas": "The city, by area",
    "comparison": "The city, by category",
    "calls": "Calls for service",
    "density": "Map: where it is concentrated",
    "change": "Map: where it rose and fell",
    "shaded": "Map: by area",
    "violent": "Map: violent crime",
    "categories": "Maps: leading categories",
    "repeats": "Repeat addresses",
    "hours": "Peak hours",
    "districts": "Each district",
    "about": "How to read this pack",
}
MOST_SECTIONS = 100
FOLLOWS_DAYS = 7  # a study that ends this near to its pack is about "lately", and moves with the pack


def default() -> list[Section]:
    return [standard(kind) for kind in STANDARD]


def standard(kind: str) -> Section:
    return _section(kind, STANDARD[kind])


def note(title: str, text: str, repeats: bool) -> Section:
    return _section("note", title, text=text, repeats=repeats)


def view(saved: SavedView) -> Section:
    return _section("view", saved.name, view=saved.id, query=saved.query, shared=saved.shared)


def study(run: Run, title: str) -> Section:
    settings = run.parameters["set"] | {"seed": [str(run.seed)]}
    return _section("study", title, run=run.id, study=run.parameters["study"], set=settings)


def renewed(section: Section) -> Section:
    """The same section, under a key that nothing has been kept for."""
    return section | {"key": secrets.token_hex(6)}


def _section(kind: str, title: str, **more: Any) -> Section:
    return renewed({"kind": kind, "title": title, **more})


def carried(plan: list[Section], ended: date, ending: date) -> list[Section]:
    """One pack's plan, for a later one. A note is about its own week, unless it says that it repeats."""
    kept = (section for section in plan if section["kind"] != "note" or section["repeats"])
    return [renewed(_moved(section, ended, ending) if section["kind"] == "study" else section) for section in kept]


def _moved(section: Section, ended: date, ending: date) -> Section:
    """An operation took place when it did, so its dates never move."""
    if section["study"] == "displacement" and section["set"].get("to"):
        return section
    days = {key: date.fromisoformat(section["set"][key][0]) for key in ("from", "to") if section["set"].get(key)}
    if abs((days.get("to", ended) - ended).days) > FOLLOWS_DAYS:
        return section
    moved = {key: [str(day + (ending - ended))] for key, day in days.items()} if "to" in days else {}
    return section | {"run": None, "set": section["set"] | moved}
