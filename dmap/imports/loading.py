"""An import from beginning to end: receive the file, read it, and commit all of it or none."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import polars as pl
from django.core.files import File
from django.db import DatabaseError, transaction
from django.shortcuts import get_object_or_404

from dmap import bulk
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditText
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.geobase.store import MODELS
from dmap.imports import files, geobase, layouts, previews, reading, records
from dmap.imports.models import Period
from dmap.imports.options import Options, Report
from dmap.imports.reading import Layout, Table
from dmap.imports.reading.files.unpack import check_length
from dmap.imports.withholding import expired, originals, removal, rules
from dmap.imports.withholding.expired import Expired
from dmap.imports.withholding.marks import Marks
from dmap.imports.withholding.sealed import Sealed, without_mentions
from dmap.jobs.kinds import Cancelled, Work
from dmap.jobs.models import Run
from dmap.locations import gazetteer
from dmap.locations.models import Location, Membership
from dmap.records import ahead
from dmap.records.models import Batch, Person, Record, Source

KINDS = (*reading.RECORD_KINDS, "persons", *MODELS)
DEMO_ORIGIN = "demo loader"
LONGEST_NAME = 80
SEALED = "Rows are sealed, so they count as rejected and were not kept"
EXPIRED = "Rows are older than the retention period, so they count as rejected and were not kept"


def receive(kind: str, upload: File, name: str | None, options: Options, actor: Actor) -> Batch:
    """Keep the file as a batch that waits to be imported."""
    layouts.context(kind)  # refuses records until the time zone is set
    file_name = re.sub(r"[\x00-\x1f\ud800-\udfff]", "_", PurePath(upload.name or "upload").name)
    check_length(upload.size, file_name)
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


def discard(batch_id: int, actor: Actor) -> Batch:
    with revisions.writing():
        batch = get_object_or_404(Batch, id=batch_id, status=Batch.Status.WAITING)
        audit.log(actor, "discard upload", f"import {batch.id}", text=batch.file_name)
        files.discard(batch)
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
    _apply_seals(batches, work)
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
            if commit:
                _read_ahead(waiting)
            transaction.set_rollback(not commit)
    except BaseException:
        with suppress(DatabaseError):
            _keep_only_reports(waiting)
        raise
    else:
        if commit:
            _make_ready(waiting)
        else:
            _keep_only_reports(waiting)
    finally:
        _tidy([batch for batch in waiting if batch.original != "original"], work)


def _apply_seals(batches: Sequence[Batch], work: Work) -> None:
    """In a transaction of its own, so that a file loses what is sealed even if it is only previewed, or fails."""
    if not (marks := Marks.stored(in_force=True)):
        return
    with revisions.writing(work.wait):
        work.progress(0, "Reading")
        for batch in Batch.objects.filter(id__in=[one.id for one in batches], status=Batch.Status.WAITING):
            if batch.kind in rules.KINDS:
                removal.clean(batch, Sealed(marks), spare_unread=True)
                Batch.objects.filter(id=batch.id).update(file_name=without_mentions(marks, batch.file_name))
        title = without_mentions(marks, work.run.title)
    if title != work.run.title:
        Run.objects.filter(id=work.run.id).update(title=title)
        AuditText.objects.filter(text__in=[work.run.title, *(one.file_name for one in batches)]).update(text=title)
    _tidy(batches, work)


def _tidy(batches: Sequence[Batch], work: Work) -> None:
    if batches:
        with suppress(DatabaseError, Cancelled), revisions.writing(work.wait):  # else the daily run does it
            files.tidy([batch.id for batch in batches])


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
    files.forget(batch, "rows", batch.rejected)
    with files.scratch() as scratch:
        progress(0, "Reading")
        table = _open(batch, scratch)
        layout = layouts.propose(source, table, options, report)
        batch.layout = layout.to_json()
        report.notes += layout.notes
        report.preview = previews.of_file(table)
        batch.report = report.to_json()
        if layout.questions:
            raise Refusal(f"{batch.file_name}: " + " ".join(question.text for question in layout.questions))
        table = _without_expired(batch, table, layout, report, scratch)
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


def _without_expired(batch: Batch, table: Table, layout: Layout, report: Report, scratch: Path) -> Table:
    """The rows that may be imported. Those that are withheld count as rejected, and are not listed."""
    rule, withheld = Expired(Period.cutoffs(Agency.current().today)), {SEALED: batch.withheld}
    if batch.kind in rules.KINDS and batch.kind in rule.cutoffs and (verdict := rule.on_table(batch, table, layout)):
        withheld[EXPIRED] = originals.replace(batch, table, verdict, scratch)
        if not batch.original:
            raise Refusal(f"{batch.file_name} was not imported. Every row is older than the retention period.")
        table = originals.open_table(batch, scratch)
    report.read = report.rejected = report.withheld = sum(withheld.values())
    report.tallies.update({sentence: rows for sentence, rows in withheld.items() if rows})
    return table


def _open(batch: Batch, scratch: Path) -> Table:
    if not batch.original:
        cause = f"Every row ({batch.withheld:,}) is sealed" if batch.withheld else "A seal or retention has erased it"
        raise Refusal(f"{batch.file_name} was not imported. {cause}.")
    try:
        return originals.open_table(batch, scratch)
    except reading.ChooseSheet as several:
        batch.report = Report(preview={"sheets": several.choices}).to_json()
        raise


def _parts(
    batch: Batch, table: Table, layout: Layout, report: Report, progress: records.Progress
) -> Iterator[pl.DataFrame]:
    """The rows that can be imported, while the report accounts for the rest."""
    for part in reading.read(batch.kind, table, layout, layouts.context(batch.kind)):
        progress(0.05 + 0.45 * (report.read + report.skipped - report.withheld) / table.height, "Reading and locating")
        report.read += part.rows.height + part.rejected.height
        report.rejected += part.rejected.height
        report.skipped += part.skipped
        report.tallies.update(part.tallies)
        if not part.rejected.is_empty():
            files.keep_rejected(batch, part.rejected)
        if batch.kind in rules.KINDS:
            expired.restrict_again(part.rows)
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
        _read_ahead([batch])
    _make_ready([batch])
    return f"Import {batch.id} ({batch.file_name}) is undone: {changed}."


def _read_ahead(batches: list[Batch]) -> None:
    """A new geobase leaves nothing cached, and reading it all would hold the lock for too long."""
    if batches and all(batch.kind not in MODELS for batch in batches):
        ahead.read_before_commit("dmap.maps")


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
