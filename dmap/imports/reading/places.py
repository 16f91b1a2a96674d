"""Where a row is: its address text, its point and its shape."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.imports.reading import cells, crs
from dmap.imports.reading.crs import Floats
from dmap.imports.reading.layout import Box, Context, Layout
from dmap.imports.reading.table import Table

Text = Mapping[str, pl.Series]
Shapes = NDArray[np.object_]

MOST_CROSSINGS = 10_000  # of one shape with itself
POINT = r"(?i)(POINT ?Z? ?)?[(\[]? ?(-?\d+\.\d+)(?:, ?| )(-?\d+\.\d+)(?: [\d.]+)? ?[)\]]?$"
_TRAILING_POINT = r" ?\(-?\d+\.\d+, ?-?\d+\.\d+\)$"
_STREET_PARTS = ("direction", "street", "street_type", "post_direction")
_BLOCK_NAME = re.compile(r"block|blk", re.I)
_INHABITED = (-180.0, -60.0, 180.0, 80.0)
_WORLD = (-180.0, -90.0, 180.0, 90.0)


def joined(parts: Sequence[pl.Series], separator: str = " ") -> pl.Series:
    if len(parts) == 1:
        return parts[0]
    frame = pl.DataFrame({str(index): part for index, part in enumerate(parts)})
    whole = frame.select(pl.concat_str(pl.all(), separator=separator, ignore_nulls=True)).to_series()
    return whole.set(whole == "", None)


def street_name(text: Text, columns: Mapping[str, list[str]]) -> pl.Series | None:
    parts = [text[column] for field in _STREET_PARTS for column in columns.get(field, ())]
    return joined(parts) if columns.get("street") else None


def address(text: Text, columns: Mapping[str, list[str]]) -> pl.Series | None:
    """One line for the geocoder. A hundred block is marked as one, or it would be taken for the house at 400."""

    crossing = [column for column in columns.get("address", [])[1:] if "cross" in column.lower()]
    if crossing:
        columns = {**columns, "address": [c for c in columns["address"] if c not in crossing], "cross_street": crossing}

    def field(name: str) -> pl.Series | None:
        return joined([_marked(cells.label(text[c]), c) for c in columns[name]]) if columns.get(name) else None

    line, street, number = field("address"), street_name(text, columns), field("number")
    if line is not None:
        line = cells.mend(line, line.str.ends_with(")"), lambda v: cells.text(v.str.replace(_TRAILING_POINT, "")))
        if len(columns["address"]) > 1:
            line = line.str.strip_prefix("0 ")
    if street is not None:
        if number is not None:
            number = number.set(number.str.contains(r"^0+(?: BLOCK)?$").fill_null(False), None)
            if (suffix := field("number_suffix")) is not None:
                number += (" " + suffix).str.replace(r"^ ([A-Za-z])$", "$1").fill_null("")
            street = (number + " ").fill_null("") + street
        line = street if line is None else line.fill_null(street)
    if line is None:
        return None
    if (unit := field("unit")) is not None:
        line += (" #" + unit.str.strip_prefix("#")).set(line.str.contains("#").fill_null(True), None).fill_null("")
    if (cross := field("cross_street")) is not None:
        is_whole = line.str.contains(r"^\d[\dXx-]*[A-Za-z]? +\S+ +\S|^\d[\dXx-]* |[&/@]").fill_null(True)
        line += (" & " + cross).set(is_whole, None).fill_null("")
    return line


def _marked(values: pl.Series, column: str) -> pl.Series:
    if not _BLOCK_NAME.search(column):
        return values
    plain = ~values.str.contains(r"(?i)\bBL(?:OC)?K\b")
    return cells.mend(values, plain, lambda v: v.str.replace(r"^(\d*00|\d+ ?- ?\d*99)( |$)", "$1 BLOCK$2"))


def zip_code(values: pl.Series) -> pl.Series:
    """Five digits of a ZIP code, with the zero that a spreadsheet drops; other countries' codes as they are."""
    values = cells.identifier(values)
    if "zip" in values.name.lower():
        values = cells.mend(values, values.str.contains(r"^(?:\d{4}){1,2}$"), lambda v: "0" + v)
    return cells.mend(values, values.str.len_bytes() != 5, lambda v: v.str.replace(r"^(\d{5})[- ]?(?:\d{4})?$", "$1"))


