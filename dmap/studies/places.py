"""The ground that a study covers, and what the places on it are called."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl
import shapely
from shapely.geometry.base import BaseGeometry

from dmap import bulk
from dmap.agency import projection
from dmap.geobase import grid
from dmap.geobase.grid import Grid
from dmap.geobase.models import Jurisdiction
from dmap.locations.models import Location
from dmap.outputs.maps import Map
from dmap.records.cells import COARSE
from dmap.records.selection import Selection
from dmap.studies.declaration import Inputs
from dmap.studies.forms import Length
from geocoding import parsing

CELL = Length(label="Cell size", help_text="Such as 500ft or 150m. Blank: to suit the jurisdiction.")
PILE = 20  # records at one place, from which it is worth asking whether it is a station
PILE_ADVICE = "If that is a police station, a hospital or a default point, mark it under Geocoding and run this again."
SURROUNDINGS = 0.25  # degrees
_POINTS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
_TEXTS = ("key", "label", "address", "precision")


def in_degrees(shape_m: BaseGeometry) -> BaseGeometry:
    return projection.local().shape_to_degrees(shape_m)


def selected_m(selection: Selection) -> BaseGeometry | None:
    """A vast shape is cut to the jurisdiction's surroundings, since far away the projection folds over."""
    if (shape := selection.shape()) is None:
        return None
    if bounds := Jurisdiction.bounds():
        shape &= shapely.box(*bounds).buffer(SURROUNDINGS, join_style="mitre")
    return grid.polygons(projection.local().shape_to_metres(shapely.segmentize(shape, 0.01)))


def ground_said(selection: Selection) -> str:
    return "selected area" if selection.area or selection.within else "jurisdiction"


def grid_of(inputs: Inputs, usual_cells: int, finest_usual_m: float) -> Grid:
    """Of the size in the setting `cell`, or one that suits. With an area or a shape selected, only that is inside."""
    size, agency = inputs.values["cell"], inputs.agency
    whole = grid.of(size, agency) if size else grid.suited(usual_cells, finest_usual_m, agency)
    part = selected_m(inputs.selection)
    return whole if part is None else whole.within(part & grid.ground_m(agency))


def outlined(described: Map, selection: Selection) -> Map:
    part = selected_m(selection)
    return described if part is None else described.with_outline("Selected area", in_degrees(part))


def inside(shape_m: BaseGeometry, located: pl.DataFrame) -> pl.Series:
    """Whether each row's x and y lie in the shape or on its edge."""
    shapely.prepare(shape_m)
    return pl.Series(shapely.intersects_xy(shape_m, located["x"].to_numpy(), located["y"].to_numpy()), dtype=pl.Boolean)


def is_pile(at_one_place: str, nearby: str) -> pl.Expr:
    """Given the columns that count one place's records, and all of those around it."""
    return (pl.col(at_one_place) >= PILE) & (pl.col(at_one_place) > pl.col(nearby) / 3)


def names(locations: Iterable[int]) -> dict[int, str]:
    """For locations that were reached through records that the reader may see."""
    rows = _read(locations, "label", "address", lon=pl.Float64, lat=pl.Float64)
    return {at: label or address or f"{lat:.4f}, {lon:.4f}" for at, label, address, lon, lat in rows.iter_rows()}


def told_apart(named: Sequence[str], east: Iterable[float], north: Iterable[float]) -> list[str]:
    """Places that share a name each get the side of their group that they lie on, and if need be a number."""
    rows = pl.DataFrame(
        {"name": named, "east": east, "north": north}, {"name": pl.String, "east": float, "north": float}
    )
    rows = rows.with_columns(
        pl.col("east", "north") - pl.col("east", "north").mean().over("name"), pl.len().over("name")
    )
    seen: Counter[tuple[str, str]] = Counter()
    apart = []
    for name, x, y, sharing in rows.iter_rows():
        side = _POINTS[round(math.atan2(y, x) / (math.pi / 4))] if x or y else "middle"
        seen[name, side] += 1
        again = f" {seen[name, side]}" * (seen[name, side] > 1)
        apart.append(f"{name}, {side}{' side' * (side != 'middle')}{again}" if sharing > 1 else name)
    return apart


def addresses(locations: Iterable[int]) -> pl.DataFrame:
    """For each location a number that only those at the same address share, or -1 if it is no single address."""
    rows = _read(locations, *_TEXTS, lon=pl.Float64, lat=pl.Float64)
    texts = pl.Series([_address(*row[1:]) for row in rows.iter_rows()], dtype=pl.String)
    return rows.select("location", address=texts.rank("dense").cast(pl.Int64).fill_null(-1))


def _address(key: str, label: str, text: str, precision: str, lon: float, lat: float) -> str | None:
    if precision in COARSE:
        return None
    if key and label:
        return key
    # Coordinates from a file, with an address that the geobase does not hold: its wording still shows what it is.
    reading = parsing.read(text)
    if reading.number.is_block if reading.number else reading.where.crosses:
        return None
    return f"{lon},{lat},{reading.number and reading.number.first}"


def _read(locations: Iterable[int], *texts: str, **others: object) -> pl.DataFrame:
    ids = bulk.array(pl.Series(list(locations), dtype=pl.Int64))
    query = f"SELECT {', '.join(['id', *texts, *others])} FROM {Location._meta.db_table} WHERE id = ANY(%s::int[])"
    return bulk.read(query, {"location": pl.Int32, **dict.fromkeys(texts, pl.String), **others}, [ids])
