"""One description of a map, made here. Leaflet (`paint.js`) and matplotlib (`map_drawing`) only paint it.

On a page:

    {% block styles %}{% include "outputs/map_head.html" %}{% endblock %}
    {% include "outputs/map.html" with map=description %}

As a picture: `map_drawing.png(description)`. To keep one: `description.to_json()` and `Map.from_json(...)`.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
import shapely
from django.core.cache import cache
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from analysis import classes
from dmap.agency.models import Agency
from dmap.geobase import shapes
from dmap.geobase.models import Area, Layer

Bounds = tuple[float, float, float, float]  # west, south, east, north
Symbol = Literal["area", "hatched", "line", "circle", "ring", "square", "diamond", "triangle"]

AREA_VERTICES = 14_000  # about 300 kB of GeoJSON
SMALLEST_SPAN = 0.003  # degrees of latitude, about 330 m: a map of one point still shows the streets around it
# Each ramp runs from weak to strong, on a light ground and on a dark one. They differ in lightness, so that neither
# colour blindness nor a black-and-white printer loses the order.
RISING = (
    ("#fde9b8", "#f9bd6b", "#ee8543", "#cf4b35", "#8c1d33"),
    ("#5e3a52", "#974753", "#c65f48", "#ee9a4d", "#fbdd8f"),
)
FALLING = (
    ("#d5e6f3", "#a0c6e4", "#649fd0", "#3574b3", "#1a4785"),
    ("#2b405c", "#325f8c", "#4585b8", "#74b0db", "#bcdff5"),
)
POINT_COLOURS = (("#1f5fbf", "#85b3f7"), ("#c2410c", "#fb9a5b"), ("#0f766e", "#5ad1c0"), ("#86198f", "#e59bec"))


@dataclass(frozen=True)
class Key:
    """A line of the legend, and the look of every mark that refers to it."""

    label: str
    symbol: Symbol = "circle"
    colour: str = POINT_COLOURS[0][0]
    dark: str = POINT_COLOURS[0][1]  # its colour on the dark base map


NO_DATA = Key("No data", "hatched", "#a3aab5", "#565f6e")
ZERO = Key("0", "area", "#ffffff", "#151a22")
# By `Location.precision`. Shape tells them apart, which leaves colour free for something else.
PRECISION_KEYS = {
    "address": Key("Address"),
    "supplied": Key("Supplied coordinates"),
    "place": Key("Named place", "triangle"),
    "intersection": Key("Intersection", "diamond"),
    "interpolated": Key("Estimated along the street", "ring"),
    "block": Key("Somewhere on the block", "square"),
}


@dataclass(frozen=True)
class Mark:
    geometry: dict[str, Any]  # GeoJSON, in longitude and latitude
    key: int  # an index into the legend's keys
    label: str = ""  # what it is, shown on hover and read aloud
    value: str = ""  # its figure, for people
    radius: float = 6  # of a point, in CSS pixels
    text: str = ""  # a few characters written on a point
    link: str = ""  # a path on this site that a click opens


@dataclass(frozen=True)
class MapLayer:
    name: str
    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class Legend:
    title: str = ""
    keys: tuple[Key, ...] = ()


@dataclass(frozen=True)
class Map:
    name: str  # for its file and its element's id
    title: str
    layers: tuple[MapLayer, ...] = ()  # lowest first
    legend: Legend = Legend()
    notes: tuple[str, ...] = ()
    bounds: Bounds | None = None  # none: the jurisdiction

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`, `json_script` or a JSONField. A mark's empty fields are left out."""
        layers = [
            {"name": layer.name, "marks": [{k: v for k, v in vars(mark).items() if v != ""} for mark in layer.marks]}
            for layer in self.layers
        ]
        legend = {"title": self.legend.title, "keys": [dict(vars(key)) for key in self.legend.keys]}
        bounds = list(self.bounds) if self.bounds else None
        return vars(self) | {"layers": layers, "legend": legend, "notes": list(self.notes), "bounds": bounds}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Map":
        return cls(
            data["name"],
            data["title"],
            tuple(MapLayer(layer["name"], tuple(Mark(**mark) for mark in layer["marks"])) for layer in data["layers"]),
            Legend(data["legend"]["title"], tuple(Key(**key) for key in data["legend"]["keys"])),
            tuple(data["notes"]),
            tuple(data["bounds"]) if data["bounds"] else None,
        )

    def with_outline(self, label: str, shape: BaseGeometry) -> "Map":
        """This map with a line, or a polygon's edge, under its other marks and in view: a parcel, a search radius."""
        line = shape.buffer(0).boundary if shapely.get_dimensions(shape) == 2 else shape
        layer = MapLayer(label, (Mark(json.loads(shapely.to_geojson(line)), len(self.legend.keys), label),))
        legend = replace(self.legend, keys=(*self.legend.keys, Key(label, "line", "#1b2230", "#e4e8ef")))
        corners = np.reshape([shape.bounds, self.bounds or shape.bounds], (-1, 2))
        return replace(self, layers=(layer, *self.layers), legend=legend, bounds=around(corners))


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


