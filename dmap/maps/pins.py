"""Pins for one view. Places too close to tell apart at its zoom become one pin, and every record is in exactly one."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from django.http import QueryDict
from numpy.typing import NDArray

from dmap.errors import Refusal
from dmap.maps.choices import Choice
from dmap.outputs import maps
from dmap.outputs.basemap.view import to_degrees, to_world
from dmap.outputs.tiles import DEEPEST_ZOOM, ZOOMS

SEVERAL = maps.Key("Several places", "circle", "#4a5873", "#c3cddf")
MOST_PINS = 900
TOUCHING = 14  # pixels: the width of a single pin
CROWDED = 48  # pixels: the least width of a cell, where there are too many places to show one by one
WIDEST_VIEW = 20_000  # pixels
_EDGES = ("west", "south", "east", "north")


@dataclass(frozen=True)
class Window:
    box: maps.Bounds
    zoom: float

    @classmethod
    def parse(cls, query: QueryDict) -> "Window":
        zoom = query.get("zoom", "")
        if zoom not in ZOOMS:
            raise Refusal(f'The zoom "{zoom}" is not a whole or half step from 0 to {DEEPEST_ZOOM}.')
        window = cls(parse_box(query.get("box", "")), ZOOMS[zoom])
        if np.ptp(window.corners, axis=0).max() > WIDEST_VIEW:
            raise Refusal(f"The box is over {WIDEST_VIEW:,} pixels across at zoom {zoom}. Give a lower zoom.")
        return window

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
    west, south, east, north = box
    return pl.col("lon").is_between(west, east) & pl.col("lat").is_between(south, north)


def describe(choice: Choice, counts: pl.DataFrame, window: Window) -> maps.Map:
    """A pin's link is `#records/BOX` if the box holds just its records, and otherwise `#zoom/BOX`."""
    drawn = []
    for pin in gather(counts, window).sort("drawn", "x", "y", descending=True).iter_rows(named=True):
        is_one_point = pin["west"] == pin["east"] and pin["south"] == pin["north"]
        key = maps.PRECISION_KEYS[pin["precision"]] if is_one_point and pin["alike"] else SEVERAL
        action = "records" if is_one_point or window.zoom == DEEPEST_ZOOM else "zoom"
        link = f"#{action}/{','.join(repr(pin[edge]) for edge in _EDGES)}"
        lon, lat = (pin["west"], pin["south"]) if is_one_point else (pin["lon"], pin["lat"])
        text = _brief(pin["drawn"]) if pin["drawn"] > 1 else ""
        drawn.append(maps.Point(lon, lat, key.label, key, text, pin["radius"], link, choice.counted(pin["drawn"])))
    order = [SEVERAL, *maps.PRECISION_KEYS.values()]
    return maps.points("pins", choice.selection.describe(), drawn, bounds=window.box, order=order)


def gather(counts: pl.DataFrame, window: Window) -> pl.DataFrame:
    """One row for each pin. Cells hang on the world and not on the view, so that pins stay put during a pan."""
    spots = counts.filter(inside(window.box), pl.col("drawn") > 0)
    x, y = (to_world(spots.select("lon", "lat").to_numpy()) * 2**window.zoom).T
    spots = spots.select(
        "precision",
        pl.col("drawn").cast(pl.Int64),
        x=pl.Series(x),
        y=pl.Series(y),
        alike=True,
        west="lon",
        east="lon",
        south="lat",
        north="lat",
    )
    cells = _cells(x, y, TOUCHING)
    if is_crowded := len(spots) > 3 * MOST_PINS or cells.n_unique() > MOST_PINS:
        surface = np.ptp(window.corners, axis=0).prod()
        cells = _cells(x, y, CROWDED * max(math.ceil(math.sqrt(surface / MOST_PINS / 1.5) / CROWDED), 1))
    pins = _sized(_merged(spots, cells), is_crowded)
    if window.zoom < DEEPEST_ZOOM:
        for _ in range(2):  # a pin grows with what it takes in, and may then cover another
            pins = _sized(_merged(pins, _under_larger(pins)), is_crowded)
    else:
        while len(merged := _merged(pins, _boxes_touching(pins))) < len(pins):
            pins = merged
    lon, lat = to_degrees(pins.select("x", "y").to_numpy() / 2**window.zoom).T
    return _sized(pins, is_crowded).with_columns(lon=pl.Series(lon), lat=pl.Series(lat))


def _cells(x: NDArray, y: NDArray, width: int) -> pl.Series:
    return pl.Series((x / width).astype(np.int64) * 2**31 + (y / width).astype(np.int64))


def _merged(pins: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    """Each group at the centre of its records, largest first."""
    merged = pins.with_columns(pl.col("x", "y") * pl.col("drawn"), group=groups).group_by("group")
    sums = merged.agg(
        pl.sum("drawn", "x", "y"),
        pl.min("west", "south", "precision"),
        pl.max("east", "north"),
        alike=pl.col("alike").all() & (pl.min("precision") == pl.max("precision")),
    )
    return sums.with_columns(pl.col("x", "y") / pl.col("drawn")).sort("drawn", "group", descending=True)


def _sized(pins: pl.DataFrame, is_crowded: bool) -> pl.DataFrame:
    """Large enough for its number; in a crowd, its surface also grows with its share, so that hot spots stand out."""
    drawn = pl.col("drawn")
    for_text = pl.when(drawn == 1).then(6.0).otherwise(6 + 2.2 * (drawn.log10().floor() + 1).clip(1, 4))
    for_share = (drawn / drawn.max()).sqrt() * (23 if is_crowded else 0)
    return pins.with_columns(radius=pl.max_horizontal(for_text, for_share).round(1))


def _under_larger(pins: pl.DataFrame) -> pl.Series:
    """Each pin goes to the largest one that would cover much of it."""
    x, y, radius = pins.select("x", "y", "radius").to_numpy().T
    covers = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < (0.9 * (radius + radius[:, None])) ** 2
    groups = np.arange(len(pins))
    for larger, smaller in np.argwhere(np.triu(covers, 1)).tolist():
        if groups[larger] == larger and groups[smaller] == smaller:
            groups[smaller] = larger
    return pl.Series(groups)


def _boxes_touching(pins: pl.DataFrame) -> pl.Series:
    """With no zoom left, a pin opens the records in its box, so no two boxes may meet."""
    corners = to_world(pins.select("west", "north", "east", "south").to_numpy()).reshape(-1, 2, 2) * 2**DEEPEST_ZOOM
    reaches = (corners[:, None, 0] <= corners[None, :, 1] + TOUCHING).all(axis=2)
    return pl.Series((reaches & reaches.T).argmax(axis=1) if len(pins) else [], dtype=pl.Int64)


def _brief(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 9950:
        return f"{number / 1000:.1f}k"
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"
