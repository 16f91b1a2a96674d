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

WORDS = {int(kind): kind.name.lower().replace("_", " ") for kind in Trend} | {int(Trend.NONE): "not hot"}
TRENDS = (Trend.NEW, Trend.PERSISTENT, Trend.COOLING)
NAMED = 3  # of each kind, in the findings


def listed(trend: NDArray, scores: GiStar, reach_cells: float, now: Cells, before: Cells | None) -> pl.DataFrame:
    """A row for each patch of hot cells, the busiest first, and then for each patch of cooling ones.

    Its counts take in the neighbouring cells, since those are what its cells were tested with.
    """
    hot, cooling = hotspots.patches(scores.hot), hotspots.patches(trend == Trend.COOLING)
    patch = np.where(cooling > 0, -cooling, hot)
    north, east = np.nonzero(patch)
    squares = pl.DataFrame({"patch": patch[north, east], "trend": trend[north, east], "east": east, "north": north})
    new, persistent = ((pl.col("trend") == kind).sum() for kind in (Trend.NEW, Trend.PERSISTENT))
    kind = pl.when(new > persistent).then(Trend.NEW).when(persistent > 0).then(Trend.PERSISTENT)
    patches = squares.group_by("patch").agg(
        pl.mean("east", "north"), cells=pl.len(), trend=kind.otherwise(pl.first("trend"))
    )
    reached = pl.DataFrame(hotspots.reached(patch, reach_cells), ["patch", "cell"], orient="row")

    def counted(period: Cells) -> pl.DataFrame:
        placed = period.places.join(reached, on="cell").group_by("patch", "lon", "lat")
        points = placed.agg(pl.sum("drawn"), pl.min("location", "cell")).group_by("patch")
        middle = {axis: (pl.col(axis) * pl.col("drawn")).sum() / pl.sum("drawn") for axis in ("lon", "lat")}
        busiest = pl.col("location", "cell").sort_by("drawn", "location").last()
        return points.agg(busiest, size=pl.sum("drawn"), at_one_place=pl.max("drawn"), **middle)

    late, early = counted(now), counted(before or now)
    found = patches.join(pl.concat([late.filter(pl.col("patch") > 0), early.filter(pl.col("patch") < 0)]), on="patch")
    count, earlier = (
        pl.col("patch").replace_strict(one["patch"], one["size"], default=0, return_dtype=pl.Int64)
        for one in (late, early)
    )
    found = found.with_columns(count=count, before=earlier if before else pl.lit(None, pl.Int64))
    found = found.with_columns(is_hot=pl.col("patch") > 0).sort("is_hot", "size", "patch", descending=True)
    named = places.names(found["location"])
    around = places.told_apart([named[at] for at in found["location"]], found["east"], found["north"])
    return found.with_columns(
        nearby=pl.Series(scores.nearby.flat[found["cell"].to_numpy()]).cast(pl.Int64),  # its busiest place
        number=pl.int_range(1, pl.len() + 1),
        status=pl.col("trend").replace_strict(WORDS, return_dtype=pl.String),
        around=pl.Series(around, dtype=pl.String),
    )


def table(found: pl.DataFrame) -> Table:
    frame = found.select(
        "number", "status", "around", "count", "before", "at_one_place", "cells", pl.col("lon", "lat").round(6)
    )
    notes = [
        "Counts take in the neighbouring cells, as the test does, so spots that lie close together can share records.",
        'Around: its busiest place, whose own count is "at one place". For a cooling spot, both are from before.',
        "Spots that share their busiest place are told apart by the side that each lies on.",
    ]
    return Table("hot_spots", "The hot spots, as numbered on the map", frame, notes)


def sentences(
    found: pl.DataFrame, trend: NDArray, scores: GiStar, now: Cells, earlier: Span | None, inputs: Inputs
) -> list[str]:
    hot, share = found.filter("is_hot"), now.grid.share_inside
    whole = (
        f"the {now.counted:,} mapped {recent.noun(inputs.selection)}, {periods.said(recent.period(inputs.selection))}"
    )
    if hot.is_empty():
        said = [f"No place stands out beyond chance among {whole}."]
    else:
        spots, cover, hold = ("hot spot", "covers", "holds") if hot.height == 1 else ("hot spots", "cover", "hold")
        ground = places.ground_said(inputs.selection)
        said = [
            f"{hot.height:,} {spots} {cover} {share[scores.hot].sum() / share.sum():.1%} of the {ground} and {hold} "
            f"{now.counts[scores.hot].sum() / now.counted:.0%} of {whole}."
        ]
    if not earlier:
        return said + _named(hot, "The busiest", "{count:,}")
    said += _named(found.filter(status="new"), "New", "{count:,}, up from {before:,}")
    said += _named(found.filter(status="persistent"), "Hot in both periods", "{count:,} now, {before:,} before")
    said += _named(
        found.filter(status="hot"), "Hot now, with no change beyond chance", "{count:,} now, {before:,} before"
    )
    said += _named(found.filter(status="cooling"), "Cooling", "{count:,}, down from {before:,}")
    if np.isin(trend, (Trend.NEW, Trend.COOLING)).any():
        return [*said, f"The period before is {periods.said(earlier)}."]
    return [*said, f"Against {periods.said(earlier)}, no hot spot is new or cooling beyond chance."]


def _named(found: pl.DataFrame, heading: str, counts: str) -> list[str]:
    some = [("no. {number}, around {around} (" + counts + ")").format(**row) for row in found.head(NAMED).to_dicts()]
    more = [f"and {found.height - NAMED:,} more"] * (found.height > NAMED)
    return [f"{heading}: {'; '.join(some + more)}."] if some else []


def cautions(found: pl.DataFrame) -> list[str]:
    piled = found.filter("is_hot", places.is_pile("at_one_place", "nearby"))
    return [
        f"{said} {places.PILE_ADVICE}"
        for said in _named(piled, "One place supplies much of what is near it", "{at_one_place:,} of {nearby:,}")
    ]
