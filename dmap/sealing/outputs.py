"""Stored outputs: which of them may list what was sealed, and withdrawing them."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any, Self

import polars as pl
from django.core.files.storage import default_storage
from django.db.models import Max, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.http import QueryDict
from django.utils import timezone

from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry
from dmap.errors import Refusal
from dmap.imports import files, stored
from dmap.imports.withholding import searching
from dmap.imports.withholding.marks import Marks
from dmap.imports.withholding.removal import Removed
from dmap.jobs import runner
from dmap.jobs.kinds import Work
from dmap.jobs.models import Run
from dmap.reports import making
from dmap.reports.models import Pack
from dmap.reports.weekly import jobs as weekly
from dmap.reports.weekly import packs
from dmap.sealing import texts

EXPORTS = ("export", "layer")
RESULTS = (making.KIND, "study", "geocode")
TABLES = "tables"
EXPIRY = "expire records"  # in the audit trail
LONGEST_WAIT_S = 600
UNSURE = (
    "Withdrawn on {day}. A case or person has been sealed since it was made, and DMAP cannot be sure "
    "that it does not list them. Make it again to have it without them."
)
SURE = "Withdrawn on {day}, because it mentioned a case or person that is now sealed."
_READING_RECORDS = ("export", making.KIND, "study")
_BUILDING_PACKS = (packs.BUILD, packs.BUILD_WITH_STUDIES, weekly.SCHEDULED)


@dataclass
class Reach:
    """When the removed rows were stored, and enough about them to rule some outputs out. Times are ISO text."""

    since: str
    until: str
    kinds: list[str]
    first: str
    last: str

    @classmethod
    def of(cls, removed: Removed, earlier: dict[str, Any]) -> Self | None:
        changes = [change for change in removed.changes if change.parsed]
        if not changes:
            return cls(**earlier) if earlier else None
        rows = pl.concat(part.select("kind", "local_date") for change in changes for part in change.parsed)
        days = [*map(str, rows["local_date"].drop_nulls()), *filter(None, map(earlier.get, ("first", "last")))]
        times = [change.batch.uploaded.isoformat() for change in changes] + ([earlier["since"]] if earlier else [])
        kinds = sorted({*rows["kind"], *earlier.get("kinds", ())})
        return cls(min(times), "", kinds, min(days, default=""), max(days, default=""))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def has_records(self) -> bool:
        return self.kinds != ["persons"]

    def runs(self) -> list[Run]:
        made = Run.objects.filter(kind__in=_READING_RECORDS, finished__gte=self.since)
        made = made.filter(started__lte=self.until or timezone.now()).exclude(status=Run.Status.WITHDRAWN)
        return [run for run in made if self._may_list(run) and next(stored.under(_folder(run)), None)]

    def _may_list(self, run: Run) -> bool:
        if run.kind == making.KIND:
            return self.has_records or run.sees_persons
        if run.kind == "study":
            return self.has_records and not any(run.parameters.get("set", {}).get("table", ()))
        asked = QueryDict(run.parameters["selection"])
        is_plain = set(asked) <= {"records", "from", "to", "category", "area", "source"}  # a window may reach further
        is_apart = is_plain and (asked.get("from", "") > self.last or "" < asked.get("to", "") < self.first)
        return self.has_records and asked.get("records", self.kinds[0]) in self.kinds and not is_apart

    def packs(self) -> QuerySet[Pack]:
        made = Pack.objects.filter(Q(published=None) | Q(published__gte=self.since))
        made = made.filter(created__lte=self.until or timezone.now())
        return made if self.has_records else made.filter(sees_persons=True)


@dataclass
class Found:
    """Each run and pack, with whether it is known to mention them."""

    runs: dict[Run, bool]
    packs: dict[Pack, bool]
    tables: list[str]


def find(marks: Marks, reach: Reach | None, of: str) -> Found:
    tables = [name for name in stored.under(TABLES) if _mentions(marks, [name])]
    kept = Run.objects.filter(kind__in=(*EXPORTS, *RESULTS)).exclude(status__in=(Run.Status.WITHDRAWN, *runner.OPEN))
    sure = list(kept.filter(id__in=[run.id for run in texts.mentioning(marks, Run)]))
    for run in kept.filter(kind="geocode"):  # a run that was repeated reads the upload of the first
        if _mentions(marks, {*stored.under(_folder(run)), run.parameters.get("upload")}):
            sure.append(run)
    for name in tables:
        digest = name.rpartition("/")[2].partition(".")[0]
        sure += kept.annotate(given=Cast("parameters", TextField())).filter(given__contains=f"#{digest}")
    listed = dict.fromkeys(reach.packs() if reach else (), False) | dict.fromkeys(texts.mentioning(marks, Pack), True)
    found = Found(
        dict.fromkeys(reach.runs() if reach else (), False) | dict.fromkeys(sure, True),
        {pack: is_sure for pack, is_sure in listed.items() if pack.status != Pack.Status.WITHDRAWN},
        tables,
    )
    _add_those_of_expired(found, marks, kept, of)
    return found


def _add_those_of_expired(found: Found, marks: Marks, runs: QuerySet[Run], of: str) -> None:
    """Outputs outlive records that retention has removed. Those leave no `Reach`, so the files are searched."""
    if not (expired := AuditEntry.objects.filter(action=EXPIRY).aggregate(last=Max("at"))["last"]):
        return

    def mentions(folder: str) -> bool:  # a pack's PDF says nothing that its other files do not
        return _mentions(marks, (name for name in stored.under(folder) if not name.endswith((".pdf", ".png"))))

    for run in set(runs.filter(kind__in=_READING_RECORDS, started__lte=expired)) - found.runs.keys():
        is_opaque = run.kind == making.KIND and run.status == Run.Status.DONE  # it is only a PDF
        if (is_opaque and (of == "case" or run.sees_persons)) or mentions(_folder(run)):
            found.runs[run] = False
    for pack in set(Pack.objects.filter(created__lte=expired)) - found.packs.keys():
        if pack.status != Pack.Status.WITHDRAWN and mentions(f"packs/{pack.id}"):
            found.packs[pack] = False


def _mentions(marks: Marks, names: Iterable[str | None]) -> bool:
    with files.scratch() as scratch:
        present = (name for name in names if name and default_storage.exists(name))
        return any(searching.may_mention(marks, stored.as_path(name, scratch)) for name in present)


def stop_readers(marks: Marks, reach: Reach | None, work: Work) -> None:
    """A run that began before the rows went may still see them, and would write them out after the search."""
    geocoding = Run.objects.filter(kind="geocode", status__in=runner.OPEN)
    readers = [run for run in geocoding if _mentions(marks, [run.parameters.get("upload")])]
    if reach:
        kinds = (*_READING_RECORDS, *_BUILDING_PACKS)
        readers += Run.objects.filter(kind__in=kinds, status=Run.Status.RUNNING, started__lte=reach.until)
    for run in readers:
        runner.cancel(run, work.run.actor)
    began = time.monotonic()
    while Run.objects.filter(id__in=[run.id for run in readers], status__in=runner.OPEN).exists():
        if time.monotonic() - began > LONGEST_WAIT_S:
            raise Refusal("A run that began before the seal has not stopped. Finish the seal when it has.")
        work.progress(0.75, "Waiting for earlier runs to stop")
        time.sleep(0.5)


def withdraw(found: Found, actor: Actor, day: str) -> None:
    """The files go at the next `tidy`."""
    for is_sure, reason in ((True, SURE), (False, UNSURE)):
        withdraw_runs([run.id for run, sure in found.runs.items() if sure == is_sure], reason.format(day=day))
        for pack in (pack for pack, sure in found.packs.items() if sure == is_sure):
            packs.withdraw(pack, actor, reason.format(day=day))


def withdraw_runs(ids: Iterable[int], reason: str) -> int:
    return Run.objects.filter(id__in=ids).update(status=Run.Status.WITHDRAWN, error=reason, outputs={}, warnings=[])


def tidy() -> None:
    """Delete the files of what is withdrawn, and those that a killed process left with no run or pack."""
    for folder, model in (("runs", Run), ("packs", Pack)):
        names = [name for name in stored.listed(folder)[0] if name.isdecimal()]
        states = dict(model.objects.filter(id__in=names).values_list("id", "status"))
        for name in names:
            path = f"{folder}/{name}"
            if states.get(int(name)) == "withdrawn" or (int(name) not in states and _is_abandoned(path)):
                stored.erase(path)


def _is_abandoned(folder: str) -> bool:
    """A file can be stored a moment before its run is committed."""
    recently = timezone.now() - timedelta(minutes=10)
    return all(default_storage.get_modified_time(name) < recently for name in stored.under(folder))


def _folder(run: Run) -> str:
    return run.file_name("").rstrip("/")
