"""The ground that the agency polices, and how much of each area lies on it."""

import numpy as np
import polars as pl
import shapely
from django.db.models import F
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from dmap import bulk
from dmap.agency import projection
from dmap.geobase import shapes
from dmap.geobase.models import Address, Area, Feature, Jurisdiction, Parcel, Property, Street

CELL_M = 100
MARGIN_M = 150
MOST_SHAPES = 40_000
# Layers from different offices never share their edges exactly, so a neighbour always overlaps by a thin strip.
SLIVER_M = 40


def refresh() -> None:
    """From the boundary layer, else the outline of the geobase. An outline of the records is left as it is."""
    boundary = shapes.of(shapes.read(Feature.objects.filter(layer__kind="boundary")))
    if len(boundary):
        store(shapely.union_all(boundary), Jurisdiction.Origin.BOUNDARY)
    elif (derived := _geobase_outline()) is not None:
        store(derived, Jurisdiction.Origin.GEOBASE)
    else:
        Jurisdiction.objects.exclude(origin=Jurisdiction.Origin.RECORDS).delete()


def store(shape: BaseGeometry, origin: Jurisdiction.Origin) -> None:
    Jurisdiction.objects.all().delete()
    edges = dict(zip(("west", "south", "east", "north"), shape.bounds, strict=True))
    bulk.write(Jurisdiction, pl.DataFrame([{"shape": shape.wkb, "origin": origin.value, **edges}]))
    _measure_areas(shape)


def current() -> BaseGeometry | None:
    return next(iter(shapes.of(shapes.read(Jurisdiction.objects.all()))), None)


def outline(lon: NDArray, lat: NDArray) -> BaseGeometry:
    """A shape drawn loosely around the bulk of the points, ignoring strays."""
    local = projection.local()
    points = np.column_stack(local.to_metres(lon, lat))
    points = points[np.isfinite(points).all(axis=1)]
    reach = np.hypot(*(points - np.median(points, axis=0)).T)
    points = points[reach <= 2 * np.quantile(reach, 0.98) + CELL_M]
    cells = np.unique((points / CELL_M).round(), axis=0) * CELL_M
    hull = shapely.concave_hull(shapely.multipoints(cells), ratio=0.1 if len(cells) > 500 else 1)
    return local.shape_to_degrees(hull.buffer(MARGIN_M, quad_segs=2))


def _geobase_outline() -> BaseGeometry | None:
    for model in (Address, Parcel, Property, Street):
        rows = model.objects.filter(shape__isnull=False)
        if count := rows.count():
            some = rows.annotate(turn=F("id") % (count // MOST_SHAPES + 1)).filter(turn=0)
            return outline(*shapely.get_coordinates(shapes.of(shapes.read(some))).T)
    areas = shapes.of(shapes.read(Area.objects.all()))
    return shapely.union_all(areas) if len(areas) else None


def _measure_areas(jurisdiction: BaseGeometry) -> None:
    areas = shapes.read(Area.objects.all(), id=pl.Int32, land=pl.Float64)
    if areas.is_empty():
        return
    measured = shapely.make_valid(projection.local().shapes_to_metres(np.array([*shapes.of(areas), jurisdiction])))
    ground, whole = measured[-1], measured[:-1]
    shapely.prepare(ground)
    inside, straddles = whole.copy(), ~shapely.contains(ground, whole)
    inside[straddles] = shapely.intersection(whole[straddles], ground)
    share = shapely.area(inside) / np.maximum(shapely.area(whole), 1e-9)
    slight = np.flatnonzero(share < 0.2)
    share[slight[shapely.is_empty(shapely.buffer(inside[slight], -SLIVER_M / 2))]] = 0
    # A coastal tract runs far out over water, where nobody lives, and a city's limit stops at the shore.
    land = areas["land"].to_numpy()
    np.multiply(share, np.maximum(shapely.area(whole) / np.fmax(land, 1), 1), out=share, where=land > 0)
    bulk.update(Area, areas.select("id", square_metres=shapely.area(whole), share_inside=share.clip(0, 1).round(4)))
