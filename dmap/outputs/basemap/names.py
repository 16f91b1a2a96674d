"""Where the base map's names go. Each lies wholly inside the view and clear of all the others."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from dmap.outputs.basemap import streets
from dmap.outputs.basemap.canvas import disc, lettering, room, wrap
from dmap.outputs.basemap.scene import Scene, Things
from dmap.outputs.basemap.view import View

CELL = 3  # pixels, of the grid that records what is taken
CLEAR = 4  # pixels kept free around a name
# For each rank of street: the zoom from which it is named, and the least distance between repeats, in pixels.
STREETS = {streets.MAJOR: (11.5, 420), streets.SECONDARY: (13.5, 440), streets.MINOR: (14.8, 460)}
PLACES_ZOOM = 15.5
NUMBERS_ZOOM = 17.8


@dataclass(frozen=True)
class Name:
    """Where a name goes. It holds no outlines, so that it is small enough to cache and only those drawn are bent."""

    lines: list[str]
    ink: str  # a colour's name in the palette
    size: float
    style: str
    curve: NDArray  # its middle in the view's pixels, then its heading and its bend if it follows a street
    dot: bool = False

    def outline(self) -> tuple[NDArray, NDArray]:
        """Vertices and codes, as for a path."""
        letters = (lettering(line, self.style) for line in self.lines)
        pieces = [
            ((one.vertices + np.array([0, row * 1.15])) * self.size, one.codes)
            for one, row in zip(letters, _rows(len(self.lines), self.dot), strict=True)
        ]
        if self.dot:
            pieces.append((np.asarray(disc(2.5).vertices), np.asarray(disc(2.5).codes)))
        vertices, codes = (np.concatenate(column) for column in zip(*pieces, strict=True))
        return vertices + self.curve if len(self.curve) == 1 else _bend(vertices, self.curve), codes

    def reach(self) -> float:
        """No ink is further than this from its middle."""
        return (max(room(line, self.style) for line in self.lines) / 2 + 1.15 * len(self.lines)) * self.size


def _rows(count: int, dot: bool) -> NDArray:
    return np.arange(count) + (1.0 if dot else (1 - count) / 2)


def place(scene: Scene, view: View) -> list[Name]:
    """Earlier names win the room."""
    sheet, zoom = _Sheet(view), view.zoom
    if 11.5 <= zoom < 14.8:
        sheet.name_areas(scene.neighbourhoods, "district", 9.5, least_pixels=5000, capitals=True)
    if zoom >= PLACES_ZOOM:
        sheet.name_places(scene.places)
    sheet.name_areas(scene.context["water"], "water_name", 11, least_pixels=2500, style="italic")
    sheet.name_areas(scene.context["green"], "green_name", 10.5, least_pixels=3000, style="italic")
    for rank, (first_zoom, apart) in STREETS.items():
        if scene.streets and zoom >= first_zoom:
            size = float(np.interp(zoom, [12, 15, 18], [9.5, 10, 12])) + 0.4 * rank
            sheet.name_lines(scene.streets[rank], "street_name" if rank else "minor_name", size, apart)
    if zoom >= 13:
        sheet.name_lines(scene.context["road"], "minor_name", 10.5, 460)
        sheet.name_lines(scene.context["water"], "water_name", 10.5, 600, "italic")
    if zoom >= NUMBERS_ZOOM:
        centres, numbers = scene.doors(view)
        for centre, number in zip(centres, numbers, strict=True):
            sheet.level([number], centre, "number", 9.5 if zoom < 19 else 10.5, clear=1)
    if not scene.streets:
        sheet.name_areas(scene.areas, "district", 10, least_pixels=5000)
    return sheet.names


class _Sheet:
    def __init__(self, view: View) -> None:
        self.view = view
        self.names: list[Name] = []
        self._taken = np.zeros((view.width // CELL + 1, view.height // CELL + 1), bool)
        self._last = np.subtract(self._taken.shape, 1)
        self._written: dict[str, list[NDArray]] = defaultdict(list)

    def name_areas(
        self, things: Things, ink: str, size: float, least_pixels: float, style: str = "", capitals: bool = False
    ) -> None:
        near = things.near(self.view)
        surfaces = shapely.area(things.shapes[near]) * 4**self.view.zoom
        for index in near[np.argsort(-surfaces, kind="stable")][: (surfaces >= least_pixels).sum()]:
            text = things.names[index].upper() if capitals else things.names[index]
            centre = self._centre(things.shapes[index])
            if text and not self._repeats(text, centre, 400):
                self.level(wrap(text, size, 105, style), centre, ink, size, style, clear=10 if capitals else CLEAR)

    def name_places(self, places: Things) -> None:
        for index in places.near(self.view):
            if places.names[index]:
                self.level(
                    wrap(places.names[index], 10, 110), self._centre(places.shapes[index]), "place", 10, dot=True
                )

    def name_lines(self, things: Things, ink: str, size: float, apart: float, style: str = "") -> None:
        near = things.near(self.view)
        near = near[(things.names[near] != "") & (shapely.get_dimensions(things.shapes[near]) == 1)]
        cut = shapely.transform(shapely.clip_by_rect(things.shapes[near], *self.view.box()), self.view.pixels)
        order = np.argsort(-shapely.length(cut), kind="stable")
        lines, owner = shapely.get_parts(cut[order], return_index=True)
        for line, length, text in zip(lines, shapely.length(lines), things.names[near[order[owner]]], strict=True):
            if length >= 2 * (half := room(text, style) * size / 2 + CLEAR):
                self._along(text, shapely.get_coordinates(line), half, ink, size, apart, style)

    def level(
        self,
        lines: list[str],
        centre: NDArray,
        ink: str,
        size: float,
        style: str = "",
        clear: float = CLEAR,
        dot: bool = False,
    ) -> None:
        """Lines of text about a point, or under a dot on it."""
        if not any(lines):
            return
        rows = _rows(len(lines), dot)
        half = max(room(line, style) for line in lines) * size / 2 + clear
        top, bottom = -3 if dot else (rows[0] * 1.15 - 0.55) * size, (rows[-1] * 1.15 + 0.6) * size
        if self._claim(_mesh(half, top - clear, bottom + clear) + centre):
            self._add(Name(lines, ink, size, style, centre[None], dot), centre)

    def _along(self, text: str, line: NDArray, half: float, ink: str, size: float, apart: float, style: str) -> None:
        tall = 0.6 * size + CLEAR
        distance = np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
        # Each street starts somewhere of its own, or the names of a grid's streets would stand in rows.
        free = distance[-1] - 2 * half
        start = half + min(free, apart) * (0.2 + 0.6 * zlib.crc32(text.encode()) / 2**32)
        middles = np.concatenate([np.arange(start, half + free, 28), np.arange(start - 28, half, -28)])
        at = (middles if len(middles) else np.array([start]))[:, None] + half * _SPREAD
        under = np.stack([np.interp(at, distance, line[:, 0]), np.interp(at, distance, line[:, 1])], axis=2)
        centres, (curves, is_open) = under[:, 4], _curves(under, half)
        for other in self._written[text]:
            is_open &= np.hypot(*(centres - other).T) >= apart
        # Most places are ruled out by their middle line, which is far quicker than trying the whole name.
        is_open &= ~self._taken[tuple((under[:, 1:-1] // CELL).astype(int).clip(0, self._last).T)].any(axis=0)
        for index in np.flatnonzero(is_open):
            if is_open[index] and self._claim(_bend(_mesh(half, -tall, tall), curves[index])):
                self._add(Name([text], ink, size, style, curves[index].copy()), centres[index])
                is_open &= np.hypot(*(centres - centres[index]).T) >= apart

    def _centre(self, shape: BaseGeometry) -> NDArray:
        centre = shape.centroid if shape.intersects(shape.centroid) else shape.point_on_surface()
        return self.view.pixels(shapely.get_coordinates(centre))[0]

    def _repeats(self, text: str, centre: NDArray, apart: float) -> bool:
        return any(np.hypot(*(centre - other)) < apart for other in self._written[text])

    def _add(self, name: Name, centre: NDArray) -> None:
        self.names.append(name)
        self._written[" ".join(name.lines)].append(centre)

    def _claim(self, points: NDArray) -> bool:
        x, y = points.T
        if points.min() < 2 or x.max() > self.view.width - 2 or y.max() > self.view.height - 2:
            return False
        cells = (x / CELL).astype(int), (y / CELL).astype(int)
        if self._taken[cells].any():
            return False
        self._taken[cells] = True
        return True


_SPREAD = np.linspace(-1, 1, 9)
_POWERS = np.vander(_SPREAD, 3, increasing=True)
_FIT = np.linalg.pinv(_POWERS)


@lru_cache(maxsize=16)
def _mesh(half_width: float, top: float, bottom: float) -> NDArray:
    """Points that cover a rectangle closely enough to touch every cell under it, at any angle."""
    across, down = (
        np.linspace(low, high, int((high - low) / 2) + 2) for low, high in ((-half_width, half_width), (top, bottom))
    )
    return np.array([np.repeat(across, len(down)), np.tile(down, len(across))]).T


def _curves(under: NDArray, half: float) -> tuple[NDArray, NDArray]:
    """A parabola through each stretch of street, running the way that reads upright, and whether it is gentle."""
    run, rise = (under[:, -1] - under[:, 0]).T
    # A street within six degrees of north reads upwards, whichever way it leans.
    under = np.where((run - 0.1 * rise < 0)[:, None, None], under[:, ::-1], under)
    curves = _FIT @ under
    fits = np.abs(_POWERS @ curves - under).max(axis=(1, 2)) <= 2
    return curves / [[1], [half], [half**2]], fits & (np.hypot(*curves[:, 2].T) <= 0.22 * half)


def _bend(points: NDArray, curve: NDArray) -> NDArray:
    (along, across), (middle, direction, bend) = points.T, curve[:, :, None]
    heading = direction + 2 * along * bend
    normal = heading[::-1] * [[-1], [1]] / np.sqrt((heading**2).sum(axis=0))
    return (middle + along * (direction + along * bend) + across * normal).T
