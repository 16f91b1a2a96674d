"""A stretch of rows on its way from text to types, with the account of what happened to them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from dmap.imports.reading import cells, places
from dmap.imports.reading.files.source import FAULT, ROW, WKB
from dmap.imports.reading.kinds import REJECTED, SCHEMAS
from dmap.imports.reading.layout import Layout
from dmap.imports.reading.table import Table


@dataclass(frozen=True)
class Part:
    rows: pl.DataFrame  # as SCHEMAS[kind]
    rejected: pl.DataFrame  # as REJECTED
    skipped: int
    tallies: dict[str, int]  # of the rows that were kept


class Tidied(dict[str, pl.Series]):
    """A frame's columns, each tidied when it is first asked for."""

    def __init__(self, raw: pl.DataFrame) -> None:
        self.raw = raw

    def __missing__(self, column: str) -> pl.Series:
        self[column] = cells.text(self.raw[column])
        return self[column]


class Chunk:
    def __init__(self, raw: pl.DataFrame, table: Table, layout: Layout) -> None:
        self.raw, self.table, self.layout = raw, table, layout
        self.text = Tidied(raw)
        self.wkb = raw[WKB] if WKB in raw.columns else None
        self.nothing = pl.Series("", dtype=pl.String).clear(raw.height)
        self._reasons = ("Row " + raw[ROW].cast(pl.String) + ": " + raw[FAULT]) if raw[FAULT].count() else self.nothing
        self._tallies: list[tuple[str, pl.Series]] = []

    def field(self, name: str) -> pl.Series:
        """The field's columns joined in order; all null if it has none."""
        columns = self.layout.columns.get(name)
        return places.joined([self.text[column] for column in columns]) if columns else self.nothing

    def identifier(self, name: str, *, drop_rounded: bool) -> pl.Series:
        columns = self.layout.columns.get(name)
        if not columns:
            return self.nothing
        values = places.joined([cells.identifier(self.text[column]) for column in columns])
        rounded = cells.is_rounded(values)
        outcome = "were read as having none" if drop_rounded else "will match nothing"
        self.tally(
            f'Rows whose "{columns[0]}" a spreadsheet has damaged, as in 4.20E+15, {outcome}; export it as text',
            rounded,
        )
        return cells.ungrouped(values.set(rounded, None)) if drop_rounded else values

    def address(self) -> pl.Series:
        line = places.address(self.text, self.layout.columns)
        return self.nothing if line is None else line

    def number(self, name: str) -> pl.Series:
        columns = self.layout.columns.get(name)
        if not columns:
            return self.nothing.cast(pl.Float64)
        return cells.number(self.field(name), cells.decimal_mark(self.table.sample[columns[0]]))

    def flag(self, name: str) -> pl.Series:
        """Anything but a blank or a plain no is a yes, so that an odd spelling hides a record rather than shows it."""
        return (~self.field(name).str.to_lowercase().is_in(cells.NO)).fill_null(False)

    def unless_unread(self, name: str, parsed: pl.Series) -> pl.Series:
        """Count the cells of an optional field that held something and gave nothing."""
        if columns := self.layout.columns.get(name):
            unread = parsed.is_null() & self.field(name).is_not_null()
            self.tally(f'Rows whose "{columns[0]}" could not be read were kept without it', unread)
        return parsed

    def points(self, position: places.Position) -> dict[str, pl.Series]:
        """`lon` and `lat`, and the `x` and `y` that they came from."""
        x, y = position.written(self.text, self.wkb)
        if not len(x):
            return dict.fromkeys(("lon", "lat", "x", "y"), self.nothing.cast(pl.Float64))
        lon, lat = position.points(x, y)
        stray = np.isnan(lon) & ~np.isnan(x)
        swapped = np.zeros_like(stray)
        swapped[stray] = ~np.isnan(position.points(y[stray], x[stray])[0])
        self.tally("Rows with latitude and longitude swapped were kept without coordinates", pl.Series(swapped))
        self.tally("Rows with coordinates far from the rest were kept without them", pl.Series(stray & ~swapped))
        self.tally("Rows have blank, zero or unreadable coordinates", pl.Series(np.isnan(x)))
        x, y = (y, x) if position.lat_first else (x, y)
        return {name: pl.Series(v, nan_to_null=True) for name, v in (("lon", lon), ("lat", lat), ("x", x), ("y", y))}

    def tally(self, sentence: str, which: pl.Series) -> None:
        if which.any():
            self._tallies.append((sentence, which))

    def reject(self, which: pl.Series, field: str | None, problem: str, columns: list[str] | None = None) -> None:
        """Set rows aside, naming the row, the column and the value. The first reason given for a row stands."""
        if not which.any():
            return
        place = "Row " + self.raw[ROW].cast(pl.String)
        if columns := columns or self.layout.columns.get(field or ""):
            value = places.joined([self.raw[column] for column in columns]).fill_null("").str.head(80)
            place += f', column "{" + ".join(columns)}": "' + value + '" '
        else:
            place += " "
        self._reasons = self._reasons.fill_null((place + problem).set(~which.fill_null(False), None))

    def cells(self) -> pl.Expr:
        if not self.table.columns:
            return pl.lit([], pl.List(pl.String))
        return pl.concat_list(self.table.columns)

    def finish(self, fields: dict[str, pl.Series], skipped: int) -> Part:
        kept = self._reasons.is_null() | (self.layout.kind == "table")
        schema = SCHEMAS[self.layout.kind]
        fields = {**fields, "row": self.raw[ROW], "extra": self._extra()}
        rows = pl.DataFrame({name: fields[name].cast(dtype) for name, dtype in schema.items()}).filter(kept)
        rejected = self.raw.filter(~kept).select(row=ROW, reason=self._reasons.filter(~kept), cells=self.cells())
        tallies: Counter[str] = Counter()
        for sentence, which in self._tallies:
            tallies[sentence] += int((which & kept).sum())
        return Part(rows, rejected.cast(REJECTED), skipped, dict(+tallies))

    def _extra(self) -> pl.Series:
        if not self.layout.keep:
            return self.nothing
        kept = pl.DataFrame([cells.label(self.text[column]) for column in self.layout.keep])
        anything = pl.any_horizontal(pl.all().is_not_null())
        return kept.select(pl.when(anything).then(pl.struct(pl.all()).struct.json_encode())).to_series()
