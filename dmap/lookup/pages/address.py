"""The address page, and the page of a bare point."""

import re
from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dmap import rows
from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.agency import projection
from dmap.geobase.models import Property
from dmap.locations.models import PRECISIONS
from dmap.lookup import cautions, finding, history, memory, nearby, patterns, persons, premises, sites, timeline
from dmap.lookup.history import History
from dmap.lookup.models import Watch
from dmap.lookup.pages import search
from dmap.lookup.pages.asking import PERIODS, RADII, Asking
from dmap.lookup.scopes import Scope
from dmap.lookup.sites import Site
from geocoding import Match

ALERTS_SHOWN = 3
NEIGHBOURS_LISTED = 8


@allow(Role.OFFICER)
def address(request: HttpRequest) -> HttpResponse:
    asking = Asking.of(request)
    key, typed, clearance, agency = asking.exact("key"), asking.text("q"), asking.clearance, asking.agency
    if key:
        found = sites.by_key(key, clearance, agency, unit=asking.text("unit").upper(), text=typed)
        return _page(asking, *found)
    if not typed:
        return redirect("lookup:search")
    audit.log(request, "search", text=typed)
    place = sites.by_text(typed, clearance, agency)
    numbered = [] if place and " " in typed else finding.by_number(typed, clearance, agency)
    if len(numbered) == 1 and not place:
        return redirect(numbered[0].link)
    # A name may be a street's or a shop's as well as a person's.
    if numbered or not place or (place[0].precision == "place" and finding.by_name(typed, clearance)):
        return search.results(asking, typed)
    return _page(asking, *place, typed=typed)


def _page(asking: Asking, site: Site, building: History, typed: str = "") -> HttpResponse:
    request, clearance, agency = asking.request, asking.clearance, asking.agency
    tab = asking.choice("tab", PANELS, "history")
    if tab == "persons" and not clearance.persons:
        raise PermissionDenied
    action = "view persons at address" if tab == "persons" else "view address"
    audit.log(request, action, tab, text=site.label + (f", unit {site.unit}" if site.unit else ""))
    current, past = cautions.at(site, agency)
    parcel = history.of(site.rest_of_parcel, clearance, agency)
    match = memory.matcher(agency).match(typed) if typed else None
    watched = _watches(user=signed_in(request).id, key=site.key, unit=site.unit)
    context = {
        "agency": agency,
        "site": site,
        "here": site.link,
        "tab": tab,
        "match": match if match and (match.doubtful or not _is_as_typed(typed, match)) else None,
        "searched": typed,
        "precision": PRECISIONS[site.precision],
        "is_outside": sites.is_outside(site, agency),
        "is_pile": site.key in memory.piles(agency),
        "places": premises.places_at(site, agency),
        "cautions": current,
        "past_cautions": past,
        "building": building,
        "parcel": parcel,
        "on_block": sites.block_records(site, clearance, agency),
        "alerts": timeline.entries(building.newest.get("alerts", [])[:ALERTS_SHOWN], clearance, agency),
        "figures": patterns.figures(building, agency),
        "watch": next((rows.instance(Watch, values) for values in watched), None),
    }
    return render(request, f"lookup/{tab}.html", context | PANELS[tab](asking, site, building, parcel))


@rows.compiled
def _watches() -> QuerySet[Watch]:
    return Watch.objects.filter(user=rows.slot("user"), key=rows.slot("key"), unit=rows.slot("unit"))


def _is_as_typed(typed: str, match: Match) -> bool:
    """Whether nothing was changed or dropped. A direction or street type that was only left out needs no remark."""
    words = set(re.findall(r"\w+", typed.upper())) - {"AND", "AT", "OF", "BLK"}
    return match.method == "exact" or words <= set(re.findall(r"\w+", match.label))


def _scopes(asking: Asking, site: Site, building: History, parcel: History) -> tuple[dict[str, Any], Scope, History]:
    """The parts of the place that can be chosen, and the chosen one."""
    clearance, agency = asking.clearance, asking.agency
    whole = "Whole building" if site.unit else "This address" if site.precision == "address" else "This place"
    options = {"building": (whole, site.building, building)}
    if site.unit:
        unit = (f"Unit {site.unit}", site.this_unit, history.of(site.this_unit, clearance, agency))
        options = {"unit": unit} | options
    if not parcel.is_empty:
        options["parcel"] = ("Rest of the parcel", site.rest_of_parcel, parcel)
    chosen = asking.choice("scope", options, next(iter(options)))
    listed = [(name, label, known.entries["main"]) for name, (label, _, known) in options.items()]
    return {"scope": chosen, "scopes": listed}, *options[chosen][1:]