def around(lon_lat: NDArray) -> Bounds | None:
    """Bounds that hold these points, and never less than a few blocks."""
    if not len(lon_lat):
        return None
    low, high = lon_lat.min(axis=0), lon_lat.max(axis=0)
    margin = np.maximum(SMALLEST_SPAN - (high - low), 0) / 2
    west, south, east, north = np.r_[low - margin, high + margin].round(6).tolist()
    return west, south, east, north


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
) -> Map:
    """Shade a layer's areas by the value given for each name. Zero is one class; negative values get a second ramp.

    An area whose value is absent, None or not finite reads "No data", or else its entry in `reasons`, such as "No
    residents". `unit` heads the legend. `breaks` are the lowest values of the classes above the first: give the same
    ones, from `analysis.classes.natural_breaks`, to make maps comparable.
    """
    outlines = area_outlines(layer)
    numbers = np.array([values.get(area) for area in outlines], float)
    classified = classes.classify(numbers, breaks)
    keys = _class_keys(classified.classes)
    marks = []
    for (area, (geometry, _)), number, index in zip(outlines.items(), numbers, classified.of_value, strict=True):
        if index != classes.MISSING:
            marks.append(Mark(geometry, int(index), area, classes.show(number)))
            continue
        reason = (reasons or {}).get(area)
        key = Key(reason, "area", "#b9bfc9", "#7d8796") if reason else NO_DATA
        if key not in keys:
            keys.append(key)
        marks.append(Mark(geometry, keys.index(key), area, key.label))
    boxes = np.array([box for _, box in outlines.values()])
    bounds = around((boxes[np.isfinite(numbers)] if np.isfinite(numbers).any() else boxes).reshape(-1, 2))
    return Map(name, title, (MapLayer(layer.name, tuple(marks)),), Legend(unit, tuple(keys)), tuple(notes), bounds)


def _class_keys(of_map: Sequence[classes.Class]) -> list[Key]:
    below, above = (sum(each.sign == sign for each in of_map) for sign in (-1, 1))
    colours = [*_steps(FALLING, below)[::-1], *_steps(RISING, above)]
    return [Key(each.label, "area", *colours.pop(0)) if each.sign else ZERO for each in of_map]


def _steps(ramps: Sequence[Sequence[str]], count: int) -> list[tuple[str, ...]]:
    """So many evenly spaced colours, each as a light and a dark one."""

    def at(ramp: Sequence[str], share: float) -> str:
        channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]).T
        return "#" + bytes(round(np.interp(share, np.linspace(0, 1, len(ramp)), one)) for one in channels).hex()

    shares = np.linspace(0, 1, count) if count > 2 else np.linspace(0.25, 0.75, count)
    return [tuple(at(ramp, share) for ramp in ramps) for share in shares]


def area_outlines(layer: Layer) -> dict[str, tuple[dict[str, Any], Bounds]]:
    """Each area's GeoJSON and bounds, by name, simplified only as far as it takes to keep a response small."""
    key = f"outlines:{Agency.current().geobase_revision}:{layer.id}"
    if (saved := cache.get(key)) is None:
        frame = shapes.read(Area.objects.filter(layer=layer), name=pl.String).sort("name")
        exact = shapes.of(frame)
        mixed = shapely.get_type_id(exact) == shapely.GeometryType.GEOMETRYCOLLECTION
        exact[mixed] = shapely.buffer(exact[mixed], 0)  # repairing a polygon can leave stray lines beside it
        coarsest = np.sqrt(shapely.area(exact)) / 30  # beyond which a small area would lose its shape
        for tolerance in 4e-6 * 2.0 ** np.arange(11):
            simple = shapely.simplify(exact, np.minimum(tolerance, coarsest))
            if shapely.get_num_coordinates(simple).sum() <= AREA_VERTICES:
                break
        texts = shapely.to_geojson(shapely.transform(simple, lambda corners: corners.round(5)))
        rows = zip(frame["name"], texts, shapely.bounds(exact).tolist(), strict=True)
        saved = {name: (json.loads(text), tuple(box)) for name, text, box in rows}
        cache.set(key, saved, 7 * 86400)
    return saved
