from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.jobs.views import run_or_404
from dmap.locations import corrections
from dmap.locations.matching import Matcher
from dmap.locations.models import PRECISIONS
from dmap.locations.store import LONGEST_TEXT
from dmap.review import queue, tables
from dmap.review.forms import AgainForm, UploadForm


@allow(Role.ANALYST)
def page(request: HttpRequest) -> HttpResponse:
    if not tables.has_geobase():
        return render(request, "review/no_geobase.html")
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        upload = form.cleaned_data["file"]
        with transaction.atomic():  # no worker sees the run before its file is there
            run = _submit(request, {"name": upload.name, "columns": {}, "sheet": None}, form.cleaned_data)
            run.parameters["upload"] = default_storage.save(run.file_name("upload"), upload)
            run.save(update_fields=["parameters"])
        return redirect("review:batch-run", run.id)
    address = request.GET.get("address", "").strip()[:LONGEST_TEXT]
    earlier = runner.open_to(signed_in(request)).filter(kind="geocode", user=signed_in(request))[:8]
    context = {"form": form, "address": address, "earlier": earlier}
    return render(request, "review/batch.html", context | (_explained(request, address) if address else {}))


@allow(Role.ANALYST)
def result(request: HttpRequest, run_id: int) -> HttpResponse:
    run, form = run_or_404(request, run_id, kind="geocode"), None
    if run.status == Run.Status.DONE and not run.by_command:
        initial = {"ending": run.parameters["ending"], "town": ", ".join(run.parameters["towns"])}
        form = AgainForm(run.outputs, request.POST or None, initial)
        if form.is_valid():
            chosen = {"columns": form.columns(), "sheet": form.cleaned_data.get("sheet", run.parameters["sheet"])}
            return redirect("review:batch-run", _submit(request, run.parameters | chosen, form.cleaned_data).id)
    if "sample" in run.outputs:
        audit.log(request, "view uploaded table", f"run {run.id}")
    return render(request, "review/batch_run.html", {"run": run, "form": form})


def _submit(request: HttpRequest, parameters: dict[str, Any], chosen: dict[str, Any]) -> Run:
    parameters = parameters | {"ending": chosen["ending"], "towns": [chosen["town"]] if chosen["town"] else []}
    return runner.submit("geocode", f"Geocode {parameters['name']}", Actor.of(request), parameters)


def _explained(request: HttpRequest, address: str) -> dict[str, Any]:
    audit.log(request, "geocode address", text=address)
    matcher = Matcher()
    found = matcher.match(address)
    listed = queue.as_options(matcher, corrections.options(found), found)
    return {
        "found": found,
        "method": queue.method_name(found.method),
        "precision": PRECISIONS[found.precision],
        "options": listed,
        "map": queue.options_map(listed),
    }
