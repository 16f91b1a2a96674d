from datetime import date
from typing import Annotated, Any

from django import forms
from django.http import Http404, HttpResponseBase
from django.urls import reverse
from ninja import Query, Status
from pydantic import Field

from dmap.accounts.access import LARGEST_FORM
from dmap.agency.models import Agency
from dmap.api import settings
from dmap.api.gate import Call
from dmap.api.routes import runs
from dmap.api.routes.records import SELECTION
from dmap.api.routes.runs import Id
from dmap.api.routing import FILE, Shape, route
from dmap.jobs import runner
from dmap.outputs import kinds
from dmap.studies import declared, jobs, results, views
from dmap.studies.areas import uploads
from dmap.studies.declaration import Study


class Analysis(Shape):
    name: str
    title: str
    purpose: str
    parameters: dict[str, Any] = Field(description="JSON Schema for the body that starts it.")


class Analyses(Shape):
    analyses: list[Analysis]


class Listed(Shape):
    name: str
    title: str
    rows: int
    link: str


class Result(Shape):
    """What `dmap analyze` writes as summary.json, with links."""

    analysis: str
    run: int
    selection: str
    findings: list[str]
    cautions: list[str]
    left_out: list[str]
    coverage: list[str]
    complete_through: date | None
    figures: dict[str, Any]
    parameters: dict[str, list[str]]
    seed: int
    version: str
    revisions: str
    invented: bool
    tables: list[Listed]
    files: dict[str, str] = Field(description="The link to each, by name.")


class Table(Shape):
    name: str
    title: str
    notes: list[str]
    total: int = Field(description="Rows, on all pages.")
    columns: list[str]
    rows: list[dict[str, Any]]
    next: str | None


@route("GET /analyses", "analyses", Analyses)
def analyses(request: Call) -> dict[str, Any]:
    """The analyses, each with its parameters."""
    agency = Agency.current()
    offered = [study for study in declared.STUDIES.values() if study.is_offered(agency)]
    return {"analyses": [vars(study) | {"parameters": settings.as_object(_fields(study))} for study in offered]}


def _fields(study: Study) -> dict[str, forms.Field]:
    """The selection's keys are described as for records, unless the study gives one a default."""
    shared = {key: field for key, field in SELECTION.items() if key != "weigh"}
    return shared | {key: one for key, one in study.form.base_fields.items() if key not in shared or one.initial}


def _declare(study: Study) -> None:
    fields = _fields(study)

    def start(request: Call) -> Status:
        given = settings.read(request, fields)
        study.form.take_uploads(given, request.FILES)
        filled = study.form(given, clearance=request.actor.clearance)
        return runs.started(request, jobs.start(study, filled, request.actor, runner.submit))

    start.__name__, start.__doc__ = f"start_{study.name.replace('-', '_')}", f"{study.title}\n{study.purpose}"
    largest = sum(map(settings.is_file, fields.values())) * uploads.MOST_BYTES + LARGEST_FORM
    route(f"POST /analyses/{study.name}", "analyses", runs.Run, status=202, body=fields, largest=largest)(start)


for _study in declared.STUDIES.values():
    _declare(_study)


@route("GET /results/{int:run_id}", "analyses", Result)
def result(request: Call, run_id: Id) -> dict[str, Any]:
    """The findings of a finished analysis, and links to its tables and files."""
    run = runs.finished(request, run_id, kind="study")
    found = results.load(run)
    tables = [
        vars(one) | {"rows": one.frame.height, "link": reverse("api:table", args=[run.id, one.name])}
        for one in found.outputs
        if isinstance(one, kinds.Table)
    ]
    names = results.writers(run, found, (".csv", ".xlsx"))
    files = {name: reverse("api:result_file", args=[run.id, name]) for name in names}
    return results.summary(run, found) | {"tables": tables, "files": files}


@route("GET /results/{int:run_id}/tables/{str:name}", "analyses", Table)
def table(
    request: Call,
    run_id: Id,
    name: str,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> dict[str, Any]:
    """One table of a finished analysis, a page at a time."""
    if not (found := results.load(runs.finished(request, run_id, kind="study")).find(kinds.Table, name)):
        raise Http404
    frame = found.frame
    onward = f"{request.path}?limit={limit}&offset={offset + limit}" if offset + limit < frame.height else None
    rows = frame.slice(offset, limit).to_dicts()
    return vars(found) | {"total": frame.height, "columns": frame.columns, "rows": rows, "next": onward}


@route("GET /results/{int:run_id}/files/{str:name}", "analyses", FILE)
def result_file(request: Call, run_id: Id, name: str) -> HttpResponseBase:
    """A table of a finished analysis as CSV or a workbook, or a picture as PNG."""
    return views.download(request, runs.finished(request, run_id, kind="study").id, name)
