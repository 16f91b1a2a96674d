"""What a seal and a retention period have in common: each passes a verdict on the rows of a file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from dmap.imports import layouts, reading
from dmap.imports.reading import Layout, Table, cells
from dmap.imports.reading.chunk import Chunk
from dmap.imports.reading.files.source import FAULT, ROW
from dmap.imports.reading.layers import LayerReader
from dmap.imports.reading.records import RecordReader
from dmap.imports.staging import LONGEST_KEY, NO_ID
from dmap.records.categories import SEPARATOR
from dmap.records.models import Batch

KINDS = (*reading.RECORD_KINDS, "persons")
# What a verdict rests on, whether the row comes from a file or was kept after parsing.
FACTS = pl.Schema(
    {
        "row": pl.Int64,
        **dict.fromkeys(("id", "case", "name", "codes"), pl.String),
        **dict.fromkeys(("day", "birth_date"), pl.Date),
        "age": pl.Int32,
        "flagged": pl.Boolean,
    }
)


@dataclass
class Verdict:
    """Rows go by their number in the file as it came."""

    gone: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.Int64))
    blanked: dict[int, set[str]] = field(default_factory=dict)  # the columns to empty

    def __bool__(self) -> bool:
        return bool(len(self.gone) or self.blanked)

    def add(self, other: "Verdict") -> None:
        self.gone = pl.concat([self.gone, other.gone.cast(pl.Int64)])
        for row, columns in other.blanked.items():
            self.blanked.setdefault(row, set()).update(columns)

    def is_gone(self, column: str = "row") -> pl.Expr:
        return pl.col(column).is_in(self.gone.implode())


class Rule:
    def is_idle(self, batch: Batch) -> bool:
        """Whether it is known to find nothing there."""
        return False

    def on_part(self, batch: Batch, rows: pl.DataFrame) -> Verdict:
        raise NotImplementedError

    def on_table(self, batch: Batch, table: Table, layout: Layout) -> Verdict:
        raise NotImplementedError

    def finds_in_file(self, path: Path, table: Table | None) -> bool:
        """Whether there is something to remove in what lies beside the table, such as a title or another sheet."""
        return False


def facts_of_part(batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
    if batch.kind == "persons":
        id_ = pl.col("identity").str.extract(r"^id \d+ (.*)")
    else:
        id_ = pl.when(~pl.col("key").str.starts_with(NO_ID)).then("key")
    return _as_facts(rows.with_columns(id=id_, case="case_number", day="local_date"))


def facts_reader(kind: str, table: Table, layout: Layout) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Reads every row that it is given, those that an import would skip or reject too."""
    context = layouts.context(kind)
    reader = None if layout.questions else (LayerReader if kind == "persons" else RecordReader)(table, layout, context)

    def read(raw: pl.DataFrame) -> pl.DataFrame:
        chunk = Chunk(raw, table, layout)
        named = {name: chunk.identifier(name, drop_rounded=True) for name in ("id", "case")}
        fields = {"row": raw[ROW], **named, "name": cells.label(chunk.field("name"))}
        if reader:
            found = reader(chunk)
            fields["day"] = found["start"].dt.convert_time_zone(context.timezone).dt.date()
            if kind == "persons":
                fields |= {"birth_date": found["birth_date"], "age": found["age"]}
            else:
                fields |= {"codes": found["codes"].list.join(SEPARATOR), "flagged": found["restricted"]}
        case = pl.coalesce("case", "id") if kind == "incidents" else pl.col("case")
        facts = _as_facts(pl.DataFrame(fields).with_columns(case.str.slice(0, LONGEST_KEY)))
        return facts.with_columns(is_sound=raw[FAULT].is_null())

    return read


def _as_facts(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name) for name, kind in FACTS.items()
    )
