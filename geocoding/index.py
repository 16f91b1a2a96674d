"""The built tables in forms that Python reads fast, and the look-ups on them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from math import dist, inf
from typing import TYPE_CHECKING, Any, NamedTuple

from geocoding.house_numbers import HYPHENATED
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


class Meeting(NamedTuple):
    """Where two streets meet, or come within `gap` metres."""

    x: float
    y: float
    gap: float
    zip: str


class Texts:
    """A column of short texts held as one string, which is a fifth the size of a list of them."""

    def __init__(self, column: pl.Series) -> None:
        self._all: str = column.str.join("").item()
        self._starts = _plain(column.str.len_chars().extend_constant(0, 1).cum_sum().shift(fill_value=0))

    def __getitem__(self, row: int) -> str:
        return self._all[self._starts[row] : self._starts[row + 1]]


class Index:
    def __init__(self, tables: dict[str, pl.DataFrame]) -> None:
        self.tables = tables
        self.labels: list[str] = tables["streets"]["label"].to_list()
        self.keys: list[str] = tables["streets"]["key"].to_list()
        self.finder = StreetFinder(self.labels, tables["aliases"].iter_rows())
        self.twins: dict[int, list[int]] = defaultdict(list)
        self.former_names: dict[int, list[int]] = defaultdict(list)
        for street, twin in tables["twins"].iter_rows():
            self.former_names[twin].append(street)
            self.twins[street].append(twin)

        doors = tables["doors"]
        self.door_ranges = self._ranges_by_street(doors)
        self.numbers, self.x, self.y, self.moved = (_plain(doors[name]) for name in ("number", "x", "y", "moved"))
        self.hyphenated = frozenset(doors["street"].filter(doors["number"] >= HYPHENATED).unique())  # streets
        self.parcels, self.zips = Texts(doors["parcel"]), Texts(doors["zip"])
        self.units = {(door, unit): (x, y, parcel) for door, unit, x, y, parcel in tables["units"].iter_rows()}

        self._spans = list(map(Span._make, tables["spans"].select(Span._fields).iter_rows()))
        self._span_ranges = self._ranges_by_street(tables["spans"])
        self._span_lows, self._span_reached = _plain(tables["spans"]["low"]), _plain(tables["spans"]["reached"])
        self._tape, self._tape_x, self._tape_y = map(_plain, tables["tape"])
        self.has_line: list[bool] = tables["streets"]["has_line"].to_list()

        self.crossings: dict[tuple[int, int], list[Meeting]] = {}
        for a, b, *meeting in tables["crossings"].select("a", "b", *Meeting._fields).iter_rows():
            self.crossings.setdefault((a, b), []).append(Meeting(*meeting))
        self.cross_streets: dict[int, list[int]] = defaultdict(list)
        for a, b in self.crossings:
            self.cross_streets[a].append(b)
            self.cross_streets[b].append(a)

    @cached_property
    def _points(self) -> np.ndarray:
        return self.tables["doors"]["x"].to_numpy() + 1j * self.tables["doors"]["y"].to_numpy()

    def _ranges_by_street(self, table: pl.DataFrame) -> list[tuple[int, int]]:
        starts = table["street"].to_numpy().searchsorted(range(len(self.labels) + 1))
        return list(pairwise(starts.tolist()))

    def doors(self, street: int, low: int, high: int) -> range:
        start, end = self.door_ranges[street]
        start = bisect_left(self.numbers, low, start, end)
        if high > low:
            return range(start, bisect_right(self.numbers, high, start, end))
        stop = start  # one number has seldom more than one door, so walking beats a second search
        while stop < end and self.numbers[stop] == high:
            stop += 1
        return range(start, stop)

    def spans_over(self, street: int, low: int, high: int) -> list[Span]:
        """The spans that have any number from low to high."""
        lows, reached = self._span_lows, self._span_reached
        start, end = self._span_ranges[street]
        start = bisect_left(reached, low, start, end)
        return [span for span in self._spans[start : bisect_right(lows, high, start, end)] if span.high >= low]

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

    def distance_to(self, street: int, point: Point) -> float:
        """To the nearest of the street's doors and corners."""
        doors = abs(self._points[slice(*self.door_ranges[street])] - complex(*point)).min(initial=inf)
        pairs = ((min(street, other), max(street, other)) for other in self.cross_streets.get(street, ()))
        return min([float(doors), *(dist(meeting[:2], point) for pair in pairs for meeting in self.crossings[pair])])

    def closest_doors(self, one: int, other: int, within_m: float) -> list[Meeting]:
        """The midpoint of the closest pair of doors, in each of the first few places where two streets come close."""
        ours, theirs = (self._points[slice(*self.door_ranges[street])] for street in (one, other))
        doors = _inside_box(ours, theirs, within_m).nonzero()[0]
        theirs = theirs[_inside_box(theirs, ours, within_m)]
        if not len(doors) or not len(theirs):
            return []
        ours = ours[doors]
        facing = theirs[[abs(theirs - point).argmin() for point in ours]]
        gaps = abs(ours - facing)
        found: list[Meeting] = []
        while gaps.min() <= within_m and len(found) < 4:
            i = gaps.argmin()
            middle = complex(ours[i] + facing[i]) / 2
            found.append(
                Meeting(middle.real, middle.imag, float(gaps[i]), self.zips[self.door_ranges[one][0] + doors[i]])
            )
            gaps[abs(ours - middle) < 3 * within_m] = inf
        return found

    def parcel(self, parcel: str) -> tuple[int | None, int | None, float, float] | None:
        """The street and number of a parcel's first address, if it has one, and its point."""
        table = self.tables["parcels"]
        row = table["parcel"].search_sorted(parcel)
        return table.row(row)[1:] if row < len(table) and table["parcel"][row] == parcel else None


def _plain(column: pl.Series) -> Any:
    """A sequence that yields Python numbers, as a list does, in a quarter of the memory."""
    return memoryview(column.to_numpy().data)


def _inside_box(points: np.ndarray, around: np.ndarray, margin_m: float) -> np.ndarray:
    x, y = around.real, around.imag
    across = (points.real >= x.min(initial=inf) - margin_m) & (points.real <= x.max(initial=-inf) + margin_m)
    return across & (points.imag >= y.min(initial=inf) - margin_m) & (points.imag <= y.max(initial=-inf) + margin_m)
