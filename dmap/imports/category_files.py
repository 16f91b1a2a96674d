"""The mapping of codes as a table that goes out to a spreadsheet and comes back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import polars as pl

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.imports import files, reading
from dmap.imports.reading import cells
from dmap.imports.reading.files.source import FAULT, ROW
from dmap.outputs.files import write_table
from dmap.records import mapping, wording
from dmap.records.models import Category, Code, Source

COLUMNS = ("kind", "source", "code", "category", "groups", "initiator", "reviewed")
MOST_ROWS, MOST_BYTES, LONGEST_CODE = 100_000, 50 * 2**20, 2000
DEFINES = "category"  # the kind of a row that declares a category
_OTHER_HEADINGS = {"group": "groups", "initiated by": "initiator", "who initiated": "initiator", "source code": "code"}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would rewrite, such as 0110, 10-22, 4E1 or MAR 1, or what would be read as an empty cell.
_FRAGILE = re.compile(rf"(?:[\W\d]|{_MONTH}\b|[ap]m?\b|e|t)*\d(?:[\W\d]|{_MONTH}|[ap]m?)*|true|false|['=+@-].*", re.I)

Row = dict[str, str | None]


def write(path: Path | str, actor: Actor) -> int:
    """Every code, after the categories that a new installation would lack. Gives the number of codes."""
    if Path(path).suffix.lower() not in (".csv", ".xlsx"):
        raise Refusal(f'"{Path(path).name}" must end with .csv or .xlsx.')
    declared = [
        (DEFINES, None, None, category.name, category.groups, None, None)
        for category in Category.objects.all()
        if category.name not in wording.CATEGORIES or set(category.groups) != set(wording.CATEGORIES[category.name])
    ]
    codes = Code.objects.order_by("source__kind", "source__name", "text").values_list(
        "source__kind", "source__name", "text", "category__name", "groups", "initiator", "reviewed"
    )
    types: dict[str, Any] = {"groups": pl.List(pl.String), "reviewed": pl.Boolean}
    schema = {column: types.get(column, pl.String) for column in COLUMNS}
    table = pl.DataFrame([*declared, *codes], schema, orient="row")
    audit.log(actor, "export categories", f"{len(codes)} codes")
    write_table(
        table.with_columns(
            *(_guarded(table[name]) for name in ("source", "code", "category")),
            pl.col("groups").list.join(" ").replace("", None),
            pl.col("reviewed").replace_strict({True: "yes", False: "no"}, default=None, return_dtype=pl.String),
        ),
        path,
    )
    return len(codes)


def _guarded(texts: pl.Series) -> pl.Series:
    """An apostrophe in front makes a spreadsheet leave a cell alone."""
    guarded = [
        f"'{text}" if text is not None and (read is None or _is_fragile(text)) else text
        for text, read in zip(texts, cells.text(texts), strict=True)
    ]
    return pl.Series(texts.name, guarded, pl.String)


def _is_fragile(text: str) -> bool:
    return text[:1] in "'=+@-" or (len(text) <= 40 and bool(_FRAGILE.fullmatch(text)))


def read(path: Path | str, name: str, actor: Actor) -> str:
    """Apply a whole file or, if any row is bad, none of it. Says what was done."""
    rows = dict(_rows(Path(path), name))
    with mapping.editing():
        reader = _Reader(actor)
        faults = {}
        for number, row in sorted(rows.items(), key=lambda item: _folded(item[1].get("kind")) != DEFINES):
            try:
                reader.take(number, row)
            except Refusal as refusal:
                faults[number] = f"Row {number}: {refusal}"
            if len(faults) == 5:
                break
        if faults:
            raise Refusal(f"{name}. {' '.join(faults[number] for number in sorted(faults))} Nothing was changed.")
        tally = mapping.change_codes([change for _, change in reader.changes.values()], actor)
    return " ".join([str(tally), *reader.notes])


def _rows(path: Path, name: str) -> Iterator[tuple[int, Row]]:
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise Refusal(f"{name} is over {MOST_BYTES // 2**20} MB, so it is no mapping. Choose the exported file.")
    with files.scratch() as scratch:
        table = reading.open_table(path, name, scratch)
        headings = _headings(table)
        if table.height > MOST_ROWS:
            raise Refusal(f"{name} has over {MOST_ROWS:,} rows. Split it by source.")
        for chunk in table.chunks():
            tidied = pl.DataFrame({ours: cells.label(cells.text(chunk[theirs])) for ours, theirs in headings.items()})
            for number, fault, row in zip(chunk[ROW], chunk[FAULT], tidied.iter_rows(named=True), strict=True):
                if fault:
                    raise Refusal(f"{name}. Row {number}: {fault} Nothing was changed.")
                if any(row.values()):
                    yield number, {column: cell and cell.removeprefix("'") for column, cell in row.items()}


def _headings(table: reading.Table) -> dict[str, str]:
    """The file's name for each column. One that is misspelt is refused, since its changes would be lost."""
    headings: dict[str, str] = {}
    for theirs in table.columns:
        plain = re.sub(r" \(\d+\)$", "", _folded(theirs).replace("_", " "))
        ours = _OTHER_HEADINGS.get(plain, plain)
        if ours in headings:
            raise Refusal(f'{table.name} has two columns named "{ours}". Remove one.')
        if ours in COLUMNS:
            headings[ours] = theirs
        elif near := get_close_matches(ours, COLUMNS, 1, 0.8):
            raise Refusal(f'{table.name} has a column "{theirs}". Name it "{near[0]}", or something unlike that.')
    if missing := [column for column in ("code", "category") if column not in headings]:
        raise Refusal(f'{table.name} has no column named "{missing[0]}". The header is: {", ".join(COLUMNS)}.')
    return headings


