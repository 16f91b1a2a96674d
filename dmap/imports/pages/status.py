"""The data status page, where admins land, and each source's own page."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Address, Area, Attributes, Feature, Jurisdiction, Layer, Parcel, Place, Property, Street
from dmap.imports import health, watching
from dmap.imports.pages import controls
from dmap.imports.pages.batches import is_readable
from dmap.imports.reading import RECORD_KINDS
from dmap.jobs.models import Schedule
from dmap.records import coverage
from dmap.records.fields import Day
from dmap.records.models import Batch, Code, Person, Source

MOST_LOADS = 10


@dataclass(frozen=True)
class Step:
    title: str
    why: str
    link: str
    done: bool
    needed: bool = False


@allow(Role.ADMIN)
def status(request: HttpRequest) -> HttpResponse:
    agency, clearance = Agency.current(), signed_in(request).clearance
    feeds = [health.of(source, clearance) for source in Source.objects.filter(kind__in=RECORD_KINDS)]
    layers = _layers()
    has_records = any(feed.source.covered_from for feed in feeds)
    steps = _steps(agency, {layer["kind"] for layer in layers}, has_records)
    waiting = Batch.objects.filter(status=Batch.Status.WAITING)
    persons = dict(Person.objects.visible_to(clearance).values_list("source").annotate(rows=Count("*")))
    context = {
        "steps": steps,
        "steps_left": sum(not step.done for step in steps),
        "has_records": has_records,
        "waiting": _loads(request, waiting),
        "waiting_count": waiting.count(),
        "feeds": feeds,
        "persons": [(source, persons.get(source.id, 0)) for source in Source.objects.filter(kind="persons")],
        "layers": layers,
        "jurisdiction": Jurisdiction.objects.defer("shape").first(),
    }
    return render(request, "imports/status.html", context)


def _steps(agency: Agency, layers: set[str], has_records: bool) -> list[Step]:
    def upload(kind: str) -> str:
        return f"{reverse('imports:upload')}?kind={kind}"

    zone = Step(
        "Set the time zone",
        "Every date and hour is read on your agency's clock.",
        reverse("imports:settings"),
        bool(agency.timezone),
        needed=True,
    )
    boundary = Step(
        "Import the boundary",
        "It frames the map, and what lies outside it reads “no data”.",
        upload("boundary"),
        "boundary" in layers,
    )
    addresses = Step(
        "Import address points",
        "They place each record at its building, and let officers search for any address.",
        upload("addresses"),
        bool(layers & {"addresses", "parcels"}),
    )
    streets = Step(
        "Import streets",
        "They place intersections and blocks, and draw the base map.",
        upload("streets"),
        "streets" in layers,
    )
    areas = Step(
        "Import areas", "Beats, districts or tracts, for counts and rates.", upload("areas"), "areas" in layers
    )
    records = Step(
        "Import incidents or calls",
        "Take the extract as your records or dispatch system writes it.",
        upload("incidents"),
        has_records,
        needed=True,
    )
    codes = Step(
        "Review the codes",
        "Each has a suggested category. Those that may be sensitive are restricted until you say otherwise.",
        reverse("imports:categories"),
        has_records and 2 * Code.objects.filter(reviewed=True).count() >= Code.objects.count(),  # new ones keep coming
    )
    backup = Step(
        "Turn on the daily backup",
        "Corrections, cautions and the audit trail exist nowhere else.",
        reverse("backups:backups"),
        Schedule.objects.filter(kind="backup").exists(),
    )
    return [zone, boundary, addresses, streets, areas, records, codes, backup]


def _layers() -> list[dict[str, Any]]:
    sizes: dict[int, int] = {}
    for model in (Address, Parcel, Property, Street, Area, Attributes, Place, Feature):
        sizes |= dict(model.objects.values_list("layer").annotate(rows=Count("*")))
    sources = {(source.kind, source.name): source for source in Source.objects.all()}
    return [
        {"kind": layer.kind, "name": layer.name, "size": size, "source": sources.get((layer.kind, layer.name))}
        for layer in Layer.objects.all()
        if (size := sizes.get(layer.id))
    ]


class ThroughForm(forms.Form):
    through = Day()


@allow(Role.ADMIN)
def source_page(request: HttpRequest, source_id: int) -> HttpResponse:
    source, error = get_object_or_404(Source, id=source_id), ""
    if request.method == "POST":
        try:
            _state_through(request, source)
        except Refusal as refusal:
            error = str(refusal)
        else:
            return redirect("imports:source", source.id)
    context = {
        "source": source,
        "feed": health.of(source, signed_in(request).clearance) if source.kind in RECORD_KINDS else None,
        "batches": _loads(request, Batch.objects.filter(kind=source.kind, source_name=source.name)),
        "folder": watching.folder_of(source),
        "error": error,
    }
    return render(request, "imports/source.html", context, status=400 if error else 200)


def _loads(request: HttpRequest, batches: QuerySet[Batch]) -> list[tuple[Batch, str]]:
    """Each with its error, if this admin may read it, since it can quote a row."""
    return [
        (batch, controls.named(batch.run.error) if batch.run and is_readable(request, batch) else "")
        for batch in batches.select_related("run")[:MOST_LOADS]
    ]


def _state_through(request: HttpRequest, source: Source) -> None:
    form = ThroughForm(request.POST)
    day: date | None = None
    if "proposed" not in request.POST:
        if not form.is_valid() or not form.cleaned_data["through"]:
            raise Refusal(f'"{request.POST.get("through", "")[:40]}" is not a date. Write it as 2026-07-31.')
        day = form.cleaned_data["through"]
    with revisions.writing():
        source.refresh_from_db()
        before = source.complete_through
        coverage.state_through(source, day, Agency.current().today)
        revisions.raise_data()
        audit.log(request, "set complete-through", f"source {source.id}: {before} -> {source.complete_through}")
    messages.success(request, "The complete-through date is saved.")


urlpatterns = [
    path("", status, name="status"),
    path("sources/<int:source_id>/", source_page, name="source"),
]
