"""Maps as descriptions, made here. Leaflet (`paint.js`) and matplotlib (`map_drawing`) only paint them.

| To show | Call |
|---|---|
| Pins; graduated symbols | `points`, `graduated` |
| A layer's areas; with `diverging`, their change | `choropleth` |
| Any polygons or lines, by value | `shaded` |
| A density on a grid, or its change | `surface` |
| A grid's cells, by value or by kind | `cells`, `cell_kinds` |
| A target area, a buffer, a zone | `Map.with_outline` |
| One map over another; two beside each other | `Map.under`, `side_by_side` |

On a page:

    {% block styles %}{% include "outputs/map_head.html" %}{% endblock %}
    {% include "outputs/map.html" with map=description %}

As a picture: `map_drawing.png(description)`. To keep one: `description.to_json()` and `Map.from_json(...)`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import contourpy
import numpy as np
import polars as pl
import shapely
from django.core.cache import cache
from numpy.typing import ArrayLike, NDArray

from analysis import classes
from dmap.agency.models import Agency
from dmap.geobase import shapes
from dmap.geobase.grid import Grid
from dmap.geobase.models import Area, Layer
from dmap.outputs import map_keys, packing
from dmap.outputs.map_description import Bounds, Legend, Map, MapLayer, Mark, around, side_by_side
from dmap.outputs.map_keys import FALLING, NO_DATA, POINT_COLOURS, PRECISION_KEYS, RISING, ZERO, Key, Symbol

__all__ = [
    "FALLING", "NO_DATA", "POINT_COLOURS", "PRECISION_KEYS", "RISING", "ZERO", "Bounds", "Key", "Legend", "Map",
    "MapLayer", "Mark", "Point", "Symbol", "area_outlines", "around", "cell_kinds", "cells",
    "choropleth", "graduated", "points", "shaded", "side_by_side", "surface",
]  # fmt: skip

MOST_VERTICES = 30_000  # about 130 kB, packed
MOST_MARKS = 1200  # lines or polygons that each have a label of their own


class Point(NamedTuple):
    """`kind` is its line in the legend: a `Location.precision`, any other words, or a `Key` of one's own."""

    lon: float | None
    lat: float | None
    label: str = ""
    kind: str | Key = "address"
    text: str = ""
    radius: float = 6
    link: str = ""
    value: str = ""


def points(
    name: str,
    title: str,
    given: Iterable[Point],
    *,
    notes: Iterable[str] = (),
    bounds: Bounds | None = None,
    order: Sequence[Key] = (),
) -> Map:
    """A map of points, later ones on top, fitted to them unless `bounds` is given. Unlocated ones are not drawn.

    The legend lists the kinds that are drawn: those in `order` first, and the rest as they come.
    """
    located = [(point, point.lon, point.lat) for point in given if point.lon is not None and point.lat is not None]
    located = [(point, lon, lat) for point, lon, lat in located if math.isfinite(lon + lat)]
    looks: dict[str | Key, Key] = {}
    for kind in dict.fromkeys(point.kind for point, _, _ in located):
        looks[kind] = _key(kind, list(looks.values()))
    keys = tuple(dict.fromkeys([*(key for key in order if key in looks.values()), *looks.values()]))
    numbers = {kind: keys.index(key) for kind, key in looks.items()}
    marks = []
    for point, lon, lat in located:
        geometry = {"type": "Point", "coordinates": [round(lon, 6), round(lat, 6)]}
        radius = max(point.radius, 6 + 2.2 * len(point.text)) if point.text else point.radius
        marks.append(Mark(geometry, numbers[point.kind], point.label, point.value, radius, point.text, point.link))
    bounds = bounds or around(np.array([mark.geometry["coordinates"] for mark in marks]))
    return Map(name, title, (MapLayer(title, tuple(marks)),), Legend("", keys), tuple(notes), bounds)


