"""What a text in the search box may mean. Anything drawn from records or persons passes `visible_to` first."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.contrib.postgres.search import SearchQuery, SearchVector
from django.db import connection
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.urls import reverse
from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import OSA

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase.models import Property
from dmap.locations.corrections import CORRECTED, tidy
from dmap.locations.models import Location
from dmap.lookup import memory, premises, sites, timeline
from dmap.records.models import Person, Record
from geocoding import Candidate, Match

MOST = 8
FEW = 4  # of each other kind
SHORTEST_NUMBER = 5  # fewer digits are the start of an address
MOST_KEYS = 400
MOST_NAMES = 300
LEAST_LIKENESS = 75
_KINDS = {"intersection": "Intersection", "block": "Block", "place": "Place"}
# Steps from one distinct key to the next in the index, however many locations share each.
_KEYS_FROM = f"""
WITH RECURSIVE found AS (
    SELECT min(key) AS key FROM {Location._meta.db_table} WHERE key >= %(start)s
    UNION ALL
    SELECT (SELECT min(key) FROM {Location._meta.db_table} WHERE key > found.key) FROM found
    WHERE starts_with(key, %(start)s)
)
SELECT key FROM found WHERE starts_with(key, %(start)s) LIMIT {MOST_KEYS}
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
    keys = [match.key] if match.x is None and match.key else []
    keys += _keys_like(text, match)[: 2 * MOST] if match.x is None and not places else []
    recorded = list(_recorded(keys, match.unit, clearance)) if keys else []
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


def _keys_like(text: str, match: Match) -> list[str]:
    """Among the keys of all locations, whoever may see them."""
    typed = tidy(text)
    wanted = match.key or typed
    first = wanted.partition(" ")[0]
    starts = {f"{first} "} if first.isdecimal() else {wanted[:4], typed[:4]}
    keys: set[str] = set()
    with connection.cursor() as cursor:
        for start in {*starts, wanted}:
            cursor.execute(_KEYS_FROM, {"start": start})
            keys.update(key for (key,) in cursor.fetchall())
    likeness = {key: max(_likeness(wanted, key), _likeness(typed, key)) for key in keys}
    return sorted((key for key in keys if likeness[key] >= LEAST_LIKENESS), key=lambda key: (-likeness[key], key))


def _recorded(keys: list[str], unit: str, clearance: Clearance) -> Iterator[Hit]:
    """Those of the keys that have a record which this clearance may see."""
    seen = Record.objects.visible_to(clearance).filter(location=OuterRef("id")).values("id")[:1]
    rows = Location.objects.alias(seen=Subquery(seen)).filter(key__in=keys, seen__isnull=False)
    labels = dict(rows.order_by("key").distinct("key").values_list("key", "label"))
    for key in keys:
        if key in labels:
            is_address = labels[key][:1].isdigit() or "&" in labels[key]
            yield Hit(labels[key] if is_address else key, "In the records", sites.link(key, unit=unit), "", True)


def _likeness(typed: str, key: str) -> float:
    """Of the start of a key, or of its words, so that a direction may be left out. A wrong digit is no slip."""
    if not all(number in key for number in re.findall(r"\d+", typed)):
        return 0
    return max(fuzz.ratio(typed, key[: len(typed)]), 0.95 * fuzz.token_set_ratio(typed, key))


def _numbered(text: str, clearance: Clearance, agency: Agency, whole: bool) -> Iterator[Hit]:
    if not re.search("[0-9]", text) or text.startswith("~"):
        return
    lookup = "exact" if whole or len(text) < SHORTEST_NUMBER else "startswith"
    visible = Record.objects.visible_to(clearance).only("kind", "key", "case_number", "local_date")
    hits = []
    for typed in dict.fromkeys([text, text.upper()]):
        for column in ("case_number", "key"):
            for record in visible.filter(**{f"{column}__{lookup}": typed}).order_by(column)[: 3 * FEW]:
                number, day = timeline.case_of(record), record.local_date
                link = timeline.case_link(number) if number else reverse("lookup:record", args=[record.id])
                kind = "Case" if column == "case_number" else timeline.KINDS[record.kind]
                if number or column == "key":
                    hits.append(Hit(getattr(record, column), kind, link, f"{day.day} {day:%b %Y}", True))
    yield from distinct(hits)[:FEW]
    yield from _parcels(text, agency)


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
    if not words[0].isdecimal():
        people = Person.objects.visible_to(clearance).values_list("name", "identity", "id", "birth_date")
        seen: dict[str | int, Hit] = {}
        for name, identity, id_, born in _alike(people, "name", words):
            detail = f"Born {born.day} {born:%b %Y}" if born else ""
            seen.setdefault(identity or id_, Hit(name, "Person", reverse("lookup:person", args=[id_]), detail, True))
        yield from list(seen.values())[:most]
    owners = {name.upper(): name for (name,) in _alike(Property.objects.values_list("owner"), "owner", words)}
    for name in list(owners.values())[:most]:
        yield Hit(name, "Owner", f"{reverse('lookup:owner')}?{urlencode({'name': name})}", is_confidential=True)


def _alike(rows: QuerySet[Any, Any], column: str, words: list[str]) -> list[Any]:
    """Rows whose name has words that begin so, in any order; failing that, those a slip or two away."""

    def beginning(kept: list[str]) -> list[Any]:
        query = SearchQuery(" & ".join(f"{word}:*" for word in kept), search_type="raw", config="simple")
        return list(rows.alias(words=SearchVector(column, config="simple")).filter(Q(words=query))[:MOST_NAMES])

    found = beginning(words)
    if not found and not words[0].isdecimal():
        # With one word misspelt, the others and its first letters still narrow the search.
        tries = [[word[:2] if word is slip else word for word in words] for slip in words if len(words) > 1]
        near = [row for kept in tries[:3] for row in beginning(kept)] + beginning([word[:4] for word in words])
        found = [row for row in near if _is_near(words, row[0])]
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