def coordinate(values: pl.Series, mark: str) -> pl.Series:
    """A number, or degrees with minutes, seconds or a compass letter."""
    numbers = cells.number(values, mark)
    other = numbers.is_null() & values.is_not_null()
    if not other.any():
        return numbers
    pattern = r"""^(-?)([\d.]+)[°d ]*(?:\b([\d.]+)['′ ]+(?:([\d.]+)["′' ]*)?)?([NSEW]?)$"""
    minus, degrees, minutes, seconds, side = values.filter(other).str.extract_groups(pattern).struct.unnest()
    size = cells.number(degrees) + cells.number(minutes).fill_null(0) / 60 + cells.number(seconds).fill_null(0) / 3600
    return numbers.scatter(other.arg_true(), size * (1 - 2 * ((minus == "-") | side.is_in(["S", "W"])).cast(pl.Int8)))


def coordinate_mark(x: pl.Series, y: pl.Series) -> str:
    """Where "41,721" could be either, two numbers that both could be degrees are taken for degrees."""
    both = pl.concat([x.rename(""), y.rename("")])
    could_be_degrees = cells.share(both, r"^-?(?:1[0-7]\d|\d\d?)(?:[.,]\d+)?$") > 0.9
    has_commas = cells.share(both, ",") > 0.5
    return cells.decimal_mark(both, "," if has_commas == could_be_degrees and cells.share(both, "[.,]") > 0.9 else ".")


