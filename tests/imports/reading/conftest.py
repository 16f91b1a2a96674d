from collections import Counter
from dataclasses import dataclass
from datetime import date

import polars as pl
import pytest

from dmap.imports.reading import SCHEMAS, Context, Hints, Layout, open_table, propose, read


@dataclass
class Loaded:
    layout: Layout
    timezone: str
    rows: pl.DataFrame | None = None
    rejected: pl.DataFrame | None = None
    skipped: int = 0
    tallies: Counter | None = None

    def __getitem__(self, column):
        return self.rows[column].to_list()

    def local(self, column="start"):
        return self.rows[column].dt.convert_time_zone(self.timezone).dt.strftime("%Y-%m-%d %H:%M").to_list()

    def counted(self, words):
        return sum(count for sentence, count in self.tallies.items() if words in sentence)

    @property
    def asked(self):
        return [question.option for question in self.layout.questions]


@pytest.fixture
def load(tmp_path):
    """Reads text, bytes or a file, as far as any questions, and checks that every row is accounted for."""

    def load(content, kind="incidents", *, name="upload.csv", sheet=None, timezone="America/Chicago", **options):
        if isinstance(content, str | bytes):
            (tmp_path / "upload").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "upload"
        known = {key: options.pop(key) for key in ("bounds", "known_crs") if key in options}
        context = Context(timezone, date_order=options.pop("agency_order", "mdy"), today=date(2026, 12, 1), **known)
        table = open_table(content, name, tmp_path, sheet)
        layout = propose(kind, table, context, options.pop("hints", None) or Hints(**options))
        if layout.questions:
            return Loaded(layout, timezone)
        parts = list(read(kind, table, layout, context))
        loaded = Loaded(
            layout,
            timezone,
            pl.concat(part.rows for part in parts),
            pl.concat(part.rejected for part in parts),
            sum(part.skipped for part in parts),
            sum((Counter(part.tallies) for part in parts), Counter()),
        )
        assert loaded.rows.schema == SCHEMAS[kind]
        assert loaded.rows.height + loaded.rejected.height + loaded.skipped == table.height
        return loaded

    return load
