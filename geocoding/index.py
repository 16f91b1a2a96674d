"""The built tables as plain lists, which are what Python reads fastest, and the look-ups on them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from enum import IntEnum
from itertools import pairwise
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from geocoding.streets import StreetFinder

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

SETBACK_M = 10  # keeps an interpolated point on its own side of a boundary that follows the street
BOTH_SIDES = 2  # the parity of a range that holds odd and even numbers

Point = tuple[float, float]


class Moved(IntEnum):
    no = 0
    to_frontage = 1
    to_street = 2


class Span(NamedTuple):
    """The numbers on one side of a segment."""

    low: int
    high: int
    parity: int
    at_low: float
    at_high: float
    side: int
    zip: str


class Index:
    def __init__(self, tables: dict[str, pl.DataFrame]) -> None:
        self.tables = tables
        self.labels: list[str] = tables["streets"]["label"].to_list()
        self.keys: list[str] = tables["streets"]["key"].to_list()
        self.finder = StreetFinder(self.labels, tables["aliases"].iter_rows())
        self.twins: dict[int, list[int]] = defaultdict(list)
        for street, twin in tables["twins"].iter_rows():
            self.twins[street].append(twin)

        doors = tables["doors"]
        self.door_ranges = self._ranges_by_street(doors)
        self.numbers: list[int] = doors["number"].to_list()
        self.x: list[float] = doors["x"].to_list()
        self.y: list[float] = doors["y"].to_list()
        self._points = doors["x"].to_numpy() + 1j * doors["y"].to_numpy()
        self.moved: list[int] = doors["moved"].to_list()
        self.parcels: list[str] = doors["parcel"].to_list()
        self.zips: list[str] = doors["zip"].to_list()
        self.units = {(door, unit): (x, y, parcel) for door, unit, x, y, parcel in tables["units"].iter_rows()}

        spans = list(map(Span._make, tables["spans"].select(Span._fields).iter_rows()))
        self.spans = [spans[start:end] for start, end in self._ranges_by_street(tables["spans"])]
        self._tape, self._tape_x, self._tape_y = (column.to_list() for column in tables["tape"])
        self._line_ranges = self._ranges_by_street(tables["lines"])

        self.crossings: dict[tuple[int, int], list[tuple[float, float, float, str]]] = {}
        for a, b, x, y, gap, zip_code in tables["crossings"].select("a", "b", "x", "y", "gap", "zip").iter_rows():
            self.crossings.setdefault((a, b), []).append((x, y, gap, zip_code))

    def _ranges_by_street(self, table: pl.DataFrame) -> list[tuple[int, int]]:
        starts = table["street"].to_numpy().searchsorted(range(len(self.labels) + 1))
        return list(pairwise(starts.tolist()))

    def doors(self, street: int, low: int, high: int) -> range:
        start, end = self.door_ranges[street]
        start = bisect_left(self.numbers, low, start, end)
        return range(start, bisect_right(self.numbers, high, start, end))

    def along(self, span: Span, number: float, side: int) -> Point:
        """Each house takes an equal share of the segment and stands in the middle of it."""
        share = (number - span.low + 1) / (span.high - span.low + 2)
        measure = span.at_low + share * (span.at_high - span.at_low)
        after = bisect_right(self._tape, measure)
        at, x, y = self._tape[after - 1], self._tape_x[after - 1], self._tape_y[after - 1]
        length = self._tape[after] - at
        dx, dy = (self._tape_x[after] - x) / length, (self._tape_y[after] - y) / length
        along, across = measure - at, side * SETBACK_M
        return x + along * dx - across * dy, y + along * dy + across * dx

    def has_line(self, street: int) -> bool:
        start, end = self._line_ranges[street]
        return end > start

    def closest_doors(self, one: int, other: int, within_m: float) -> list[tuple[int, float, float]]:
        """Wherever doors of two streets come that close: the closest pair's first door, and its midpoint."""
        ours, theirs = (self._points[slice(*self.door_ranges[street])] for street in (one, other))
        ours_at = _inside_box(ours, theirs, within_m).nonzero()[0]
        ours, theirs = ours[ours_at], theirs[_inside_box(theirs, ours, within_m)]
        gaps = abs(ours[:, None] - theirs)
        found = []
        while gaps.size and gaps.min() <= within_m:
            i, j = divmod(int(gaps.argmin()), len(theirs))
            middle = complex(ours[i] + theirs[j]) / 2
            found.append((self.door_ranges[one][0] + int(ours_at[i]), middle.real, middle.imag))
            gaps[abs(ours - middle) < 4 * within_m] = inf
        return found

    def parcel(self, parcel: str) -> tuple[int | None, int | None, float, float] | None:
        """The street and number of a parcel's first address, if it has one, and its point."""
        table = self.tables["parcels"]
        row = table["parcel"].search_sorted(parcel)
        return table.row(row)[1:] if row < len(table) and table["parcel"][row] == parcel else None


def _inside_box(points: np.ndarray, around: np.ndarray, margin_m: float) -> np.ndarray:
    x, y = around.real, around.imag
    across = (points.real >= x.min(initial=inf) - margin_m) & (points.real <= x.max(initial=-inf) + margin_m)
    return across & (points.imag >= y.min(initial=inf) - margin_m) & (points.imag <= y.max(initial=-inf) + margin_m)
