"""Web Mercator, as Leaflet has it. World coordinates are the pixels of zoom 0: 0 to 256, with y running south."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TILE = 256
EQUATOR_M = 40_075_016.686
Box = tuple[float, float, float, float]


def to_world(lon_lat: NDArray) -> NDArray:
    lon, lat = np.asarray(lon_lat, float).reshape(-1, 2).T
    north = np.arcsinh(np.tan(np.radians(lat.clip(-85.06, 85.06))))
    return np.column_stack([lon / 360 + 0.5, 0.5 - north / math.tau]) * TILE


def to_degrees(world: NDArray) -> NDArray:
    x, y = np.asarray(world, float).reshape(-1, 2).T / TILE
    return np.column_stack([(x - 0.5) * 360, np.degrees(np.arctan(np.sinh((0.5 - y) * math.tau)))])


def metres_per_unit(world_y: float) -> float:
    """On the ground, from west to east, on the WGS84 ellipsoid."""
    latitude = math.radians(to_degrees(np.array([0, world_y]))[0, 1])
    return EQUATOR_M / TILE * math.cos(latitude) / math.sqrt(1 - 0.00669438 * math.sin(latitude) ** 2)


@dataclass(frozen=True)
class View:
    """A rectangle of the map, in CSS pixels at its zoom."""

    zoom: float
    left: float
    top: float
    width: int
    height: int

    @classmethod
    def fitting(cls, bounds: Box, width: int, height: int, deepest: float) -> "View":
        corners = to_world(np.array(bounds))
        room = np.array([width, height]) * 0.94 / np.maximum(np.ptp(corners, axis=0), 1e-9)
        zoom = min(math.log2(room.min()), deepest)
        x, y = corners.mean(axis=0) * 2**zoom
        return cls(zoom, x - width / 2, y - height / 2, width, height)

    def pixels(self, world: NDArray) -> NDArray:
        return world * 2.0**self.zoom - (self.left, self.top)

    def box(self, margin: float = 0) -> Box:
        """In world coordinates, grown by so many pixels."""
        scale, right, bottom = 2.0**self.zoom, self.left + self.width, self.top + self.height
        return (
            (self.left - margin) / scale,
            (self.top - margin) / scale,
            (right + margin) / scale,
            (bottom + margin) / scale,
        )
