from typing import Any

from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.maps import areas, choices, listing, pins
from dmap.maps.choices import Choice
from dmap.records import counting, coverage
from dmap.records.selection import Selection

AUDIT_AGAIN_S = 600  # panning over one selection is one look at it
AREAS_PER_PAGE = 100


@allow(Role.OFFICER)
def page(request: HttpRequest) -> HttpResponse:
    """The frame. Its script asks `marks` for whatever the address bar holds."""
    rated = areas.with_population()
    context = {
        "kinds": choices.kinds(signed_in(request).clearance),
        "periods": choices.PERIODS,
        "measures": choices.MEASURES,
        "layers": {layer.name: layer.name.casefold() in rated for layer in Layer.objects.filter(kind="areas")},
    }
    return render(request, "maps/map.html", context)


@allow(Role.OFFICER)
def marks(request: HttpRequest) -> HttpResponse:
    """The map's description; with `summary`, also the filters as they were understood, and the totals."""
    choice = _audited_choice(request)
    totals: counting.Totals | counting.AreaCounts
    if choice.layer:
        figures = areas.figures(choice, choice.layer)
        described, totals, notes = areas.describe(choice, choice.layer, figures), figures.counts, figures.notes
    else:
        window, counts = pins.Window.parse(request.GET), counting.by_location(choice.selection, choice.clearance)
        described, totals = pins.describe(choice, counts, window), counting.Totals.of(counts)
        notes = counting.left_out_notes(choice.selection, totals)
    answer: dict[str, Any] = {"map": described.to_json()}
    if "summary" in request.GET:
        answer |= {"filters": _filters(choice), "summary": _summary(request, choice, totals, notes)}
    return JsonResponse(answer, json_dumps_params={"separators": (",", ":")})


@allow(Role.OFFICER)
def records(request: HttpRequest) -> HttpResponse:
    """The selected records in a `box`, or `in` an area of the layer, or else the unlocated ones."""
    choice = Choice.parse(request.GET, signed_in(request).clearance)
    part, number = listing.Part.parse(request.GET, choice), listing.page_number(request.GET)
    entries, has_more = listing.page(choice, part, number)
    ids = ",".join(str(entry.record.id) for entry in entries)
    audit.log(request, "view records", ids and f"records {ids}", text=request.GET.urlencode(safe=",:"))
    context = {"heading": part.heading, "entries": entries, "number": number, "has_more": has_more}
    return JsonResponse({"html": render_to_string("maps/records.html", context, request)})


@allow(Role.OFFICER)
def table(request: HttpRequest) -> HttpResponse:
    """The choropleth's figures, highest first."""
    choice = _audited_choice(request)
    if choice.layer is None:
        raise Refusal("A table needs an area layer. Choose one under Show.")
    rows = areas.figures(choice, choice.layer).rows
    ordered = rows.sort(choice.measure, "count", descending=True, nulls_last=True, maintain_order=True)
    context = {
        "choice": choice,
        "has_rates": rows["residents"].is_not_null().any(),
        "page": Paginator(ordered.to_dicts(), AREAS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return JsonResponse({"html": render_to_string("maps/table.html", context, request)})


def _audited_choice(request: HttpRequest) -> Choice:
    user = signed_in(request)
    choice = Choice.parse(request.GET, user.clearance)
    asked, key = choice.selection.query().urlencode(), f"last-map:{user.id}"
    if cache.get(key) != asked:
        audit.log(request, "view map", text=asked)
        cache.set(key, asked, AUDIT_AGAIN_S)
    return choice


def _filters(choice: Choice) -> dict[str, Any]:
    selection = choice.selection
    groups, names = choices.category_options(selection.records, choice.clearance)
    return {
        "values": {
            "records": selection.records,
            "period": choice.period,
            "from": selection.first or "",
            "to": selection.last or "",
            "layer": choice.layer.name if choice.layer else "",
            "measure": choice.measure,
        },
        "chosen": selection.category,
        "groups": groups,
        "categories": names,
    }


def _summary(
    request: HttpRequest, choice: Choice, totals: counting.Totals | counting.AreaCounts, notes: list[str]
) -> str:
    selection = choice.selection
    on_form = Selection(selection.records, selection.category, selection.first, selection.last)
    context = {
        "choice": choice,
        "total": choice.counted(totals.total),
        "totals": totals,
        "covered": coverage.of(selection),
        "notes": notes,
        "query": selection.query(),
        "plain_query": on_form != selection and on_form.query().urlencode(),
    }
    return render_to_string("maps/summary.html", context, request)
