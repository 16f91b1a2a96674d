"""Records joined by case, for people to read."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.urls import reverse

from dmap import phrases, rows
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.locations.models import Location
from dmap.lookup import history, memory
from dmap.lookup.scopes import Scope
from dmap.maps.listing import when
from dmap.records.categories import Described
from dmap.records.models import Record, Version

PAGE = 20
LISTED_PARTS = 6
MOST_PARTS = 200  # of one case
KINDS = {"calls": "Call", "incidents": "Offence report", "arrests": "Arrest", "supplements": "Supplemental report"}
_CALLS = {"officer": "Officer-initiated call", "administrative": "Administrative call"}
_PLACE = ("id", "address", "lon", "lat", "precision", "reason", "label", "key", "unit", "doubtful")


@dataclass(frozen=True)
class Part:
    record: Record  # with its location
    codes: Described
    when: str

    @property
    def kind(self) -> str:
        own = KINDS[self.record.kind]
        return _CALLS.get(self.codes.initiator, own) if self.record.kind == "calls" else own

    @property
    def types(self) -> str:
        return "; ".join(self.codes.codes) or "No type given"

    @property
    def number(self) -> str:
        """The source's own id, if it has one."""
        return "" if self.record.key.startswith("~") else self.record.key

    @property
    def is_alert(self) -> bool:
        return self.record.weight > 0 and bool(self.codes.groups & history.ALERT_GROUPS)

    @property
    def kept(self) -> list[tuple[str, object]]:
        return [(name, value) for name, value in (self.record.extra or {}).items() if value not in (None, "")]


@dataclass(frozen=True)
class Entry:
    """A case, or a record that has none."""

    lead: Part  # its latest event in the scope
    parts: list[Part]  # wherever they took place: calls, offence reports, arrests, then supplements

    @property
    def case_number(self) -> str:
        return case_of(self.lead.record)

    @property
    def title(self) -> str:
        """The offences that were reported, failing that what the call or arrest was for."""
        reports = [part for part in self.parts if part.record.kind == "incidents"] or [self.lead]
        return ", ".join(dict.fromkeys(name for part in reports for name in part.codes.categories)) or "No category"

    @property
    def alerts(self) -> list[str]:
        groups = {group for part in self.parts if part.record.weight > 0 for group in part.codes.groups}
        return [group for group in ("violent", "weapons", "domestic") if group in groups]

    @property
    def lines(self) -> list[tuple[Part, str, str]]:
        """The first parts, each with a heading that gives its day and place where those differ, and its types."""
        lead, lines = self.lead.record, []
        for part in self.parts[:LISTED_PARTS]:
            day, place, heading = part.record.local_date, part.record.location, part.kind
            heading += f", {phrases.day(day)}" if day != lead.local_date else ""
            heading += f", at {place.label or place.key}" if place.key not in ("", lead.location.key) else ""
            lines.append((part, heading, part.types if len(part.types) <= 200 else f"{part.types[:199]}…"))
        return lines

    @property
    def unlisted(self) -> int:
        return max(len(self.parts) - LISTED_PARTS, 0)

    @property
    def has_arrest(self) -> bool:
        return any(part.record.kind == "arrests" for part in self.parts)

    @property
    def link(self) -> str:
        return case_link(self.case_number) if self.case_number else reverse("lookup:record", args=[self.lead.record.id])


def case_of(record: Record) -> str:
    return record.case_number if record.case_number and re.search(history.REAL_CASE, record.case_number) else ""


def case_link(number: str) -> str:
    return f"{reverse('lookup:case')}?{urlencode({'number': number})}"


def of(scope: Scope, clearance: Clearance, agency: Agency, stream: str = "main") -> list[Entry]:
    """Every entry of one of `history.STREAMS`, newest first."""
    return entries(history.leading_records(scope, clearance, agency, stream), clearance, agency)


def leading(
    scope: Scope, known: history.History, clearance: Clearance, agency: Agency, stream: str, page: int
) -> list[int]:
    """The records that lead one page of entries."""
    records = known.newest.get(stream, [])
    if len(records) < min(page * PAGE, known.entries[stream]):
        records = history.leading_records(scope, clearance, agency, stream)
    return records[(page - 1) * PAGE : page * PAGE]


