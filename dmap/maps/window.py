"""The part of the map that is in view."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from django.http import QueryDict
from numpy.typing import NDArray

from dmap.errors import Refusal
from dmap.outputs import map_drawing, maps
from dmap.outputs.basemap.view import to_degrees, to_world
from dmap.outputs.tiles import DEEPEST_ZOOM, ZOOMS

WIDEST_VIEW = 20_000  # pixels
EDGES = ("west", "south", "east", "north")


@dataclass(frozen=True)
class Window:
    box: maps.Bounds
    zoom: float
    is_print: bool = False

    @classmethod
    def parse(cls, query: QueryDict) -> "Window":
        zoom = query.get("zoom", "")
        if zoom not in ZOOMS:
            raise Refusal(f'The zoom "{zoom}" is not a whole or half step from 0 to {DEEPEST_ZOOM}.')
        window = cls(parse_box(query.get("box", "")), ZOOMS[zoom])
        if np.ptp(window.corners, axis=0).max() > WIDEST_VIEW:
            raise Refusal(f"The box is over {WIDEST_VIEW:,} pixels across at zoom {zoom}. Give a lower zoom.")
        return window

    @classmethod
    def printed(cls, bounds: maps.Bounds | None, panels: int) -> "Window":
        """All that a sheet of these bounds takes in."""
        view = map_drawing.view_of(bounds, panels)
        (west, north), (east, south) = to_degrees(np.array(view.box())).tolist()
        return cls((west, south, east, north), view.zoom, is_print=True)

    @property
    def corners(self) -> NDArray:
        return to_world(np.array(self.box)) * 2**self.zoom


def parse_box(text: str) -> maps.Bounds:
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        west = south = east = north = math.nan
    if not (-180 <= west <= east <= 180 and -90 <= south <= north <= 90):
        raise Refusal(f'"{text}" is not a box. Give west,south,east,north in degrees.')
    return west, south, east, north


def inside(box: maps.Bounds) -> pl.Expr:
    """For rows with a `lon` and a `lat`."""
    west, south, east, north = box
    return pl.col("lon").is_between(west, east) & pl.col("lat").is_between(south, north)


def meets(box: maps.Bounds) -> pl.Expr:
    """For rows with the four `EDGES`."""
    west, south, east, north = map(pl.col, EDGES)
    return (west <= box[2]) & (south <= box[3]) & (east >= box[0]) & (north >= box[1])
