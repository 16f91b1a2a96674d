"""Asking for a report on an address, and getting it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.jobs import runner
from dmap.jobs.views import run_or_404
from dmap.reports import making
from dmap.reports.asking import FORMS


@allow(Role.OFFICER)
def ask(request: HttpRequest, name: str) -> HttpResponse:
    """The address page links here with its place's `key`, `unit` and, as `address`, its label."""
    given = request.POST.copy() if request.method == "POST" else None
    form = FORMS[name](given, initial=request.GET.dict(), clearance=signed_in(request).clearance)
    if given is not None:
        if any(given.get(field, "") != request.GET.get(field, "") for field in ("address", "key")):
            given["key"] = given["unit"] = ""  # another address was typed over the one that the link named
        given.pop("csrfmiddlewaretoken", None)
        if form.is_valid():
            return redirect("reports:made", making.start(form, Actor.of(request), runner.submit).id)
        audit.log(request, "search", text=given.get("address", ""))
    return render(request, "reports/ask.html", {"form": form})


@allow(Role.OFFICER)
def made(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_or_404(request, run_id, kind=making.KIND)
    audit.log(request, "view report", f"run {run.id}", text=run.title)
    return render(request, "reports/made.html", {"run": run, "report": FORMS[run.parameters["report"]].title})
