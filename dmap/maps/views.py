import io
from dataclasses import replace
from typing import Any

from django.core.cache import cache
from django.core.paginator import Paginator
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.jobs import runner
from dmap.maps import choices, described, downloads, filters, listing, overlays, saving, timeline
from dmap.maps.choices import Choice
from dmap.maps.models import SavedView
from dmap.maps.shows import areas
from dmap.maps.turns import in_turn
from dmap.maps.window import Window
from dmap.records import counting, coverage, drawn, frames
from dmap.records.selection import Selection

AUDIT_AGAIN_S = 600  # panning over one selection is one look at it
FIGURES_PER_PAGE = 100


@allow(Role.OFFICER)
def page(request: HttpRequest) -> HttpResponse:
    """The frame. Its script asks the other views for whatever the address bar holds."""
    user, rated = signed_in(request), areas.with_population()
    layers = overlays.offered()
    context = {
        "kinds": choices.kinds(user.clearance),
        "choices": choices,
        "area_layers": {layer.name: layer.name.casefold() in rated for layer in Layer.objects.filter(kind="areas")},
        "overlays": layers,
        "has_streets": any(layer.kind == "streets" for layer in layers.values()),
        "distance": "500ft" if Agency.current().units == Agency.Units.FEET else "150m",
        "views": SavedView.objects.open_to(user),
    }
    return render(request, "maps/map.html", context)


@allow(Role.OFFICER)
@in_turn
@frames.remembering()
def marks(request: HttpRequest) -> HttpResponse:
    """The map's description; with `summary`, also the filters as they were understood, and the totals."""
    choice = _audited_choice(request)
    shown = described.shown(choice, Window.parse(request.GET))
    answer = {"map": shown.map.to_json(), "follows_view": shown.follows_view, "scale_notes": shown.scale_notes}
    if "summary" in request.GET:
        answer |= {"filters": filters.understood(request.GET, choice), "summary": _summary(request, choice, shown)}
    return _json(answer)


@allow(Role.OFFICER)
@in_turn
def overlay(request: HttpRequest) -> HttpResponse:
    return _json({"map": overlays.draw(request.GET.get("name", ""), Window.parse(request.GET)).to_json()})


@allow(Role.OFFICER)
@in_turn
def options(request: HttpRequest) -> HttpResponse:
    """What may be typed: the names nearest to a `street`, or the choices of the further filters."""
    if "street" in request.GET:
        return _json({"streets": drawn.street_names(request.GET.get("street", ""), 12)})
    clearance = signed_in(request).clearance
    return _json(filters.further_options(Selection.parse(request.GET, clearance).records, clearance))


@allow(Role.OFFICER)
@in_turn
@frames.remembering()
def records(request: HttpRequest) -> HttpResponse:
    """The selected records: in a `box`, `at` a location's point, in a `unit` of the view, `unlocated`, or else all.

    With `other`, those of the period compared with. With `rows`, as a table.
    """
    return _records(request)


def _records(request: HttpRequest) -> HttpResponse:
    choice = Choice.parse(request.GET, signed_in(request).clearance)
    if "other" in request.GET and choice.other:
        choice = replace(choice, selection=choice.other, other=None, measure="count")
    part, number = listing.Part.parse(request.GET, choice), listing.page_number(request.GET)
    entries, has_more = listing.page(choice, part, number)
    ids = ",".join(str(entry.record.id) for entry in entries)
    audit.log(request, "view records", ids and f"records {ids}", text=request.GET.urlencode(safe=",:"))
    context = {"heading": part.heading, "entries": entries, "number": number, "has_more": has_more}
    return _html(request, "maps/rows.html" if "rows" in request.GET else "maps/records.html", context)


@allow(Role.OFFICER)
@in_turn
@frames.remembering()
def table(request: HttpRequest) -> HttpResponse:
    """The figures of a view that counts by some unit, highest first."""
    choice = _audited_choice(request)
    if choice.show not in described.UNITS:
        return _records(request)
    units = described.UNITS[choice.show](choice)
    rows, _ = units.figures()
    paged = Paginator(range(len(rows)), FIGURES_PER_PAGE).get_page(request.GET.get("page"))
    shown = rows[paged.start_index() - 1 : paged.end_index()] if len(rows) else rows
    listed = shown.with_columns(name=units.names(shown["unit"])).to_dicts()
    context = {"choice": choice, "units": units, "columns": rows.columns, "rows": listed, "page": paged}
    return _html(request, "maps/table.html", context)


