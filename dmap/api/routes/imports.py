from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from django import forms
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Status
from pydantic import Field

from dmap import commands
from dmap.accounts.access import LARGEST_UPLOAD
from dmap.api import settings
from dmap.api.errors import Failure
from dmap.api.gate import Call
from dmap.api.routes import runs
from dmap.api.routes.runs import LATEST, Before, Id, Limit
from dmap.api.routing import FILE, Shape, route
from dmap.imports import jobs, loading, options
from dmap.imports.pages import batches
from dmap.records.fields import Day, Texts
from dmap.records.models import Batch


class Switch(forms.TypedChoiceField):
    """Unlike a check box, it refuses a word that it does not know, so a slip never turns a dry run into an import."""

    def __init__(self, help_text: str) -> None:
        words = {"false": "", "true": "", "no": "", "yes": ""}
        options: dict[str, Any] = {"required": False, "empty_value": False, "help_text": help_text}
        super().__init__(choices=words, coerce=lambda word: word in ("true", "yes"), **options)

    def clean(self, value: Any) -> Any:
        if value == "":  # as when a script's variable is not set
            raise forms.ValidationError("Give true or false.")
        return super().clean(value)


def _choice(*words: str, required: bool = False, help_text: str = "") -> forms.Field:
    return forms.ChoiceField(choices=[(word, word) for word in words], required=required, help_text=help_text)


def _text(meaning: str) -> forms.Field:
    return forms.CharField(required=False, max_length=2000, help_text=meaning)


class CommitForm(forms.Form):
    yes = Switch("Go ahead although much would be removed or overwritten.")


class ImportForm(CommitForm):
    """The options of `dmap import`, under the same names."""

    field_order = ["file", "kind", "dry_run"]
    file = forms.FileField()
    kind = _choice(*loading.KINDS, required=True)
    dry_run = Switch("Report what would happen, and change nothing.")
    source = _text("The feed that records belong to. Ids are compared within one source.")
    layer = _text("The layer to fill or, for attributes, the area layer described.")
    column = Texts(help_text="FIELD=COLUMN[,COLUMN]. What is not named is detected.")
    crs = _text("Of the coordinates, such as EPSG:2248.")
    where = Texts(help_text="COLUMN=VALUE[,VALUE]: import only such rows.")
    keep = Texts(help_text="Other columns to keep, show and filter by.")
    date_order = _choice("mdy", "dmy", "ymd")
    times = _choice("local", "utc", help_text="How to read times, whatever the file says.")
    sheet = _text("Of a workbook, or a layer or file inside an archive.")
    as_of = Day(help_text="When it was extracted. The later file prevails.")
    replace_from = Day(help_text="With replace_to: drop other records in this range.")
    replace_to = Day()
    year = forms.IntegerField(required=False, min_value=1900, max_value=2200, help_text="Of an attribute table.")
    population = _text("The column, in an attribute table.")
    label = Texts(help_text="COLUMN=LABEL: a readable name for an attribute.")
    missing = Texts(help_text="A number that means no data in an attribute table.")

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["replace_from"]) != bool(self.cleaned_data["replace_to"]):
            raise forms.ValidationError("Give both replace_from and replace_to, or neither.")


class Rows(Shape):
    """read = added + updated + unchanged + duplicate + rejected."""

    read: int
    added: int
    updated: int
    unchanged: int
    duplicate: int
    rejected: int
    located: int
    unlocated: int
    removed: int
    skipped: int


class Import(Shape):
    id: int
    kind: str
    source: str
    file_name: str
    sha256: str
    who: str
    uploaded: datetime
    status: Literal["waiting", "live", "undone"] = Field(
        description="`live` once imported. It stays `waiting` after a dry run or a failure."
    )
    is_busy: bool
    error: str = Field(description="Why its latest run failed.")
    tally: Rows | None = Field(description="What became, or would become, of every row.")
    rules: dict[str, int] = Field(description="How many rows each special rule touched.")
    notes: list[str]
    warnings: list[str]
    doubts: list[str] = Field(description="The import waits until these are confirmed with `yes`.")
    link: str
    run: str | None
    rejected_rows: str | None


class Imports(Shape):
    imports: list[Import]
    next: str | None