def shapes_of(values: pl.Series) -> Shapes:
    """Flat shapes from WKB, or from cells of WKT, GeoJSON or hexadecimal WKB; None where there is none to be read."""
    parse = shapely.from_wkb
    if values.dtype == pl.String and cells.share(values, r"^[0-9A-Fa-f]+$") < 0.5:
        parse = shapely.from_geojson if cells.share(values, r"^\{") > 0.5 else shapely.from_wkt  # type: ignore[assignment]
        values = values.str.replace(r"^SRID=\d+;", "")
    with np.errstate(invalid="ignore"):
        shapes = shapely.force_2d(parse(values.to_numpy(), on_invalid="fix"))
    shapes[shapely.is_empty(shapes) | ~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return shapes


def points_on(shapes: Shapes) -> tuple[Floats, Floats]:
    points = shapely.point_on_surface(shapes)
    points[shapely.is_empty(points)] = None
    return shapely.get_x(points), shapely.get_y(points)


class Position:
    """The columns, or the shapes, that say where each row is."""

    def __init__(self, table: Table, layout: Layout, context: Context) -> None:
        self.columns, self.crs = layout.columns, layout.crs
        self.by_columns = bool(self.columns.get("x") and self.columns.get("y"))
        self.mark = "."
        if self.by_columns:
            self.mark = coordinate_mark(table.sample[self.columns["x"][0]], table.sample[self.columns["y"][0]])
        x, y = self.written(table.sample.to_dict(), table.sample_shapes)
        self.lat_first = self._lat_first(table, x, y, context)
        self.sample = (y, x) if self.lat_first else (x, y)
        self.box = self._plausible(context)

    def written(self, text: Text, wkb: pl.Series | None) -> tuple[Floats, Floats]:
        """The two numbers as they stand in the file; NaN where either is missing, or zero as a stand-in for missing."""
        if self.by_columns:
            x, y = (coordinate(text[self.columns[axis][0]], self.mark).to_numpy() for axis in "xy")
        elif self.columns.get("point"):
            _, first, second = text[self.columns["point"][0]].str.extract_groups(POINT).struct.unnest()
            x, y = first.cast(pl.Float64).to_numpy(), second.cast(pl.Float64).to_numpy()
        elif self.columns.get("x") != [] and (shapes := self.shapes(text, wkb)) is not None:
            x, y = points_on(shapes)
        else:
            return np.empty(0), np.empty(0)
        absent = np.isnan(x + y) | (y == 0) | ((np.abs(x) <= 1) & (np.abs(y) <= 1)) | ((x == 0) & (np.abs(y) > 90))
        return np.where(absent, np.nan, x), np.where(absent, np.nan, y)

    def shapes(self, text: Text, wkb: pl.Series | None) -> Shapes | None:
        values = text[self.columns["geometry"][0]] if self.columns.get("geometry") else wkb
        return None if values is None else shapes_of(values)

    def points(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Longitude and latitude of written numbers; NaN where they fall nowhere near."""
        if self.crs is None:
            return x * np.nan, y * np.nan
        lon, lat = crs.to_wgs84(self.crs, *((y, x) if self.lat_first else (x, y)))
        near = crs.inside(self.box, lon, lat)
        return np.where(near, lon, np.nan), np.where(near, lat, np.nan)

    def converted(self, shapes: Shapes) -> Shapes:
        """In WGS84; None where a shape is not on Earth."""
        system = self.crs or crs.WGS84
        order = slice(None, None, -1 if self.lat_first else 1)
        shapes = shapely.transform(shapes, lambda xy: np.column_stack(crs.to_wgs84(system, *xy.T[order])))
        west, south, east, north = shapely.bounds(shapes).T
        shapes[~(crs.inside(_WORLD, west, south) & crs.inside(_WORLD, east, north))] = None
        return shapes

    def _lat_first(self, table: Table, x: Floats, y: Floats, context: Context) -> bool:
        """Whether the degrees stand in the order latitude, longitude."""
        x, y = x[~np.isnan(x)], y[~np.isnan(y)]
        if not len(x) or not are_degrees(x, y):
            return False
        regions = [_INHABITED]
        if context.bounds:
            regions.insert(0, crs.widen(context.bounds, 0.5, 1))
        elif (
            "/" in context.timezone and "Etc" not in context.timezone and (self.by_columns or self.columns.get("point"))
        ):
            regions.insert(0, _around_meridian(context.timezone))
        for box in regions:
            straight, swapped = crs.inside(box, x, y).mean(), crs.inside(box, y, x).mean()
            if abs(straight - swapped) > 0.5:
                return bool(swapped > straight)
        point = self.columns.get("point") if not self.by_columns else None
        return bool(point) and cells.share(table.sample[point[0]], "(?i)POINT") < 0.5  # type: ignore[index]

    def _plausible(self, context: Context) -> Box:
        """Well beyond the jurisdiction or, before there is one, beyond the bulk of the file."""
        box = _WORLD
        if context.bounds:
            box = crs.widen(context.bounds, 0.5, 1)
        elif self.crs:
            lon, lat = crs.to_wgs84(self.crs, *self.sample)
            on_earth = crs.inside(_WORLD, lon, lat)
            if on_earth.any():
                (west, east), (south, north) = (
                    np.quantile(v[on_earth], [0.25, 0.75], method="nearest") for v in (lon, lat)
                )
                box = crs.widen((west, south, east, north), 1.5, 5)
        return max(box[0], -180), max(box[1], -90), min(box[2], 180), min(box[3], 90)


def are_degrees(x: Floats, y: Floats) -> bool:
    return bool(((np.abs(x) <= 180) & (np.abs(y) <= 180)).mean() >= 0.5)


def _around_meridian(timezone: str) -> Box:
    """A time zone lies within about two hours of the meridian that its clocks keep."""
    offset = datetime(2020, 1, 1, tzinfo=ZoneInfo(timezone)).utcoffset() or timedelta()
    meridian = offset.total_seconds() / 240
    return meridian - 35, -60, meridian + 35, 80


def _is_scribble(shape: shapely.Geometry) -> bool:
    """Mending takes memory for every crossing, and n corners can cross one another n * n / 8 times."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    lines = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1]])
    corners, line = shapely.get_coordinates(lines, return_index=True)
    sides = np.asarray(shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)[line[:-1] == line[1:]]))
    tree, crossings = shapely.STRtree(sides), 0
    for start in range(0, len(sides), 16):
        crossings += tree.query(sides[start : start + 16], "crosses").shape[1]
        if crossings > 2 * MOST_CROSSINGS:  # each is met from both sides
            return True
    return False


def repaired(shapes: Shapes, dimension: int | None) -> tuple[Shapes, NDArray[np.bool_]]:
    """Valid shapes of the wanted dimension (1 for lines, 2 for areas), and which had to be mended."""
    broken = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
    outlines = (shapely.get_dimensions(shapes) == 1) & (dimension == 2)
    for index in np.flatnonzero((broken | outlines) & (shapely.get_num_coordinates(shapes) > 200)):
        if _is_scribble(shapes[index]):
            shapes[index], broken[index] = None, False
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    for index in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapes[index])
        sizes = shapely.get_dimensions(parts)
        shapes[index] = shapely.union_all(parts[sizes == (dimension or sizes.max(initial=0))])
    if dimension == 2:  # boundaries are often drawn as closed lines
        for index in np.flatnonzero(shapely.get_dimensions(shapes) == 1):
            shapes[index] = shapely.build_area(shapely.node(shapes[index]))
    shapes[shapely.is_empty(shapes) | ((shapely.get_dimensions(shapes) != dimension) & (dimension is not None))] = None
    return shapes, broken
