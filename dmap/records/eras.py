"""Which days can be counted, and which can be compared with one another."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from dmap.phrases import day
from dmap.records import coverage, seen
from dmap.records.models import Coverage, Record, Source
from dmap.records.selection import Selection

NO_DATA = -1
SIDE_BY_SIDE_DAYS = 28  # two sources that overlap for less are one feed that changed its system
SMALL_SHARE = 0.03  # of the volume: a smaller source may come and go without moving a total
NEAR_DAYS = 14
LATE_DAYS = 45  # a source that trails the others by more has stopped
THINNING = "The feed thins out just after these dates, so a recent fall may be late reports, and none is marked."


@dataclass(frozen=True)
class Eras:
    first: date
    labels: NDArray  # by day: NO_DATA, or a number for the set of sources that covered it
    notes: list[str]

    def between(self, first: date, last: date) -> NDArray:
        return self.labels[(first - self.first).days : (last - self.first).days + 1]

    def covers(self, first: date, last: date) -> bool:
        return bool((self.between(first, last) != NO_DATA).all())

    def compares(self, first: date, last: date) -> bool:
        return self.covers(first, last) and not np.ptp(self.between(first, last))


def of(kind: str, first: date, last: date) -> Eras:
    """For counting by the day or the week."""
    if not is_by_month(kind, last):
        return of_sources(kind, first, last)
    said = f"These {kind} are dated only by the month, so they cannot be counted by the week."
    return Eras(first, np.full((last - first).days + 1, NO_DATA), [said])


def of_sources(kind: str, first: date, last: date, source_names: tuple[str, ...] = ()) -> Eras:
    """A source that stops or starts beside another would pass for a fall or a rise, as would a half-loaded month."""
    days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    feeds = _feeds(kind, source_names)
    working = np.array([_within(days, coverage.spans_of(source)) for source in feeds], bool).reshape(-1, len(days))
    drops = Coverage.objects.filter(source__in=feeds, kind=kind, state=coverage.State.DROP)
    is_dropped = np.isin(days.astype("M8[M]"), np.array(drops.values_list("month", flat=True), "M8[M]"))
    has_data = working.any(axis=0) & ~is_dropped
    notes = []
    overlaps = working.astype(int) @ working.T - np.diag(working.sum(axis=1))
    beside = (overlaps >= SIDE_BY_SIDE_DAYS).any(axis=1)
    labels = np.unique(working[beside], axis=1, return_inverse=True)[1].ravel() if beside.any() else 0
    for source, its_days, is_beside in zip(feeds, working, beside, strict=True):
        if is_beside and len(differing := np.flatnonzero((its_days != its_days[-1]) & has_data)) and has_data[-1]:
            change = "has data from" if its_days[-1] else "has no data from"
            since = day(days[differing[-1]].item() + timedelta(1))
            named = seen.source_said(source, kind)
            notes.append(f"{named} {change} {since}, so no earlier day is compared with a later one.")
    return Eras(first, np.where(has_data, labels, NO_DATA), notes)


def covers(kind: str, first: date, last: date) -> bool:
    return of(kind, first, last).covers(first, last)


def complete_through(kind: str) -> date | None:
    """The last day that every feed still at work has reached."""
    spans = [(source.covered_from, source.complete_through) for source in _feeds(kind)]
    ends = [(first, last) for first, last in spans if first and last]
    if not ends:
        return None
    leads_from, latest = max(ends, key=lambda span: span[1])
    return min(
        last
        for _, last in ends
        if last == latest or ((latest - last).days <= LATE_DAYS and (last - leads_from).days >= SIDE_BY_SIDE_DAYS)
    )


def thins_out(kind: str, ending: date) -> bool:
    """Whether this day is near the complete-through date and records trickle on after it. A fade starts unseen."""
    through = complete_through(kind)
    if not through or not 0 <= (through - ending).days < NEAR_DAYS:
        return False
    later = Record.objects.filter(kind=kind, local_date__range=(through + timedelta(1), through + timedelta(LATE_DAYS)))
    return later.values("local_date").distinct().count() >= NEAR_DAYS


def _feeds(kind: str, names: tuple[str, ...] = ()) -> list[Source]:
    """The sources, without any that is tiny and only ever ran beside a large one."""
    spans = {source: its for source in Selection(kind, source=names).sources() if (its := coverage.spans_of(source))}

    def rate(source: Source) -> float:
        records = sum(Coverage.objects.filter(source=source, kind=kind).values_list("records", flat=True))
        return records / sum((last - first).days + 1 for first, last in spans[source])

    rates = {source: rate(source) for source in spans}
    return [
        source
        for source, its in spans.items()
        if not any(
            rates[source] < SMALL_SHARE * rates[other] and theirs[0][0] <= its[-1][1] and its[0][0] <= theirs[-1][1]
            for other, theirs in spans.items()
        )
    ]


def _within(days: NDArray, spans: list[coverage.Span]) -> NDArray:
    return np.any([(days >= np.datetime64(first)) & (days <= np.datetime64(last)) for first, last in spans], axis=0)


def is_by_month(kind: str, last: date) -> bool:
    latest = Record.objects.filter(kind=kind, local_date__lte=last).order_by("-local_date")[:200]
    precisions = list(latest.values_list("precision", flat=True))
    return 2 * precisions.count(Record.Precision.MONTH) > len(precisions)
