"""Checks each door against its own street, and moves it from the middle of a large parcel to its frontage."""

import numpy as np
import polars as pl
import shapely

from geocoding.building.centrelines import Centrelines, by_hundred
from geocoding.building.layers import distance, slices
from geocoding.index import BOTH_SIDES, Moved

LARGE_PARCEL_M = 50  # from the middle of a parcel to its frontage
DEEP_POINT_M = 135  # the same, for a point that marks a parcel of unknown shape
DEEP_SHARE = 1 / 3  # the most of its way to the frontage that such a point moves: buildings stand back from the street
STRAY_M = 500  # from a parcel's point to its segment; twice that for a building's
SHARED_IN_PARCEL_LAYER = 0.1  # a layer in which this share of doors stands on another door marks parcels, not buildings
INSIDE_M = 20  # from the parcel's edge
TWIN_M = 80


def _covering(pairs: pl.DataFrame, centrelines: Centrelines) -> pl.DataFrame:
    """Of (door, span) pairs, those whose span holds the number, with the frontage and the distance to it."""
    number, low, high = pl.col("number"), pl.col("low"), pl.col("high")
    pairs = pairs.filter(
        number.is_between(low, high), (pl.col("parity") == number % 2) | (pl.col("parity") == BOTH_SIDES)
    )
    share = (number - low + 1) / (high - low + 2)
    measure = pairs.select(pl.col("at_low") + share * (pl.col("at_high") - pl.col("at_low"))).to_series()
    x, y = centrelines.beside(measure.to_numpy(), pairs["side"].to_numpy())
    pairs = pairs.with_columns(front_x=pl.Series(x), front_y=pl.Series(y))
    return pairs.with_columns(off=distance("x", "y", "front_x", "front_y"))


