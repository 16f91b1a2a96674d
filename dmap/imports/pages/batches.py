"""Upload, preview, commit, history and undo."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.paginator import Paginator
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE, Role
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.store import MODELS
from dmap.imports import configuring, files, jobs, loading
from dmap.imports.options import COUNTS, Options
from dmap.imports.pages import controls
from dmap.imports.pages.forms import ReadingForm, UploadForm
from dmap.imports.withholding import originals
from dmap.jobs.views import run_or_404
from dmap.outputs import kinds
from dmap.outputs.files import write_table
from dmap.records.models import Batch, Source

SHOWN_REJECTIONS = 10
PREVIEWS: dict[str, type[kinds.Output]] = {
    "cells": kinds.Table,
    "rows": kinds.Table,
    "hours": kinds.Chart,
    "map": kinds.Map,
}


@allow(Role.ADMIN)
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None, initial={"into": request.GET.get("kind")})
    if form.is_valid():
        try:
            batches = _start(request, form)
        except Refusal as refusal:
            form.add_error(None, controls.named(str(refusal)))
        else:
            return redirect("imports:batch", batches[0].id) if len(batches) == 1 else redirect("imports:history")
    return render(request, "imports/upload.html", {"form": form})


def _start(request: HttpRequest, form: UploadForm) -> list[Batch]:
    kind, name, is_known = form.destination()
    at_once, actor = "at_once" in request.POST, Actor.of(request)
    options = Options(where=None if is_known or name else {}, unseen=at_once)
    batches = [loading.receive(kind, file, name, options, actor) for file in form.cleaned_data["file"]]
    for one in batches:
        jobs.start_import([one], actor, commit=at_once)
    return batches


def is_readable(request: HttpRequest, batch: Batch) -> bool:
    """A file's rows may be restricted or name persons. Whoever sent the file has seen them already."""
    user = signed_in(request)
    is_public = batch.kind in MODELS and batch.kind != "properties" and batch.status == Batch.Status.LIVE
    return is_public or batch.who == user.username or user.clearance.covers(FULL_CLEARANCE)


@allow(Role.ADMIN)
def batch_page(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch.objects.select_related("run"), id=batch_id)
    may_read, report = is_readable(request, batch), batch.report or {}
    context: dict[str, Any] = {"batch": batch, "run": batch.run, "busy": jobs.is_busy(batch), "may_read": may_read}
    if jobs.is_busy(batch):
        return render(request, "imports/batch.html", context)
    if batch.status == Batch.Status.WAITING and may_read:
        form = ReadingForm(request.POST or None, batch)
        if form.is_valid():
            _submit(request, batch, form)
            return redirect("imports:batch", batch.id)
        shown = report.get("preview", {})
        context |= {name: kind.from_json(shown[name]) for name, kind in PREVIEWS.items() if name in shown}
        context["form"] = form
    if may_read:
        audit.log(request, "view import", f"import {batch.id}")
        reasons = files.rejected(batch, SHOWN_REJECTIONS)["Reason for rejection"]
        context["rejections"] = list(map(controls.named, reasons))
    advice = {name: list(map(controls.named, report.get(name, ()))) for name in ("notes", "warnings", "doubts")}
    context["report"], context["error"] = report | advice, batch.run and controls.named(batch.run.error)
    context["has_records"] = Source.objects.exclude(covered_from=None).exists()
    context["is_ready"] = bool(report.get("finished"))
    context["counts"] = [
        (name, report[name])
        for name in (*COUNTS, "removed", "skipped")
        if report.get(name) or (report and name in COUNTS[:2])
    ]
    return render(request, "imports/batch.html", context)


@transaction.atomic
def _submit(request: HttpRequest, batch: Batch, form: ReadingForm) -> None:
    """Nothing is imported in a way that the admin has not seen previewed."""
    commit = "commit" in request.POST and not form.has_changed()
    if "commit" in request.POST and not commit:
        messages.info(request, "You changed how the file is read, so here is a new preview. Nothing is imported yet.")
    options = form.chosen()
    options.confirmed, options.unseen = commit and "confirmed" in request.POST, False
    name = loading.source_name(batch.kind, form.cleaned_data["source_name"], batch.file_name)
    Batch.objects.filter(id=batch.id, status=Batch.Status.WAITING).update(options=options.to_json(), source_name=name)
    jobs.start_import([batch], Actor.of(request), commit=commit)


