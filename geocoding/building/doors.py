"""Doors: one point for each house number of each street, from address points and parcels."""

import numpy as np
import polars as pl
import shapely

from geocoding.building.layers import StreetRegister, conform, distance, shapes_of
from geocoding.parsing import read

SAME_SITE_M = 500  # rows of one address further apart than this are two places
WIDEST_PROPERTY = 200  # in house numbers
_READ = {
    "pattern": pl.String,
    "street": pl.Int32,
    "first": pl.Int64,
    "last": pl.Int64,
    "letter": pl.String,
    "written_zip": pl.String,
}


def read_parcels(frame: pl.DataFrame | None) -> tuple[pl.DataFrame, np.ndarray]:
    """A point inside each parcel (inside its largest piece), and the shapes, which the column `shape` indexes."""
    rows = conform(frame, parcel=pl.String, wkb=pl.Binary).drop_nulls()
    shapes = shapes_of(rows["wkb"])
    usable = ~shapely.is_missing(shapes)
    rows, shapes = rows.filter(usable), shapes[usable]
    inside = shapely.point_on_surface(shapes)
    rows = rows.select("parcel").with_columns(
        x=pl.Series(shapely.get_x(inside)), y=pl.Series(shapely.get_y(inside)), area=pl.Series(shapely.area(shapes))
    )
    rows = rows.with_row_index("shape").sort("area", descending=True, maintain_order=True)
    return rows.unique("parcel", keep="first", maintain_order=True), shapes


def read_addresses(frame: pl.DataFrame | None, register: StreetRegister, towns: tuple[str, ...]) -> pl.DataFrame:
    """One row for each number that a row of the file stands for; `implied` marks those inside a range."""
    rows = conform(frame, address=pl.String, x=pl.Float64, y=pl.Float64, parcel=pl.String, zip=pl.String)
    # Rows that differ only in house number and #unit read alike, so each pattern is parsed once, with the number 1.
    bare = pl.col("address").str.replace(r"#[^,]*", "")
    plain = r"^[0-9]{1,6}( +[^-&0-9 ]| +[0-9]+[A-Za-z]|[A-Ca-c] )"
    rows = (
        rows.lazy()
        .drop_nulls("address")
        .with_columns(bare=bare, unit=pl.col("address").str.extract(r"#([^,]*)").str.strip_chars().str.to_uppercase())
        .with_columns(own=pl.when(pl.col("bare").str.contains(plain)).then(pl.col("bare").str.extract(r"^([0-9]+)")))
        .with_columns(
            pattern=pl.when(pl.col("own").is_null())
            .then("bare")
            .otherwise(pl.col("bare").str.replace(r"^[0-9]+", "1")),
            own=pl.col("own").cast(pl.Int64),
        )
        .drop("address", "bare")
        .collect()
    )
    parsed = filter(None, (_parse(text, register, towns) for text in rows["pattern"].unique(maintain_order=True)))
    first, last = pl.coalesce("own", "first"), pl.coalesce("own", "last")
    return (
        rows.lazy()
        .join(pl.LazyFrame(list(parsed), schema=_READ, orient="row"), on="pattern", maintain_order="left")
        .select(
            "street",
            "x",
            "y",
            "parcel",
            zip=pl.coalesce("zip", "written_zip").str.head(5),
            unit=pl.concat_str("letter", "unit", separator=" ", ignore_nulls=True),
            implied=last > first,
            number=pl.int_ranges(first, last + 1, 2),
        )
        .explode("number")
        .collect()
    )


def _parse(text: str, register: StreetRegister, towns: tuple[str, ...]) -> tuple | None:
    reading = read(text, towns)
    number = reading.number
    if number is None or "/" in reading.where.whole:
        return None
    last = number.last if number.last - number.first <= WIDEST_PROPERTY else number.first
    street = register.add(reading.where.whole)
    return (
        None if street is None else (text, street, number.first, last, reading.unit or None, reading.suffix.zip or None)
    )


def on_parcels(rows: pl.DataFrame, parcels: pl.DataFrame) -> pl.DataFrame:
    """A row with no point of its own takes its parcel's, and is `borrowed`. One with neither is dropped."""
    rows = rows.with_columns(borrowed=pl.col("x").is_null() | pl.col("y").is_null())
    inside = parcels.select("parcel", "shape", inside_x="x", inside_y="y")
    return (
        rows.join(inside, on="parcel", how="left", maintain_order="left")
        .with_columns(pl.when("borrowed").then(f"inside_{axis}").otherwise(axis).alias(axis) for axis in "xy")
        .drop("inside_x", "inside_y")
        .drop_nulls(["x", "y"])
    )


def one_per_site(rows: pl.DataFrame) -> pl.DataFrame:
    """The best row of each address: its own point before a parcel's, named before implied, the house before a unit.

    An address that the file puts in several distant places keeps a row for each.
    """
    address = ("street", "number")
    rows = rows.sort(*address, "borrowed", "implied", pl.col("unit") != "", maintain_order=True)
    sites = []
    for _ in range(4):
        first = (pl.col("street").diff().ne_missing(0)) | (pl.col("number").diff().ne_missing(0))
        rows = rows.with_columns(first=first).with_columns(
            pl.when("first").then(name).forward_fill().alias(f"best_{name}")
            for name in ("x", "y", "implied", "borrowed")
        )
        near = distance("x", "y", "best_x", "best_y") <= SAME_SITE_M
        known = rows.filter(near, pl.col("parcel").is_not_null() | pl.col("zip").is_not_null())
        known = known.group_by(address).agg(pl.col("parcel", "zip").first(ignore_nulls=True))
        sites.append(rows.filter("first").drop("parcel", "zip").join(known, on=address, how="left"))
        as_good = (pl.col("implied") == pl.col("best_implied")) & (pl.col("borrowed") == pl.col("best_borrowed"))
        rows = rows.filter(~near, as_good)
    doors = pl.concat(sites).select(*address, "x", "y", "parcel", "zip", "shape", "borrowed")
    return doors.sort(address, maintain_order=True).with_row_index("door")


def finer_points(rows: pl.DataFrame, doors: pl.DataFrame) -> pl.DataFrame:
    """Units and lettered houses that have a point or parcel of their own."""
    houses = doors.select("door", "street", "number", door_x="x", door_y="y")
    units = rows.filter(pl.col("unit") != "").join(houses, on=["street", "number"], maintain_order="left")
    apart = units.filter(distance("x", "y", "door_x", "door_y").is_between(1, SAME_SITE_M))
    return apart.select("door", "unit", "x", "y", "parcel")
