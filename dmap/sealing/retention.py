"""How long each kind of thing is kept, what a period would remove, and removing it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from dmap import bulk, phrases
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditText
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.imports import stored
from dmap.imports.models import Period
from dmap.imports.withholding import expired, removal, rules
from dmap.jobs import runner
from dmap.jobs.kinds import Work
from dmap.jobs.models import Run
from dmap.records.models import Batch, Person
from dmap.reports.models import Pack
from dmap.reports.weekly import packs
from dmap.sealing import clearing, orphans, outputs

JOB = "retention"
FOR_EVER = "forever"
KEPT = {
    "calls": ("Calls", "By their latest date. One dated only by its month stays until all of that month is past."),
    "incidents": ("Incidents", "With the arrest and supplemental reports that came in their files."),
    "arrests": ("Arrests", "Those imported as arrests."),
    "persons": ("Persons", "By their own date, or else their case's latest."),
    "originals": ("Original uploads", "With their rejected rows. Undo does not need them."),
    "exports": ("Exports", "They can be made again."),
    "outputs": ("Results", "Studies, address reports and geocoded tables."),
    "packs": ("Weekly packs", "Published ones too."),
    "tables": ("Ready tables", "Those uploaded for a study."),
    "audit": ("Typed text in the audit trail", "At least a year. The entries themselves are never deleted."),
}
DEFAULTS = {"exports": "30d"}
_UNITS = {"d": ("day", 1), "mo": ("month", 365 / 12), "y": ("year", 365)}
_EXPIRED = "Withdrawn on {day}, at the end of its retention period."


def lengths() -> dict[str, str]:
    return dict.fromkeys(KEPT, "") | DEFAULTS | dict(Period.objects.values_list("what", "length"))


def parse(what: str, text: str) -> str:
    """Such as "7 years", "18 months", "90d" or "forever", as `Period.length`."""
    said = text.strip().lower()
    if said.replace(" ", "") in ("", FOR_EVER):
        return ""
    found = re.fullmatch(r"([0-9]{1,5}) *(?:(d)(?:ays?)?|(mo)(?:nths?)?|(y)(?:ears?)?)", said)
    if not found:
        raise Refusal(f'"{text}" is not a period. Write it as 90 days, 18 months, 7 years or {FOR_EVER}.')
    count, unit = int(found[1]), found[2] or found[3] or found[4]
    days = round(count * _UNITS[unit][1])
    if what == "audit" and days < 365 + (unit == "d"):
        raise Refusal("The audit trail's text is kept for at least a year.")
    if not 1 <= days <= 36_500:
        raise Refusal(f"A period runs from 1 day to 100 years. To keep everything, write {FOR_EVER}.")
    return f"{count}{unit}"


def said(length: str) -> str:
    found = re.fullmatch(r"(\d+)(\w+)", length)
    return phrases.counted(int(found[1]), _UNITS[found[2]][0]).replace(",", "") if found else FOR_EVER


@transaction.atomic
def save(chosen: Mapping[str, str], actor: Actor) -> None:
    for what, before in lengths().items():
        if chosen[what] != before:
            Period.objects.update_or_create(what=what, defaults={"length": chosen[what]})
            audit.log(actor, "set retention", f"{what}: {said(before)} to {said(chosen[what])}")


@dataclass(frozen=True)
class Line:
    label: str
    period: str
    cutoff: date | None  # the first day that is kept
    count: int


def preview(chosen: Mapping[str, str]) -> list[Line]:
    cutoffs = _cutoffs(chosen)
    return [
        Line(label, said(chosen[what]), cutoffs.get(what), _count(what, cutoffs[what]) if what in cutoffs else 0)
        for what, (label, _) in KEPT.items()
    ]


def _cutoffs(chosen: Mapping[str, str]) -> dict[str, date]:
    today = Agency.current().today
    return {what: Period.cutoff(length, today) for what, length in chosen.items() if length}


def _count(what: str, cutoff: date) -> int:
    if what == "persons":
        persons = bulk.read(
            Person.objects.values_list("case_number", "local_date"), {"case": pl.String, "day": pl.Date}
        )
        return expired.dated(persons).filter(pl.col("last") < cutoff).height
    if what in rules.KINDS:
        return expired.records_past(cutoff).filter(source__kind=what).count()
    return len(_old_tables(cutoff)) if what == "tables" else _old(what, cutoff).count()


def _moment(day: date) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(Agency.current().timezone or "UTC"))


def _old(what: str, cutoff: date) -> QuerySet[Any]:
    before = _moment(cutoff)
    runs = Run.objects.filter(finished__lt=before).exclude(status__in=(Run.Status.WITHDRAWN, *runner.OPEN))
    return {
        "originals": Batch.objects.filter(uploaded__lt=before).exclude(original=""),
        "exports": runs.filter(kind__in=outputs.EXPORTS, outputs__has_key="download"),
        "outputs": runs.filter(kind__in=outputs.RESULTS),
        "packs": Pack.objects.filter(created__lt=before)
        .exclude(published__gte=before)
        .exclude(status=Pack.Status.WITHDRAWN),
        "audit": AuditText.objects.filter(entry__at__lt=before),
    }[what]


def _old_tables(cutoff: date) -> list[str]:
    return [name for name in stored.under(outputs.TABLES) if default_storage.get_modified_time(name) < _moment(cutoff)]


def apply(work: Work) -> str:
    """Remove what is past its period, and say how much."""
    with clearing.changing(work):
        cutoffs = _cutoffs(lengths())
        removed = removal.remove(expired.Expired(cutoffs), work.progress)
        orphans.drop_locations(removed)
        counts = dict.fromkeys(cutoffs, 0)
        for source, outcome in removed.outcomes.items():
            counts[source.kind] += outcome.removed
        if any(change.parsed for change in removed.changes):
            audit.log(work.run.actor, outputs.EXPIRY, f"run {work.run.id}")
        work.progress(0.8, "Removing outputs")
        for what in cutoffs.keys() - set(rules.KINDS):
            counts[what] = _expire(what, cutoffs[what], work.run.actor)
        done = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing"
        audit.log(work.run.actor, "apply retention", f"run {work.run.id}: removed {done}")
    if removed.outcomes:
        clearing.clear_copies()
    return f"Removed: {done}."


def _expire(what: str, cutoff: date, actor: Actor) -> int:
    reason = _EXPIRED.format(day=phrases.day(Agency.current().today))
    if what == "tables":
        for name in (names := _old_tables(cutoff)):
            default_storage.delete(name)
        return len(names)
    old = _old(what, cutoff)
    if what == "originals":
        old.filter(status=Batch.Status.WAITING).update(report=None)  # its preview shows rows
        return old.update(original="", rejected="none")
    if what == "packs":
        for pack in old:
            packs.withdraw(pack, actor, reason)
        return len(old)
    return old.delete()[0] if what == "audit" else outputs.withdraw_runs(old.values_list("id", flat=True), reason)
