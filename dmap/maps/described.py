"""Any view of the workbench as one description, for the screen or for print."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import shapely
from django.http import QueryDict
from shapely.geometry.base import BaseGeometry

from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase.models import Jurisdiction
from dmap.maps import chance, choices, overlays, timeline
from dmap.maps.choices import Choice
from dmap.maps.shows import Drawn, areas, density, grid, pins, repeats, streets, units
from dmap.maps.window import Window, inside
from dmap.outputs import maps
from dmap.records import cells, counting, coverage, eras, frames
from dmap.records.models import Coverage, Source
from dmap.records.selection import Selection, area_said, withheld_notes

UNITS: dict[str, type[units.Units]] = {
    "areas": areas.Areas,
    "grid": grid.Cells,
    "repeats": repeats.Repeats,
    "streets": streets.Segments,
}
_TITLES = {
    "repeats": "{} at repeat places",
    "density": "Density of {}",
    "grid": "{} by cell",
    "streets": "{} by street segment",
}


@frames.remembering()
def describe(query: QueryDict, clearance: Clearance, *, ending: date | None = None, area: str = "") -> maps.Map:
    """The map that `/map/?QUERY` shows, complete for `map_drawing.png` or `outputs/map.html`. Its keys are in
    docs/map.md; for example `show=density&category=violent&last=28d&overlay=districts`.

    Its notes give the total, what was left out, how far the data is complete and the source. Relative dates end on
    `ending` in place of the complete-through date; real ones stay. `area`, as LAYER:NAME, frames and outlines that
    area, and keeps only its records unless the query names areas of its own. A bad query raises `Refusal`.
    """
    query = choices.with_period(query)
    if ending and query.get("last"):
        query["to"], query["step"] = ending.isoformat(), ""
    if area and not any(query.getlist("area")):
        query["area"] = area
    choice = Choice.parse(query, clearance)
    if len(choice.overlays) > overlays.MOST_LAYERS:
        raise Refusal(f"A map takes at most {overlays.MOST_LAYERS} layers. Switch some off.")
    framed = Selection(area=(area,)) if area else choice.selection
    ground = framed.shape()
    bounds = (None if area else choice.frame) or bounds_of(ground) or Jurisdiction.bounds()
    window = Window.printed(bounds, choice.panels)
    described = shown(choice, window).map
    if ground is not None and framed.area != choice.selection.area:
        described = _outlined(described, framed)
    notes = [_total(choice), *described.notes, *_beyond(choice, window)]
    is_named = bool(choice.layer) and any(layer.name == "names" for layer in described.layers)
    for name in choice.overlays:
        if is_named and overlays.named(name) == choice.layer:  # it would write each name a second time
            continue
        overlay = overlays.draw(name, window)
        described, notes = described.under(overlay), [*notes, *overlay.notes]
    if sources := ", ".join(source.name for source in choice.selection.sources() if _holds_any(source, choice)):
        notes.append(f"Source: {sources}.")
    if clearance.restricted:
        notes.append("Restricted records are included.")
    layers = (replace(one, marks=tuple(replace(mark, link="") for mark in one.marks)) for one in described.layers)
    return replace(described, layers=tuple(layers), notes=tuple(notes), bounds=bounds)


@dataclass(frozen=True)
class Shown:
    map: maps.Map  # its bounds are those of the selection's areas or shape, if it has any
    follows_view: bool
    scale_notes: list[str]  # those of its notes that another window would change


def shown(choice: Choice, window: Window) -> Shown:
    """Without overlays, which a page asks for one by one. Links are `#ACTION/VALUE`, for the page's script."""
    drawn, covered = _drawn(choice, window), [coverage.of(period) for period in choice.periods]
    untimed = counting.untimed_notes(choice.selection, choice.clearance)
    notes = [*drawn.notes[-1], *untimed, *choice.assumed, *drawn.method, *covered[-1].notes]
    if choice.other:
        own = [note for note in (*drawn.notes[0], *covered[0].notes) if note not in notes]
        notes = [_compared(choice), *notes, *[f"For {timeline.dates(choice.other)}: {' '.join(own)}"] * bool(own)]
    notes = [*withheld_notes(choice.selection.category, choice.clearance), *notes]
    described = drawn.panels[0]
    if choice.panels > 1:
        captions = [
            timeline.dates(period) + ("" if of.overlaps else ": no data")
            for period, of in zip(choice.periods, covered, strict=True)
        ]
        described = maps.side_by_side("", dict(zip(captions, drawn.panels, strict=True)))
    described = replace(
        described, name=choice.show, title=title(choice), notes=tuple(dict.fromkeys(notes)), bounds=None
    )
    scale_notes = [note for note in dict.fromkeys(drawn.method) if "this scale" in note]
    return Shown(_outlined(described, choice.selection), drawn.follows_view, scale_notes)


