"""What is recorded at one address in one period, and which of its days have data."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from django.db.models import Max, Sum

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.lookup import history, memory, patterns, sites, timeline
from dmap.lookup.history import History
from dmap.lookup.scopes import Scope
from dmap.records import coverage
from dmap.records.categories import Described
from dmap.records.selection import Selection
from dmap.reports.subject import Subject

MOST_ENTRIES = 10_000  # some 300 pages, which take a gigabyte to set
# By `history.SORTS`: what is counted, and what is shown apart.
NOUNS = {"citizen": "citizen call", "incidents": "offence report", "arrests": "arrest"}
APART = {"officer": "Officers' own checks and stops", "administrative": "Administrative calls"}


def period(
    subject: Subject, first: date | None, last: date | None, clearance: Clearance, agency: Agency
) -> tuple[date, date]:
    """Left open, it takes in the last 12 months of every kind of record, and anything since."""
    years = [(figure.first, figure.through) for figure in patterns.figures(History(), agency)]
    years = years or [memory.last_days(agency, "calls")]
    if last:
        first = first or date.fromordinal(max(last.toordinal() - memory.YEAR_DAYS + 1, 1))
    else:
        records = replace(subject.site.this_unit, last=agency.today).records(clearance, agency)
        latest = records.aggregate(day=Max("local_date"))["day"]
        first = first or min(begins for begins, _ in years)
        last = max(day for day in (first, latest, *(through for _, through in years)) if day)
    if first > last:
        raise Refusal(f"The period ends ({last}) before it begins ({first}).")
    return first, last


@dataclass(frozen=True)
class Dossier:
    subject: Subject
    first: date
    last: date
    clearance: Clearance
    agency: Agency

    @cached_property
    def scope(self) -> Scope:
        return replace(self.subject.site.this_unit, first=self.first, last=self.last)

    @cached_property
    def known(self) -> History:
        return history.of(self.scope, self.clearance, self.agency)

    @cached_property
    def covered(self) -> dict[str, coverage.Covered]:
        """By sort, for the kinds of record that the agency has."""
        kinds = memory.covered(self.agency)
        return {sort: coverage.of(self.selection(sort)) for sort in NOUNS if patterns.KIND_OF[sort] in kinds}

    @cached_property
    def entries(self) -> list[timeline.Entry]:
        if (count := self.known.entries["main"]) > MOST_ENTRIES:
            raise Refusal(
                f"{self.subject.label} has {count:,} calls and cases in this period, and a dossier lists at most "
                f"{MOST_ENTRIES:,}. Choose a shorter period."
            )
        return timeline.of(self.scope, self.clearance, self.agency)

    def count(self, sort: str) -> int:
        return self.known.tallies[sort].ever

    def selection(self, sort: str) -> Selection:
        """The same records, anywhere."""
        initiator = ("citizen",) if sort == "citizen" else ()
        return Selection(patterns.KIND_OF[sort], first=self.first, last=self.last, initiator=initiator)

    def spans(self, sort: str) -> list[coverage.Span]:
        """The runs of days in the period that have data. Outside the jurisdiction none has."""
        if not (covered := self.covered.get(sort)) or not (covered.first and covered.through):
            return []
        if sites.is_outside(self.subject.site, self.agency):
            return []
        starts = [covered.first, *(high + coverage.DAY for _, high in covered.gaps)]
        ends = [*(low - coverage.DAY for low, _ in covered.gaps), covered.through]
        clipped = ((max(start, self.first), min(end, self.last)) for start, end in zip(starts, ends, strict=True))
        return [(start, end) for start, end in clipped if start <= end]

    def has_data(self, sort: str) -> bool:
        return bool(self.spans(sort) or self.count(sort))

    def calls(self, initiator: str) -> list[tuple[Described, int]]:
        """How many there are of each type."""
        records = self.scope.records(self.clearance, self.agency).filter(kind="calls")
        sums = Counter(dict(records.values_list("codeset").annotate(total=Sum("weight"))))
        codes = memory.described(self.agency, set(sums))
        return [(codes[id_], total) for id_, total in sums.most_common() if codes[id_].initiator == initiator]
