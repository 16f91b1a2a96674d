"""Where the city lies on the earth: on empty prairie, so that it covers no real town."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from pyproj import Transformer

WGS84 = "EPSG:4326"
STATE_PLANE = "EPSG:3736"  # Wyoming East, in US survey feet
_UTM, _CENTRE_M = "EPSG:32613", np.array([497_000, 4_782_000])


@cache
def _transformer(crs: str) -> Transformer:
    return Transformer.from_crs(_UTM, crs, always_xy=True)


def project(xy_m: NDArray, crs: str = WGS84) -> NDArray:
    """From metres east and north of the city's centre."""
    return np.column_stack(_transformer(crs).transform(*(xy_m + _CENTRE_M).T))