@allow(Role.ADMIN)
@require_POST
def undo(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, id=batch_id, status=Batch.Status.LIVE)
    if not jobs.is_busy(batch):
        jobs.start_undo(batch, Actor.of(request))
    return redirect("imports:batch", batch.id)


@allow(Role.ADMIN)
@require_POST
def redo(request: HttpRequest, batch_id: int) -> HttpResponse:
    """Preview an undone import's file as a new upload, with the choices that were made for it."""
    undone = get_object_or_404(Batch.objects.exclude(original=""), id=batch_id, status=Batch.Status.UNDONE)
    if not is_readable(request, undone):
        raise PermissionDenied
    if undone.is_rewritten:
        raise Refusal("The original of this file is gone. Download its remaining rows, and upload those.")
    options, actor = replace(Options(**undone.options), confirmed=False, unseen=False), Actor.of(request)
    with default_storage.open(files.original(undone)) as original:
        batch = loading.receive(undone.kind, File(original, undone.file_name), undone.source_name, options, actor)
    jobs.start_import([batch], actor, commit=False)
    return redirect("imports:batch", batch.id)


@allow(Role.ADMIN)
@require_POST
def discard(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = loading.discard(batch_id, Actor.of(request))
    messages.success(request, f"{batch.file_name} is discarded.")
    return redirect("imports:history")


@allow(Role.ADMIN)
def download(request: HttpRequest, batch_id: int, what: str) -> FileResponse:
    batch = get_object_or_404(Batch.objects.exclude(original=""), id=batch_id)
    if not is_readable(request, batch):
        raise PermissionDenied
    audit.log(request, "download", f"import {batch.id}: {what}")
    if what == "original" and not batch.is_rewritten:
        return FileResponse(default_storage.open(files.original(batch)), as_attachment=True, filename=batch.file_name)
    with files.scratch() as folder:  # the open file outlives its folder
        path = folder / f"{'remaining' if what == 'original' else what}-{batch.id}.csv"
        if what == "original":
            originals.write_csv(batch, path, folder)
        else:
            write_table(files.rejected(batch), path)
        return FileResponse(path.open("rb"), as_attachment=True, filename=path.name)


@allow(Role.ADMIN)
def history(request: HttpRequest) -> HttpResponse:
    page = Paginator(Batch.objects.select_related("run").defer("parts", "layout"), 50).get_page(request.GET.get("page"))
    rows = [(batch, jobs.is_busy(batch), loading.summary(batch.report)) for batch in page]
    return render(request, "imports/history.html", {"page": page, "rows": rows, "busy": any(row[1] for row in rows)})


@allow(Role.ADMIN)
def of_run(request: HttpRequest, run_id: int) -> HttpResponse:
    remaining = Batch.objects.filter(id__in=run_or_404(request, run_id).parameters["batches"])
    return redirect("imports:batch", remaining[0].id) if len(remaining) == 1 else redirect("imports:history")


@allow(Role.ADMIN)
def settings(request: HttpRequest) -> HttpResponse:
    form = configuring.SettingsForm(request.POST or None, instance=Agency.current())
    if form.is_bound:
        with revisions.writing():
            if form.is_valid():
                configuring.save(form, Actor.of(request))
                messages.success(request, "The settings are saved.")
                return redirect("imports:status")
    return render(request, "imports/settings.html", {"form": form, "zones": configuring.zones()})


urlpatterns = [
    path("upload/", upload, name="upload"),
    path("imports/", history, name="history"),
    path("imports/<int:batch_id>/", batch_page, name="batch"),
    path("imports/<int:batch_id>/undo/", undo, name="undo"),
    path("imports/<int:batch_id>/redo/", redo, name="redo"),
    path("imports/<int:batch_id>/discard/", discard, name="discard"),
    path("imports/<int:batch_id>/original/", download, {"what": "original"}, name="original"),
    path("imports/<int:batch_id>/rejected/", download, {"what": "rejected"}, name="rejected"),
    path("imports/of-run/<int:run_id>/", of_run, name="run"),
    path("settings/", settings, name="settings"),
]