def _key(kind: str | Key, taken: list[Key]) -> Key:
    if isinstance(kind, Key):
        return kind
    own = sum(key not in PRECISION_KEYS.values() for key in taken)
    symbols: tuple[Symbol, ...] = ("circle", "diamond", "square", "triangle", "ring")
    look = Key(kind, symbols[own // 3 % len(symbols)], *POINT_COLOURS[1 + own % 3])
    return PRECISION_KEYS.get(kind, look)


def graduated(
    name: str,
    title: str,
    given: Iterable[Point],
    values: ArrayLike,
    *,
    unit: str,
    notes: Iterable[str] = (),
    bounds: Bounds | None = None,
    breaks: Sequence[float] | None = None,
    method: str = "natural",
) -> Map:
    """A circle for each point, sized by the class of its value. A point whose value is not above zero is not drawn."""
    numbers = np.asarray(values, float)
    classified = classes.classify(np.where(numbers > 0, numbers, np.nan), breaks, method)
    count = len(classified.classes)
    radii = np.linspace(4, min(4 + 3.5 * count, 17), count).round(1).tolist() if count > 1 else [6.0]
    looks = zip(classified.classes, map_keys.steps(RISING, count, 0.5), radii, strict=False)
    keys = [Key(each.label, "circle", *colours, radius) for each, colours, radius in looks]
    drawn = []
    for point, number, index in sorted(zip(given, numbers, classified.of_value, strict=True), key=lambda row: row[2]):
        if index != classes.MISSING:
            key, text = keys[index], classes.show(number)
            written = text if key.size >= 6 + 2.2 * len(text) else ""
            drawn.append(point._replace(kind=key, radius=key.size, text=written, value=point.value or text))
    described = points(name, title, drawn, notes=notes, bounds=bounds, order=keys)
    return replace(described, legend=Legend(unit, described.legend.keys))


def choropleth(
    name: str,
    title: str,
    layer: Layer,
    values: Mapping[str, float | None],
    *,
    unit: str,
    notes: Iterable[str] = (),
    breaks: Sequence[float] | None = None,
    reasons: Mapping[str, str] | None = None,
    diverging: bool = False,
    method: str = "natural",
) -> Map:
    """Shade a layer's areas by the value given for each name. Zero is one class; negative values get a second ramp.

    An area whose value is absent, None or not finite reads "No data", or else its entry in `reasons`, such as "No
    residents". `unit` heads the legend. `breaks` are the lowest values of the classes above the first: give the same
    ones, from `analysis.classes.breaks_by`, to make maps comparable. With `diverging`, as for a change, rises and
    falls have classes of the same sizes.
    """
    outlines = area_outlines(layer)
    numbers = np.array([values.get(area) for area in outlines], float)
    marks = [
        Mark(geometry, 0, area, (reasons or {}).get(area, ""), box=box) for area, (geometry, box) in outlines.items()
    ]
    described = shaded(name, title, marks, numbers, unit=unit, breaks=breaks, diverging=diverging, method=method)
    boxes = np.array([box for _, box in outlines.values()])
    bounds = around((boxes[np.isfinite(numbers)] if np.isfinite(numbers).any() else boxes).reshape(-1, 2))
    return replace(described, layers=(MapLayer(layer.name, described.layers[0].marks),), notes=(*notes,), bounds=bounds)


def shaded(
    name: str,
    title: str,
    marks: Sequence[Mark],
    values: ArrayLike,
    *,
    unit: str,
    symbol: Symbol = "area",
    breaks: Sequence[float] | None = None,
    diverging: bool = False,
    method: str = "natural",
) -> Map:
    """Give each polygon or line the key of its value's class. Where the value is missing, the mark's own says why."""
    numbers = np.asarray(values, float)
    if diverging and breaks is None:
        breaks = classes.mirrored_breaks(numbers, method)
    classified = classes.classify(numbers, breaks, method)
    keys = map_keys.of_classes(classified.classes, symbol)
    if symbol == "line":
        signs = [each.sign for each in classified.classes]
        ranks = [signs[at:].count(-1) + signs[: at + 1].count(1) for at in range(len(signs))]
        keys = [replace(key, size=min(0.8 + 0.9 * rank, 6)) for key, rank in zip(keys, ranks, strict=True)]
    keyed = []
    for mark, number, index in zip(marks, numbers.tolist(), classified.of_value.tolist(), strict=True):
        value = ("+" if diverging and number > 0 else "") + classes.show(number)
        if index == classes.MISSING:
            key = replace(map_keys.LEFT_OUT, label=mark.value) if mark.value else NO_DATA
            keys += [key] * (key not in keys)
            index, value = keys.index(key), key.label
        keyed.append(Mark(mark.geometry, index, mark.label, value, link=mark.link, box=mark.box))
    return Map(name, title, (MapLayer(name, tuple(keyed)),), Legend(unit, tuple(keys)))


def cells(
    name: str,
    title: str,
    grid: Grid,
    values: NDArray,
    *,
    unit: str,
    notes: Iterable[str] = (),
    breaks: Sequence[float] | None = None,
    diverging: bool = False,
    method: str = "natural",
) -> Map:
    """Shade a grid's cells by an array of its shape. A cell whose value is zero or NaN is left clear."""
    drawn = np.flatnonzero(np.nan_to_num(values))
    marks = [Mark(geometry, 0) for geometry in packing.pack(grid.squares(drawn))]
    options = {"unit": unit, "symbol": "shade", "breaks": breaks, "diverging": diverging, "method": method}
    described = shaded(name, title, marks, values.flat[drawn], **options)  # type: ignore[arg-type]
    (layer,) = described.layers
    return replace(described, layers=(layer.by_key() if len(drawn) > MOST_MARKS else layer,), notes=tuple(notes))


def cell_kinds(
    name: str,
    title: str,
    grid: Grid,
    kinds: NDArray,
    keys: Sequence[Key],
    *,
    unit: str = "",
    notes: Iterable[str] = (),
) -> Map:
    """`kinds` has the grid's shape, and holds each cell's index into `keys`, or -1 to leave it clear.

    A key is such as `Key("New hot spot", "shade", "#cf4b35", "#ee9a4d")`. Neighbours of one kind are joined, so the
    symbols "area" and "zone" put an edge around each patch. Every key is in the legend.
    """
    squares = (grid.squares_m(np.flatnonzero(kinds == index)) for index in range(len(keys)))
    patches = np.array([shapely.union_all(of_kind) for of_kind in squares], object)
    geometries = packing.pack(grid.local.shapes_to_degrees(patches))
    marks = [Mark(one, index, keys[index].label) for index, one in enumerate(geometries) if one["packed"]]
    return Map(name, title, (MapLayer(name, tuple(marks)),), Legend(unit, tuple(keys)), tuple(notes))


def surface(
    name: str,
    title: str,
    grid: Grid,
    values: NDArray,
    *,
    unit: str,
    notes: Iterable[str] = (),
    breaks: Sequence[float] | None = None,
) -> Map:
    """A smooth surface, given at the centres of a grid's cells, as bands between its contours. NaN is left clear.

    `breaks` are the contours, and what lies nearer to zero than the first is left clear. Negative values, as in a
    change, get the same contours below zero and a second ramp. For two periods to share their breaks, give both
    `analysis.classes.contour_levels` of the two surfaces together.
    """
    levels = sorted({abs(level) for level in (classes.contour_levels(values) if breaks is None else breaks) if level})
    # The margin of zeros closes the contours that reach the grid's edge.
    padded = np.pad(np.nan_to_num(values), 1)
    y, x = (
        start + (np.arange(count) - 0.5) * grid.cell_m
        for start, count in zip((grid.south_m, grid.west_m), padded.shape, strict=True)
    )
    keys, bands = [], []
    for sign, ramp in [(-1, FALLING), (1, RISING)][int(padded.min() >= 0) :]:
        contours = contourpy.contour_generator(x, y, sign * padded, fill_type="ChunkCombinedOffsetOffset")
        spans = list(zip(levels, [*levels[1:], math.inf], map_keys.steps(ramp, len(levels), 0.1), strict=False))
        for low, high, colours in spans[::sign]:
            keys.append(Key(classes.band_label(low, high, sign, signed=padded.min() < 0), "shade", *colours))
            bands.append(_band(contours, low, high))
    simple = _simplified(np.array(bands, object), grid.cell_m / 40, grid.cell_m)
    geometries = packing.pack(grid.local.shapes_to_degrees(simple))
    marks = [Mark(one, index, unit, keys[index].label) for index, one in enumerate(geometries) if one["packed"]]
    return Map(name, title, (MapLayer(name, tuple(marks)),), Legend(unit, tuple(keys)), tuple(notes))


def _band(contours: contourpy.ContourGenerator, low: float, high: float) -> shapely.MultiPolygon:
    """From `low` up to, but without, `high`."""
    filled: Any = contours.filled(np.nextafter(low, 0), np.nextafter(high, 0))
    (corners,), (rings,), (polygons,) = filled
    if corners is None:
        return shapely.MultiPolygon()
    return shapely.MultiPolygon(
        shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, (rings, polygons)).tolist()
    )


def area_outlines(layer: Layer) -> dict[str, tuple[packing.Geometry, Bounds]]:
    """Each area's geometry and bounds, by name, simplified only as far as it takes to keep a response small."""
    key = f"packed-outlines:{Agency.current().geobase_revision}:{layer.id}"
    if (saved := cache.get(key)) is None:
        frame = shapes.read(Area.objects.filter(layer=layer), name=pl.String).sort("name")
        exact = shapes.of(frame)
        coarsest = np.sqrt(shapely.area(exact)) / 30  # beyond which a small area would lose its shape
        geometries = packing.pack(_simplified(exact, 4e-6, coarsest))
        rows = zip(frame["name"], geometries, shapely.bounds(exact).tolist(), strict=True)
        saved = {name: (geometry, tuple(box)) for name, geometry, box in rows}
        cache.set(key, saved, 7 * 86400)
    return saved


def _simplified(exact: NDArray, finest: float, coarsest: float | NDArray) -> NDArray:
    for tolerance in finest * 2.0 ** np.arange(11):
        simple = shapely.simplify(exact, np.minimum(tolerance, coarsest), preserve_topology=False)
        if shapely.get_num_coordinates(simple).sum() <= MOST_VERTICES or np.all(tolerance >= coarsest):
            break
    return np.where(shapely.is_empty(simple), exact, simple)