def _drawn(choice: Choice, window: Window) -> Drawn:
    if choice.show in UNITS:
        return UNITS[choice.show](choice).draw(window)
    return density.draw(choice) if choice.show == "density" else pins.draw(choice, window)


def title(choice: Choice) -> str:
    _, colon, filters = choice.selection.describe().partition(":")
    what = (
        f"{choice.noun} by {choice.layer.name}" if choice.layer else _TITLES.get(choice.show, "{}").format(choice.noun)
    )
    what = {"change": f"change in {what[0].lower()}{what[1:]}", "rate": f"rate of {what}"}.get(choice.measure, what)
    against = f", against {timeline.dates(choice.other)}" if choice.other else ""
    return f"{what[0].upper()}{what[1:]}{colon}{filters}{against}"


def bounds_of(ground: BaseGeometry | None) -> maps.Bounds | None:
    return None if ground is None or ground.is_empty else maps.around(np.reshape(shapely.bounds(ground), (2, 2)))


def _outlined(described: maps.Map, selection: Selection) -> maps.Map:
    if (ground := selection.shape()) is None:
        return described
    label = area_said(selection.area[0]) if len(selection.area) == 1 and not selection.within else "Selected area"
    tolerance = max(2e-6, ground.length / 50_000)
    outlined = described.with_outline(label[:1].upper() + label[1:], ground.simplify(tolerance), "dashed", fit=False)
    return replace(outlined, bounds=bounds_of(ground))


def total(choice: Choice, period: Selection) -> str:
    """Such as "1,200 calls" or "No data"."""
    counts = counting.by_location(period, choice.clearance)["count"]
    if counts.is_empty() and not coverage.of(period).overlaps:
        return "No data"
    return choice.summed(counts)


def _total(choice: Choice) -> str:
    said = total(choice, choice.selection)
    return f"{said}." if said == "No data" else f"{said} in all."


def _compared(choice: Choice) -> str:
    assert choice.other
    earlier, dates = total(choice, choice.other), timeline.dates(choice.other)
    said = f"There is no data for {dates}." if earlier == "No data" else f"Against {earlier.lower()} in {dates}."
    if obstacle := chance.obstacle(choice):
        return f"{said} {obstacle}, so no change is given."
    in_order = sorted(choice.periods, key=lambda period: period.first or date.min)
    cautions = cells.unlike(*(counting.totals(period, choice.clearance) for period in in_order))
    cautions += [eras.THINNING] * chance.may_be_short(choice)
    if not choice.layer:
        cautions.append("Differences between places may be chance: a map by area, or the hot spots study, tests them.")
    elif not chance.is_tested(choice):
        cautions.append("The periods overlap, so the changes are not tested against chance.")
    return " ".join([said, *cautions])


def _holds_any(source: Source, choice: Choice) -> bool:
    """Of the records that may be seen: to name a source of only restricted ones would give their dates away."""
    months = Coverage.objects.filter(source=source, kind=choice.selection.records, records__gt=0)
    for period in choice.periods:
        dated = Selection(period.records, first=period.first, last=period.last).visible_to(choice.clearance)
        span = (period.first or date.min).replace(day=1), period.last or date.max
        if months.filter(month__range=span).exists() and dated.filter(source=source).exists():
            return True
    return False


def _beyond(choice: Choice, window: Window) -> list[str]:
    counts = counting.by_location(choice.selection, choice.clearance)
    beyond = round(counts.filter(~inside(window.box))["drawn"].sum())
    return [f"Outside this frame: {choice.counted(beyond)}."] if beyond else []
