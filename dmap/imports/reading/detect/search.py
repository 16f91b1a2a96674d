"""Matching a table's columns to fields."""

import re
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from dmap.imports.reading.kinds import FIELDS
from dmap.imports.reading.layout import Context, Layout, squash
from dmap.imports.reading.table import Table

Test = Callable[[pl.Series], bool]

# A column about one of these says where somebody lives or when they were born, not where or when the event was.
SOMEBODY = (
    "complainant|^vic|victim|^susp|offender|arrestee|defendant|officer|badge|caller|witness|home|resid|mail|owner"
)


def words(column: str) -> list[str]:
    """ "CMPLNT_ToDate2" is cmplnt, to, date, 2."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", column)]


def quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


class Search:
    """Fills a layout's columns. What the admin has named, or said is absent, stays as it is."""

    def __init__(self, table: Table, layout: Layout, context: Context) -> None:
        self.table, self.layout, self.context, self.sample = table, layout, context, table.sample
        self.labels = {field.name: field.label for field in FIELDS[layout.kind]}

    def wants(self, field: str) -> bool:
        return field in self.labels and field not in self.layout.columns

    def has(self, *fields: str) -> bool:
        return any(self.layout.columns.get(field) for field in fields)

    def free(self, unless: str | None = None) -> list[str]:
        """The columns that hold something and have no field yet."""
        taken = {column for columns in self.layout.columns.values() for column in columns}
        return [
            column
            for column in self.table.columns
            if column not in taken
            and self.sample[column].count()
            and not (unless and re.search(unless, squash(column)))
        ]

    def named(self, patterns: Sequence[str], test: Test | None = None, unless: str | None = None) -> list[str]:
        """Free columns whose whole squashed name matches a pattern: by pattern, then fullest, then plainest name."""
        found: dict[str, None] = {}
        free = sorted(self.free(unless), key=self._preference)
        for pattern in patterns:
            found.update((column, None) for column in free if re.fullmatch(pattern, squash(column)))
        return [column for column in found if test is None or test(self.sample[column])]

    def _preference(self, column: str) -> tuple[bool, int, str]:
        return self.sample[column].count() < self.sample.height / 2, len(squash(column)), squash(column)

    def pick(self, field: str, patterns: Sequence[str], test: Test | None = None, unless: str | None = None) -> None:
        if self.wants(field):
            self.take(field, self.named(patterns, test, unless)[:1])

    def take(self, field: str, columns: Sequence[str]) -> None:
        if columns and self.wants(field):
            self.layout.columns[field] = list(columns)
            self.layout.notes.append(f"{self.labels[field]} is read from {quoted(columns)}.")

    def ask(self, field: str, problem: str, choices: Sequence[str] = (), otherwise: str = "") -> None:
        """Stop for a column, offering the likely ones or else all."""
        choices = list(choices) or self.table.columns
        listed = quoted(choices[:25]) + (" and more" if len(choices) > 25 else "")
        self.layout.ask(field, f"{problem} Pass --column {field}=COLUMN with one of {listed}{otherwise}.", choices)
