"""Doors: one point for each house number of each street, from address points and parcels."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl
import shapely

from geocoding.building.layers import StreetRegister, conform, distance, shapes_of, slices
from geocoding.house_numbers import Number, first_part
from geocoding.names import StreetName, street_name
from geocoding.parsing import read

SAME_SITE_M = 500  # rows of one address further apart than this are two places
MOST_SITES = 6
SMALL_LOT_M = 20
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


def read_addresses(
    frame: pl.DataFrame | None, parcels: pl.DataFrame, register: StreetRegister, towns: tuple[str, ...]
) -> pl.DataFrame:
    """One row for each number that a row of the file stands for; `implied` marks those inside a range."""
    with_hyphens = _hyphenated_streets(frame, parcels, towns)
    parse = cache(lambda text: _parse(text, register, towns, with_hyphens))
    parts = slices(pl.DataFrame() if frame is None else frame)
    return pl.concat((_on_parcels(_numbered(part, parse), parcels) for part in parts), rechunk=False)


def _hyphenated_streets(frame: pl.DataFrame | None, parcels: pl.DataFrame, towns: tuple[str, ...]) -> set[StreetName]:
    """The streets on which 37-12 is one house. Several houses there share a first part, and lie apart.

    Ranges seldom share their first number, and the units of one building, written 37-12 and 37-14, stand together.
    """
    if frame is None or "address" not in frame.columns:
        return set()
    rows = frame.filter(pl.col("address").cast(pl.String).str.contains(r"^ *[0-9]{1,3} ?- ?[0-9]{2,4}"))
    rows = conform(rows, address=pl.String, x=pl.Float64, y=pl.Float64, parcel=pl.String).drop_nulls("address")
    houses: dict[tuple[StreetName, int], dict[int, tuple[float, float]]] = defaultdict(dict)
    for text, x, y in _on_parcels(rows, parcels).select("address", "x", "y").iter_rows():
        reading = read(text, towns)
        if reading.number and (house := reading.number.hyphenated):
            houses[street_name(reading.where.whole), first_part(house)][house] = x // SMALL_LOT_M, y // SMALL_LOT_M
    spread = Counter(street for (street, _), sites in houses.items() if len(set(sites.values())) >= 3)
    if spread.total() < 3:  # a habit of the town, not one odd site
        return set()
    if 2 * spread.total() >= len(houses):  # where it is the rule, it holds on streets of one or two houses too
        return {street for street, _ in houses}
    return set(spread)


def _numbered(frame: pl.DataFrame, parse: Callable[[str], tuple | None]) -> pl.DataFrame:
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
    parsed = filter(None, map(parse, rows["pattern"].unique(maintain_order=True)))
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
            number=pl.int_ranges(first, last + 1, 2, dtype=pl.Int32),
        )
        .explode("number")
        .collect()
    )


def _parse(text: str, register: StreetRegister, towns: tuple[str, ...], with_hyphens: set[StreetName]) -> tuple | None:
    reading = read(text, towns)
    number = reading.number
    if number is None or "/" in reading.where.whole:
        return None
    if number.hyphenated and with_hyphens and street_name(reading.where.whole) in with_hyphens:
        number, reading = Number(number.hyphenated, number.hyphenated), reading._replace(unit=reading.where.unit)
    last = number.last if number.last - number.first <= WIDEST_PROPERTY else number.first
    street = register.add(reading.where.whole)
    return (
        None if street is None else (text, street, number.first, last, reading.unit or None, reading.suffix.zip or None)
    )


def _on_parcels(rows: pl.DataFrame, parcels: pl.DataFrame) -> pl.DataFrame:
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
    rank = (2 * pl.col("borrowed") + pl.col("implied")).cast(pl.Int8)
    facts = rows.select("street", "number", "x", "y", rank=rank, is_unit=pl.col("unit") != "")
    street, number, x, y, rank_of, is_unit = (column.to_numpy() for column in facts)
    left = np.lexsort((is_unit, rank_of, number, street))
    chosen = []
    for _ in range(MOST_SITES):
        first = (np.diff(street[left], prepend=-1) != 0) | (np.diff(number[left], prepend=-1) != 0)
        chosen.append(left[first])
        best, left = left[first][first.cumsum() - 1][~first], left[~first]
        left = left[(np.hypot(x[left] - x[best], y[left] - y[best]) > SAME_SITE_M) & (rank_of[left] == rank_of[best])]
    row = np.concatenate(chosen)
    doors = facts.with_row_index("row")[row[np.lexsort((number[row], street[row]))]]
    return doors.select("row", "street", "number", "x", "y", borrowed=pl.col("rank") >= 2).with_row_index("door")


def with_parcel_and_zip(doors: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A door's own, or else those of another row of the same address nearby, such as the assessor's."""
    doors = doors.with_columns(rows.select("parcel", "zip")[doors["row"]])
    for fact in ("parcel", "zip"):
        offers = rows.lazy().drop_nulls(fact).select("street", "number", offer=fact, at_x="x", at_y="y")
        lacking = doors.lazy().filter(pl.col(fact).is_null()).join(offers, on=["street", "number"])
        near = lacking.filter(distance("x", "y", "at_x", "at_y") <= SAME_SITE_M)
        found = near.group_by("door").agg(pl.col("offer").min()).collect()
        filled = pl.col("door").replace_strict(found["door"], found["offer"], default=None, return_dtype=pl.String)
        doors = doors.with_columns(pl.coalesce(fact, filled, pl.lit("")))
    return doors


def finer_points(rows: pl.DataFrame, doors: pl.DataFrame) -> pl.DataFrame:
    """Units and lettered houses that have a point of their own."""
    address = pl.col("street").cast(pl.Int64) * 2**32 + pl.col("number")
    addresses = doors.select(address).to_series().to_numpy()  # sorted, so searching is leaner than a join
    found = []
    for part in slices(rows):
        units = part.filter(pl.col("unit") != "")
        at = addresses.searchsorted(units.select(address).to_series().to_numpy())
        units = units.with_columns(doors.select("door", door_x="x", door_y="y")[at])
        apart = units.filter(distance("x", "y", "door_x", "door_y").is_between(1, SAME_SITE_M))
        found.append(apart.select("door", "unit", "x", "y", "parcel"))
    return pl.concat(found)
