"""The area table from files with no geometry: a row for each area, or area and period, and a list of neighbours."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from analysis.graph import Graph
from dmap.errors import Refusal
from dmap.geobase.neighbours import MOST_PAIRS
from dmap.imports.reading import cells
from dmap.imports.reading.files.source import ROW
from dmap.imports.reading.layers import CENSUS_SENTINELS
from dmap.phrases import some
from dmap.studies.areas.table import AreaTable, Floats, Period, check_size
from dmap.studies.areas.uploads import Kept


def column(table: Kept, name: str) -> str:
    """As the file spells it."""
    columns = table.columns()
    found = [name] if name in columns else [one for one in columns if one.casefold() == name.strip().casefold()]
    if len(found) != 1:
        raise Refusal(f'{table.name} has no column named "{name}". Its columns are: {some(columns, 40)}.')
    return found[0]


def build(values: Mapping[str, Any], y: str, exposure: str, period: str) -> AreaTable:
    file: Kept = values["table"]
    rows, y, exposure = file.read(), column(file, y), "" if exposure in ("", "none") else column(file, exposure)
    variables = list(dict.fromkeys(column(file, name) for name in values["x"]))
    if y in variables:
        raise Refusal(f'"{y}" is what is being explained, so it cannot also be a variable. Leave it out of x.')
    heading = values["area_column"] or file.columns()[0]
    is_total = rows[heading].str.contains(r"(?i)^(grand |sub-?)?(totals?|sum|average):?$")
    _refuse_any(file, rows, heading, is_total, "That is a total, and no area. Remove the row.")
    area = _labels(file, rows, values["area_column"]) if values["area_column"] else rows[ROW].cast(pl.String)
    when = _labels(file, rows, column(file, period)) if period else pl.repeat("all", len(rows), eager=True)
    names, periods = area.unique(maintain_order=True).to_list(), _in_order(when.unique(maintain_order=True))
    check_size(len(names), len(periods))
    cell = _numbered(area, names) * len(periods) + _numbered(when, periods)
    for again in (~pl.Series(cell).is_first_distinct()).arg_true().head(1):
        where = f"Row {rows[ROW][again]} of {file.name} repeats the area {area[again]}"
        raise Refusal(f"{where}{f' in the period {when[again]}' * bool(period)}. Give it one row.")
    mark = cells.decimal_mark(pl.concat(rows[name].rename("") for name in filter(None, [y, exposure, *variables])))

    def spread(name: str) -> Floats:
        every = np.full(len(names) * len(periods), np.nan)
        every[cell] = _numbers(file, rows, name, mark)
        return every.reshape(len(names), len(periods))

    return AreaTable(
        names,
        [Period(label) for label in periods],
        y,
        spread(y),
        {name: spread(name) for name in variables},
        _graph(values["edges"], names, file) if values["edges"] else Graph.of(len(names), []),
        exposure,
        spread(exposure) if exposure else None,
    )


def _labels(file: Kept, rows: pl.DataFrame, name: str) -> pl.Series:
    _refuse_any(file, rows, name, rows[name].is_null(), "Fill it in, or remove the row.")
    _refuse_any(file, rows, name, cells.is_rounded(rows[name]), "A spreadsheet has rounded it. Export it as text.")
    return cells.ungrouped(cells.label(rows[name]))


def _numbers(file: Kept, rows: pl.DataFrame, name: str, mark: str) -> Floats:
    numbers = cells.number(rows[name], mark)
    unread = numbers.is_null() & ~rows[name].is_in(["-", ".", "(X)"]).fill_null(True)
    _refuse_any(file, rows, name, unread, "That is not a number. Correct it, or leave it blank if it is missing.")
    return np.where(np.isin(numbers.to_numpy(), CENSUS_SENTINELS), np.nan, numbers.to_numpy())


def _refuse_any(file: Kept, rows: pl.DataFrame, name: str, faulty: pl.Series, remedy: str) -> None:
    for at in faulty.arg_true().head(1):
        found = "is blank" if rows[name][at] is None else f'holds "{rows[name][at][:60]}"'
        raise Refusal(f'Row {rows[ROW][at]} of {file.name}, column "{name}", {found}. {remedy}')


def _in_order(labels: pl.Series) -> list[str]:
    """Numbers and ISO dates are sorted; other words keep the file's order."""
    numbers = labels.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return labels.gather(numbers.arg_sort()).to_list()
    return (labels.sort() if labels.str.contains(r"^\d{4}[- ]?(Q\d|W?\d\d)(-\d\d)?$").all() else labels).to_list()


def _numbered(labels: pl.Series, order: Sequence[str]) -> np.ndarray:
    return labels.replace_strict(order, range(len(order)), default=-1, return_dtype=pl.Int64).to_numpy()


def _graph(edges: Kept, names: list[str], table: Kept) -> Graph:
    rows, ends = edges.read(), edges.columns()
    if len(ends) != 2:
        ends = [column(edges, "a"), column(edges, "b")]
    pairs = np.column_stack([_numbered(_labels(edges, rows, end), names) for end in ends])
    for end, numbers in zip(ends, pairs.T, strict=True):
        remedy = f"{table.name} has no such area; its ids are like {some(names[:3])}. Correct it, or remove the row."
        _refuse_any(edges, rows, end, pl.Series(numbers < 0), remedy)
    # With no header and ids that are words, the first pair was taken for one.
    if rows[ROW][0] > 1 and set(ends) <= set(names) and [end.lower() for end in ends] != ["a", "b"]:
        pairs = np.vstack([pairs, [names.index(end) for end in ends]])
    if len((graph := Graph.of(len(names), pairs)).edges) > MOST_PAIRS:
        raise Refusal(f"{edges.name} has {len(graph.edges):,} pairs of neighbours, and the limit is {MOST_PAIRS:,}.")
    return graph