def _folded(text: str | None) -> str:
    return " ".join((text or "").casefold().split())


def _loosely(text: str) -> str:
    """As it may have been typed: in another case, or without its leading zeros."""
    return text.lstrip("0") if text.isdigit() else _folded(text)


def _one_of(cell: str, choices: Iterable[str], what: str) -> str:
    if _folded(cell) not in choices:
        raise Refusal(f'"{cell}" is not {what}. Write one of: {", ".join(choices)}.')
    return _folded(cell)


class _Reader:
    """Turns rows into changes. It adds categories and sources as it goes, so a refusal must roll back."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.notes: list[str] = []
        self.changes: dict[tuple[int, str], tuple[int, mapping.Change]] = {}
        self.declared: dict[str, list[str] | None] = {}
        self.categories = {_folded(category.name): category for category in Category.objects.all()}
        self.sources = list(Source.objects.filter(kind__in=reading.RECORD_KINDS))
        self.texts: dict[tuple[int, str], list[str]] = defaultdict(list)
        for source, text in Code.objects.values_list("source", "text"):
            self.texts[source, _loosely(text)].append(text)

    def take(self, number: int, row: Row) -> None:
        text, name, initiator, reviewed = (row.get(key) for key in ("code", "category", "initiator", "reviewed"))
        groups = mapping.ordered(re.findall(r"[^\s,;|/+]+", _folded(row["groups"]))) if "groups" in row else None
        if not name:
            raise Refusal("The category is empty. Name one, or remove the row.")
        if _folded(row.get("kind")) == DEFINES:
            self._declare(name, groups)
            return
        if not text or len(text) > LONGEST_CODE:
            raise Refusal("The code is empty or too long. Write it as the source does, or remove the row.")
        category = self._category(name)
        initiator = initiator and _one_of(initiator, Code.Initiator.values, "an initiator")
        is_reviewed = _one_of(reviewed or "yes", cells.YES + cells.NO, "yes or no") in cells.YES
        for source in self._sources(row.get("kind"), row.get("source"), text):
            change = mapping.Change(source.id, self._stored(source, text), category, groups, initiator, is_reviewed)
            earlier, other = self.changes.setdefault((source.id, change.text), (number, change))
            if other != change:
                raise Refusal(f'Row {earlier} maps "{text}" in another way. Remove one of the two.')

    def _declare(self, name: str, groups: list[str] | None) -> None:
        if self.declared.setdefault(_folded(name), groups) != groups:
            raise Refusal(f'An earlier row gives "{name}" other groups. Remove one of the two.')
        category = self.categories.get(_folded(name)) or Category()
        done = "Changed" if category.id else "Added"
        if mapping.save_category(
            category, category.name or name, category.groups if groups is None else groups, self.actor
        ):
            self.notes.append(f"{done} the category {category.name}.")
        self.categories[_folded(name)] = category

    def _category(self, name: str) -> Category:
        if category := self.categories.get(_folded(name)):
            return category
        near = get_close_matches(_folded(name), self.categories, 1)
        remedy = f'Write "{self.categories[near[0]].name}", or add' if near else "Add"
        raise Refusal(f'"{name}" is not a category. {remedy} it in a row of its own whose kind is "{DEFINES}".')

    def _sources(self, kind: str | None, name: str | None, text: str) -> list[Source]:
        """The one that is named; failing a name, all that have the code."""
        kind = kind and _one_of(kind, reading.RECORD_KINDS, "a kind of records")
        fitting = [
            source
            for source in self.sources
            if kind in (None, "", source.kind) and _folded(name) in ("", _folded(source.name))
        ]
        if not fitting and kind and name:
            self.sources.append(Source.objects.create(kind=kind, name=name))
            self.notes.append(f'Added the source of {kind} "{name}", which has no records yet.')
            return self.sources[-1:]
        having = [source for source in fitting if (source.id, _loosely(text)) in self.texts]
        if not having and len(fitting) != 1:
            known = ", ".join(f"{source.name} ({source.kind})" for source in self.sources) or "none yet"
            raise Refusal(f'No one source fits "{text}". Give both its kind and its source. The sources are: {known}.')
        return having or fitting

    def _stored(self, source: Source, text: str) -> str:
        alike = self.texts.get((source.id, _loosely(text)), [])
        if text not in alike and len(alike) > 1:
            raise Refusal(f'"{text}" could be "{alike[0]}" or "{alike[1]}". Write it exactly.')
        return alike[0] if len(alike) == 1 else text
