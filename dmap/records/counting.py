"""The one counter. Records are counted by location; totals, pins and areas are all sums of those counts."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import polars as pl
import shapely
from django.contrib.gis.geos import Polygon
from django.db.models import QuerySet
from numpy.typing import ArrayLike, NDArray

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.geobase import jurisdiction, shapes
from dmap.geobase.models import Area, Layer
from dmap.locations.models import Membership
from dmap.records import columns, coverage, frames, pieces, weighing
from dmap.records.frames import cached as cached
from dmap.records.models import Record
from dmap.records.selection import NOUNS, Selection

SLIVER = 0.005  # of an area: two layers that share an edge seldom agree on it exactly


@dataclass(frozen=True)
class Totals:
    """A map of pins shows `total + retracted - unlocated`."""

    total: int
    unlocated: int
    retracted: int  # retractions that matched no record: they lower the total and are not drawn

    @classmethod
    def of(cls, counts: pl.DataFrame) -> "Totals":
        """From the frame of `by_location`."""
        total, drawn = counts["count"].sum(), counts["drawn"].sum()
        return cls(round(total), round(counts["drawn"].filter(counts["lon"].is_null()).sum()), round(drawn - total))  # type: ignore[operator]


@dataclass(frozen=True)
class AreaCounts:
    areas: pl.DataFrame  # area, name, share_inside, count; the count is null where there is no data
    total: int
    by_zone: int  # unlocated, and counted in the area that the source's own district names
    unlocated: int  # unlocated, and in no area
    outside: int  # located, and in no area that has data


def by_location(selection: Selection, clearance: Clearance) -> pl.DataFrame:
    """One row for each location with a selected record, located or not.

    Its columns are location, count (the sum of weights), drawn (of positive weights), lon, lat and precision.
    The sums are whole, unless the selection is weighed aoristically.
    """

    def count() -> pl.DataFrame:
        found, weight = rows(selection, clearance)
        location = found["location"].astype(np.intp)
        present = np.flatnonzero(np.bincount(location))
        count, drawn = (np.bincount(location, each)[present] for each in (weight, weight.clip(0)))
        sums = pl.DataFrame({"location": present.astype(np.int32), "count": count, "drawn": drawn})
        sums = sums if weighing.is_weighed(selection) else sums.cast(pl.Int32)
        return sums.hstack(columns.places(present))

    return cached(("by location", selection, clearance.restricted), count)


def rows(selection: Selection, clearance: Clearance) -> tuple[NDArray, NDArray]:
    """The selected records as `columns.RECORD`, in order of day, and what each counts for.

    Weighed aoristically, they are `columns.TIMED`: those whose window reaches into the hours and weekdays chosen.
    """
    if isinstance(selection, weighing.Aoristic) and weighing.is_weighed(selection):
        found = in_columns(selection.at_any_time(), clearance, columns.TIMED)
        shares = selection.shares(found)
        return _where(found, shares > 0), (found["weight"] * shares)[shares > 0]
    found = in_columns(selection, clearance, columns.RECORD)
    return found, found["weight"].astype(float)


def in_columns(selection: Selection, clearance: Clearance, layout: np.dtype) -> NDArray:
    """From the cached months, unless a filter needs a column that they lack."""
    needs_more = bool(selection.source or selection.disposition or selection.where)
    needs_more |= bool(selection.weekdays) and has_months_only(selection.records)
    if needs_more:
        return columns.of(selection.visible_to(clearance), layout)
    found = columns.records(selection, clearance, layout)
    if (codesets := selection.codesets(clearance)) is not None:
        found = _where(found, among(found["codeset"], codesets))
    if selection.area or selection.within or selection.match:
        found = _where(found, among(found["location"], _locations(selection)))
    if selection.hours:
        found = _where(found, among(found["hour"] + 1, np.add(selection.hours, 1)))
    if selection.weekdays:
        found = _where(found, among(weekday(found["day"]) + 1, selection.weekdays))
    return found


def weekday(day: NDArray) -> NDArray:
    """0 is Monday; 1970 began on a Thursday."""
    return (day + 3) % 7


def among(numbers: NDArray, allowed: ArrayLike) -> NDArray:
    """`np.isin` for numbers that are not negative, by one look-up."""
    allowed = np.asarray(allowed, np.intp)
    table = np.zeros(allowed.max(initial=0) + 2, bool)
    table[allowed] = True
    return table.take(numbers, mode="clip")


def of_locations(known: pl.DataFrame, locations: pl.Series) -> pl.Series:
    """From a frame of locations and a number for each, the number of each of these, or -1. Quicker than a join."""
    ids, numbers = known.get_columns()
    table = np.full(ids.to_numpy().max(initial=0) + 2, -1, np.int32)
    table[ids.to_numpy()] = numbers.to_numpy()
    return pl.Series(numbers.name, table.take(locations.to_numpy(), mode="clip"))


def _where(found: NDArray, chosen: NDArray) -> NDArray:
    return found.take(np.flatnonzero(chosen))  # several times quicker than a mask, on rows with fields


def _locations(selection: Selection) -> NDArray:
    def passing() -> pl.DataFrame:
        each = (bulk.read(ids, {"location": pl.Int32}) for ids in selection.locations())
        return reduce(lambda one, other: one.join(other, on="location", how="semi"), each)

    return cached(("locations", selection.area, selection.within, selection.match), passing)["location"].to_numpy()


def has_months_only(kind: str) -> bool:
    """Whether any record of this kind is dated only to its month, and so has no weekday."""
    found = Record.objects.filter(kind=kind, local_hour=None, precision=Record.Precision.MONTH)
    return bool(cached(("months only", kind), lambda: pl.DataFrame({"any": [found.exists()]})).item())


def totals(selection: Selection, clearance: Clearance) -> Totals:
    return Totals.of(by_location(selection, clearance))


def by_area(selection: Selection, clearance: Clearance, layer: Layer) -> AreaCounts:
    """Areas that the selection's own areas or shape leave out have no data, and those that it cuts a lower share."""
    counts = by_location(selection, clearance)
    counts = counts.with_columns(area=of_locations(memberships(layer), counts["location"]).replace(-1, None))
    areas = areas_within(Selection(area=selection.area, within=selection.within), layer)
    holds_any = pl.col("area").is_in(counts["area"].drop_nulls().unique().implode())
    has_data = (pl.col("share_inside") > 0) & (~pl.col("is_sliver") | holds_any) & coverage.of(selection).overlaps
    counts = counts.with_columns(
        counted=pl.col("area").is_in(areas.filter(has_data)["area"].implode()).fill_null(False)
    )
    sums = counts.group_by("area").agg(pl.sum("count"))
    areas = areas.join(sums, on="area", how="left", maintain_order="left")
    counted, located = pl.col("counted"), pl.col("lon").is_not_null()
    left_out = (counted & ~located, ~counted & ~located, ~counted & located)
    return AreaCounts(
        areas.with_columns(count=pl.when(has_data).then(pl.col("count").fill_null(0))).drop("is_sliver"),
        round(counts["count"].sum()),
        *(round(counts.filter(condition)["count"].sum()) for condition in left_out),
    )