def with_frontage(doors: pl.DataFrame, spans: pl.DataFrame, centrelines: Centrelines) -> pl.DataFrame:
    """Adds where the street's ranges put each number (`front_x`, `front_y`) and how far `off` that the door is."""
    spans = by_hundred(spans).drop("zip")
    found = []
    for part in slices(doors):
        pairs = part.with_columns(hundred=pl.col("number") // 100).join(spans, on=["street", "hundred"])
        fronts = _covering(pairs, centrelines).select("door", "front_x", "front_y", "off", "segment")
        nearest = fronts.sort("off", "segment", "front_x").unique("door", keep="first")
        found.append(part.join(nearest, on="door", how="left", maintain_order="left"))
    return pl.concat(found, rechunk=False)


def renamed_segments(doors: pl.DataFrame, spans: pl.DataFrame, centrelines: Centrelines) -> pl.DataFrame:
    """Segments (segment, street, twin) whose numbers and place fit the doors of another street, the twin.

    That is how a street looks when one layer has its old name and the other its new one.
    """
    homeless = doors.filter(pl.col("off").is_null())
    points = shapely.points(homeless["x"].to_numpy(), homeless["y"].to_numpy())
    door, segment = centrelines.tree.query(points, "dwithin", TWIN_M)
    pairs = homeless.select("door", "number", "x", "y", twin="street")[door]
    pairs = pairs.with_columns(segment=pl.Series(segment, dtype=pl.Int32)).join(spans, on="segment")
    pairs = _covering(pairs, centrelines).filter(pl.col("off") <= TWIN_M)
    own = doors.filter(pl.col("street").is_in(pairs["street"].implode()))
    both_names = pairs.join(own, on=["street", "number", "x", "y"], how="semi")
    # Any other segment with doors of its own is a neighbour with similar numbers, not the same street.
    suspects = by_hundred(spans.join(pairs, on="segment", how="semi"))
    lived_on = suspects.join(own.select("street", "number", hundred=pl.col("number") // 100), on=["street", "hundred"])
    lived_on = lived_on.filter(pl.col("number").is_between("low", "high"))
    pairs = pl.concat([both_names, pairs.join(lived_on, on="segment", how="anti")])
    pairs = pairs.filter(pl.col("number").n_unique().over("street", "twin") >= 3)
    return pairs.select("segment", "street", "twin").unique().sort(pl.all())


def to_frontage(doors: pl.DataFrame, shapes: np.ndarray, centrelines: Centrelines) -> pl.DataFrame:
    doors = _drop_distant_copies(doors).with_columns(site=pl.col("x").hash(1) ^ pl.col("y").hash(2))
    doors = doors.with_columns(shared=pl.col("site").is_duplicated())
    layer_marks_parcels = pl.col("shared").filter(~pl.col("borrowed")).mean().fill_null(0) > SHARED_IN_PARCEL_LAYER
    doors = doors.with_columns(
        moved=pl.lit(Moved.no.value, pl.Int8), marks_parcel=pl.col("shared") | pl.col("borrowed") | layer_marks_parcels
    )
    deep = pl.col("borrowed") | (pl.col("off") > DEEP_POINT_M)
    affected = doors.filter(pl.col("site").is_in(pl.col("site").filter(deep).implode()))
    affected = _recall_strays(_with_depth(affected, centrelines), doors)
    affected = _front_deep_points(_front_large_parcels(affected, shapes, centrelines))
    at = doors["door"].search_sorted(affected["door"])
    changed = (doors[name].clone().scatter(at, affected[name]) for name in ("x", "y", "moved"))
    return doors.select("door", "row", "street", "number", *changed)


def _move(doors: pl.DataFrame, which: pl.Expr, why: Moved, share: pl.Expr | int = 1, to: str = "front") -> pl.DataFrame:
    return doors.with_columns(
        *(
            pl.when(which)
            .then(pl.col(axis) + share * (pl.col(f"{to}_{axis}") - pl.col(axis)))
            .otherwise(axis)
            .alias(axis)
            for axis in "xy"
        ),
        off=pl.when(which).then(0).otherwise("off"),
        moved=pl.when(which).then(why.value).otherwise("moved").cast(pl.Int8),
    )


def _drop_distant_copies(doors: pl.DataFrame) -> pl.DataFrame:
    """Of an address in two places, keep the one that the street's ranges bear out, if only one is."""
    as_before = (pl.col("street").diff() == 0) & (pl.col("number").diff() == 0)
    copies = doors.filter(as_before | as_before.shift(-1))
    wrong = copies.filter(pl.col("off") > STRAY_M, pl.col("off").min().over("street", "number") < STRAY_M)
    return doors.filter(~pl.col("door").is_in(wrong["door"].implode())) if len(wrong) else doors


def _with_depth(doors: pl.DataFrame, centrelines: Centrelines) -> pl.DataFrame:
    """Distance from the segment itself. On a long rural one, a range misplaces a number by more than a point does."""
    deep = doors.filter(pl.col("off") > DEEP_POINT_M)
    points = shapely.points(deep["x"].to_numpy(), deep["y"].to_numpy())
    depth = pl.Series(shapely.distance(points, centrelines.lines[deep["segment"].to_numpy()]))
    return doors.join(deep.select("door").with_columns(depth=depth), on="door", how="left", maintain_order="left")


def _recall_strays(doors: pl.DataFrame, all_doors: pl.DataFrame) -> pl.DataFrame:
    """A point far from its street is wrong, with two exceptions.

    If most of its hundred is as far, the range is wrong. If the point is near the street of another of its addresses,
    it marks a very large site.
    """
    on_large_site = pl.col("off").min().over("site") <= STRAY_M
    limit = pl.when(pl.col("marks_parcel") & ~on_large_site).then(STRAY_M).otherwise(2 * STRAY_M)
    doors = doors.with_columns(far=(pl.col("depth") > limit).fill_null(False))
    far = doors.filter("far")
    checked = all_doors.filter(pl.col("street").is_in(far["street"].implode()), pl.col("off").is_not_null())
    is_far, hundred = pl.col("door").is_in(far["door"].implode()), ("street", pl.col("number") // 100)
    few = (is_far.mean().over(hundred) <= 0.5) | (pl.col("site").filter(is_far).n_unique().over(hundred) < 3)
    return _move(doors, pl.col("door").is_in(checked.filter(is_far, few)["door"].implode()), Moved.to_street)


def _front_deep_points(doors: pl.DataFrame) -> pl.DataFrame:
    """A point that marks a large parcel moves towards the frontage. A building's own point stays, however deep."""
    off = pl.col("off")
    deep = pl.col("marks_parcel") & ~pl.col("outlined") & ~pl.col("far") & (off > DEEP_POINT_M)
    off_street = pl.col("shared") | (pl.col("depth") > LARGE_PARCEL_M)
    return _move(doors, deep & off_street, Moved.to_frontage, pl.min_horizontal(1 - DEEP_POINT_M / off, DEEP_SHARE))


def _front_large_parcels(doors: pl.DataFrame, shapes: np.ndarray, centrelines: Centrelines) -> pl.DataFrame:
    """To the part of the parcel nearest to where the ranges put the number or, failing that, nearest to the street."""
    large = doors.filter("borrowed", ~pl.col("far"))
    large = large.filter(shapely.area(shapes)[large["shape"].to_numpy()] > LARGE_PARCEL_M**2)
    front = np.asarray(shapely.points(large.select("front_x", "front_y").fill_null(0).to_numpy()))
    unranged = large["off"].is_null().to_numpy()
    front[unranged] = centrelines.of_streets(large["street"].filter(unranged))
    parcel = shapes[large["shape"].to_numpy()]
    fronts = ~unranged | shapely.dwithin(parcel, front, LARGE_PARCEL_M)
    edge = shapely.get_coordinates(shapely.shortest_line(parcel[fronts], front[fronts]))[::2]
    edges = large.filter(fronts).select("door").with_columns(edge_x=pl.Series(edge[:, 0]), edge_y=pl.Series(edge[:, 1]))
    doors = doors.join(edges, on="door", how="left", maintain_order="left")
    doors = doors.with_columns(outlined=pl.col("edge_x").is_not_null())
    step = distance("x", "y", "edge_x", "edge_y")
    return _move(doors, step > LARGE_PARCEL_M, Moved.to_frontage, 1 - INSIDE_M / step, to="edge")
