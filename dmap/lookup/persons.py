"""Who lives at a place and who was involved in events there. These are never mixed, and neither are roles."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from django.db.models import Q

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


@dataclass(frozen=True)
class Involvement:
    """Someone's role in one case."""

    person: Person  # with the residence that this report gave
    day: date | None
    about: str  # the case's categories
    place: Location | None  # where the case took place

    @property
    def role(self) -> str:
        written = (self.person.role or "").strip()
        return next((role for role, words in ROLES.items() if words.fullmatch(written)), OTHER)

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
    given = [one for one in _involvements(home, clearance, agency) if _by(one, as_of)]
    latest: dict[str | int, Involvement] = {}
    for one in given:
        latest.setdefault(one.person.identity or one.person.id, one)
    shown = dict(list(latest.items())[:MOST_RESIDENTS])
    pasts = defaultdict(list)
    for one in _involvements(Q(identity__in=[who for who in shown if isinstance(who, str)]), clearance, agency):
        if _by(one, as_of):
            pasts[one.person.identity].append(one)
    found = [_resident(here, pasts.get(here.person.identity, [here]), scope) for here in shown.values()]
    return found, len(latest) > len(shown)


def _by(one: Involvement, as_of: date) -> bool:
    return one.day is None or one.day <= as_of


def _resident(here: Involvement, past: list[Involvement], scope: Scope) -> Resident:
    def is_elsewhere(home: Location) -> bool:
        return bool(home.key) and (home.key != scope.key or bool(scope.unit and home.unit not in ("", scope.unit)))

    later = (one for one in past if one.day and here.day and one.day > here.day and is_elsewhere(one.person.location))
    cases = {(one.role, one.person.case_number, bool(one.place and one.place.key == scope.key)) for one in past}
    counts = Counter((role, is_here) for role, _, is_here in cases)
    roles = [(role, counts[role, True], counts[role, False]) for role in (*ROLES, OTHER)]
    return Resident(here, next(later, None), [role for role in roles if role[1] + role[2]])


def _involvements(condition: Q, clearance: Clearance, agency: Agency) -> list[Involvement]:
    """Newest first. A case is dated and placed by its offence report, failing that its arrest, then its call."""
    rows = Person.objects.visible_to(clearance).filter(condition).select_related("location").defer("location__point")
    people = list(rows.order_by("-case_number", "id")[:MOST_ROWS])
    cases = Record.objects.visible_to(clearance).filter(case_number__in={person.case_number for person in people})
    place = (f"location__{name}" for name in ("key", "label", "address", "unit"))
    cases = cases.select_related("location").only("case_number", "kind", "start", "local_date", "codeset", *place)
    reports: dict[str | None, Record] = {}
    preferred = ("incidents", "arrests", "calls", "supplements")
    for record in sorted(cases[: 5 * MOST_ROWS], key=lambda one: (preferred.index(one.kind), one.start, one.id)):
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
