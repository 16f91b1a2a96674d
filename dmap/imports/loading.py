"""An import from beginning to end: receive the file, read it, and commit all of it or none."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import polars as pl
from django.core.files import File
from django.db import DatabaseError, transaction

from dmap import bulk
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.geobase.store import MODELS
from dmap.imports import files, geobase, layouts, previews, reading, records
from dmap.imports.options import Options, Report
from dmap.imports.reading import Layout, Table
from dmap.jobs.kinds import Work
from dmap.locations import gazetteer
from dmap.locations.models import Location, Membership
from dmap.records.models import Batch, Person, Record, Source

KINDS = (*reading.RECORD_KINDS, "persons", *MODELS)
DEMO_ORIGIN = "demo loader"
LONGEST_NAME = 80


def receive(kind: str, upload: File, name: str | None, options: Options, actor: Actor) -> Batch:
    """Keep the file as a batch that waits to be imported."""
    layouts.context(kind)  # refuses records until the time zone is set
    file_name = re.sub(r"[\x00-\x1f\ud800-\udfff]", "_", PurePath(upload.name or "upload").name)
    batch = Batch(
        kind=kind,
        source_name=source_name(kind, name, file_name),
        file_name=file_name,
        who=actor.name,
        options=options.to_json(),
    )
    files.keep_original(batch, upload)
    is_demos_own = Batch.objects.filter(sha256=batch.sha256).exclude(source=None).exists
    if Agency.current().is_demo and actor.origin != DEMO_ORIGIN and not is_demos_own():
        files.discard(batch)
        raise Refusal(
            "This is the demo, whose invented records must not mix with real ones, so it takes only its own files. "
            "To load yours, start DMAP without --demo, in a data folder of its own."
        )
    audit.log(actor, "upload", f"import {batch.id}", text=file_name)
    return batch


def source_name(kind: str, given: str | None, file_name: str) -> str:
    name = " ".join((given or "").split())
    if len(name) > LONGEST_NAME or not name.isprintable() or (kind == "areas" and ":" in name):
        raise Refusal(f"A source or layer needs a name of at most {LONGEST_NAME} characters, with no colon.")
    if kind == "attributes":
        only = list(Layer.objects.filter(kind="areas").values_list("name", flat=True))
        if not name and len(only) != 1:
            layers = ", ".join(only) or "import one first"
            raise Refusal(f"Name the area layer that these figures describe with --layer: {layers}.")
        return Layer.of_areas(name or only[0]).name
    if not name:
        stem = file_name.partition(".")[0].replace(":", " ")[:LONGEST_NAME]
        name = stem if stem and kind in ("areas", "context", "places") else kind
    return Source.objects.filter(kind=kind, name__iexact=name).values_list("name", flat=True).first() or name


def load(batches: Sequence[Batch], work: Work, commit: bool) -> None:
    """Import the batches in one transaction. Without `commit`, do all the same work and keep only the reports."""
    waiting: list[Batch] = []
    try:
        with revisions.writing(work.wait):
            for number, batch in enumerate(batches):
                batch.refresh_from_db()
                if batch.status == Batch.Status.WAITING:  # else a run that was lost after its commit has come again
                    waiting.append(batch)
                    _load(batch, _share(work, number, len(batches), batch.file_name), commit)
                    audit.log(work.run.actor, "import", f"import {batch.id}: {batch.kind}, {summary(batch.report)}")
            work.progress(1, "Saving" if commit else "Finishing")
            transaction.set_rollback(not commit)
    except BaseException:
        with suppress(DatabaseError):
            _keep_only_reports(waiting)
        raise
    if commit:
        _make_ready(waiting)
    else:
        _keep_only_reports(waiting)


def _share(work: Work, number: int, of: int, name: str) -> records.Progress:
    return lambda share, stage: work.progress((number + share) / of, f"{stage}: {name}" if of > 1 else stage)


def _keep_only_reports(batches: list[Batch]) -> None:
    for batch in batches:
        with transaction.atomic():  # the row lock makes this wait for another run that is importing the same batch
            if Batch.objects.filter(id=batch.id, status=Batch.Status.WAITING).update(
                layout=batch.layout, report=batch.report
            ):
                files.forget(batch, "rows")


def _load(batch: Batch, progress: records.Progress, commit: bool) -> None:
    options, report = Options(**batch.options), Report()
    source = Source.objects.get_or_create(kind=batch.kind, name=batch.source_name)[0]
    batch.source, batch.parts, batch.layout, batch.report = source, [], None, None
    batch.save()
    files.forget(batch, "rows", "rejected")
    with files.scratch() as scratch:
        progress(0, "Reading")
        table = _open(batch, options, scratch)
        layout = layouts.propose(source, table, options, report)
        batch.layout = layout.to_json()
        report.notes += layout.notes
        report.preview = previews.of_file(table)
        batch.report = report.to_json()
        if layout.questions:
            raise Refusal(f"{batch.file_name}: " + " ".join(question.text for question in layout.questions))
        parts = _parts(batch, table, layout, report, progress)
        if batch.kind in MODELS:
            geobase.add(source, batch, layout, parts, report, progress)
        else:
            records.add(source, batch, layout, parts, report, scratch, progress)
    report.check()
    is_held = bool(report.doubts) and not options.confirmed
    report.preview = report.preview | previews.of_rows(batch) if is_held or not commit else {}
    report.finished = True
    batch.report = report.to_json()
    if commit and is_held:
        raise Refusal(f"{batch.file_name} was not imported. {' '.join(report.doubts)} To go ahead, confirm it (--yes).")
    batch.status, source.layout = Batch.Status.LIVE, batch.layout
    batch.save()
    source.save()


def _open(batch: Batch, options: Options, scratch: Path) -> Table:
    try:
        return reading.open_table(files.original(batch), batch.file_name, scratch, options.sheet)
    except reading.ChooseSheet as several:
        batch.report = Report(preview={"sheets": several.choices}).to_json()
        raise


def _parts(
    batch: Batch, table: Table, layout: Layout, report: Report, progress: records.Progress
) -> Iterator[pl.DataFrame]:
    """The rows that can be imported, while the report accounts for the rest."""
    for part in reading.read(batch.kind, table, layout, layouts.context(batch.kind)):
        progress(0.05 + 0.45 * (report.read + report.skipped) / table.height, "Reading and locating")
        report.read += part.rows.height + part.rejected.height
        report.rejected += part.rejected.height
        report.skipped += part.skipped
        report.tallies.update(part.tallies)
        if not part.rejected.is_empty():
            files.keep_rejected(batch, part.rejected)
        yield part.rows
    if report.read == report.rejected:
        batch.report = report.to_json()
        reasons = files.rejected(batch, 1)["Reason for rejection"]
        cause = f"Every row was rejected. {reasons[0]}" if len(reasons) else "The filter leaves out every row."
        raise Refusal(f"{batch.file_name} was not imported. {cause}")


def undo(batch: Batch, work: Work) -> str:
    """Leave the data as if this batch had never been imported, and say what that changed."""
    with revisions.writing(work.wait):
        batch.refresh_from_db()
        source = batch.source
        if batch.status == Batch.Status.UNDONE and work.run.attempts > 1:
            return f"Import {batch.id} is undone."
        if batch.status != Batch.Status.LIVE or source is None:
            state = batch.get_status_display().lower()
            raise Refusal(f"Import {batch.id} ({batch.file_name}) is {state}, so there is nothing to undo.")
        changed = (geobase if batch.kind in MODELS else records).remove(source, batch, work.progress)
        batch.status = Batch.Status.UNDONE
        batch.save()
        source.layout = source.batches.filter(status=Batch.Status.LIVE).values_list("layout", flat=True).first()
        source.save()
        audit.log(work.run.actor, "undo", f"import {batch.id}: {changed}")
        work.progress(1, "Saving")
    _make_ready([batch])
    return f"Import {batch.id} ({batch.file_name}) is undone: {changed}."


def _make_ready(batches: list[Batch]) -> None:
    """Do now what the first visitor would otherwise wait for.

    Counts are read from an index alone only once the new pages are marked visible, which VACUUM does.
    """
    if any(batch.kind in gazetteer.KINDS for batch in batches):
        gazetteer.current()
    if any(batch.kind not in MODELS for batch in batches):
        tables = ", ".join(model._meta.db_table for model in (Record, Person, Location, Membership))
        with suppress(DatabaseError):
            bulk.execute(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP OFF, TRUNCATE false) {tables}")


def summary(report: dict[str, Any] | None) -> str:
    said = ("read", "added", "updated", "unchanged", "duplicate", "rejected", "removed", "skipped")
    return ", ".join(f"{report[name]:,} {name}" for name in said if report[name] or name in said[:2]) if report else ""
