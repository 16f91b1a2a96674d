"""Any agency's file as clean, typed rows: `open_table`, then `propose`, then `read`. No Django and no database."""

from dmap.imports.reading.kinds import FIELDS, RECORD_KINDS, REJECTED, SCHEMAS, Field
from dmap.imports.reading.layout import ChooseSheet, Context, Hints, Layout, Question, header_changes

__all__ = [
    "FIELDS",
    "RECORD_KINDS",
    "REJECTED",
    "SCHEMAS",
    "ChooseSheet",
    "Context",
    "Field",
    "Hints",
    "Layout",
    "Question",
    "header_changes",
]
