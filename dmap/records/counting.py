"""The one counter. Records are counted by location; totals, pins and areas are all sums of those counts."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from django.core.cache import cache
from django.db.models import Q, Sum

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase.models import Area, Layer
from dmap.locations.models import Location, Membership
from dmap.records import coverage
from dmap.records.selection import NOUNS, Selection

CACHE_S = 24 * 3600
_BY_LOCATION = {
    "location": pl.Int32,
    "count": pl.Int32,  # the sum of weights
    "drawn": pl.Int32,  # the sum of positive weights
    "lon": pl.Float64,
    "lat": pl.Float64,
    "precision": pl.String,
}


@dataclass(frozen=True)
class Totals:
    total: int
    unlocated: int
    retracted: int  # retractions that matched no record: they lower the total and are not drawn


@dataclass(frozen=True)
class AreaCounts:
    areas: pl.DataFrame  # area, name, share_inside, count; the count is null where there is no data
    total: int
    by_zone: int  # unlocated, and counted in the area that the source's own district names
    unlocated: int  # unlocated, and in no area
    outside: int  # located, and in no area that has data


def by_location(selection: Selection, clearance: Clearance) -> pl.DataFrame:
    """One row for each location with a selected record, located or not."""

    def count() -> pl.DataFrame:
        sums = selection.visible_to(clearance).values_list("location")
        sums = sums.annotate(count=Sum("weight"), drawn=Sum("weight", filter=Q(weight__gt=0), default=0))
        if sums.query.is_empty() or not sums.exists():
            return pl.DataFrame(schema=_BY_LOCATION)
        sql, parameters = sums.query.sql_with_params()
        return bulk.read(
            f"SELECT sums.*, lon, lat, precision FROM ({sql}) AS sums(id, count, drawn) "
            f"JOIN {Location._meta.db_table} USING (id)",
            _BY_LOCATION,
            parameters,
        )

    return cached(("by location", selection, clearance.restricted), count)


def totals(selection: Selection, clearance: Clearance) -> Totals:
    counts = by_location(selection, clearance)
    total = int(counts["count"].sum())
    unlocated = int(counts.filter(pl.col("lon").is_null())["count"].sum())
    return Totals(total, unlocated, int(counts["drawn"].sum()) - total)


def by_area(selection: Selection, clearance: Clearance, layer: Layer) -> AreaCounts:
    areas = bulk.read(
        Area.objects.filter(layer=layer).order_by("name").values_list("id", "name", "share_inside"),
        {"area": pl.Int32, "name": pl.String, "share_inside": pl.Float64},
    )
    has_data = (pl.col("share_inside") > 0) & coverage.of(selection).overlaps
    counts = by_location(selection, clearance).join(memberships(layer), on="location", how="left")
    counts = counts.with_columns(counted=pl.col("area").is_in(areas.filter(has_data)["area"].implode()).fill_null(False))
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
    rows = Membership.objects.filter(layer=layer).values_list("location", "area")
    return cached(("memberships", layer.id), lambda: bulk.read(rows, {"location": pl.Int32, "area": pl.Int32}))


def left_out_notes(selection: Selection, counts: Totals | AreaCounts) -> list[str]:
    """Sentences on what a map of these counts does not show."""
    noun = NOUNS[selection.records]
    sentences = {
        "unlocated": "{:,} of {:,} {} could not be located, and are not shown.",
        "retracted": "{:,} retractions match none of the {:,} {}: they lower the total, and are not shown.",
        "outside": "{:,} of {:,} {} lie in no area that has data, and are not shown.",
        "by_zone": "{:,} of {:,} {} are unlocated, and are counted in the district that their source gives.",
    }
    numbers = {name: getattr(counts, name, 0) for name in sentences}
    return [sentences[name].format(number, counts.total, noun) for name, number in numbers.items() if number]


def cached(identity: tuple, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """`identity` must hold all that the frame depends on, clearance included, apart from the revisions."""
    key = f"frame:{Agency.current().revisions}:{hashlib.sha256(repr(identity).encode()).hexdigest()}"
    if (saved := cache.get(key)) is not None:
        return pl.read_ipc(io.BytesIO(saved))
    frame, buffer = make(), io.BytesIO()
    frame.write_ipc(buffer, compression="lz4")
    cache.set(key, buffer.getvalue(), CACHE_S)
    return frame
