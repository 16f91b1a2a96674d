"""Hot cells that share sides, as places with names, and what to say of them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis import hotspots
from analysis.hotspots import GiStar, Trend
from dmap.outputs.kinds import Table
from dmap.records.cells import Cells
from dmap.records.coverage import Span
from dmap.studies import periods, places, recent
from dmap.studies.declaration import Inputs

WORDS = {
    Trend.NONE: "not hot",
    Trend.NEW: "new",
    Trend.PERSISTENT: "persistent",
    Trend.HOT: "hot",
    Trend.COOLING: "cooling",
    Trend.WAS_HOT: "was hot",
}
TRENDS = (Trend.NEW, Trend.PERSISTENT, Trend.COOLING)
NAMED = 3  # of each kind, in the findings
PILE = 20  # records at one place, from which it is worth asking whether it is a station


def listed(trend: NDArray, scores: GiStar, now: Cells, before: Cells | None) -> pl.DataFrame:
    """A row for each patch of hot cells, the busiest first, and then for each patch of cooling ones.

    A hot patch has the trend of the cells that hold most of its records.
    """
    hot, cooling = hotspots.patches(scores.hot), hotspots.patches(trend == Trend.COOLING)
    patch = np.where(cooling > 0, -cooling, hot)
    earlier = before or now
    chosen = np.flatnonzero(patch)
    by_cell = {"patch": patch, "trend": trend, "count": now.counts, "before": earlier.counts}
    squares = pl.DataFrame({name: values.flat[chosen] for name, values in by_cell.items()})
    patches = squares.group_by("patch").agg(pl.sum("count", "before"), cells=pl.len())
    trends = squares.group_by("patch", "trend").agg(pl.sum("count")).sort("count", "trend").drop("count")

    def busiest(counted: Cells, side: int) -> pl.DataFrame:
        placed = counted.places.with_columns(patch=patch.flat[counted.places["cell"].to_numpy()])
        on_side = placed.filter(pl.col("patch") * side > 0)
        middle = {axis: (pl.col(axis) * pl.col("drawn")).sum() / pl.sum("drawn") for axis in ("lon", "lat")}
        points = on_side.group_by("patch", "lon", "lat").agg(pl.sum("drawn"), pl.min("location"))
        return points.group_by("patch").agg(
            pl.col("location").sort_by("drawn", "location").last(), at_one_place=pl.max("drawn"), **middle
        )

    # A patch with no record of its own lies between two busy places, and is no place to name.
    found = patches.join(pl.concat([busiest(now, 1), busiest(earlier, -1)]), on="patch")
    found = found.join(trends.unique("patch", keep="last"), on="patch").with_columns(is_hot=pl.col("patch") > 0)
    size = pl.when("is_hot").then("count").otherwise("before")
    return found.sort("is_hot", size, "patch", descending=True).with_columns(
        number=pl.int_range(1, pl.len() + 1),
        status=pl.col("trend").replace_strict(
            {int(kind): word for kind, word in WORDS.items()}, return_dtype=pl.String
        ),
        around=pl.col("location").replace_strict(places.names(found["location"]), return_dtype=pl.String),
        before=pl.col("before") if before else pl.lit(None, pl.Int64),
    )


def table(found: pl.DataFrame) -> Table:
    frame = found.select(
        "number", "status", "around", "count", "before", "at_one_place", "cells", pl.col("lon", "lat").round(6)
    )
    note = 'Around: its busiest place, whose own count is "at one place". For a cooling spot, both are from before.'
    return Table("hot_spots", "The hot spots, as numbered on the map", frame, [note])


def sentences(found: pl.DataFrame, scores: GiStar, now: Cells, earlier: Span | None, inputs: Inputs) -> list[str]:
    hot, share = found.filter("is_hot"), now.grid.share_inside
    whole = (
        f"the {now.counted:,} mapped {recent.noun(inputs.selection)}, {periods.said(recent.period(inputs.selection))}"
    )
    if hot.is_empty():
        said = [f"No place stands out beyond chance among {whole}."]
    else:
        spots, cover, hold = ("hot spot", "covers", "holds") if hot.height == 1 else ("hot spots", "cover", "hold")
        ground = "jurisdiction" if places.selected_m(inputs.selection) is None else "selected area"
        said = [
            f"{hot.height:,} {spots} {cover} {share[scores.hot].sum() / share.sum():.1%} of the {ground} and {hold} "
            f"{hot['count'].sum() / now.counted:.0%} of {whole}."
        ]
    if not earlier:
        return said + _named(hot, "The busiest", "{count:,}")
    said += _named(found.filter(status="new"), f"New since {periods.said(earlier)}", "{count:,}, up from {before:,}")
    said += _named(found.filter(status="persistent"), "Hot in both periods", "{count:,}, after {before:,}")
    said += _named(found.filter(status="hot"), "Hot now, with no change beyond chance", "{count:,}, after {before:,}")
    said += _named(found.filter(status="cooling"), "Cooling", "{count:,}, down from {before:,}")
    if not found["status"].is_in(["new", "cooling"]).any():
        said.append(f"Against {periods.said(earlier)}, no hot spot is new or cooling beyond chance.")
    return said


def _named(found: pl.DataFrame, heading: str, counts: str) -> list[str]:
    some = [("no. {number}, around {around} (" + counts + ")").format(**row) for row in found.head(NAMED).to_dicts()]
    more = [f"and {found.height - NAMED:,} more"] * (found.height > NAMED)
    return [f"{heading}: {'; '.join(some + more)}."] if some else []


def cautions(found: pl.DataFrame) -> list[str]:
    piled = found.filter("is_hot", pl.col("at_one_place") >= PILE, pl.col("at_one_place") > pl.col("count") / 2)
    advice = "If that is a police station, a hospital or a default point, mark it under Review and run this again."
    return [f"{said} {advice}" for said in _named(piled, "Mostly one place", "{at_one_place:,} of {count:,}")]
