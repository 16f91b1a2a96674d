"""What every format's reader hands over, and the limits that they share."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

MAX_BYTES = 8 * 2**30  # of a file, and of what an archive unpacks to
MAX_ROWS = 30_000_000
MAX_COLUMNS = 1_000
MAX_EXPANSION = 500  # real tables shrink 5 to 50 times
MAX_MEMBERS = 5_000
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a sheet is held in memory whole
MAX_WORKBOOK_CELLS = 25_000_000

# Column names are trimmed, so these cannot collide with a file's own.
ROW = " row"  # the number that a spreadsheet shows beside the row, or a feature's place in its layer
FAULT = " fault"  # why the row's cells cannot be trusted to be in their columns
WKB = " wkb"


@dataclass
class Source:
    columns: list[str]
    chunks: Iterator[pl.DataFrame]  # ROW, FAULT, the columns as text and, from a GIS file, WKB
    has_header: bool = True
    crs: str | None = None
    notes: list[str] = field(default_factory=list)
    is_delimited: bool = False
