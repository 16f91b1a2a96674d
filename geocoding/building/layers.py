"""Brings each layer to fixed columns and types, and numbers the streets that the layers name."""

import numpy as np
import polars as pl
import shapely

from geocoding.names import StreetName, clean, street_name
from geocoding.parsing import LONGEST_TEXT

SLICE_ROWS = 25_000


def slices(frame: pl.DataFrame) -> list[pl.DataFrame]:
    """At least one. A step that makes many passing columns works in slices, to keep the peak of memory low."""
    return list(frame.iter_slices(SLICE_ROWS)) or [frame]


def conform(frame: pl.DataFrame | None, **types: type[pl.DataType]) -> pl.DataFrame:
    """Exactly these columns. What is missing, blank, unreadable or not finite is null."""
    if frame is None or frame.is_empty():
        return pl.DataFrame(schema=types)
    frame = frame.with_columns(pl.lit(None).alias(name) for name in types if name not in frame.columns)
    return frame.select(_as_type(pl.col(name), kind).alias(name) for name, kind in types.items())


def _as_type(column: pl.Expr, kind: type[pl.DataType]) -> pl.Expr:
    column = column.cast(kind, strict=False)
    if kind is pl.String:
        column = column.str.strip_chars()
        return pl.when(column.str.len_bytes().is_between(1, LONGEST_TEXT)).then(column)
    return pl.when(column.is_finite()).then(column) if kind is pl.Float64 else column


def shapes_of(wkb: pl.Series) -> np.ndarray:
    """None where the bytes are no geometry, an empty one, or one that failed to project."""
    shapes = shapely.from_wkb(wkb.to_numpy(), on_invalid="ignore")
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return shapes


def distance(x: str, y: str, other_x: str, other_y: str) -> pl.Expr:
    return ((pl.col(x) - pl.col(other_x)) ** 2 + (pl.col(y) - pl.col(other_y)) ** 2).sqrt()


class StreetRegister:
    """One number for each street, however the layers spell it. The first spelling seen is its label."""

    def __init__(self) -> None:
        self.numbers: dict[StreetName, int] = {}
        self.labels: list[str] = []
        self._by_text: dict[str, int | None] = {}

    def add(self, text: str) -> int | None:
        if text not in self._by_text:
            label = clean(text)
            name = street_name(label)
            if name.name and name not in self.numbers:
                self.numbers[name] = len(self.labels)
                self.labels.append(label)
            self._by_text[text] = self.numbers.get(name)
        return self._by_text[text]

    def table(self) -> pl.DataFrame:
        columns = {"label": self.labels, "key": [name.key for name in self.numbers]}
        return pl.DataFrame(columns, schema={"label": pl.String, "key": pl.String})
