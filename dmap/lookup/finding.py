"""What a text in the search box may mean. Anything drawn from records or persons passes `visible_to` first."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.contrib.postgres.search import SearchQuery, SearchVector
from django.db import connection
from django.db.models import Q, QuerySet
from django.urls import reverse
from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import OSA

from dmap import phrases
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase.models import Property
from dmap.locations.corrections import CORRECTED, tidy
from dmap.locations.models import Location
from dmap.lookup import memory, premises, sites, timeline
from dmap.records.models import Person, Record
from dmap.rows import compiled, slot
from geocoding import Candidate, Match

MOST = 8
FEW = 4  # of each other kind
SHORTEST_NUMBER = 5  # fewer digits are the start of an address
MOST_KEYS = 200
MOST_NAMES = 300
LEAST_LIKENESS = 75
_NUMBERED = ("id", "kind", "key", "case_number", "local_date")
_KINDS = {"intersection": "Intersection", "block": "Block", "place": "Place"}
# Steps from one distinct key to the next in the index, however many locations share each. The limit counts only keys
# with a record that may be seen, so a hidden one never pushes another off the list.
_KEYS_FROM = f"""
WITH RECURSIVE found AS (
    SELECT min(key) AS key FROM {Location._meta.db_table} WHERE key >= %s
    UNION ALL
    SELECT (SELECT min(key) FROM {Location._meta.db_table} WHERE key > found.key) FROM found WHERE starts_with(key, %s)
)
SELECT key, label FROM found, LATERAL (
    SELECT label
    FROM (SELECT id, label FROM {Location._meta.db_table} WHERE key = found.key ORDER BY label = '', label) AS place
    WHERE (SELECT true FROM ({{visible}}) AS seen (location) WHERE seen.location = place.id LIMIT 1) LIMIT 1
) AS first
WHERE starts_with(key, %s) LIMIT %s
"""


@dataclass(frozen=True)
class Hit:
    label: str
    kind: str
    link: str
    detail: str = ""
    is_confidential: bool = False  # drawn from records or persons, rather than from the geobase


def suggest(text: str, clearance: Clearance, agency: Agency, names: int = FEW) -> list[Hit]:
    """Likeliest first."""
    if len(text) < 2:
        return []
    match = memory.matcher(agency).match(text)
    places = distinct(_in_geobase(text, match, agency))
    # The geobase may lack an address that the records know, or there may be no geobase.
    recorded = list(_recorded(text, match, clearance, agency, is_loose=not places)) if match.x is None else []
    numbered = list(_numbered(text, clearance, agency, whole=False)) if " " not in text else []
    named = by_name(text, clearance, names)
    room = FEW if named else MOST
    return [*numbered, *distinct([*places[: room - 1], *recorded, *places])[:room], *named]


def by_number(text: str, clearance: Clearance, agency: Agency) -> list[Hit]:
    """The cases, calls and parcels that have exactly this number."""
    return list(_numbered(text, clearance, agency, whole=True))


def by_name(text: str, clearance: Clearance, most: int = FEW) -> list[Hit]:
    """Persons and owners."""
    return list(_named(text, clearance, most)) if clearance.persons else []


def distinct(hits: Iterable[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.link, hit)
    return list(first.values())


def _in_geobase(text: str, match: Match, agency: Agency) -> Iterator[Hit]:
    matcher = memory.matcher(agency)
    is_sure = match.method in (CORRECTED, "exact", "place", "intersection", "block") and not match.doubtful
    found: list[Match | Candidate] = [match] if is_sure else []
    found += match.candidates if match.method == "ambiguous" else []
    for candidate in matcher.gazetteer.suggest(text, MOST):
        ruled = matcher.match(candidate.label)
        found.append(ruled if ruled.method == CORRECTED else candidate)
    for one in [*found, *([match] if match.x is not None else match.candidates[:FEW])]:
        is_place = one.precision == "place"
        unit = match.unit if one.precision in ("address", "interpolated") else ""
        detail = "Not a listed address" if one.precision == "interpolated" else ""
        if is_place and not one.key.startswith(("PLACE ", "PIN ")):
            detail = matcher.gazetteer.geocode(one.key).label
        link = sites.link(one.key, unit=unit, q=one.label if is_place else "")
        yield Hit(one.label + (f", unit {unit}" if unit else ""), _KINDS.get(one.precision, "Address"), link, detail)


def _recorded(text: str, match: Match, clearance: Clearance, agency: Agency, is_loose: bool) -> Iterator[Hit]:
    """Places with a record that this clearance may see. Some sources give no more of an address than its block."""
    block = sites.block_of(sites.Site(match.key, match.key), agency) if is_loose else ""
    labels = _recorded_as(match.key, clearance) | (_keys_like(text, match, clearance) if is_loose else {})
    for key, label in (labels | _recorded_as(block, clearance)).items():
        is_address = label[:1].isdigit() or "&" in label
        link = sites.link(key, unit="" if key == block else match.unit)
        yield Hit(label if is_address else key, "In the records", link, "", True)


def _recorded_as(key: str, clearance: Clearance) -> dict[str, str]:
    first = _keys_from(key, 1, clearance)
    return first if key in first else {}


def _keys_like(text: str, match: Match, clearance: Clearance) -> dict[str, str]:
    """Those that begin as the text does, and then those a slip away."""
    typed = tidy(text)
    wanted = match.key or typed
    labels = _keys_from(wanted, MOST, clearance)
    if len(labels) < MOST:
        first = wanted.partition(" ")[0]
        for start in {f"{first} "} if first.isdecimal() else {wanted[:4], typed[:4]}:
            labels |= _keys_from(start, MOST_KEYS, clearance)
    likeness = {key: max(_likeness(wanted, key), _likeness(typed, key)) for key in labels}
    ranked = sorted(labels, key=lambda key: (-likeness[key], key))
    return {key: labels[key] for key in ranked[:MOST] if likeness[key] >= LEAST_LIKENESS}


def _keys_from(start: str, most: int, clearance: Clearance) -> dict[str, str]:
    """The first keys that begin so and have a visible record, each with its label."""
    if not start:
        return {}
    visible, its_own = _visible_locations(clearance)
    with connection.cursor() as cursor:
        cursor.execute(_KEYS_FROM.format(visible=visible), [start, start, *its_own, start, most])
        return dict(cursor.fetchall())


@cache
def _visible_locations(clearance: Clearance) -> tuple[str, Sequence[Any]]:
    return Record.objects.visible_to(clearance).values("location").query.sql_with_params()


def _likeness(typed: str, key: str) -> float:
    """Of the start of a key, or of its words, so that a direction may be left out. A wrong digit is no slip."""
    if not all(number in key for number in re.findall(r"\d+", typed)):
        return 0
    return max(fuzz.ratio(typed, key[: len(typed)]), 0.95 * fuzz.token_set_ratio(typed, key))


def _numbered(text: str, clearance: Clearance, agency: Agency, whole: bool) -> Iterator[Hit]:
    if not re.search("[0-9]", text) or text.startswith("~"):
        return
    is_exact, hits = whole or len(text) < SHORTEST_NUMBER, []
    for typed in dict.fromkeys([text, text.upper()]):
        last = typed if is_exact else typed + chr(sys.maxunicode)
        for column in ("case_number", "key"):
            for values in _numbers(clearance, column, first=typed, last=last):
                record = Record(**dict(zip(_NUMBERED, values, strict=True)))
                number, day = timeline.case_of(record), record.local_date
                link = timeline.case_link(number) if number else reverse("lookup:record", args=[record.id])
                kind = "Case" if column == "case_number" else timeline.KINDS[record.kind]
                if number or column == "key":
                    hits.append(Hit(getattr(record, column), kind, link, phrases.day(day), True))
    yield from distinct(hits)[:FEW]
    yield from _parcels(text, agency)


@compiled
def _numbers(clearance: Clearance, column: str) -> QuerySet[Record, Any]:
    """These columns sort byte by byte, so all that begin alike lie in one range."""
    between = {f"{column}__gte": slot("first"), f"{column}__lte": slot("last")}
    return Record.objects.visible_to(clearance).filter(**between).order_by(column).values_list(*_NUMBERED)[: 3 * FEW]


def _parcels(text: str, agency: Agency) -> Iterator[Hit]:
    match = memory.matcher(agency).gazetteer.by_parcel(text)
    if match.x is None and (row := Property.objects.filter(parcel=text).defer("shape").first()):
        match = premises.match_of(row, agency)
    elif match.x is None:
        return
    yield Hit(text, "Parcel", sites.link(match.key), match.label)


def _named(text: str, clearance: Clearance, most: int) -> Iterator[Hit]:
    words = re.findall(r"[^\W_]+", text)[:6]
    if len(text) < 3 or not words or max(map(len, words)) < 3 or re.fullmatch(r"[\w-]*\d[\w-]*", text):
        return
    is_numbered = words[0].isdecimal()  # as a company named for its address may be
    people = Person.objects.visible_to(clearance).values_list("name", "identity", "id", "birth_date")
    columns = {"name": people.none() if is_numbered else people, "owner": Property.objects.values_list("owner")}
    found = [_starting(rows, column, words) for column, rows in columns.items()]
    if not any(found) and not is_numbered:
        found = [_a_slip_away(rows, column, words) for column, rows in columns.items()]
    seen: dict[str | int, Hit] = {}
    for name, identity, id_, born in _likest_first(found[0], words):
        if len(seen) < most:
            detail = f"Born {phrases.day(born)}" if born else ""
            seen.setdefault(identity or id_, Hit(name, "Person", reverse("lookup:person", args=[id_]), detail, True))
    yield from seen.values()
    owners = {name.upper(): name for (name,) in _likest_first(found[1], words)}
    for name in list(owners.values())[:most]:
        yield Hit(name, "Owner", f"{reverse('lookup:owner')}?{urlencode({'name': name})}", is_confidential=True)


def _starting(rows: QuerySet[Any, Any], column: str, words: list[str]) -> list[Any]:
    """Rows whose name has words that begin so, in any order."""
    # An initial would make the index gather a twentieth of all names, so it only sifts what the other words find.
    initials = [word for word in words if len(word) < 3 and word.isascii() and max(map(len, words)) >= 3]
    rows = rows.filter(*(Q(**{f"{column}__iregex": rf"\m{initial}"}) for initial in initials))
    rows = rows.alias(words=SearchVector(column, config="simple"))

    def ending(mark: str) -> list[Any]:
        terms = " & ".join(word + mark for word in words if word not in initials)
        return list(rows.filter(Q(words=SearchQuery(terms, search_type="raw", config="simple")))[:MOST_NAMES])

    found = ending(":*")
    return found if len(found) < MOST_NAMES else found + ending("")  # many an Anna Leeds must not crowd out Ann Lee


def _a_slip_away(rows: QuerySet[Any, Any], column: str, words: list[str]) -> list[Any]:
    """With one word misspelt, the others and its first letters still narrow the search."""
    slips = [word for word in words if len(word) >= 4] if len(words) > 1 else []
    tries = [[word[:2] if word is slip else word for word in words] for slip in slips[:3]]
    near = (row for kept in (*tries, [word[:4] for word in words]) for row in _starting(rows, column, kept))
    return [row for row in near if _is_near(words, row[0])]


def _likest_first(found: list[Any], words: list[str]) -> list[Any]:
    found = sorted(set(found), key=str)  # equals come in one order, wherever the database keeps them
    names = [row[0] for row in found]
    ranked = process.extract(
        " ".join(words), names, scorer=fuzz.token_sort_ratio, processor=utils.default_process, limit=None
    )
    return [found[index] for _, _, index in ranked]


def _is_near(words: list[str], name: str) -> bool:
    its = utils.default_process(name).split()
    return all(
        any(min(OSA.distance(word, one), OSA.distance(word, one[: len(word)])) <= len(word) // 4 for one in its)
        for word in map(str.lower, words)
    )
