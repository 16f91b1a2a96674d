"""The verdict of seals: their rows go, and other rows lose the cells that mention them."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote_plus

import polars as pl

from dmap.imports.reading import Layout, Table
from dmap.imports.reading.files.source import FAULT, ROW
from dmap.imports.withholding import rules, searching, spelling
from dmap.imports.withholding.marks import Marks
from dmap.imports.withholding.rules import Rule, Verdict
from dmap.records import cases
from dmap.records.models import Batch

ERASED = "[sealed]"
_OF_A_CASE = re.compile(r"(?i)case|report|incident|offen[cs]e|complaint")
# In a row that names a sealed person, columns with such headings are taken to describe them.
_PERSONAL = re.compile(
    r"(?i)name|alias|first|last|middle|dob|birth|born|(?<![a-z])age(?![a-z])|sex|gender|race|ethnic|phone|mail|ssn|"
    r"social|licen|plate|home|resid|addr|employ|victim|suspect|offender|arrestee|witness|person|subject|caller"
)


class Sealed(Rule):
    def __init__(self, marks: Marks) -> None:
        self.marks = marks

    def is_idle(self, batch: Batch) -> bool:
        return not self.marks

    def on_part(self, batch: Batch, rows: pl.DataFrame) -> Verdict:
        facts = rules.facts_of_part(batch, rows)
        said = (batch.layout or {}).get("columns", {}).get("disposition", [])
        texts = rows.select("extra", *(["disposition"] if said else []))
        texts = texts.with_columns(pl.col("extra").str.replace_all(r"\\[nrt]", " "))
        suspect = self._suspects([facts["id"], facts["case"], facts["name"], *texts])
        free = [
            json.loads(row["extra"] or "{}") | dict.fromkeys(said, row.get("disposition"))
            for row in rows.filter(suspect).iter_rows(named=True)
        ]
        return self._judge(batch, facts.filter(suspect), free)

    def on_table(self, batch: Batch, table: Table, layout: Layout) -> Verdict:
        read, verdict = rules.facts_reader(batch.kind, table, layout), Verdict()
        mapped = {column for name, columns in layout.columns.items() if name != "disposition" for column in columns}
        free = [column for column in table.columns if column not in mapped]
        keys = [layout.columns.get(name, []) for name in ("id", "case", "name")]
        for raw in table.chunks():
            tidied = [raw[column].str.replace(r"[.,]0+$", "") for columns in keys for column in columns]
            joined = [pl.concat_str(columns, ignore_nulls=True) for columns in keys if len(columns) > 1]
            whole = pl.when(pl.col(FAULT).is_not_null()).then(_line(table))
            others = [raw.select(one).to_series() for one in (*joined, *([whole] if raw[FAULT].count() else []))]
            raw = raw.filter(self._suspects([*tidied, *others, *(raw[column] for column in free)], raw.height))
            if raw.is_empty():
                continue
            facts, rows = read(raw), raw.rows(named=True)
            # Where cells are out of their columns, or a person has no case, any mention takes the whole row.
            is_loose = ~facts["is_sound"] | (facts["case"].is_null() & (batch.kind == "persons"))
            lines = raw.filter(is_loose).select(ROW, _line(table)).iter_rows()
            verdict.add(Verdict(pl.Series([row for row, line in lines if self.marks.mentions(line)], dtype=pl.Int64)))
            verdict.add(self._judge(batch, facts, [{column: row[column] for column in free} for row in rows]))
        return verdict

    def finds_in_file(self, path: Path, table: Table | None) -> bool:
        if table and table.is_delimited and searching.is_one_text(path):
            return searching.may_mention(self.marks, path, next(table.whole([ROW]))[ROW][0] - 1 - table.has_header)
        return searching.may_mention(self.marks, path)

    def _is_case(self, column: str, text: str | None) -> bool:
        """Plain digits under another heading may be any count or id."""
        number = spelling.squash(text)
        return self.marks.has("case", number) and bool(not number.isdecimal() or _OF_A_CASE.search(column))

    def _suspects(self, columns: list[pl.Series], height: int | None = None) -> pl.Series:
        found = pl.repeat(False, len(columns[0]) if height is None else height, eager=True)
        for column in columns:
            if column.count():
                found |= self.marks.suspects(column)
        return found

    def _judge(self, batch: Batch, facts: pl.DataFrame, free: list[dict[str, str | None]]) -> Verdict:
        marks, gone, blanked, persons = self.marks, [], {}, []
        for row, cells in zip(facts.iter_rows(named=True), free, strict=True):
            columns, texts = list(cells), list(cells.values())
            citing = marks.citing(texts)
            # A row with no case of its own, and a sealed one in a column that nobody mapped, is part of that case.
            if marks.is_sealed(batch.kind, batch.source_id, row) or (
                not row["case"] and any(self._is_case(columns[at], texts[at]) for at in citing)
            ):
                gone.append(row["row"])
                if batch.kind == "persons" and not marks.has("case", spelling.squash(row["case"])):
                    persons.append(row["row"])
                continue
            if naming := marks.naming(texts, row["case"]):
                naming |= {at for at, column in enumerate(columns) if texts[at] and _PERSONAL.search(column)}
            if naming or citing:
                blanked[row["row"]] = {columns[at] for at in naming | citing}
        if persons and batch.status != Batch.Status.UNDONE:
            cases.hold_for_minors(facts.filter(pl.col("row").is_in(persons)))
        return Verdict(pl.Series(gone, dtype=pl.Int64), blanked)


def _line(table: Table) -> pl.Expr:
    return pl.concat_str(table.columns, separator="\t", ignore_nulls=True)


def without_mentions(marks: Marks, value: Any) -> Any:
    """Text, or any JSON, with each string that mentions something sealed replaced as a whole."""
    if isinstance(value, str):
        said = unquote_plus(value)
        return ERASED if marks.naming([said]) or marks.citing([said]) else value
    if isinstance(value, dict):
        return {without_mentions(marks, key): without_mentions(marks, inner) for key, inner in value.items()}
    return [without_mentions(marks, inner) for inner in value] if isinstance(value, list) else value
