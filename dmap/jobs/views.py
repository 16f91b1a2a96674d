from django.core.files.storage import default_storage
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.jobs import kinds, runner
from dmap.jobs.models import Run


def run_or_404(request: HttpRequest, run_id: int, **conditions: object) -> Run:
    return get_object_or_404(runner.open_to(signed_in(request)), id=run_id, **conditions)


@allow(Role.ANALYST)
def runs(request: HttpRequest) -> HttpResponse:
    listed = runner.open_to(signed_in(request)).defer("outputs", "parameters")
    return render(request, "jobs/runs.html", {"page": Paginator(listed, 50).get_page(request.GET.get("page"))})


@allow(Role.OFFICER)
def run(request: HttpRequest, run_id: int) -> HttpResponse:
    found = run_or_404(request, run_id)
    if page := kinds.kind(found.kind).page:
        return redirect(page, found.id)
    return render(request, "jobs/run.html", {"run": found})


@allow(Role.OFFICER)
def progress(request: HttpRequest, run_id: int) -> HttpResponse:
    found = run_or_404(request, run_id)
    return HttpResponseClientRefresh() if found.is_over else render(request, "jobs/meter.html", {"run": found})


@allow(Role.OFFICER)
@require_POST
def cancel(request: HttpRequest, run_id: int) -> HttpResponse:
    user = signed_in(request)
    found = run_or_404(request, run_id) if user.is_admin else run_or_404(request, run_id, user=user)
    runner.cancel(found, Actor.of(request))
    return redirect("jobs:run", found.id)


@allow(Role.OFFICER)
def download(request: HttpRequest, run_id: int) -> FileResponse:
    """The file that a run names as `download` in its outputs."""
    found = run_or_404(request, run_id, status=Run.Status.DONE, outputs__has_key="download")
    name = found.outputs["download"]
    audit.log(request, "download", f"run {found.id}", text=name)
    return FileResponse(default_storage.open(found.file_name(name)), as_attachment=True, filename=name)
