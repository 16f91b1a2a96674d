"""Who lives at a place and who was involved in events there. These are never mixed, and neither are roles."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from django.db.models import Case, OuterRef, Q, Subquery, When
from django.db.models.functions import Coalesce

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.locations.models import Location
from dmap.lookup import history, memory, timeline
from dmap.lookup.scopes import Scope
from dmap.records.models import Person, Record

MOST_ROWS = 3000
MOST_RESIDENTS = 40
# In the order shown. Only a role that says nothing else is sorted; "V/S" or "victim's employer" stays as written.
ROLES = {
    "victim": re.compile(r"v|vic|vict|victims?", re.I),
    "arrestee": re.compile(r"arr|arrested|arrestee", re.I),
    "suspect": re.compile(r"sus|susp|suspects?|offender", re.I),
    "witness": re.compile(r"wit|witness", re.I),
}
OTHER = "other"
_PREFERRED = ("incidents", "arrests", "calls", "supplements")  # the first of these that a case has dates and places it


@dataclass(frozen=True)
class Involvement:
    """Someone's role in one case."""

    person: Person  # with the residence that this report gave
    day: date | None
    about: str  # the case's categories
    place: Location | None  # where the case took place

    @property
    def role(self) -> str:
        return _role_of(self.person.role)

    @property
    def said(self) -> str:
        return self.role.capitalize() if self.role != OTHER else self.person.role or "Role not given"

    @property
    def link(self) -> str:
        return timeline.case_link(self.person.case_number)


@dataclass(frozen=True)
class Resident:
    here: Involvement  # the latest report that gives this address
    later: Involvement | None  # a later one that gives another
    roles: list[tuple[str, int, int]]  # each role, with its cases here and elsewhere

    @property
    def repeats(self) -> list[str]:
        return [role for role, here, elsewhere in self.roles if role in ("victim", "arrestee") and here + elsewhere > 1]


def in_cases(numbers: Iterable[str], clearance: Clearance, agency: Agency) -> list[Involvement]:
    return _involvements(Q(case_number__in=list(numbers)), clearance, agency)


def involved(
    scope: Scope, known: history.History, page: int, clearance: Clearance, agency: Agency
) -> tuple[list[Involvement], bool]:
    """Those named in a page of the place's cases, and whether there are older ones."""
    leading = timeline.leading(scope, known, clearance, agency, "cases", page)
    numbers = Record.objects.visible_to(clearance).filter(id__in=leading).values_list("case_number", flat=True)
    return in_cases(filter(None, numbers), clearance, agency), page * timeline.PAGE < known.entries["cases"]


def of_person(person: Person, clearance: Clearance, agency: Agency) -> list[Involvement]:
    return _involvements(Q(identity=person.identity) if person.identity else Q(id=person.id), clearance, agency)


def by_role(involvements: list[Involvement]) -> dict[str, list[Involvement]]:
    groups = {role: [one for one in involvements if one.role == role] for role in (*ROLES, OTHER)}
    return {role: group for role, group in groups.items() if group}


def residents(scope: Scope, as_of: date, clearance: Clearance, agency: Agency) -> tuple[list[Resident], bool]:
    """Those who had given this address as their home by a date, the latest first, and whether there are more."""
    home = Q(location__key=scope.key) & (Q(location__unit=scope.unit) if scope.unit else Q())
    latest: dict[str | int, _Mention] = {}
    for one in _mentions(home, as_of, clearance):
        latest.setdefault(one.identity or one.id, one)
    shown = list(latest.values())[:MOST_RESIDENTS]
    pasts = defaultdict(list)
    for one in _mentions(Q(identity__in=[one.identity for one in shown if one.identity]), as_of, clearance):
        pasts[one.identity].append(one)
    lines = [(here, *_past(here, pasts.get(here.identity, [here]), scope)) for here in shown]
    wanted = [one.id for here, later, _ in lines for one in (here, later) if one]
    told = {one.person.id: one for one in _involvements(Q(id__in=wanted), clearance, agency)}
    found = [Resident(told[here.id], told[later.id] if later else None, roles) for here, later, roles in lines]
    return found, len(latest) > len(shown)


class _Mention(NamedTuple):
    """As much of an involvement as counting needs, so that every one can be read."""

    id: int
    identity: str | None
    case_number: str
    role: str | None
    home: str
    unit: str
    day: date | None
    place: str | None


def _mentions(condition: Q, as_of: date, clearance: Clearance) -> list[_Mention]:
    """Newest first."""
    preference = Case(*(When(kind=kind, then=rank) for rank, kind in enumerate(_PREFERRED)))
    report = Record.objects.visible_to(clearance).filter(case_number=OuterRef("case_number"))
    report = report.order_by(preference, "start", "id")
    day = Coalesce("local_date", Subquery(report.values("local_date")[:1]))
    place = Subquery(report.values("location__key")[:1])
    rows = Person.objects.visible_to(clearance).filter(condition).order_by("-case_number", "id")
    columns = ("id", "identity", "case_number", "role", "location__key", "location__unit")
    found = (_Mention(*row) for row in rows.values_list(*columns, day, place))
    by_then = (one for one in found if one.day is None or one.day <= as_of)
    return sorted(by_then, key=lambda one: one.day or date.min, reverse=True)


def _past(here: _Mention, past: list[_Mention], scope: Scope) -> tuple[_Mention | None, list[tuple[str, int, int]]]:
    """A later report that gives another home, and each role's cases here and elsewhere."""

    def is_elsewhere(one: _Mention) -> bool:
        return bool(one.home) and (one.home != scope.key or bool(scope.unit and one.unit not in ("", scope.unit)))

    later = (one for one in past if one.day and here.day and one.day > here.day and is_elsewhere(one))
    cases = {(_role_of(one.role), one.case_number, one.place == scope.key) for one in past}
    counts = Counter((role, is_here) for role, _, is_here in cases)
    roles = [(role, counts[role, True], counts[role, False]) for role in (*ROLES, OTHER)]
    return next(later, None), [role for role in roles if role[1] + role[2]]


def _role_of(written: str | None) -> str:
    return next((role for role, words in ROLES.items() if words.fullmatch((written or "").strip())), OTHER)


def _involvements(condition: Q, clearance: Clearance, agency: Agency) -> list[Involvement]:
    """Newest first."""
    rows = Person.objects.visible_to(clearance).filter(condition).select_related("location").defer("location__point")
    people = list(rows.order_by("-case_number", "id")[:MOST_ROWS])
    cases = Record.objects.visible_to(clearance).filter(case_number__in={person.case_number for person in people})
    place = (f"location__{name}" for name in ("key", "label", "address", "unit"))
    cases = cases.select_related("location").only("case_number", "kind", "start", "local_date", "codeset", *place)
    reports: dict[str | None, Record] = {}
    for record in sorted(cases[: 5 * MOST_ROWS], key=lambda one: (_PREFERRED.index(one.kind), one.start, one.id)):
        reports.setdefault(record.case_number, record)
    codes = memory.described(agency, {record.codeset_id for record in reports.values()})
    found = []
    for person in people:
        if report := reports.get(person.case_number):
            about = ", ".join(codes[report.codeset_id].categories)
            found.append(Involvement(person, person.local_date or report.local_date, about, report.location))
        else:
            found.append(Involvement(person, person.local_date, "", None))
    return sorted(found, key=lambda one: one.day or date.min, reverse=True)
