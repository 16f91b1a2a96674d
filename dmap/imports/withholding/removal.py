"""Applying a rule to all that is kept of the uploads, and so to the records, persons and versions made from them.

No stored file is changed. Its successor is written under a new name, the transaction points the batch to it, and
`files.tidy` then deletes whatever nothing points to. A failure at any moment thus leaves the old state or the new.
"""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from django.core.files.storage import default_storage

from dmap.errors import Refusal
from dmap.imports import files, layouts, records, staging, stored
from dmap.imports.folding import KEY
from dmap.imports.merging import Outcome, Revision
from dmap.imports.options import Options, Report
from dmap.imports.reading import Layout, Table
from dmap.imports.withholding import originals, rules
from dmap.imports.withholding.rules import Rule, Verdict
from dmap.records import cases
from dmap.records.models import Batch, Source


@dataclass
class Change:
    """To one batch."""

    batch: Batch
    earlier_parts: list[dict]
    rows: int = 0  # that go
    blanked: int = 0  # rows that lose cells
    original: str = ""  # "rewritten", "erased", or nothing if it is as it was
    parsed: list[pl.DataFrame] = field(default_factory=list)  # the rows that went or changed, in a few columns


@dataclass
class Removed:
    changes: list[Change] = field(default_factory=list)
    outcomes: dict[Source, Outcome] = field(default_factory=dict)

    def ids(self, *, of_persons: bool, gone: bool) -> pl.Series:
        """Of the records or persons that went, or else of those that changed."""
        chosen = (one for source, one in self.outcomes.items() if (source.kind == "persons") == of_persons)
        found = [ids for one in chosen for ids in (one.removed_ids if gone else one.updated_ids)]
        return pl.concat([pl.Series(dtype=pl.Int64), *found])


def remove(rule: Rule, progress: Callable[[float, str], None], *, rehearse: bool = False) -> Removed:
    """Hold `revisions.writing`. A rehearsal leaves out the slow steps, and its transaction is to be rolled back."""
    batches = Batch.objects.filter(kind__in=rules.KINDS).order_by("source", "id")
    # Persons come last, since one with no date takes their case's.
    ordered, removed = sorted(batches, key=lambda batch: batch.kind == "persons"), Removed()
    for number, batch in enumerate(ordered):
        progress(0.6 * number / len(ordered), "Searching the kept files")
        if not rule.is_idle(batch) and (change := clean(batch, rule, rehearse=rehearse)):
            removed.changes.append(change)
    live = [change for change in removed.changes if change.parsed and change.batch.status == Batch.Status.LIVE]
    for source in Source.objects.filter(batches__in=[change.batch for change in live]).distinct():
        progress(0.6, "Working out the records")
        own = [change for change in live if change.batch.source_id == source.id]
        keys = pl.concat(rows.select(KEY) for change in own for rows in change.parsed)
        removed.outcomes[source] = Revision(source, {one.batch.id: one.earlier_parts for one in own}).apply(keys)
    if not rehearse:
        cases.drop_idle_holds()
        if removed.outcomes:
            records.settle(removed.outcomes)
        cases.refresh_undated()
    return removed


def clean(batch: Batch, rule: Rule, *, rehearse: bool = False, spare_unread: bool = False) -> Change | None:
    """One batch's files. The caller brings the records in line.

    A file with no one table to keep is erased, unless it is spared so that its sender can choose a sheet.
    """
    change, verdict = Change(batch, batch.parts), Verdict()
    if batch.status == Batch.Status.WAITING:  # ids are compared within the source that it is meant for
        batch.source = Source.objects.filter(kind=batch.kind, name=batch.source_name).first()
    for part in batch.parts:
        verdict.add(rule.on_part(batch, files.scan(batch, [part]).collect()))
    if batch.original and default_storage.exists(files.original(batch)):
        with files.scratch() as scratch:
            if (table := _table(batch, scratch)) or not spare_unread:
                _clean_original(change, table, rule, verdict, scratch, rehearse)
    gone = verdict.gone.unique()
    change.rows, change.blanked = len(gone), len(verdict.blanked.keys() - set(gone) if verdict.blanked else ())
    if verdict:
        _clean_parts(change, verdict)
    if change.original and not rehearse:
        _clean_rejected(batch, verdict)
        if batch.status == Batch.Status.WAITING:  # its preview is of rows that are no longer there
            batch.withheld, batch.report = batch.withheld + change.rows, None
    batch.save(update_fields=["parts", "original", "rejected", "withheld", "oldest", "report"])
    return change if verdict or change.original else None


