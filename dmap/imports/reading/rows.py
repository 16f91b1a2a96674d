"""A table, read as its layout says."""

from collections.abc import Iterator, Sequence

import polars as pl

from dmap.errors import Refusal
from dmap.imports.reading import cells
from dmap.imports.reading.chunk import Chunk, Part
from dmap.imports.reading.kinds import RECORD_KINDS, REJECTED, SCHEMAS
from dmap.imports.reading.layers import LayerReader
from dmap.imports.reading.layout import Context, Layout
from dmap.imports.reading.records import RecordReader
from dmap.imports.reading.table import Table


def read(kind: str, table: Table, layout: Layout, context: Context) -> Iterator[Part]:
    """Every data row is in one part's rows, rejected or skipped. A layout with open questions is refused."""
    if layout.questions:
        raise Refusal("\n".join(question.text for question in layout.questions))
    reader = (RecordReader if kind in RECORD_KINDS else LayerReader)(table, layout, context)
    for raw in table.chunks():
        wanted = raw
        for column, values in layout.where.items():
            wanted = wanted.filter(_is_one_of(wanted[column], values))
        for column, values in layout.left_out.items():
            wanted = wanted.filter(~_is_one_of(wanted[column], values))
        if wanted.height:
            chunk = Chunk(wanted, table, layout)
            yield chunk.finish(reader(chunk), raw.height - wanted.height)
        else:
            yield Part(SCHEMAS[kind].to_frame(), REJECTED.to_frame(), raw.height, {})


def _is_one_of(column: pl.Series, values: Sequence[str]) -> pl.Series:
    def plain(series: pl.Series) -> pl.Series:
        return cells.label(cells.text(series)).str.to_lowercase().fill_null("")

    return plain(column).is_in(plain(pl.Series(values, dtype=pl.String)).to_list())