@allow(Role.OFFICER)
@in_turn
@frames.remembering()
def times(request: HttpRequest) -> HttpResponse:
    """The histogram of the whole period, and the week of the step shown; with a `box`, of the records in it."""
    choice = _audited_choice(request)
    period, among = choice.whole or choice.selection, downloads.in_box(request.GET, choice)
    steps = timeline.Steps.of(period)
    context = {
        "chart": timeline.histogram(period, choice.clearance, steps, among),
        "week": timeline.week(choice.selection, choice.clearance, among),
    }
    spans = [(*span, timeline.said(span)) for span in steps.spans]
    return _json({"html": render_to_string("maps/times.html", context, request), "steps": spans})


@allow(Role.ANALYST)
@require_safe
@in_turn
def download(request: HttpRequest) -> FileResponse:
    what, ending = request.GET.get("what", "map"), request.GET.get("format", "")
    content = downloads.make(request.GET, signed_in(request), what, ending)
    audit.log(request, "export", f"{what} as {ending}", text=request.GET.urlencode(safe=",:"))
    name = f"{'invented-' * Agency.current().is_demo}{what}.{ending}"
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=name)


@allow(Role.ANALYST)
@require_POST
def export_layer(request: HttpRequest) -> HttpResponse:
    """A whole layer of the geobase is large, so a worker writes it."""
    name, ending = request.GET.get("name", ""), request.POST.get("format", "")
    overlays.named(name)
    if ending not in (formats := (*downloads.LAYERS, *downloads.TABLES)):
        raise Refusal(f'"{ending}" is not a format. Choose from: {", ".join(formats)}.')
    run = runner.submit("layer", f"Export. The layer {name}", Actor.of(request), {"name": name, "ending": ending})
    return redirect("jobs:run", run.id)


@allow(Role.OFFICER)
@require_POST
@transaction.atomic
def save(request: HttpRequest) -> HttpResponse:
    given = request.POST
    view = saving.save(signed_in(request), given.get("name", ""), given.get("query", ""), "shared" in given)
    audit.log(request, "save view", f"view {view.id}", text=view.query)
    return _saved(request)


@allow(Role.OFFICER)
@require_POST
@transaction.atomic
def forget(request: HttpRequest, number: int) -> HttpResponse:
    user = signed_in(request)
    views = SavedView.objects.open_to(user) if user.holds(Role.ADMIN) else SavedView.objects.filter(owner=user)
    get_object_or_404(views, id=number).delete()
    audit.log(request, "delete view", f"view {number}")
    return _saved(request)


def _saved(request: HttpRequest) -> HttpResponse:
    return _html(request, "maps/saved.html", {"views": SavedView.objects.open_to(signed_in(request))})


def _json(answer: dict[str, Any]) -> HttpResponse:
    return JsonResponse(answer, json_dumps_params={"separators": (",", ":")})


def _html(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    return _json({"html": render_to_string(template, context, request)})


def _audited_choice(request: HttpRequest) -> Choice:
    user = signed_in(request)
    choice = Choice.parse(request.GET, user.clearance)
    compared = f"&compare={choice.other.first}" if choice.other else ""
    stepped = f"&step={choice.selection.first}" if choice.whole else ""
    asked = (choice.whole or choice.selection).query().urlencode() + compared + stepped
    key = f"last-map:{user.id}"
    if cache.get(key) != asked:
        audit.log(request, "view map", text=asked)
        cache.set(key, asked, AUDIT_AGAIN_S)
    return choice


def _summary(request: HttpRequest, choice: Choice, shown: described.Shown) -> str:
    selection = choice.selection
    context = {
        "choice": choice,
        "title": shown.map.title,
        "total": described.total(choice, selection),
        "totals": counting.totals(selection, choice.clearance),
        "covered": coverage.of(selection),
        "notes": [note for note in shown.map.notes if note not in shown.scale_notes],
        "has_table": choice.show in described.UNITS,
        "query": selection.query(),
        "study_query": Selection(**vars(selection)).query(),
    }
    return render_to_string("maps/summary.html", context, request)
