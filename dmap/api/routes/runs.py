from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Path, Query, Status
from pydantic import Field

from dmap.accounts.models import FULL_CLEARANCE
from dmap.api.errors import Failure
from dmap.api.gate import Call
from dmap.api.routing import FILE, Shape, route
from dmap.api.scopes import SCOPES, WITH_RUNS
from dmap.jobs import models, runner, views

Id = Annotated[int, Path(ge=0, lt=2**31)]
Before = Annotated[int, Query(ge=0, le=2**31 - 1, description="Set by `next`.")]
Limit = Annotated[int, Query(ge=1, le=200)]
LATEST = 2**31 - 1
UNQUOTED = "It failed, on a file that this token may not read."
SHOWN_PARAMETERS = ("study", "report", "set", "selection", "batches", "commit")  # the rest name the server's files


class Run(Shape):
    id: int
    kind: str
    title: str
    who: str
    status: models.Run.Status
    is_over: bool
    progress: float
    stage: str
    error: str
    warnings: list[str]
    summary: str
    parameters: dict[str, Any]
    seed: int
    version: str
    revisions: str
    sees_restricted: bool
    sees_persons: bool
    created: datetime
    started: datetime | None
    finished: datetime | None
    link: str
    result: str | None = Field(description="Where a finished analysis is.")
    download: str | None = Field(description="Where a finished export or report is.")


class Runs(Shape):
    runs: list[Run]
    next: str | None


@route("GET /runs", WITH_RUNS, Runs)
def runs(
    request: Call,
    status: models.Run.Status | None = None,
    limit: Limit = 50,
    before: Before = LATEST,
) -> dict[str, Any]:
    """The runs that this token's scopes and clearance open, newest first."""
    listed = open_to(request) if request.user.is_analyst else open_to(request).filter(user=request.user)
    found, onward = paged(request, listed.filter(status=status) if status else listed, limit, before)
    return {"runs": described(request, found), "next": onward}


@route("GET /runs/{int:run_id}", WITH_RUNS, Run)
def run(request: Call, run_id: Id) -> dict[str, Any]:
    """One run. Ask again until `is_over`."""
    return described(request, [get_object_or_404(open_to(request), id=run_id)])[0]


@route("POST /runs/{int:run_id}/cancel", WITH_RUNS, Run, status=202, largest=0)
def cancel(request: Call, run_id: Id) -> Status:
    """Cancel one of the owner's runs.

    One that is under way stops at its next step, or may finish first.
    """
    found = get_object_or_404(open_to(request), id=run_id)
    if found.user_id != request.user.id:
        raise Failure(403, "A token cancels only its owner's runs.")
    if found.is_over:
        raise Failure(409, f"Run {found.id} is already {found.status}.")
    runner.cancel(found, request.actor)
    found.refresh_from_db()
    return started(request, found)


@route("GET /runs/{int:run_id}/download", ("records", "reports"), FILE)
def download(request: Call, run_id: Id) -> HttpResponseBase:
    """The file of a finished export or report."""
    return views.download(request, finished(request, run_id).id)


def open_to(request: Call) -> QuerySet[models.Run]:
    return runner.open_to(request.user).filter(kind__in=[kind for name in request.scopes for kind in SCOPES[name].runs])


def finished(request: Call, run_id: int, **conditions: Any) -> models.Run:
    found = get_object_or_404(open_to(request), id=run_id, **conditions)
    if found.status != models.Run.Status.DONE:
        raise Failure(409, f"Run {found.id} is {found.status}, so it has no result.")
    return found


def started(request: Call, run: models.Run) -> Status:
    return Status(202, described(request, [run])[0])


def paged(request: Call, rows: QuerySet[Any], limit: int, before: int) -> tuple[list[Any], str | None]:
    """Newest first, with the link to the next page."""
    found = list(rows.filter(id__lt=before).order_by("-id")[: limit + 1])
    if len(found) <= limit:
        return found, None
    onward = request.GET.copy()
    onward["before"] = str(found[limit - 1].id)
    return found[:limit], f"{request.path}?{onward.urlencode()}"


def readable(request: Call, batches: Sequence[int]) -> set[int]:
    """Those whose cells may be quoted: the token sent them, or has every clearance."""
    if not batches or request.actor.clearance.covers(FULL_CLEARANCE):
        return set(batches)
    return set(request.token.uploads.filter(id__in=batches).values_list("id", flat=True))


def described(request: Call, listed: Sequence[models.Run]) -> list[dict[str, Any]]:
    quotable = readable(request, [batch for run in listed for batch in run.parameters.get("batches", ())])

    def describe(run: models.Run) -> dict[str, Any]:
        is_done, may_quote = run.status == run.Status.DONE, quotable.issuperset(run.parameters.get("batches", ()))
        return vars(run) | {
            "is_over": run.is_over,
            "progress": 1 if is_done else run.progress,
            "stage": "" if run.is_over else run.stage,
            "error": run.error if may_quote else run.error and UNQUOTED,
            "summary": run.outputs.get("summary", ""),
            "parameters": {key: value for key, value in run.parameters.items() if key in SHOWN_PARAMETERS},
            "link": reverse("api:run", args=[run.id]),
            "result": reverse("api:result", args=[run.id]) if is_done and run.kind == "study" else None,
            "download": reverse("api:download", args=[run.id]) if is_done and "download" in run.outputs else None,
        }

    return list(map(describe, listed))
