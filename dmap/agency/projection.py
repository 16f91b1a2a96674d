"""The local transverse Mercator in which every distance is measured, in metres."""

import re
from functools import cache

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import Transformer
from shapely.geometry.base import BaseGeometry

from dmap.agency.models import Agency
from dmap.errors import Refusal

Floats = NDArray[np.float64]
METRES_IN = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}


class Projection:
    def __init__(self, lon: float, lat: float) -> None:
        self._transformer = Transformer.from_pipeline(f"+proj=tmerc +lon_0={lon} +lat_0={lat} +ellps=WGS84")

    def to_metres(self, lon: ArrayLike, lat: ArrayLike) -> tuple[Floats, Floats]:
        return self._transform(lon, lat, "FORWARD")

    def to_degrees(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        return self._transform(x, y, "INVERSE")

    def shapes_to_metres(self, shapes: NDArray) -> NDArray:
        return shapely.transform(shapes, lambda points: np.column_stack(self.to_metres(*points.T)))

    def shapes_to_degrees(self, shapes: NDArray) -> NDArray:
        return shapely.transform(shapes, lambda points: np.column_stack(self.to_degrees(*points.T)))

    def shape_to_metres(self, shape: BaseGeometry) -> BaseGeometry:
        return self.shapes_to_metres(np.array([shape]))[0]

    def shape_to_degrees(self, shape: BaseGeometry) -> BaseGeometry:
        return self.shapes_to_degrees(np.array([shape]))[0]

    def _transform(self, first: ArrayLike, second: ArrayLike, direction: str) -> tuple[Floats, Floats]:
        """A missing coordinate is NaN, in and out."""
        given = np.asarray(first, float), np.asarray(second, float)
        # pyproj takes an array of one for a scalar, with a warning; a list it leaves alone.
        x, y = (v.tolist() if v.size == 1 else v for v in given)
        a, b = self._transformer.transform(x, y, direction=direction)
        return np.where(np.isfinite(a), a, np.nan), np.where(np.isfinite(b), b, np.nan)


_centred_on = cache(Projection)


def local(agency: Agency | None = None) -> Projection:
    """The agency's projection. Until a geometry is loaded there is nothing to measure, and any centre will do."""
    agency = agency or Agency.current()
    return _centred_on(agency.centre_lon or 0.0, agency.centre_lat or 0.0)


def settle_centre(lon: float, lat: float) -> None:
    """Centre the projection here, unless it already has a centre."""
    unset = Agency.objects.filter(id=Agency.current().id, centre_lon=None)
    unset.update(centre_lon=round(lon, 3), centre_lat=round(lat, 3))


def parse_length(text: str) -> float:
    """Metres, from a length with its unit such as 500ft."""
    found = re.fullmatch(r"\s*(\d{1,7}(?:\.\d{1,6})?)\s*(m|km|ft|mi)\s*", text.lower())
    if not found:
        raise Refusal(f'"{text}" is not a length. Give a number and a unit: 500ft, 150m, 2km or 1mi.')
    return float(found[1]) * METRES_IN[found[2]]


def unit_of(agency: Agency) -> str:
    return "ft" if agency.units == Agency.Units.FEET else "m"


def usual_m(agency: Agency, feet: float, metres: float) -> float:
    """A default length, which is a round figure in either of the units."""
    return feet * METRES_IN["ft"] if agency.units == Agency.Units.FEET else metres


def show_length(metres: float, agency: Agency) -> str:
    unit = unit_of(agency)
    return f"{metres / METRES_IN[unit]:,.0f} {unit}"