def areas_within(limits: Selection, layer: Layer) -> pl.DataFrame:
    """The columns area, name, share_inside and is_sliver, for a selection of only areas and a shape."""

    def read() -> pl.DataFrame:
        stored = Area.objects.filter(layer=layer)
        schema = {"area": pl.Int32, "name": pl.String, "share_inside": pl.Float64}
        areas = bulk.read(stored.order_by("name").values_list("id", "name", "share_inside"), schema)
        if (ground := limits.shape()) is None:
            return areas.with_columns(is_sliver=False)
        if (inside := jurisdiction.current()) is not None and not ground.is_empty:
            ground = shapely.make_valid(ground.intersection(inside))
        box = Polygon.from_bbox((0, 0, 0, 0) if ground.is_empty else ground.bounds)
        box.srid = 4326
        frame = shapes.read(stored.filter(shape__bboverlaps=box), id=pl.Int32)
        outlines = shapes.of(frame)
        shapely.prepare(ground)
        share = shapely.covers(ground, outlines).astype(float)
        cut = np.flatnonzero(shapely.intersects(ground, outlines) & (share == 0) & (shapely.area(outlines) > 0))
        share[cut] = shapely.area(shapely.intersection(outlines[cut], ground)) / shapely.area(outlines[cut])
        areas = areas.with_columns(share_inside=pl.col("area").replace_strict(frame["id"], share, default=0.0))
        return areas.with_columns(is_sliver=pl.col("share_inside") < SLIVER)

    return cached(("areas", layer.id, limits), read, of_geobase=True)


def memberships(layer: Layer) -> pl.DataFrame:
    """The area of each location that has one in this layer."""
    rows, pair = Membership.objects.filter(layer=layer), np.dtype([("location", "i4"), ("area", "i4")])

    def read(run: QuerySet[Membership]) -> NDArray:
        return columns.read(run, pair, "location_id", "area_id")

    return frames.held(
        ("memberships", layer.id),
        lambda: pl.from_numpy(pieces.of_locations(f"areas:{layer.id}", rows, "location__id", pair, read)),
    )


def untimed_notes(selection: Selection, clearance: Clearance) -> list[str]:
    """A sentence on the records that a choice of hours leaves out only because they have no time of day."""
    if not selection.hours or weighing.is_weighed(selection):
        return []

    def count() -> pl.DataFrame:
        found, weight = rows(replace(selection, hours=()), clearance)
        return pl.DataFrame({"untimed": [round(weight[found["hour"] < 0].sum())]})

    untimed = cached(("untimed", selection, clearance.restricted), count).item()
    return [f"Left out: {untimed:,} more with no time of day, which match no hour."] * (untimed > 0)


def left_out_notes(selection: Selection, counts: Totals | AreaCounts) -> list[str]:
    """Sentences on what a map of these counts does not show."""
    noun = NOUNS[selection.records]
    sentences = {
        "unlocated": "{0:,} of {1:,} {2} could not be located, and {are} not shown.",
        "retracted": "The total is lowered by {0:,} for retractions that match no record, which are not shown.",
        "outside": "{0:,} of {1:,} {2} {lie} in no area that has data, and {are} not shown.",
        "by_zone": "{0:,} of {1:,} {2} {are} unlocated, and {are} counted in the district that the source gives.",
    }
    numbers = {name: getattr(counts, name, 0) for name in sentences}
    return [
        sentences[name].format(
            number, counts.total, noun, are="is" if number == 1 else "are", lie="lies" if number == 1 else "lie"
        )
        for name, number in numbers.items()
        if number
    ]
