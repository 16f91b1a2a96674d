import tempfile
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap import commands
from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.jobs.views import run_or_404
from dmap.outputs.kinds import Result, Table
from dmap.records.models import Coverage
from dmap.records.selection import Selection
from dmap.studies import declared, jobs, naming, results
from dmap.studies.declaration import Picker, Study
from dmap.studies.forms import as_query
from dmap.studies.models import Followed, Operation

RECENT = 20


@allow(Role.ANALYST)
def index(request: HttpRequest) -> HttpResponse:
    user, agency = signed_in(request), Agency.current()
    context = {
        "studies": [study for study in declared.STUDIES.values() if study.is_offered(agency)],
        "selection": Selection.parse(request.GET, user.clearance) if request.GET else None,
        "recent": runner.open_to(user).filter(kind="study")[:RECENT],
        "has_records": Coverage.objects.exists(),
    }
    return render(request, "studies/index.html", context)


@allow(Role.ANALYST)
def form(request: HttpRequest, name: str) -> HttpResponse:
    if name not in declared.STUDIES:
        raise Http404
    study, is_sent = declared.named(name), request.method == "POST"
    query = (request.POST if is_sent else request.GET).copy()
    query.pop("csrfmiddlewaretoken", None)
    study.form.take_uploads(query, request.FILES)
    filled = study.form(query, clearance=signed_in(request).clearance)
    if query.keys() - filled.fields.keys():
        commands.checked(filled)
    if is_sent and filled.is_valid():
        return redirect("studies:result", jobs.start(study, filled, Actor.of(request), runner.submit).id)
    context = {"study": study, "form": filled, **filled.sections()}
    return render(request, filled.page, context, status=400 if filled.errors and not filled.is_blank else 200)


@allow(Role.ANALYST)
@require_POST
def forget_operation(request: HttpRequest, operation_id: int) -> HttpResponse:
    operation = get_object_or_404(Operation, id=operation_id)
    if not operation.opens_for(signed_in(request).clearance):
        raise Http404
    with transaction.atomic():
        audit.log(request, "remove operation", f"operation {operation.id}", text=operation.name)
        operation.delete()
    messages.success(request, f"{operation.name} is no longer recorded. Its past results are kept.")
    return redirect("studies:form", "displacement")


@allow(Role.ANALYST)
@require_POST
def unfollow(request: HttpRequest, followed_id: int) -> HttpResponse:
    followed = get_object_or_404(Followed, id=followed_id, sees_restricted__lte=signed_in(request).clearance.restricted)
    with transaction.atomic():
        audit.log(request, "stop forecast", f"forecast {followed.id}", text=followed.title)
        followed.delete()
    messages.success(request, "That forecast will not be made again. Its results and its scorecard are kept.")
    return redirect("studies:form", "forecast")


@allow(Role.ANALYST)
def result(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_or_404(request, run_id, kind="study")
    study = declared.named(run.parameters["study"])
    context: dict[str, Any] = {"run": run, "study": study}
    if run.status == Run.Status.DONE:
        audit.log(request, "view study", f"run {run.id}")
        found, picker = _as_picked(run, study, request.GET)
        names = naming.Names.of(run)
        context |= study.page_context(found, names) if study.page_context else {}
        found = names.result(found)
        pictures = [output for output in found.outputs if not isinstance(output, Table)]
        picked = [one for one in pictures if picker and study.picker and one.name in study.picker.pictures]
        context |= {
            "findings": found.findings,
            "picker": picker,
            "picked": picked,
            "pictures": [one for one in pictures if one not in picked],
            "tables": [output for output in found.outputs if isinstance(output, Table)],
            "query": f"?{request.GET.urlencode()}" if request.GET and not (picker and picker.errors) else "",
        }
    context["again"] = as_query(run.parameters["set"]).urlencode()
    return render(request, study.page, context)


@allow(Role.ANALYST)
def download(request: HttpRequest, run_id: int, name: str) -> FileResponse:
    run = run_or_404(request, run_id, kind="study", status=Run.Status.DONE)
    study = declared.named(run.parameters["study"])
    found, picker = _as_picked(run, study, request.GET)
    if picker:
        commands.checked(picker)
    if not (write := results.writers(run, found, (".csv", ".xlsx")).get(name)):
        raise Http404
    audit.log(request, "download", f"run {run.id}", text=name)
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        write(Path(folder, name))
        file = Path(folder, name).open("rb")  # noqa: SIM115 (the response closes it, and it outlives its name)
    prefix = "invented-" if run.outputs["invented"] else ""
    return FileResponse(file, as_attachment=True, filename=f"{prefix}{study.name}-{run.id}-{name}")


def _as_picked(run: Run, study: Study, query: QueryDict) -> tuple[Result, forms.Form | None]:
    """The result as the URL's query changes it, and the form that read the query. Only the loaded run is altered."""
    found = results.load(run)
    if not study.picker or not _has_pictures(found, study.picker):
        return found, None
    keys, given = study.picker.form.base_fields, run.parameters["set"]
    picker = study.picker.form(query or as_query({key: given[key] for key in keys if key in given}), label_suffix="")
    if query and picker.is_valid():
        found = found.with_outputs(study.picker.redraw(found, commands.checked(picker)))
        kept = {key: texts for key, texts in given.items() if key not in keys}
        run.parameters["set"] = kept | {key: texts for key, texts in query.lists() if any(texts)}
    return found, picker


def _has_pictures(found: Result, picker: Picker) -> bool:
    return set(picker.pictures) <= {output.name for output in found.outputs if not isinstance(output, Table)}
