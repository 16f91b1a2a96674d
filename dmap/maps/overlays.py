"""Geobase layers drawn over any view: the edges and names of areas, places, parcels and context."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from django.contrib.gis.geos import Polygon
from django.db.models import F, QuerySet

from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.geobase.models import Area, Feature, Layer, Parcel, Place, Street
from dmap.maps.shows import MOST_BYTES
from dmap.maps.window import Window
from dmap.outputs import map_keys, maps, packing

MODELS: dict[str, Any] = {
    "areas": Area,
    "places": Place,
    "boundary": Feature,
    "context": Feature,
    "streets": Street,
    "parcels": Parcel,
}
MOST_SHAPES, MOST_POINTS, MOST_NAMES, MOST_LAYERS = 5000, 1500, 60, 12
_COLOURS = (map_keys.POINT_COLOURS[2], map_keys.POINT_COLOURS[3], map_keys.POINT_COLOURS[0], map_keys.INK)


def offered() -> dict[str, Layer]:
    """By the name that a link uses: the layer's own, or KIND:NAME where an earlier kind has taken that."""
    layers: dict[str, Layer] = {}
    for layer in sorted(Layer.objects.filter(kind__in=MODELS), key=lambda one: list(MODELS).index(one.kind)):
        layers[f"{layer.kind}:{layer.name}" if layer.name in layers else layer.name] = layer
    return layers


def named(name: str) -> Layer:
    layers = offered()
    if layer := layers.get(name) or {key.casefold(): one for key, one in layers.items()}.get(name.casefold()):
        return layer
    raise Refusal(f'There is no layer named "{name}". The layers are: {", ".join(layers) or "none yet"}.')


def rows_of(layer: Layer) -> QuerySet[Any]:
    rows = MODELS[layer.kind].objects.filter(layer=layer, shape__isnull=False)
    return rows.annotate(name=F("parcel")) if layer.kind == "parcels" else rows


def draw(name: str, window: Window) -> maps.Map:
    layer, box = named(name), Polygon.from_bbox(window.box)
    box.srid = 4326
    rows = rows_of(layer).filter(shape__bboverlaps=box)
    too_many = maps.Map("overlay", "", notes=(f"The layer {layer.name} has too much to draw at this scale.",))
    if rows[: MOST_SHAPES + 1].count() > MOST_SHAPES:
        return too_many
    frame = shapes.read(rows, name=pl.String)
    exact, names = shapes.of(frame), frame["name"].fill_null("").str.head(60).to_numpy()
    is_point = (shapely.get_dimensions(exact) == 0) | (layer.kind == "places")
    number = [one.id for one in offered().values() if one.kind == layer.kind].index(layer.id)
    title = layer.name[:1].upper() + layer.name[1:]
    colours = _COLOURS[(number + 3 * (layer.kind == "areas")) % len(_COLOURS)]
    edge = maps.Key(title, "line", *colours, size=1.4 if len(frame) <= 4 * MOST_NAMES else 0.7)
    pixel = 360 / 256 / 2**window.zoom
    simple = shapely.simplify(exact[~is_point], pixel / 3)
    lines = np.where(shapely.get_dimensions(simple) == 2, shapely.boundary(simple), simple)
    packed = packing.pack(lines[~shapely.is_missing(lines)], digits=6 if window.zoom >= 16 else 5)
    if is_point.sum() > MOST_POINTS or sum(len(one["packed"]) for one in packed) + 200 * is_point.sum() > MOST_BYTES:
        return too_many
    is_named = ~is_point & (layer.kind == "areas" and len(frame) <= MOST_NAMES)
    symbol: maps.Symbol = ("star", "cross")[number % 2]
    dot, shown = maps.Key(title, symbol, *colours), is_point | is_named
    given = [
        maps.Point(lon, lat, text or title, dot, radius=4.5)
        if is_dot
        else maps.Point(lon, lat, kind=edge, text=text[:24])
        for lon, lat, text, is_dot in zip(*shapes.points_of(exact[shown]), names[shown], is_point[shown], strict=True)
    ]
    described = maps.points("overlay", title, given)
    if not packed:
        return described
    edges = maps.MapLayer(title, (maps.Mark(packing.joined(packed), 0),))
    return maps.Map("overlay", title, (edges,), maps.Legend("", (edge,))).under(described)
