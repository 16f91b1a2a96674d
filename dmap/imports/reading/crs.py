"""Coordinate systems: converting from one, and finding those that put a file's points in the jurisdiction."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Proj, Transformer
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError, ProjError

from dmap.errors import Refusal
from dmap.imports.reading.layout import Box

Floats = NDArray[np.float64]
WGS84 = "EPSG:4326"


@lru_cache(maxsize=32)
def _parse(crs: str) -> CRS:
    try:
        authority = "" if not crs.isdigit() else "EPSG:" if len(crs) < 6 else "ESRI:"
        return CRS.from_user_input(authority + crs)
    except CRSError as error:
        raise Refusal(f'"{crs[:80]}" is not a coordinate system. Pass --crs with a code such as EPSG:2263.') from error


def is_usable(crs: str) -> bool:
    return _parse(crs).is_projected or _parse(crs).is_geographic


def in_degrees(crs: str) -> bool:
    return _parse(crs).is_geographic


def code(crs: str) -> str:
    """The authority's code where there is one, else the definition as it was given."""
    authority = _parse(crs).to_authority(min_confidence=90)
    return ":".join(authority) if authority else crs


def title(crs: str) -> str:
    name = _parse(crs).name
    return f"{crs} ({name})" if len(crs) < 20 else name


@lru_cache(maxsize=32)
def transformer(crs: str) -> Transformer:
    try:
        return Transformer.from_crs(_parse(crs), WGS84, always_xy=True)
    except ProjError as error:
        raise Refusal(f"{title(crs)} does not say where on Earth a point is. Pass another --crs.") from error


def to_wgs84(crs: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    if crs == WGS84:
        return x, y
    if len(x) == 1:  # pyproj takes an array of one for a scalar
        return tuple(np.array(part) for part in transformer(crs).transform(x.tolist(), y.tolist()))  # type: ignore[return-value]
    return transformer(crs).transform(x, y)


def widen(box: Box, at_least_degrees: float, by_size: float) -> Box:
    west, south, east, north = box
    margin = max(at_least_degrees, by_size * max(east - west, north - south))
    return west - margin, south - margin, east + margin, north + margin


def inside(box: Box, lon: Floats, lat: Floats) -> NDArray[np.bool_]:
    return (lon >= box[0]) & (lat >= box[1]) & (lon <= box[2]) & (lat <= box[3])


def share_inside(crs: str, x: Floats, y: Floats, box: Box) -> float:
    return float(inside(box, *to_wgs84(crs, x, y)).mean())


def candidates(x: Floats, y: Floats, bounds: Box) -> list[str]:
    """Projections meant for the area that put most of the points in it, best first, one for each distinct result."""
    x, y = np.resize(x[:: len(x) // 200 + 1], 200), np.resize(y[:: len(y) // 200 + 1], 200)
    near = widen(bounds, 0.02, 0.1)
    found: dict[tuple[float, float], tuple[bool, bool, str]] = {}
    known = query_crs_info(pj_types=PJType.PROJECTED_CRS, area_of_interest=AreaOfInterest(*bounds))
    # Of several realisations of one projection, the plainest name is the one that agencies use.
    for info in sorted(known, key=lambda info: (info.auth_name != "EPSG", "(" in info.name.split("/")[0], info.code)):
        is_worldwide = info.area_of_use is None or info.area_of_use.west <= -179
        if info.auth_name not in ("EPSG", "ESRI") or (is_worldwide and info.code != "3857"):
            continue
        crs = f"{info.auth_name}:{info.code}"
        try:
            lon, lat = Proj(crs)(x, y, inverse=True)
        except (CRSError, ProjError):
            continue
        if (fit := inside(near, lon, lat)).mean() >= 0.6:
            centre = round(float(np.median(lon[fit])), 4), round(float(np.median(lat[fit])), 4)
            is_old = bool(re.search(r"NAD27|NAD_1927|WGS 72|ED50|AGD|SAD69", info.name))
            found.setdefault(centre, (inside(bounds, lon, lat).mean() < 0.7, is_old, crs))
    return [crs for *_, crs in sorted(found.values(), key=lambda item: item[:2])][:8]
