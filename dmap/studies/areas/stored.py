"""The area table from what DMAP holds: a Selection counted over an area layer, with variables measured beside it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase import neighbours
from dmap.phrases import some
from dmap.records import counting, coverage
from dmap.records.coverage import DAY
from dmap.records.selection import NOUNS, Selection
from dmap.studies import periods as days
from dmap.studies.areas.measuring import Ground
from dmap.studies.areas.table import AreaTable, Period, areas, check_size
from dmap.studies.areas.variables import Catalogue, Variable
from dmap.studies.declaration import Inputs

PERIODS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w"}  # weeks begin on Monday


def rule_of(values: Mapping[str, Any]) -> neighbours.Rule:
    snap_m = values["snap"] or neighbours.SNAP_M
    return neighbours.Rule(values["neighbours"] == "queen", snap_m, values["radius"], values["barrier"])


def build(inputs: Inputs, y: str, exposure: str, period: str) -> AreaTable:
    selection, layer = inputs.selection, inputs.values["layer"]
    catalogue, covered = Catalogue(layer, inputs.clearance), coverage.of(selection)
    periods, left_out = [Period("all", selection.first, selection.last)], list[str]()
    if not y and (not covered.overlaps or not counting.totals(selection, inputs.clearance).total):
        raise days.none_selected(selection)
    if period:
        periods, left_out = _whole_periods(selection, period)
        selection = replace(selection, first=periods[0].first, last=periods[-1].last)
    elif covered.overlaps:
        periods = [Period("all", *days.covered_part(selection))]

    if y:
        every = counting.areas_within(Selection(area=selection.area, within=selection.within), layer)
        has_data = (every["share_inside"] > 0) & ~every["is_sliver"]
    else:
        counts = counting.by_area(selection, inputs.clearance, layer)
        every, has_data = counts.areas, counts.areas["count"].is_not_null()
        left_out += [note.replace("not shown", "left out") for note in counting.left_out_notes(selection, counts)]
    inside, outside = every.filter(has_data).select("area", "name", "share_inside"), every.filter(~has_data)["name"]
    where = "the selected ground" if selection.area or selection.within else "the jurisdiction"
    if inside.is_empty():
        raise Refusal(f"No area of {layer.name} lies in {where}. Choose another layer.")
    if len(outside):
        left_out.append(f"Outside {where}: {areas(len(outside))} left out ({some(outside.to_list(), 3)}).")
    check_size(len(inside), len(periods))

    near = neighbours.of(layer, inside["name"].to_list(), rule_of(inputs.values))
    ground = Ground(layer, inside, periods, bool(period), near.graph, selection, inputs.clearance)
    explained = catalogue.parse(y) if y else Variable("records", noun(selection))
    variables = {one.label: one for one in map(catalogue.parse, inputs.values["x"])}
    if y and explained.label in variables:
        raise Refusal(f'"{explained.label}" is what is being explained, so it cannot also be a variable.')
    size = _exposure(catalogue, exposure, explained)
    table = AreaTable(
        inside["name"].to_list(),
        periods,
        explained.label,
        ground.measure(explained) if y else ground.count(selection),
        {label: ground.measure(one) for label, one in variables.items()},
        near.graph,
        size.label if size else "",
        ground.measure(size, scaled=True) if size else None,
        layer,
        near,
        frozenset(one.label for one in (explained, *variables.values()) if one.is_count),
        reasons=dict.fromkeys(outside, f"Outside {where}"),
    )
    if not y and not (table.y > 0).any():
        raise Refusal(" ".join([f"None of the {table.y_label} lies in an area of {layer.name}.", *left_out]))
    if not y and (retracted := -table.y.clip(max=0).sum()):
        left_out.append(f"{retracted:,.0f} retractions would take a count below zero, and are left out.")
        table = replace(table, y=table.y.clip(0))
    cautions = [
        f'"{one.label}" includes some of the {explained.label} themselves, so a link with it is no finding.'
        for one in variables.values()
        if not y and one.selection and _overlap(selection, one.selection, inputs.clearance)
    ]
    straddling = inside.filter(pl.col("share_inside") < 0.99).sort("share_inside")
    if len(straddling):
        shares = [f"{name}: {share:.0%}" for _, name, share in straddling.iter_rows()]
        found = f"The edge of {where} cuts {areas(len(shares))}"
        if size and size.is_count:
            ground.notes.append(f"{found}, in which only the part inside is counted.")
        elif size:
            cautions.append(
                f"{found}, whose {size.label} are scaled to the share of the land inside ({some(shares, 4)}). "
                "Where the rest is empty, that overstates the rate."
            )
        elif explained.is_count:
            cautions.append(f"{found}. Only the part inside is counted: choose an exposure to allow for that.")
    return replace(table, left_out=[*left_out, *dict.fromkeys(ground.notes)], cautions=cautions)


def noun(selection: Selection) -> str:
    return f"{' or '.join(selection.category)} {NOUNS[selection.records]}".strip()


def _overlap(explained: Selection, other: Selection, clearance: Clearance) -> bool:
    shared = explained.visible_to(clearance) & other.visible_to(clearance)
    return explained.records == other.records and shared.exists()


def _exposure(catalogue: Catalogue, text: str, explained: Variable) -> Variable | None:
    """By default residents, if the layer has them and what is explained is a count."""
    text = text or ("population" if catalogue.has_population and explained.is_count else "none")
    return None if text == "none" else catalogue.parse(text)


def whole_periods(selection: Selection, unit: str) -> list[tuple[Period, bool]]:
    """Each calendar period that the selection's covered dates reach, and whether they hold all of it."""
    covered = coverage.of(selection)
    if not covered.overlaps:
        return []
    span, step = days.covered_part(selection), PERIODS[unit]
    sound = days.sound(selection, span)
    firsts = pl.date_range(pl.Series([span[0]]).dt.truncate(step)[0], span[1], step, eager=True)
    return [
        (Period(_label(first, unit), first, after - DAY), any(a <= first and after - DAY <= b for a, b in sound))
        for first, after in zip(firsts, firsts.dt.offset_by(step), strict=True)
    ]


def _whole_periods(selection: Selection, unit: str) -> tuple[list[Period], list[str]]:
    if unit not in PERIODS:
        raise Refusal(f'"{unit}" is not a period. Choose from: {", ".join(PERIODS)}.')
    if unit == "week" and days.is_by_month(selection):
        raise Refusal(f"These {NOUNS[selection.records]} are dated only by the month. Choose longer periods.")
    every = whole_periods(selection, unit)
    whole, partial = ([one for one, is_whole in every if is_whole == wanted] for wanted in (True, False))
    if not whole:
        notes = " ".join(coverage.of(selection).notes)
        raise Refusal(f"The selected data covers no whole {unit}. {notes} Widen the dates, or choose shorter periods.")
    said = f"Not covered whole, and left out: {some([one.label for one in partial])}."
    return whole, [said] * bool(partial)


def _label(first: date, unit: str) -> str:
    quarter = f"{first.year}-Q{(first.month + 2) // 3}"
    return {"year": str(first.year), "quarter": quarter, "month": f"{first:%Y-%m}"}.get(unit, str(first))
