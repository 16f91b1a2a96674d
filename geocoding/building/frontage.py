"""Checks each door against its own street, and moves it from the middle of a large parcel to its frontage."""

import numpy as np
import polars as pl
import shapely

from geocoding.building.centrelines import Centrelines, by_hundred
from geocoding.building.layers import distance
from geocoding.index import BOTH_SIDES, Moved

LARGE_PARCEL_M = 50  # from the middle of a parcel to its frontage
DEEP_POINT_M = 100  # the same, for a point whose parcel's shape is unknown
STRAY_M = 800
SHARED_IN_PARCEL_LAYER = 0.1  # a layer in which this share of doors stands on another door marks parcels, not buildings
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
    numbers = doors.select("door", "street", "number", "x", "y", hundred=pl.col("number") // 100)
    fronts = _covering(numbers.join(by_hundred(spans).drop("zip"), on=["street", "hundred"]), centrelines)
    nearest = fronts.select("door", "front_x", "front_y", "off").sort("off", "front_x").unique("door", keep="first")
    return doors.join(nearest, on="door", how="left", maintain_order="left")


def renamed_segments(doors: pl.DataFrame, spans: pl.DataFrame, centrelines: Centrelines) -> pl.DataFrame:
    """Segments (segment, street, twin) whose numbers and place fit the doors of another street, the twin.

    That is how a street looks when one layer has its old name and the other its new one.
    """
    homeless = doors.filter(pl.col("off").is_null())
    points = shapely.points(homeless["x"].to_numpy(), homeless["y"].to_numpy())
    door, segment = shapely.STRtree(centrelines.lines).query(points, "dwithin", TWIN_M)
    pairs = homeless.select("door", "number", "x", "y", twin="street")[door]
    pairs = pairs.with_columns(segment=pl.Series(segment, dtype=pl.Int32)).join(spans, on="segment")
    pairs = _covering(pairs, centrelines).filter(pl.col("off") <= TWIN_M)
    taken = doors.select("street", "number")
    pairs = pairs.join(taken, on=["street", "number"], how="anti")
    # A segment that has doors of its own is a neighbour with similar numbers, not the same street.
    own = doors.filter(pl.col("off") <= TWIN_M).select("street", "number", hundred=pl.col("number") // 100)
    suspects = by_hundred(spans.join(pairs.select("segment"), on="segment", how="semi"))
    lived_on = suspects.join(own, on=["street", "hundred"]).filter(pl.col("number").is_between("low", "high"))
    pairs = pairs.join(lived_on.select("segment"), on="segment", how="anti")
    pairs = pairs.filter(pl.col("number").n_unique().over("street", "twin") >= 3)
    return pairs.select("segment", "street", "twin").unique().sort(pl.all())


def to_frontage(doors: pl.DataFrame, shapes: np.ndarray) -> pl.DataFrame:
    doors = doors.with_columns(moved=pl.lit(Moved.no.value, pl.Int8))
    for step in (_drop_distant_copies, _recall_strays, _front_deep_points):
        doors = step(doors)
    return _front_large_parcels(doors, shapes)


def _move(doors: pl.DataFrame, which: pl.Expr, why: Moved) -> pl.DataFrame:
    return doors.with_columns(
        x=pl.when(which).then("front_x").otherwise("x"),
        y=pl.when(which).then("front_y").otherwise("y"),
        off=pl.when(which).then(0).otherwise("off"),
        moved=pl.when(which).then(why.value).otherwise("moved").cast(pl.Int8),
    )


def _drop_distant_copies(doors: pl.DataFrame) -> pl.DataFrame:
    """Of an address in two places, keep the one that the street's ranges bear out, if only one is."""
    copies = doors.filter(pl.struct("street", "number").is_duplicated())
    best = pl.col("off").min().over("street", "number")
    return doors.join(
        copies.filter(pl.col("off") > best + DEEP_POINT_M, best < DEEP_POINT_M),
        on="door",
        how="anti",
        maintain_order="left",
    )


def _recall_strays(doors: pl.DataFrame) -> pl.DataFrame:
    """A point far from its street is wrong, unless most of its hundred is as far: then the range is."""
    far = pl.col("off") > STRAY_M
    sites = pl.col("x").filter(far).n_unique().over("street", pl.col("number") // 100)
    share = far.mean().over("street", pl.col("number") // 100)
    return _move(doors, far & ((share <= 0.5) | (sites < 3)), Moved.to_street)


def _front_deep_points(doors: pl.DataFrame) -> pl.DataFrame:
    """Points that mark a parcel move to the frontage. A building's own point stays, however deep in its site."""
    doors = doors.with_columns(shared=pl.struct("x", "y").is_duplicated())
    marks_parcel = pl.col("shared") | (pl.col("shared").filter(~pl.col("borrowed")).mean() > SHARED_IN_PARCEL_LAYER)
    deep = pl.col("off").is_between(DEEP_POINT_M, STRAY_M)
    return _move(doors, deep & marks_parcel & ~pl.col("borrowed"), Moved.to_frontage)


def _front_large_parcels(doors: pl.DataFrame, shapes: np.ndarray) -> pl.DataFrame:
    """The point of the parcel that is nearest to where the street's ranges put the number."""
    large = doors.filter("borrowed", pl.col("off").is_between(LARGE_PARCEL_M, STRAY_M))
    parcel = shapes[large["shape"].to_numpy()]
    front = shapely.points(large["front_x"].to_numpy(), large["front_y"].to_numpy())
    edge = shapely.get_coordinates(shapely.shortest_line(parcel, front))[::2]
    edges = large.select("door").with_columns(edge_x=pl.Series(edge[:, 0]), edge_y=pl.Series(edge[:, 1]))
    edges = edges.with_columns(has_shape=pl.Series(shapely.area(parcel) > 0))
    doors = doors.join(edges, on="door", how="left", maintain_order="left").with_columns(
        pl.when("has_shape").then(f"edge_{axis}").otherwise(f"front_{axis}").alias(f"front_{axis}") for axis in "xy"
    )
    step = distance("x", "y", "front_x", "front_y")
    return _move(
        doors,
        step > pl.when("has_shape").then(LARGE_PARCEL_M / 2).when(~pl.col("has_shape")).then(DEEP_POINT_M),
        Moved.to_frontage,
    )
