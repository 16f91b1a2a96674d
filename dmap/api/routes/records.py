import json
from datetime import date
from typing import Annotated, Any, Literal

from django import forms
from django.http import HttpResponse
from ninja import Query, Status
from pydantic import Field

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.api import settings
from dmap.api.gate import Call
from dmap.api.routes import runs
from dmap.api.routing import Shape, route
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.maps import timeline
from dmap.outputs import files
from dmap.records import counting, coverage, export, frames, jobs
from dmap.records.selection import Selection, withheld_notes
from dmap.records.weighing import WeighingForm

USUAL_LIMIT, MOST_RECORDS = 1000, 10_000
MEANINGS = {
    "records": "By default incidents, or calls where there are only calls.",
    "category": "A category, group or source code, in any case.",
    "from": "A local date, included.",
    "to": "A local date, included.",
    "last": "Such as 28d, 12w, 6m, 1y or ytd, up to `to` or the complete-through date.",
    "hours": "Such as 22-2, which is 22:00 up to 02:00.",
    "weekdays": "Such as Fri-Sun.",
    "area": "LAYER:NAME, such as beats:12.",
    "within": "A polygon in WKT, or such as 500ft of POINT(-87.91 43.04).",
    "where": "COLUMN:VALUE, on a kept column.",
    "weigh": "With aoristic, a record counts by the share of its window in the hours and weekdays.",
}
SELECTION = WeighingForm(clearance=Clearance()).fields
for _key, _meaning in MEANINGS.items():
    SELECTION[_key].help_text = _meaning
EXPORT = SELECTION | {"format": forms.ChoiceField(choices=[(one[1:], one) for one in files.WRITERS], initial="csv")}


class Counted(Shape):
    title: str
    selection: str = Field(description="Its keys as a link's query, with real dates in place of relative ones.")
    total: int | None = Field(
        description="Of the whole selection: the sum of its records' `count`. Null is no data, which is not zero."
    )
    unlocated: int
    retracted: int = Field(description="Retractions that matched no record. They lower the total.")
    complete_through: date | None
    sources: dict[str, date | None] = Field(description="The complete-through date of each.")
    notes: list[str]
    restricted: bool = Field(description="Whether restricted records are included.")
    revisions: str = Field(description="Changes whenever the data does.")
    invented: bool


class Geometry(Shape):
    type: Literal["Point"]
    coordinates: list[float]


class Feature(Shape):
    type: Literal["Feature"]
    geometry: Geometry | None = Field(description="Null for an unlocated record.")
    properties: dict[str, Any] = Field(description="The columns of an export.")


class Features(Counted):
    type: Literal["FeatureCollection"]
    next: str | None
    features: list[Feature]


class AreaCount(Shape):
    name: str
    count: int | float | None = Field(description="Null is no data.")
    share_inside: float


class ByArea(Counted):
    layer: str
    in_no_area: int = Field(description="With the areas' counts, this makes the total.")
    areas: list[AreaCount]


class PeriodCount(Shape):
    first: date
    last: date
    count: int | float | None = Field(description="Null is no data.")
    whole: bool = Field(description="Whether it is a full period that the data covers. Compare no others.")


class ByPeriod(Counted):
    period: str
    periods: list[PeriodCount]


@route("GET /records", "records", Features, query=SELECTION)
def records(
    request: Call,
    limit: Annotated[int, Query(ge=1, le=MOST_RECORDS)] = USUAL_LIMIT,
    after: Annotated[int, Query(ge=0, lt=2**63, description="Set by `next`.")] = 0,
) -> HttpResponse:
    """The selected records as GeoJSON, a page at a time.

    Follow `next` until it is null. A record that stays in the selection meanwhile comes exactly once.
    """
    with frames.remembering():
        selection = WeighingForm.read(request.GET, request.actor.clearance)
        about = _about(request, selection)
        table, last = export.page(selection, request.actor.clearance, after, limit)
    onward = last and f"{request.path}?{about['selection']}&limit={limit}&after={last}"
    head = json.dumps({"type": "FeatureCollection", **about, "next": onward}, default=str)
    return HttpResponse(f'{head[:-1]}, "features": [\n{files.features(table)}\n]}}\n', content_type="application/json")


@route("POST /exports", "records", runs.Run, status=202, body=EXPORT)
def start_export(request: Call) -> Status:
    """Start an export of the selected records as one file, which shows the data at one moment."""
    return runs.started(request, jobs.start_export(settings.read(request, EXPORT), request.actor))


@route("GET /counts/areas", "counts", ByArea, query=SELECTION)
def counts_by_area(request: Call, layer: Annotated[str, Query(max_length=200)]) -> dict[str, Any]:
    """Count the selected records in each area of a layer, as the map does."""
    with frames.remembering():
        selection, chosen = WeighingForm.read(request.GET, request.actor.clearance), Layer.of_areas(layer)
        counts, about = counting.by_area(selection, request.actor.clearance, chosen), _about(request, selection)
    about["notes"] += counting.left_out_notes(selection, counts)
    left = counts.unlocated + counts.outside
    return about | {"layer": chosen.name, "in_no_area": left, "areas": counts.areas.to_dicts()}


@route("GET /counts/periods", "counts", ByPeriod, query=SELECTION)
def counts_by_period(request: Call, period: Literal["day", "week", "month", "year"] = "month") -> dict[str, Any]:
    """Count the selected records in each period, as the map's histogram does.

    Weeks are counted back from the last day, so that the latest is whole.
    """
    with frames.remembering():
        selection = WeighingForm.read(request.GET, request.actor.clearance)
        if period in ("day", "week") and counting.has_months_only(selection.records):
            raise Refusal(f"Some {selection.records} are dated only to their month. Count by month or year.")
        steps, about = timeline.Steps.of(selection, period), _about(request, selection)
        chart = timeline.histogram(selection, request.actor.clearance, steps, None)
    about["notes"] += [note for note in chart.notes if note.startswith("Left out")]
    periods = [
        {"first": first, "last": last, "count": _plain(count), "whole": steps.is_whole(first, last)}
        for (first, last), count in zip(steps.spans, chart.series[0].values, strict=True)
    ]
    return about | {"period": period, "periods": periods}


def _plain(count: float | None) -> float | None:
    return count if count is None else int(count) if count == int(count) else round(count, 6)


def _about(request: Call, selection: Selection) -> dict[str, Any]:
    clearance, agency = request.actor.clearance, Agency.current()
    covered, counts = coverage.of(selection), counting.by_location(selection, clearance)
    totals = counting.Totals.of(counts)
    left_out = [*withheld_notes(selection.category, clearance), *counting.untimed_notes(selection, clearance)]
    return vars(totals) | {
        "title": selection.describe(),
        "selection": selection.query().urlencode(safe=",:()"),
        "total": totals.total if covered.overlaps or not counts.is_empty() else None,
        "complete_through": covered.through,
        "sources": {source.name: source.complete_through for source in selection.sources_seen(clearance)},
        "notes": [*left_out, *covered.notes],
        "restricted": clearance.restricted,
        "revisions": agency.revisions,
        "invented": agency.is_demo,
    }
