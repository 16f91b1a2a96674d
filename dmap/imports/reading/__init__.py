"""Any agency's file as clean, typed rows: `open_table`, then `propose`, then `read`. No Django and no database."""

from dmap.imports.reading.chunk import Part
from dmap.imports.reading.kinds import FIELDS, RECORD_KINDS, REJECTED, SCHEMAS, Field
from dmap.imports.reading.layout import ChooseSheet, Context, Hints, Layout, Question, header_changes
from dmap.imports.reading.proposal import propose
from dmap.imports.reading.records import RETRACTION
from dmap.imports.reading.rows import read
from dmap.imports.reading.table import Table, open_table

__all__ = [
    "FIELDS",
    "RECORD_KINDS",
    "REJECTED",
    "RETRACTION",
    "SCHEMAS",
    "ChooseSheet",
    "Context",
    "Field",
    "Hints",
    "Layout",
    "Part",
    "Question",
    "Table",
    "header_changes",
    "open_table",
    "propose",
    "read",
]