def _history(asking: Asking, site: Site, building: History, parcel: History) -> dict[str, Any]:
    context, scope, known = _scopes(asking, site, building, parcel)
    charts = [patterns.by_month(known, sort, asking.agency) for sort in ("citizen", "incidents")]
    return (context | asking.timeline(scope, known)) | {
        "units": [(unit, count, sites.link(site.key, unit=unit)) for unit, count in building.units.items()],
        "categories": patterns.by_category(known),
        "charts": [chart for chart in (*charts, patterns.by_hour(known)) if chart],
    }


def _nearby(asking: Asking, site: Site, *histories: History) -> dict[str, Any]:
    if site.point is None:
        return {}
    (radius, metres), days = asking.radius(), asking.choice("days", PERIODS, "90")
    scope = site.nearby(metres, int(days))
    known = history.of(scope, asking.clearance, asking.agency)
    around = nearby.neighbours(site.point, known, asking.agency)
    return asking.timeline(scope, known) | {
        "radius": radius,
        "radii": {text: _length(asking, text) for text in (*RADII[asking.agency.units], radius)},
        "within": _length(asking, radius),
        "days": days,
        "periods": PERIODS,
        "spans": {kind: memory.last_days(asking.agency, kind, int(days)) for kind in memory.covered(asking.agency)},
        "neighbours": around[:NEIGHBOURS_LISTED],
        "is_cut": known.place_count > len(known.places),
        "map": nearby.map_of(site.point, metres, around, asking.agency),
    }


def _length(asking: Asking, text: str) -> str:
    return projection.show_length(projection.parse_length(text), asking.agency)


def _property(asking: Asking, site: Site, *histories: History) -> dict[str, Any]:
    found, count = premises.properties_at(site, asking.agency)
    owner = found[0].owner if found else None
    number, clearance, agency = asking.page(), asking.clearance, asking.agency
    others, total = premises.holdings(owner, clearance, agency, apart_from=found, page=number) if owner else ([], 0)
    has_assessor = bool(found) or Property.objects.exists()
    context = {"properties": found, "property_count": count, "owner": owner, "has_assessor": has_assessor}
    return context | holdings_context(others, total, number)


def holdings_context(holdings: list[premises.Holding], total: int, number: int) -> dict[str, Any]:
    has_more = number * premises.HOLDINGS_PAGE < total
    return {"holdings": holdings, "holding_count": total, "number": number, "has_more": has_more}


def _persons(asking: Asking, site: Site, building: History, parcel: History) -> dict[str, Any]:
    clearance, agency, as_of = asking.clearance, asking.agency, asking.day("as_of")
    context, scope, known = _scopes(asking, site, building, History())
    residents, more_residents = persons.residents(scope, as_of, clearance, agency)
    involved, more_cases = persons.involved(scope, known, asking.page(), clearance, agency)
    return context | {
        "as_of": as_of,
        "residents": [one for one in residents if not one.later],
        "moved": [one for one in residents if one.later],
        "more_residents": more_residents,
        "roles": persons.by_role(involved),
        "number": asking.page(),
        "has_more": more_cases,
    }


PANELS: dict[str, Callable[..., dict[str, Any]]] = {
    "history": _history,
    "nearby": _nearby,
    "property": _property,
    "persons": _persons,
}


@allow(Role.OFFICER)
def point(request: HttpRequest) -> HttpResponse:
    """A phone's position can be a house or two out, so the nearest addresses are offered and none is assumed."""
    asking = Asking.of(request)
    (lon, lat), agency = asking.point(), asking.agency
    audit.log(request, "view nearby", text=f"{lon:.6f}, {lat:.6f}")
    site = Site("", f"{lat:.5f}, {lon:.5f}", lon=lon, lat=lat)
    context: dict[str, Any] = {"agency": agency, "site": site, "is_outside": sites.is_outside(site, agency)}
    if (accuracy := asking.text("accuracy")).isdecimal():
        context["accuracy"] = projection.show_length(int(accuracy[:7]), agency)
    if sites.is_in_reach(site, agency):
        near = premises.addresses_near(lon, lat, agency)
        warned = cautions.keys_with_one([match.key for match, _ in near], agency)
        context["addresses"] = [
            (one.label, sites.link(one.key), projection.show_length(far, agency) if far else "", one.key in warned)
            for one, far in near
        ]
        context |= _nearby(asking, site)
    return render(request, "lookup/point.html", context)
