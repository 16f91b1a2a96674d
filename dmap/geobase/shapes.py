"""Geobase rows as frames, and their geometries as shapely's."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from django.contrib.gis.db.models.functions import AsWKB
from django.db.models import QuerySet
from numpy.typing import NDArray

from dmap import bulk


def read(rows: QuerySet[Any], **columns: Any) -> pl.DataFrame:
    """The named columns, with the polars types given, and `wkb`."""
    return bulk.read(rows.order_by("id").values_list(*columns, AsWKB("shape")), {**columns, "wkb": pl.Binary})


def of(frame: pl.DataFrame) -> NDArray:
    return shapely.from_wkb(frame["wkb"].to_numpy())


def as_wkb(shapes: NDArray) -> pl.Series:
    return pl.Series("wkb", shapely.to_wkb(shapes).tolist(), pl.Binary)


def points_of(shapes: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A point on each shape, as two arrays; NaN where there is no shape."""
    points = shapely.point_on_surface(shapes)
    points[shapely.is_empty(points)] = None
    return shapely.get_x(points), shapely.get_y(points)
