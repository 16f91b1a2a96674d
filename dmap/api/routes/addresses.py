from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from django.urls import reverse
from ninja import Query
from pydantic import Field

from dmap.agency.models import Agency
from dmap.api.errors import Failure
from dmap.api.gate import Call
from dmap.api.routing import Shape, route
from dmap.errors import Refusal
from dmap.locations.models import Pile
from dmap.lookup import cautions, finding, history, memory, sites, timeline
from dmap.lookup.pages.asking import LONGEST_TEXT

Text = Annotated[str, Query(max_length=LONGEST_TEXT)]
COUNTERPARTS = {"lookup:address": "api:address_history", "lookup:case": "api:case"}


class Hit(Shape):
    label: str
    kind: str
    detail: str
    page: str = Field(description="Its page on the site.")
    link: str | None = Field(description="Its history or its case in the API.")


class Hits(Shape):
    hits: list[Hit]


class Place(Shape):
    key: str
    label: str
    unit: str
    lon: float | None
    lat: float | None
    precision: str
    reason: str
    parcels: list[str]


class Caution(Shape):
    text: str
    reason: str
    address: str
    unit: str
    expires: date


class Tally(Shape):
    ever: int
    year: int = Field(description="In the last 12 months that its kind of data covers.")
    since: int = Field(description="On later days, which are incomplete.")


class Part(Shape):
    id: str
    kind: str
    local_date: date = Field(description="With a `time_precision` of `month`, only its month is known.")
    local_time: str | None = Field(description="HH:MM:SS, on the agency's clock")
    time_precision: str
    when: str = Field(description="Its whole window, for people.")
    categories: list[str]
    codes: list[str]
    initiator: str
    address: str
    unit: str
    disposition: str | None
    count: int


class Entry(Shape):
    """A case, or a record that has none."""

    case: str
    title: str
    alerts: list[str]
    records: list[Part]


class Block(Shape):
    link: str
    last_alert: date | None


class History(Shape):
    place: Place
    reason: str = Field(description="How `q` was read, such as with its spelling corrected.")
    doubtful: bool = Field(description="Whether `q` may mean another place.")
    is_outside: bool = Field(description="Of the jurisdiction, where no records means no data.")
    is_pile: bool = Field(description="It is marked as a station or a default point.")
    cautions: list[Caution]
    complete_through: dict[str, date] = Field(description="A kind of record that is absent here has no data.")
    scope: str
    scopes: dict[str, int] = Field(description="How many entries each part of the place has.")
    block: Block | None = Field(
        description="Records that name only this address's block, and so are not in its history."
    )
    counts: dict[str, Tally]
    categories: dict[str, dict[str, int]]
    total: int = Field(description="Entries, on all pages.")
    entries: list[Entry]
    next: str | None
    invented: bool


@route("GET /addresses", "addresses", Hits)
def search(request: Call, q: Text) -> dict[str, Any]:
    """Search as the site's box does: for addresses, places, case numbers and parcels.

    The likeliest comes first. Names are found only with the clearance for persons.
    """
    hits = finding.suggest(" ".join(q.split()), request.actor.clearance, Agency.current())
    return {"hits": [vars(hit) | {"page": hit.link, "link": _in_api(hit.link)} for hit in hits]}


@route("GET /addresses/history", "addresses", History)
def address_history(
    request: Call,
    q: Text = "",
    key: Text = "",
    unit: Text = "",
    scope: Literal["building", "unit", "parcel"] = "building",
    show: Literal["main", "alerts", "reports", "officer", "administrative"] = "main",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
) -> dict[str, Any]:
    """The cautions, counts and timeline of one place, newest first.

    Give its text as `q`, or its `key` from a search or from geocoding. `scope=parcel` is the rest of its parcel.
    `show=main` lists citizens' calls and all reports.
    """
    clearance, agency, text = request.actor.clearance, Agency.current(), " ".join(q.split())
    site, building = _place(request, text, key, unit.strip().upper(), agency)
    parts = {"building": site.building, "parcel": site.rest_of_parcel} | ({"unit": site.this_unit} if site.unit else {})
    if scope not in parts:
        raise Refusal("scope=unit needs a unit. Give it as unit, or in the address.")
    known = {name: building if name == "building" else history.of(of, clearance, agency) for name, of in parts.items()}
    leading = timeline.leading(parts[scope], known[scope], clearance, agency, show, page)
    total, block = known[scope].entries[show], sites.block_records(site, clearance, agency)
    match = memory.matcher(agency).match(text) if text else None
    onward = request.GET.copy()
    onward["page"] = str(page + 1)
    return {
        "place": site,
        "reason": match.reason if match else "",
        "doubtful": bool(match and match.doubtful),
        "is_outside": sites.is_outside(site, agency),
        "is_pile": Pile.objects.filter(key=site.key).exists(),
        "cautions": cautions.at(site, agency)[0],
        "complete_through": {kind: period.through for kind, period in memory.covered(agency).items()},
        "scope": scope,
        "scopes": {name: one.entries[show] for name, one in known.items()},
        "block": block and {"link": _in_api(block.link), "last_alert": block.last_alert},
        "counts": {sort: tally._asdict() for sort, tally in known[scope].tallies.items()},
        "categories": {sort: dict(sorted(of.items())) for sort, of in sorted(known[scope].categories.items())},
        "total": total,
        "entries": [_entry(entry, agency) for entry in timeline.entries(leading, clearance, agency)],
        "next": f"{request.path}?{onward.urlencode()}" if page * timeline.PAGE < total else None,
        "invented": agency.is_demo,
    }


@route("GET /cases", "addresses", Entry)
def case(request: Call, number: Text) -> dict[str, Any]:
    """The calls, reports and arrests of one case."""
    agency = Agency.current()
    if not (entry := timeline.case(number, request.actor.clearance, agency)):
        raise Failure(404, "No case that this token may see has that number.")
    return _entry(entry, agency)


def _place(request: Call, text: str, key: str, unit: str, agency: Agency) -> tuple[sites.Site, history.History]:
    if key:
        return sites.by_key(key, request.actor.clearance, agency, unit=unit, text=text)
    if not text:
        raise Refusal("Give the address as q, or its key.")
    if not (found := sites.by_text(text, request.actor.clearance, agency)):
        raise Failure(404, f"That is no one known place. For what it may mean, search: {reverse('api:search')}")
    return (replace(found[0], unit=unit), found[1]) if unit else found


def _in_api(link: str) -> str | None:
    """The API's routes take the same keys as these pages."""
    path, _, query = link.partition("?")
    return next((f"{reverse(ours)}?{query}" for page, ours in COUNTERPARTS.items() if reverse(page) == path), None)


def _entry(entry: timeline.Entry, agency: Agency) -> dict[str, Any]:
    parts = [_part(part, agency) for part in entry.parts]
    return {"case": entry.case_number, "title": entry.title, "alerts": entry.alerts, "records": parts}


def _part(part: timeline.Part, agency: Agency) -> dict[str, Any]:
    record = part.record
    return vars(part.codes) | {
        "id": record.key,
        "kind": record.kind,
        "local_date": record.local_date,
        "local_time": None if record.local_hour is None else f"{record.start.astimezone(agency.zone):%H:%M:%S}",
        "time_precision": record.precision,
        "when": part.when,
        "address": record.location.label or record.location.address,
        "unit": record.location.unit,
        "disposition": record.disposition,
        "count": record.weight,
    }
