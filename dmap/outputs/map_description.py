"""What a map is made of. `maps` builds descriptions; Leaflet (`paint.js`) and matplotlib (`map_drawing`) paint them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from dmap.outputs import packing
from dmap.outputs.map_keys import INK, POINT_COLOURS, Key

Bounds = tuple[float, float, float, float]  # west, south, east, north
SMALLEST_SPAN = 0.003  # degrees of latitude, about 330 m: a map of one point still shows the streets around it


@dataclass(frozen=True)
class Mark:
    geometry: packing.Geometry  # GeoJSON in longitude and latitude, or from `packing.pack`
    key: int  # an index into the legend's keys
    label: str = ""  # what it is, shown on hover and read aloud
    value: str = ""  # its figure, for people
    radius: float = 6  # of a point, in CSS pixels
    text: str = ""  # a few characters written on a point
    link: str = ""  # a path on this site that a click opens
    box: Sequence[float] = field(default=(), compare=False)  # its bounds, if known; never sent

    @property
    def shape(self) -> BaseGeometry:
        return packing.unpack(self.geometry)

    def to_json(self) -> dict[str, Any]:
        unsent = ("box",) if self.geometry["type"] == "Point" else ("box", "radius")
        return {name: value for name, value in vars(self).items() if value != "" and name not in unsent}


@dataclass(frozen=True)
class MapLayer:
    name: str
    marks: tuple[Mark, ...]
    panel: str = ""  # of maps side by side, the caption of the one that it is on; empty for all

    def by_key(self) -> "MapLayer":
        """Its packed marks as one for each key, which is far smaller, and loses their labels."""
        groups = defaultdict(list)
        for mark in self.marks:
            groups[mark.key].append(mark.geometry)
        return replace(self, marks=tuple(Mark(packing.joined(groups[key]), key) for key in sorted(groups)))


@dataclass(frozen=True)
class Legend:
    title: str = ""
    keys: tuple[Key, ...] = ()


@dataclass(frozen=True)
class Map:
    name: str  # for its file and its element's id
    title: str
    layers: tuple[MapLayer, ...] = ()  # lowest first; points are always above lines and polygons
    legend: Legend = Legend()
    notes: tuple[str, ...] = ()
    bounds: Bounds | None = None  # none: the jurisdiction

    @property
    def panels(self) -> list[str]:
        """The captions of the maps side by side, or one empty caption."""
        return list(dict.fromkeys(layer.panel for layer in self.layers if layer.panel)) or [""]

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`, `json_script` or a JSONField. A mark's empty fields are left out."""
        layers = [vars(layer) | {"marks": [mark.to_json() for mark in layer.marks]} for layer in self.layers]
        legend = {"title": self.legend.title, "keys": [dict(vars(key)) for key in self.legend.keys]}
        bounds = list(self.bounds) if self.bounds else None
        return vars(self) | {"layers": layers, "legend": legend, "notes": list(self.notes), "bounds": bounds}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Map":
        return cls(
            data["name"],
            data["title"],
            tuple(MapLayer(**one | {"marks": tuple(Mark(**mark) for mark in one["marks"])}) for one in data["layers"]),
            Legend(data["legend"]["title"], tuple(Key(**key) for key in data["legend"]["keys"])),
            tuple(data["notes"]),
            tuple(data["bounds"]) if data["bounds"] else None,
        )

    def with_outline(
        self,
        label: str,
        shape: BaseGeometry,
        look: Literal["line", "dashed", "zone"] = "line",
        colour: tuple[str, str] | None = None,
        fit: bool = True,
    ) -> "Map":
        """This map with a line, or a polygon's edge, in longitude and latitude: a target area, its buffer, a zone.

        `colour` is a light and a dark one, such as `POINT_COLOURS[2]`. With `fit`, the bounds grow to take it in.
        """
        if shape.is_empty:
            return self
        if shapely.get_dimensions(shape) == 2:
            shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
        drawn = shape.boundary if shapely.get_dimensions(shape) == 2 and look != "zone" else shape
        key = Key(label, look, *(colour or (POINT_COLOURS[1] if look == "zone" else INK)))
        layer = MapLayer(label, (Mark(packing.pack(np.array([drawn]), digits=6)[0], 0, label),))
        corners = np.reshape([shape.bounds, self.bounds or shape.bounds], (-1, 2))
        outlined = self.under(Map("", "", (layer,), Legend("", (key,))))
        return replace(outlined, bounds=around(corners)) if fit else outlined

    def under(self, other: "Map") -> "Map":
        """This map with another's layers on top, and one legend for both."""
        keys = tuple(dict.fromkeys([*self.legend.keys, *other.legend.keys]))
        legend = Legend(self.legend.title or other.legend.title, keys)
        return replace(self, layers=(*self.layers, *other.layers_for(keys)), legend=legend)

    def layers_for(self, keys: Sequence[Key]) -> list[MapLayer]:
        """Its layers, referring to another legend that holds all of its keys."""
        moved = [keys.index(key) for key in self.legend.keys]
        if moved == list(range(len(moved))):
            return list(self.layers)
        return [
            replace(layer, marks=tuple(replace(mark, key=moved[mark.key]) for mark in layer.marks))
            for layer in self.layers
        ]


def side_by_side(title: str, panels: Mapping[str, Map]) -> Map:
    """Two maps, by caption, with one frame and one legend. Give both the same breaks."""
    keys: list[Key] = []
    for one in panels.values():
        at = len(keys)
        for key in reversed(one.legend.keys):  # a new key goes before the one that follows it
            if key not in keys:
                keys.insert(at, key)
            at = keys.index(key)
    layers = [replace(layer, panel=caption) for caption, one in panels.items() for layer in one.layers_for(keys)]
    last, boxes = [*panels.values()][-1], [one.bounds for one in panels.values() if one.bounds]
    notes = tuple(dict.fromkeys(note for one in panels.values() for note in one.notes))
    bounds = around(np.reshape(boxes, (-1, 2)))
    return Map(last.name, title, tuple(layers), Legend(last.legend.title, tuple(keys)), notes, bounds)


def around(lon_lat: NDArray) -> Bounds | None:
    """Bounds that hold these points, and never less than a few blocks."""
    if not len(lon_lat):
        return None
    low, high = lon_lat.min(axis=0), lon_lat.max(axis=0)
    margin = np.maximum(SMALLEST_SPAN - (high - low), 0) / 2
    west, south, east, north = np.r_[low - margin, high + margin].round(6).tolist()
    return west, south, east, north
