"""Which of a table's first rows names its columns, if any does."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from dmap.errors import Refusal
from dmap.imports.reading.files.source import MAX_COLUMNS

LOOKED_AT = 120  # rows

_DATA = re.compile(
    r"(?!(19|20)\d\d$)[-+(]?\d[\d\s.,:/+TZ()-]*([AP]M)?$|\d+\w? +[A-Z]\w* +\w|\d\d?[- ][A-Z]{3}[- ]\d", re.I
)
_HEADING_WORD = re.compile(r"(?<![a-z])(id|number|date|time|addr|address|type|code|name|zip|latitude)(?![a-z])", re.I)
_HEADING = re.compile(
    r"id|name|date|time|address|location|geo_?id|area|tract|beat|district|zone|year|x|y|lat|lon", re.I
)


class Header(NamedTuple):
    names: list[str]
    skip: int  # rows above the data
    present: bool

    @property
    def notes(self) -> list[str]:
        if not self.present:
            above = [f"The data starts on row {self.skip + 1}."] if self.skip else []
            return ["The file has no header, so its columns are named by position, from 1.", *above]
        return [f"The header is on row {self.skip}; the rows above it are not data."] if self.skip > 1 else []


def find_header(rows: Sequence[Sequence[str | None]], name: str) -> Header:
    """The header is the first row that is about as full as the fullest and holds words rather than values."""
    filled = [[cell.strip() for cell in row if cell and cell.strip()] for row in rows]
    used = [index for index, cells in enumerate(filled) if cells]
    if not used:
        raise Refusal(f"{name} is empty. Export it again.")
    typical = median_high(len(filled[index]) for index in used[len(used) // 2 :])
    worded: list[int] = []
    data: list[int] = []
    for index in used:
        cells = filled[index]
        if len(cells) >= max(0.6 * typical, min(typical, 2)):
            (worded if _is_worded(cells) else data).append(index)
            if len(data) > 2:
                break
    # Export details such as "Printed, 2024-01-05" can stand above a header, but they are narrower than it.
    worded = [index for index in worded if all(len(filled[d]) < 0.8 * len(filled[index]) for d in data if d < index)]
    if worded:
        fullest = max(len(filled[index]) for index in worded[:5])
        at = next(index for index in worded if len(filled[index]) >= 0.9 * fullest)
        above_data = [index for index in worded if data and index < data[0]]
        at = max(above_data, key=lambda index: len(set(filled[index])), default=at) if len(above_data) < 5 else at
        header = Header(column_names(rows[at]), at + 1, True)
    else:
        at = data[0] if data else used[0]
        header = Header(column_names([None] * max(len(row) for row in rows[at : at + 5])), at, False)
    check_width(len(header.names), name)
    return header


def check_width(columns: int, name: str) -> None:
    if columns > MAX_COLUMNS:
        raise Refusal(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Export fewer.")


def _is_worded(cells: list[str]) -> bool:
    values = sum(bool(_DATA.match(cell)) for cell in cells)
    headings = sum(bool(_HEADING_WORD.search(cell)) for cell in cells)  # as beside "100 Block Address"
    # Census tables head their columns with dates or age bands, after a first column with an ordinary name.
    return not values or headings > values or (len(cells) > 2 and bool(_HEADING.fullmatch(cells[0])))


def column_names(cells: Sequence[str | None]) -> list[str]:
    """Trimmed and distinct. A column without a name is named by its position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(unicodedata.normalize("NFKC", cell or "").replace("\ufeff", "").split())
        name = name.lstrip("^*") or str(position)  # polars would read these as patterns
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)