def entries(ids: list[int], clearance: Clearance, agency: Agency) -> list[Entry]:
    """The entry that each of these records leads."""
    leads = {part.record.id: part for part in _parts(_of_ids(clearance, ids=ids) if ids else [], agency)}
    cases = list({case_of(part.record) for part in leads.values()} - {""})
    by_case: dict[str | int, dict[int, Part]] = defaultdict(dict)
    most = MOST_PARTS * 2 ** len(cases).bit_length()  # rounded up, so that few statements are kept
    others = _parts(_of_cases(clearance, most, cases=cases, ids=ids) if cases else [], agency)
    for part in [*others, *leads.values()]:
        by_case[case_of(part.record) or part.record.id][part.record.id] = part
    found = (leads[record] for record in ids if record in leads)
    return [Entry(lead, sorted(by_case[case_of(lead.record) or lead.record.id].values(), key=_order)) for lead in found]


def case(number: str, clearance: Clearance, agency: Agency) -> Entry | None:
    parts = sorted(_parts(_of_cases(clearance, MOST_PARTS, cases=[number], ids=[]), agency), key=_order)
    return Entry(parts[0], parts) if parts else None


def _order(part: Part) -> tuple[int, datetime, int]:
    return list(KINDS).index(part.record.kind), part.record.start, part.record.id


def _parts(found: list[tuple], agency: Agency) -> list[Part]:
    """Of the rows of `_with_places`."""
    records = []
    for values in found:
        record = rows.instance(Record, values[: -len(_PLACE)])
        record.location = rows.instance(Location, values[-len(_PLACE) :], _PLACE)
        record.extra = record.extra and json.loads(record.extra)
        records.append(record)
    codes = memory.described(agency, {record.codeset_id for record in records})
    return [Part(record, codes[record.codeset_id], when(record, agency.zone)) for record in records]


def _with_places(clearance: Clearance) -> QuerySet[Record, Any]:
    own = (field.attname for field in Record._meta.concrete_fields)
    return Record.objects.visible_to(clearance).values_list(*own, *(f"location__{name}" for name in _PLACE))


@rows.compiled
def _of_ids(clearance: Clearance) -> QuerySet[Record, Any]:
    return _with_places(clearance).filter(id__in=rows.slots("ids", "bigint"))


@rows.compiled
def _of_cases(clearance: Clearance, most: int) -> QuerySet[Record, Any]:
    """Apart from those with these ids."""
    chosen = _with_places(clearance).filter(case_number__in=rows.slots("cases", "text"))
    return chosen.exclude(id__in=rows.slots("ids", "bigint"))[:most]


def earlier_versions(entry: Entry, clearance: Clearance, agency: Agency) -> dict[int, list[tuple[Version, Part]]]:
    """By record id, what earlier files said. A version is restricted by its own codes, flag and case."""
    current = {(part.record.source_id, part.record.kind, part.record.key): part.record for part in entry.parts}
    versions = Version.objects.filter(key__in=[key for _, _, key in current], codeset__isnull=False)
    found = defaultdict(list)
    for version in versions.select_related("batch", "location", "codeset").order_by("-batch__as_of", "-batch__turn"):
        record = current.get((version.batch.source_id, version.kind, version.key))
        if record and (clearance.restricted or not _is_restricted(version, record, clearance)):
            was = _as_record(version)
            codes = memory.described(agency, {was.codeset_id})[was.codeset_id]
            found[record.id].append((version, Part(was, codes, when(was, agency.zone))))
    return found


def _is_restricted(version: Version, record: Record, clearance: Clearance) -> bool:
    if version.values.get("flagged") or (version.codeset and version.codeset.restricted):
        return True
    number = version.values.get("case_number")
    if number in (None, record.case_number):
        return False
    other = Record.objects.filter(case_number=number)
    return other.exists() and not other.visible_to(clearance).exists()


def _as_record(version: Version) -> Record:
    names = ("start", "end", "precision", "disposition", "weight", "case_number")
    fields = (Record._meta.get_field(name) for name in names)
    values = {field.name: field.to_python(version.values.get(field.name)) for field in fields}  # type: ignore[union-attr]
    return Record(kind=version.kind, key=version.key, codeset=version.codeset, location=version.location, **values)
