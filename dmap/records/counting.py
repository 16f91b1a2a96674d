"""The one counter. Records are counted by location; totals, pins and areas are all sums of those counts."""

import hashlib
import io
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from django.core.cache import cache
from django.db.models import Q, Sum
from numpy.typing import NDArray

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase.models import Area, Layer
from dmap.locations.models import PRECISIONS, Membership
from dmap.records import categories, columns, coverage
from dmap.records.models import CodeSet
from dmap.records.selection import NOUNS, Selection

_SUMS = dict.fromkeys(("location", "count", "drawn"), pl.Int32)


@dataclass(frozen=True)
class Totals:
    """A map of pins shows `total + retracted - unlocated`."""

    total: int
    unlocated: int
    retracted: int  # retractions that matched no record: they lower the total and are not drawn

    @classmethod
    def of(cls, counts: pl.DataFrame) -> "Totals":
        """From the frame of `by_location`."""
        total = int(counts["count"].sum())
        unlocated = int(counts["drawn"].filter(counts["lon"].is_null()).sum())
        return cls(total, unlocated, int(counts["drawn"].sum()) - total)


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
    """

    def count() -> pl.DataFrame:
        is_plain = selection == Selection(selection.records, selection.category, selection.first, selection.last)
        months = columns.months_of(selection) if is_plain else None
        sums = _summed_by_database(selection, clearance) if months is None else _summed(selection, clearance, months)
        places = columns.places(sums["location"].to_numpy())
        return sums.with_columns(
            *(pl.Series(axis, places[axis], nan_to_null=True) for axis in ("lon", "lat")),
            precision=pl.Series(list(PRECISIONS), dtype=pl.Enum(list(PRECISIONS))).gather(places["precision"]),
        )

    return cached(("by location", selection, clearance.restricted), count)


def _summed_by_database(selection: Selection, clearance: Clearance) -> pl.DataFrame:
    rows = selection.visible_to(clearance).values_list("location")
    sums = rows.annotate(count=Sum("weight"), drawn=Sum("weight", filter=Q(weight__gt=0), default=0))
    return bulk.read(sums, _SUMS).sort("location")


def _summed(selection: Selection, clearance: Clearance, months: NDArray) -> pl.DataFrame:
    """The same sums, for the filters that people change most: kind, dates and category."""
    first, last = np.array([selection.first or date.min, selection.last or date.max], "M8[D]").astype(int).tolist()
    codes = [code for name in selection.category for code in categories.codes_named(name, clearance)]
    codesets = np.array(CodeSet.objects.filter(codes__overlap=codes).values_list("id", flat=True), np.int32)
    rows = columns.records(selection.records, clearance, months)
    days = rows["day"]
    chosen = slice(bisect_left(days, first), bisect_right(days, last))
    location, weight = rows["location"][chosen], rows["weight"][chosen]
    if selection.category:
        matching = np.flatnonzero(np.isin(rows["codeset"][chosen], codesets))
        location, weight = location[matching], weight[matching]
    location, weight = location.astype(np.intp), weight.astype(float)
    present = np.flatnonzero(np.bincount(location) > 0)
    count, drawn = (np.bincount(location, each)[present] for each in (weight, weight.clip(0)))
    return pl.DataFrame({"location": present, "count": count, "drawn": drawn}).cast(pl.Int32)


def totals(selection: Selection, clearance: Clearance) -> Totals:
    return Totals.of(by_location(selection, clearance))


def by_area(selection: Selection, clearance: Clearance, layer: Layer) -> AreaCounts:
    areas = bulk.read(
        Area.objects.filter(layer=layer).order_by("name").values_list("id", "name", "share_inside"),
        {"area": pl.Int32, "name": pl.String, "share_inside": pl.Float64},
    )
    has_data = (pl.col("share_inside") > 0) & coverage.of(selection).overlaps
    counts = by_location(selection, clearance).join(memberships(layer), on="location", how="left")
    counts = counts.with_columns(
        counted=pl.col("area").is_in(areas.filter(has_data)["area"].implode()).fill_null(False)
    )
    sums = counts.group_by("area").agg(pl.sum("count"))
    areas = areas.join(sums, on="area", how="left", maintain_order="left")
    counted, located = pl.col("counted"), pl.col("lon").is_not_null()
    left_out = (counted & ~located, ~counted & ~located, ~counted & located)
    return AreaCounts(
        areas.with_columns(count=pl.when(has_data).then(pl.col("count").fill_null(0))),
        int(counts["count"].sum()),
        *(int(counts.filter(condition)["count"].sum()) for condition in left_out),
    )


def memberships(layer: Layer) -> pl.DataFrame:
    """The area of each location that has one in this layer."""
    rows, pair = Membership.objects.filter(layer=layer), np.dtype([("location", "i4"), ("area", "i4")])
    return cached(("memberships", layer.id), lambda: pl.from_numpy(columns.read(rows, pair, "location_id", "area_id")))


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


def cached(identity: tuple, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """`identity` must hold all that the frame depends on, clearance included, apart from the revisions."""
    key = f"frame:{Agency.current().revisions}:{hashlib.sha256(repr(identity).encode()).hexdigest()}"
    if (saved := cache.get(key)) is not None:
        return pl.read_ipc(io.BytesIO(saved))
    frame, buffer = make(), io.BytesIO()
    frame.write_ipc(buffer)
    cache.set(key, buffer.getvalue(), columns.CACHE_S)
    return frame
