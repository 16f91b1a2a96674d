"""Counts by some unit, be it an area, a cell, a street segment or an address: as a table, and as shaded marks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from analysis import classes
from dmap.maps import chance, timeline
from dmap.maps.choices import Choice
from dmap.maps.shows import MOST_BYTES, Drawn
from dmap.maps.window import EDGES, Window, meets
from dmap.outputs import maps, packing
from dmap.records import coverage
from dmap.records.selection import Selection

MARK_BYTES = 105  # beside its name and its outline
MOST_DRAWN = 20_000


@dataclass(frozen=True)
class Tally:
    rows: pl.DataFrame  # unit, count (null for no data), and any columns of its own
    notes: list[str]


class Units(ABC):
    heading: str  # one unit, as the head of a column
    plural: str
    symbol: maps.Symbol = "area"

    def __init__(self, choice: Choice) -> None:
        self.choice = choice

    @abstractmethod
    def tally(self, selection: Selection) -> Tally: ...

    @abstractmethod
    def locations(self, unit: int) -> pl.Series:
        """At least those of the selection that count in it."""

    @abstractmethod
    def names(self, units: pl.Series) -> pl.Series: ...

    @abstractmethod
    def shapes(self, units: pl.Series) -> NDArray:
        """Exact, in longitude and latitude."""

    def ids(self, units: pl.Series) -> pl.Series:
        """What a download calls them."""
        return self.names(units)

    def outlined(self, rows: pl.DataFrame) -> pl.DataFrame:
        """These rows with the columns of `outlines`."""
        return rows.hstack(outlines(self.shapes(rows["unit"])).with_columns(name=self.names(rows["unit"])))

    def unit(self) -> str:
        noun = self.choice.noun
        return f"Change in {noun}" if self.choice.measure == "change" else noun.capitalize()

    def method(self) -> list[str]:
        return []

    def figures(self) -> tuple[pl.DataFrame, list[Tally]]:
        """The rows of the table, highest first, and the tally of each period."""
        tallies = [self.tally(period) for period in self.choice.periods]
        rows = tallies[-1].rows
        if self.choice.other:
            other = tallies[0].rows.select("unit", compared="count", is_compared=True)
            rows = rows.with_columns(is_counted=True).join(other, on="unit", how="full", coalesce=True)
            has_data = [coverage.of(period).overlaps for period in self.choice.periods]
            rows = rows.with_columns(
                compared=pl.when(pl.col("is_compared").is_null() & has_data[0]).then(0).otherwise("compared"),
                count=pl.when(pl.col("is_counted").is_null() & has_data[1]).then(0).otherwise("count"),
            ).drop("is_compared", "is_counted")
            rows = rows.with_columns(
                change=pl.when(not chance.obstacle(self.choice)).then(pl.col("count") - pl.col("compared"))
            )
        order = list(dict.fromkeys([self.choice.measure, "count"]))
        return rows.sort(*order, "unit", descending=[*[True] * len(order), False], nulls_last=True), tallies

    def draw(self, window: Window) -> Drawn:
        choice, measure = self.choice, self.choice.measure
        rows, tallies = self.figures()
        frames = [rows] if measure == "change" else [tally.rows for tally in tallies]
        frames = [self.drawable(frame.with_columns(value=pl.col(measure).cast(pl.Float64))) for frame in frames]
        pooled = pl.concat(frame["value"] for frame in frames).to_numpy()
        if choice.whole and measure != "change":
            busiest = self.tally(timeline.busiest_step(choice.whole, choice.clearance)).rows
            pooled = self.drawable(busiest.with_columns(value=pl.col(measure)))["value"].to_numpy()
        if measure == "change":
            breaks = (
                classes.mirror(choice.breaks, pooled)
                if choice.breaks
                else classes.mirrored_breaks(pooled, choice.method)
            )
        else:
            breaks = choice.breaks or classes.breaks_by(choice.method, pooled)
        painted = [self.paint(frame, breaks, window) for frame in frames]
        method = [*self.method(), *(note for one, _ in painted for note in one.notes)]
        notes = [tally.notes for tally in tallies]
        return Drawn([one for one, _ in painted], notes, method, any(follows for _, follows in painted))

    def drawable(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("value") != 0)

    def paint(self, rows: pl.DataFrame, breaks: tuple[float, ...], window: Window) -> tuple[maps.Map, bool]:
        """Each unit with its label if there is room; else those in view; else one mark for each class."""
        room, notes, total = MOST_BYTES // self.choice.panels, [], len(rows)
        strongest = pl.col("value").abs()
        rows = self.outlined(rows.sort(strongest, "unit", descending=True, nulls_last=True).head(5 * MOST_DRAWN))
        outline_bytes = pl.col("packed").str.len_bytes() * 1.03 + 1  # JSON doubles each backslash
        labelled_bytes = (outline_bytes + pl.col("name").str.len_bytes() * 2 + MARK_BYTES).sum()
        follows_view, left_out = rows.select(labelled_bytes).item() > room, total - len(rows)
        rows = rows.filter(meets(window.box)) if follows_view else rows
        if rows.select(labelled_bytes).item() <= room:
            reasons = (
                rows["reason"].fill_null("") if "reason" in rows and self.choice.measure == "rate" else [""] * len(rows)
            )
            listed = zip(rows.select("packed", "name", "unit", "count").iter_rows(), reasons, strict=True)
            marks = [
                maps.Mark(self._geometry(packed), 0, name, reason, link="" if count is None else f"#unit/{unit}")
                for (packed, name, unit, count), reason in listed
            ][::-1]
            described = self._shaded(marks, rows["value"].reverse(), breaks)
        else:
            fitting = rows.head(MOST_DRAWN).filter(outline_bytes.cum_sum() <= room)
            left_out += len(rows) - len(fitting)
            described = self._by_class(fitting, breaks)
        if left_out:
            notes.append(f"At this scale the {left_out:,} {self.plural} with the lowest figures are not drawn.")
        return replace(described, notes=tuple(notes)), follows_view

    def _by_class(self, rows: pl.DataFrame, breaks: tuple[float, ...]) -> maps.Map:
        values = rows["value"].to_numpy()
        groups = rows.with_columns(key=classes.classify(values, breaks).of_value).group_by("key")
        # A fraction stands for its class where there is one, so that the labels are those of all the values.
        sample = pl.col("value").sort_by(pl.col("value") % 1).last()
        merged = groups.agg(sample, pl.col("packed").str.join(",")).sort(pl.col("value").abs())
        marks = [maps.Mark(self._geometry(packed), 0, link="#closer") for packed in merged["packed"]]
        described = self._shaded(marks, merged["value"], breaks)
        keys, (layer,) = described.legend.keys, described.layers
        said = tuple(replace(mark, value=keys[mark.key].label) for mark in layer.marks)
        return replace(described, layers=(replace(layer, marks=said),))

    def _geometry(self, packed: str) -> packing.Geometry:
        return {"type": "Lines" if self.symbol == "line" else "Areas", "packed": packed}

    def _shaded(self, marks: list[maps.Mark], values: pl.Series, breaks: tuple[float, ...]) -> maps.Map:
        is_change = self.choice.measure == "change"
        numbers = values.to_numpy()
        return maps.shaded(
            self.choice.show,
            "",
            marks,
            numbers,
            unit=self.unit(),
            symbol=self.symbol,
            breaks=breaks,
            diverging=is_change,
        )


def outlines(shapes: NDArray) -> pl.DataFrame:
    """The packed text and the four edges of each shape."""
    packed = pl.Series("packed", [geometry["packed"] for geometry in packing.pack(shapes)], pl.String)
    return pl.DataFrame([packed, *map(pl.Series, EDGES, np.reshape(shapely.bounds(shapes), (-1, 4)).T)])
