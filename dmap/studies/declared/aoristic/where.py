"""The hour-by-weekday chart, and the map of any block of its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
from django import forms

from analysis import aoristic
from analysis.aoristic import HOURS_OF_WEEK, Windows
from dmap import bulk
from dmap.geobase.models import Area, Layer
from dmap.locations.models import Location
from dmap.outputs import maps
from dmap.outputs.kinds import Axis, Grid, Output, Result, Table, numbers
from dmap.records import counting, coverage, fields
from dmap.records.fields import WEEKDAYS
from dmap.records.selection import Selection
from dmap.studies.forms import Words
from dmap.studies.windows import PEAK_HOURS

CELLS = [f"{day} {hour:02}" for day in WEEKDAYS for hour in range(24)]


class BlockForm(forms.Form):
    """A Selection's `hours` and `weekdays` go by a window's start; these take the share of it that is in the block."""

    block_days = fields.Weekdays(label="Days to map", widget=Words({"placeholder": "Such as Fri-Sun"}))
    block_hours = fields.Hours(label="Hours to map", widget=Words({"placeholder": "Such as 22-2"}))


@dataclass(frozen=True)
class ByArea:
    layer: Layer
    table: Table  # each area's sum in each hour of the week; its notes say what is in no area


def by_area(
    spans: Windows, locations: pl.Series, layer: Layer, selection: Selection, covered: coverage.Covered
) -> ByArea:
    stored = Area.objects.filter(layer=layer).order_by("name").values_list("id", "name", "share_inside")
    areas = bulk.read(stored, {"area": pl.Int32, "name": pl.String, "share_inside": pl.Float64}).with_row_index("row")
    has_data = (areas["share_inside"] > 0) & covered.overlaps
    places = counting.memberships(layer).join(areas.filter(has_data), on="area")
    rows = counting.of_locations(places["location", "row"], locations).to_numpy().astype(np.int64)
    sums = aoristic.spread_by_group(spans, HOURS_OF_WEEK, rows + 1, len(areas) + 1)[1:]
    sums[~has_data.to_numpy()] = np.nan

    unplaced = bulk.read(Location.objects.filter(lon=None).values_list("id"), {"id": pl.Int32})["id"]
    counted, located = rows >= 0, ~counting.among(locations.to_numpy(), unplaced)
    kinds = (counted & ~located, ~counted & ~located, ~counted & located)
    counts = counting.AreaCounts(areas, int(spans.weight.sum()), *(int(spans.weight[kind].sum()) for kind in kinds))
    frame = pl.DataFrame(sums, CELLS, orient="row", nan_to_null=True).insert_column(0, areas["name"].alias("area"))
    title = f"Every hour of the week, by {layer.name}"
    return ByArea(layer, Table("area_by_hour", title, frame, counting.left_out_notes(selection, counts), on_page=False))


def pictures(hour_of_week: Table, areas: ByArea | None, values: Mapping[str, Any], noun: str) -> list[Output]:
    week = hour_of_week.frame["sum"].to_numpy().reshape(7, 24)
    days, hours = _block(week, values)
    # Hours that run past midnight belong to the night that began on the chosen day.
    late = _runs(hours)[-1] if len(hours) < 24 and hours[0] == 0 and hours[-1] == 23 else []
    cells = [((day - 1 + (hour in late and hour < late[0])) % 7, hour) for day in days for hour in hours]
    grid = Grid(
        "hour_of_week",
        "Hour by weekday",
        Axis("Hour", [f"{hour:02}:00" for hour in range(24)], "block_hours", [str(hour) for hour in range(24)]),
        Axis("Weekday", WEEKDAYS, "block_days", WEEKDAYS),
        [numbers(row) for row in week.T],
        f"{noun.capitalize()}, each shared among the hours of its window",
        [(hour, day) for day, hour in cells] if areas else [],
        [
            "The outlined cells are those mapped."
            if areas
            else "To map these hours, import an area layer such as beats."
        ],
    )
    if not areas:
        return [grid]

    frame = areas.table.frame
    sums = frame.select(CELLS[day * 24 + hour] for day, hour in cells).to_numpy().sum(axis=1)
    totals = frame.select(CELLS).to_numpy().sum(axis=1)
    shares = np.divide(sums, totals, out=np.full(len(sums), np.nan), where=totals > 0)
    table = pl.DataFrame({"area": frame["area"], "sum": sums, "all_hours": totals.round(6), "probability": shares})
    table = table.fill_nan(None).sort("sum", descending=True, nulls_last=True, maintain_order=True)
    when, in_block = _said(days, hours), sum(week[cell] for cell in cells)
    notes = [
        f"This is {len(cells) / 168:.1%} of the week, and holds {in_block / week.sum():.1%} of the {noun}.",
        *areas.table.notes,
    ]
    title, by_name = f"{when}, by {areas.layer.name}", dict(table.select("area", "sum").iter_rows())
    picture = maps.choropleth("block_map", title, areas.layer, by_name, unit=noun.capitalize(), notes=notes)
    return [grid, picture, Table("block_by_area", title, table, ["Probability: the block's share of the area's own."])]


def redraw(result: Result, values: Mapping[str, Any]) -> list[Output]:
    week, areas = result.find(Table, "hour_of_week"), result.find(Table, "area_by_hour")
    drawn = result.find(maps.Map, "block_map")
    assert week and areas and drawn
    return pictures(week, ByArea(Layer.of_areas(drawn.layers[0].name), areas), values, drawn.legend.title.lower())


def _block(week: np.ndarray, values: Mapping[str, Any]) -> tuple[Sequence[int], Sequence[int]]:
    """With nothing chosen, the busiest hours of the day."""
    days, hours = values["block_days"], values["block_hours"]
    if not days and not hours:
        first, _ = aoristic.busiest_run(week.sum(axis=0), PEAK_HOURS)
        hours = sorted((first + step) % 24 for step in range(PEAK_HOURS))
    return days or range(1, 8), hours or range(24)


def _runs(hours: Sequence[int]) -> list[list[int]]:
    """Consecutive hours, in order. A run through midnight is one, and comes last."""
    runs = [[hour for _, hour in run] for _, run in groupby(enumerate(hours), lambda pair: pair[1] - pair[0])]
    return [*runs[1:-1], runs[-1] + runs[0]] if len(runs) > 1 and hours[0] == 0 and hours[-1] == 23 else runs


def _said(days: Sequence[int], hours: Sequence[int]) -> str:
    on = "Every day" if len(days) == 7 else ", ".join(WEEKDAYS[day - 1] for day in days)
    spans = [
        f"{run[0]:02}:00 to {run[-1] + 1:02}:00" + (" the next morning" if run[-1] < run[0] and len(days) < 7 else "")
        for run in _runs(hours)
    ]
    return f"{on}, all day" if len(hours) == 24 else f"{on}, {' and '.join(spans)}"
