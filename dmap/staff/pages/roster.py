from base64 import b64encode
from dataclasses import astuple

import polars as pl
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dmap.accounts.access import allow
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.errors import Refusal
from dmap.imports import files
from dmap.outputs.files import write_table
from dmap.staff import roster
from dmap.staff.forms import RosterForm

PREVIEW_LASTS_S = 3600


@allow(Role.ADMIN)
def page(request: HttpRequest) -> HttpResponse:
    """The rows travel in the preview's form, so that nothing is kept of a roster that is not confirmed."""
    if "rows" in request.POST:
        try:
            read = roster.Roster(*signing.loads(request.POST["rows"], salt=__name__, max_age=PREVIEW_LASTS_S))
        except signing.BadSignature:
            raise Refusal("That preview has expired. Upload the roster again.") from None
        return _result(request, read, dry_run=False)
    form = RosterForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            return _result(request, roster.read(form.cleaned_data["file"]), dry_run=True)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "staff/roster.html", {"form": form})


def _result(request: HttpRequest, read: roster.Roster, dry_run: bool) -> HttpResponse:
    lines = roster.load(read, Actor.of(request), dry_run=dry_run)
    given = [line for line in lines if line.password]
    context = {
        "lines": sorted(lines, key=lambda line: line.outcome != "rejected"),
        "tally": roster.tally(lines),
        "notes": read.notes,
        "rows": dry_run and signing.dumps(astuple(read), salt=__name__, compress=True),
        "given": given,
        "download": given and _as_link(given),
    }
    return render(request, "staff/roster_result.html", context)


def _as_link(given: list[roster.Line]) -> str:
    """The file is part of the page, so the server keeps no password to be fetched."""
    table = pl.DataFrame([(line.username, line.password) for line in given], ["user name", "password"], orient="row")
    with files.scratch() as folder:
        write_table(table, folder / "passwords.csv")
        return f"data:text/csv;base64,{b64encode((folder / 'passwords.csv').read_bytes()).decode()}"