@route("POST /imports", "imports", Import, status=202, body=ImportForm().fields, largest=LARGEST_UPLOAD)
def start_import(request: Call) -> Status:
    """Upload a file, and start its import or a dry run."""
    given = commands.checked(ImportForm(settings.read(request, ImportForm.base_fields), request.FILES))
    given = {key: None if value == "" else value for key, value in given.items()}
    name, ends = given["layer"] or given["source"], (given["replace_from"], given["replace_to"])
    chosen = options.from_flags(given | {"replace": ends, "missing": list(given["missing"])}, named=bool(name))
    batch = loading.receive(given["kind"], given["file"], name, chosen, request.actor)
    with transaction.atomic():
        request.token.uploads.add(batch)
        jobs.start_import([batch], request.actor, commit=not given["dry_run"])
    return Status(202, one_import(request, batch.id))


@route("GET /imports", "imports", Imports)
def imports(request: Call, limit: Limit = 50, before: Before = LATEST) -> dict[str, Any]:
    """Every upload, newest first."""
    found, onward = runs.paged(request, Batch.objects.select_related("run").defer("parts", "layout"), limit, before)
    return {"imports": _described(request, found), "next": onward}


@route("GET /imports/{int:import_id}", "imports", Import)
def one_import(request: Call, import_id: Id) -> dict[str, Any]:
    """One upload, with its tally of rows. Ask again while `is_busy`."""
    return _described(request, [get_object_or_404(Batch.objects.select_related("run"), id=import_id)])[0]


@route("DELETE /imports/{int:import_id}", "imports", None, status=204)
def discard(request: Call, import_id: Id) -> HttpResponse:
    """Discard an upload that was never imported."""
    loading.discard(_idle(import_id, Batch.Status.WAITING).id, request.actor)
    return HttpResponse(status=204)


@route("POST /imports/{int:import_id}/commit", "imports", Import, status=202, body=CommitForm.base_fields)
def commit(request: Call, import_id: Id) -> Status:
    """Import a file that waits after a dry run, or for its doubts to be confirmed."""
    given = commands.checked(CommitForm(settings.read(request, CommitForm.base_fields)))
    with transaction.atomic():
        batch = _idle(import_id, Batch.Status.WAITING)
        if not runs.readable(request, [batch.id]):
            raise PermissionDenied
        waiting = Batch.objects.filter(id=batch.id, status=Batch.Status.WAITING)
        waiting.update(options=batch.options | {"confirmed": given["yes"]})
        jobs.start_import([batch], request.actor)
    return Status(202, one_import(request, batch.id))


@route("POST /imports/{int:import_id}/undo", "imports", Import, status=202, largest=0)
def undo(request: Call, import_id: Id) -> Status:
    """Start to undo an import, leaving the data as if the file had never been loaded."""
    jobs.start_undo(_idle(import_id, Batch.Status.LIVE), request.actor)
    return Status(202, one_import(request, import_id))


@route("GET /imports/{int:import_id}/rejected", "imports", FILE)
def rejected_rows(request: Call, import_id: Id) -> HttpResponseBase:
    """The rejected rows as CSV, with their reasons.

    Only for the token that sent the file, or one with both clearances.
    """
    if not runs.readable(request, [get_object_or_404(Batch, id=import_id).id]):
        raise PermissionDenied
    return batches.download(request, import_id, "rejected")


def _idle(import_id: int, needed: Batch.Status) -> Batch:
    batch = get_object_or_404(Batch, id=import_id)
    if jobs.is_busy(batch):
        raise Failure(409, f"Run {batch.run_id} is working on import {batch.id}. Wait for it, or cancel it.")
    if batch.status != needed:
        raise Failure(409, f"Import {batch.id} is {batch.status}, and this needs one that is {needed}.")
    return batch


def _described(request: Call, listed: Sequence[Batch]) -> list[dict[str, Any]]:
    quotable = runs.readable(request, [batch.id for batch in listed])

    def describe(batch: Batch) -> dict[str, Any]:
        is_busy, may_quote = jobs.is_busy(batch), batch.id in quotable
        report, error = (not is_busy and batch.report) or {}, batch.run.error if batch.run else ""
        has_rows = may_quote and report.get("rejected")
        return vars(batch) | {
            "source": batch.source_name,
            "is_busy": is_busy,
            "error": error if may_quote else error and runs.UNQUOTED,
            "tally": report if report.get("finished") else None,
            "rules": report.get("tallies", {}),
            "warnings": report.get("warnings", []),
            **{name: report.get(name, []) if may_quote else [] for name in ("notes", "doubts")},
            "link": reverse("api:one_import", args=[batch.id]),
            "run": batch.run_id and reverse("api:run", args=[batch.run_id]),
            "rejected_rows": reverse("api:rejected_rows", args=[batch.id]) if has_rows else None,
        }

    return list(map(describe, listed))