def _table(batch: Batch, scratch: Path) -> Table | None:
    try:
        return originals.open_table(batch, scratch)
    except Refusal:
        return None


def _clean_original(
    change: Change, table: Table | None, rule: Rule, verdict: Verdict, scratch: Path, rehearse: bool
) -> None:
    batch = change.batch
    if table:
        verdict.add(rule.on_table(batch, table, _layout(batch, table)))
    if not verdict and (
        batch.is_rewritten or not rule.finds_in_file(stored.as_path(files.original(batch), scratch), table)
    ):
        return
    change.original = "rewritten" if table and verdict.gone.n_unique() < table.height else "erased"
    if rehearse:
        return
    if table:
        originals.replace(batch, table, verdict, scratch)
    else:
        batch.original = ""


def _layout(batch: Batch, table: Table) -> Layout:
    if batch.status != Batch.Status.WAITING and batch.layout:
        return Layout.from_json(batch.layout)
    source = batch.source
    try:
        return layouts.propose(source or Source(kind=batch.kind), table, Options(**batch.options), Report())
    except Refusal as refusal:
        layout = Layout(batch.kind, table.columns)
        layout.ask("start", str(refusal))
        return layout


def _clean_parts(change: Change, verdict: Verdict) -> None:
    batch, parts = change.batch, []
    said = set((batch.layout or {}).get("columns", {}).get("disposition", []))
    for part in batch.parts:
        rows = files.scan(batch, [part]).collect()
        blanked = rows.filter(~verdict.is_gone(), pl.col("row").is_in(list(verdict.blanked)))
        after = [_blanked(row, verdict.blanked[row["row"]], said) for row in blanked.iter_rows(named=True)]
        altered = pl.DataFrame([row for row in after if row], schema=rows.schema)
        is_altered = pl.col("row").is_in(altered["row"].implode())
        touched = rows.filter(verdict.is_gone() | is_altered)
        if touched.is_empty():
            parts.append(part)
            continue
        change.parsed.append(touched.select(*KEY, "location_id", "local_date", "^codes$"))
        rest = pl.concat([rows.filter(~verdict.is_gone(), ~is_altered), altered]).sort("key")
        name = f"{len(parts)}-{secrets.token_hex(4)}.parquet"
        parts.append(part | files.write_part(batch, rest, name) | staging.ranges_of(rest))
    batch.parts = [part for part in parts if part["rows"]] or parts[:1]


def _blanked(row: dict, columns: set[str], disposition: set[str]) -> dict | None:
    """A parsed row without what came from these columns, if anything did."""
    extra = json.loads(row["extra"] or "{}")
    changes: dict[str, str | None] = {"disposition": None} if columns & disposition and row["disposition"] else {}
    if any(extra.get(column) for column in columns):
        extra = {column: None if column in columns else text for column, text in extra.items()}
        changes["extra"] = json.dumps(extra, ensure_ascii=False, separators=(",", ":")) if any(extra.values()) else None
    return row | changes if changes else None


def _clean_rejected(batch: Batch, verdict: Verdict) -> None:
    earlier = files.rejected_files(batch)
    batch.rejected = f"rejected-{secrets.token_hex(4)}"
    if not batch.original or not batch.layout or batch.status == Batch.Status.WAITING:
        return
    header = batch.layout["header"]
    for name in earlier:
        rows = pl.read_parquet(stored.readable(name)).filter(~verdict.is_gone())
        cells = [
            [
                None if column in verdict.blanked.get(row, ()) else cell
                for column, cell in zip(header, its, strict=False)
            ]
            for row, its in rows.select("row", "cells").iter_rows()
        ]
        if cells:
            files.keep_rejected(batch, rows.with_columns(cells=pl.Series(cells, dtype=pl.List(pl.String))))
