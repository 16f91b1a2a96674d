"""Lines and polygons as short text, a fifth the size of GeoJSON. `paint.js` reads the same form.

Each line or ring is an encoded polyline of longitude and latitude, and a ring does not repeat its first corner. A space
separates the rings of a polygon, and a comma the parts of a shape.
"""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

Geometry = dict[str, Any]
_GROUPS = np.arange(7)  # of five bits each, which hold any longitude to six decimals


def pack(shapes: NDArray, digits: int = 5) -> list[Geometry]:
    """A geometry for each shape. Of a collection, only the parts of the highest dimension are kept."""
    shapes = np.asarray(shapes, object)
    dimensions = shapely.get_dimensions(shapes)
    members, of_member = shapely.get_parts(shapes, return_index=True)
    parts, of_part = shapely.get_parts(members, return_index=True)
    owner = of_member[of_part]
    kept = (shapely.get_dimensions(parts) == dimensions[owner]) & ~shapely.is_empty(parts)
    texts = np.full(len(shapes), "", object)
    for dimension in (1, 2):
        if (chosen := kept & (dimensions[owner] == dimension)).any():
            texts[np.unique(owner[chosen])] = _texts(parts[chosen], owner[chosen], dimension == 2, digits)
    return [
        {"type": "Areas" if dimension == 2 else "Lines", "packed": text} | ({"digits": digits} if digits != 5 else {})
        for dimension, text in zip(dimensions.tolist(), texts, strict=True)
    ]


def _texts(parts: NDArray, owner: NDArray, are_polygons: bool, digits: int) -> list[str]:
    lines, part = shapely.get_rings(parts, return_index=True) if are_polygons else (parts, np.arange(len(parts)))
    corners, line = shapely.get_coordinates(lines, return_index=True)
    if are_polygons:
        is_open = np.diff(line, append=-1) == 0
        corners, line = corners[is_open], line[is_open]
    whole = np.round(corners * 10**digits).astype(np.int64)
    steps = np.where(np.diff(line, prepend=-1)[:, None], whole, np.diff(whole, axis=0, prepend=0))
    rest = ((steps << 1) ^ (steps >> 63))[..., None] >> (5 * _GROUPS)
    letters = np.where((rest > 0) | (_GROUPS == 0), (rest & 31 | (rest > 31) << 5) + 63, 0).reshape(len(line), -1)
    ends = [np.diff(of, append=-1) != 0 for of in (owner[part[line]], part[line], line)]
    written = np.column_stack([letters, np.select(ends, list(b"\n, "))]).astype(np.uint8)
    return written[written > 0].tobytes().decode().splitlines()


def joined(geometries: list[Geometry]) -> Geometry:
    """One geometry from several that were packed together."""
    return geometries[0] | {"packed": ",".join(one["packed"] for one in geometries if one["packed"])}


def unpack(geometry: Geometry) -> BaseGeometry:
    """The shape of a packed geometry, or of plain GeoJSON."""
    if "packed" not in geometry:
        return shapely.geometry.shape(geometry)
    if not geometry["packed"]:
        return shapely.GeometryCollection()
    letters = np.frombuffer(geometry["packed"].encode(), np.uint8).astype(np.int64)
    is_digit = letters >= 63
    bits = letters[is_digit] - 63
    firsts = np.r_[0, np.flatnonzero(bits < 32)[:-1] + 1]
    place = np.arange(len(bits)) - np.repeat(firsts, np.diff(firsts, append=len(bits)))
    numbers = np.add.reduceat((bits & 31) << (5 * place), firsts)
    steps = ((numbers >> 1) ^ -(numbers & 1)).reshape(-1, 2)
    line = np.cumsum(~is_digit)[is_digit][firsts[::2]]
    sums, starts = steps.cumsum(axis=0), np.flatnonzero(np.diff(line, prepend=-1))
    corners = (sums - (sums - steps)[starts][line]) / 10 ** geometry.get("digits", 5)
    if geometry["type"] == "Lines":
        return shapely.multilinestrings(shapely.linestrings(corners, indices=line))
    polygon = np.r_[0, np.cumsum(letters[~is_digit] == ord(","))]
    return shapely.multipolygons(shapely.polygons(shapely.linearrings(corners, indices=line), indices=polygon))
