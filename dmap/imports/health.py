"""How a source of records is doing: its months, what is wrong with it, and a chart of both."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

import polars as pl

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.records import coverage, seen
from dmap.records.coverage import State
from dmap.records.models import Batch, Code, Coverage, Source

MONTHLY_PATIENCE_DAYS = 45  # a month's extract, and a fortnight to make it
MOST_BARS, FEWEST_BARS = 240, 12
SAID = {
    State.WHOLE: "complete",
    State.PARTIAL: "partly covered",
    State.DROP: "sudden drop",
    State.GAP: "no data",
    State.STRAY: "incomplete",
}


@dataclass(frozen=True)
class Month:
    month: date
    records: int
    state: State
    # Its bar, in percent of the chart.
    x: float
    width: float
    height: float

    @property
    def y(self) -> float:
        return round(100 - self.height, 2)

    @property
    def said(self) -> str:
        return SAID[self.state]


@dataclass(frozen=True)
class Health:
    source: Source
    records: int
    months: list[Month]
    outside: int  # records dated outside the charted months
    gaps: list[str]
    days_behind: int | None  # only when that is more than the source's files usually leave
    unreviewed: int
    unreviewed_restricted: int

    @property
    def drops(self) -> list[date]:
        return [month.month for month in self.months if month.state == State.DROP]

    @property
    def highest(self) -> int:
        return max(month.records for month in self.months)

    @property
    def legend(self) -> list[tuple[State, str]]:
        shown = {month.state for month in self.months}
        return [(state, said) for state, said in SAID.items() if state in shown]

    @property
    def ticks(self) -> list[Month]:
        """The months to label: at most six, and Januaries if there are years enough."""
        step = next(step for step in (1, 2, 3, 6, 12, 24, 60) if len(self.months) <= 6 * step)
        due = [each for each in self.months if (each.month.year * 12 + each.month.month - 1) % step == 0]
        spaced = due[::2] if step == 1 else due
        return [each for each in spaced if each.x < 88] or self.months[:1]


def of(source: Source, clearance: Clearance) -> Health:
    agency = Agency.current()
    counts = seen.by_month(source, clearance)
    months = _months(source, counts, agency.today)
    unreviewed = source.codes.filter(reviewed=False)
    return Health(
        source=source,
        records=sum(counts.values()),
        months=months,
        outside=sum(counts.values()) - sum(month.records for month in months),
        gaps=[coverage.said_span(gap) for gap in reversed(coverage.gaps_of(source))],
        days_behind=_days_behind(source, agency.today),
        unreviewed=unreviewed.count(),
        unreviewed_restricted=unreviewed.filter(Code.in_group("restricted")).count(),
    )


def _months(source: Source, counts: dict[date, int], today: date) -> list[Month]:
    if not source.covered_from or not source.complete_through:
        return []
    # A month has a row for each kind of report, and a drop in any of them is shown.
    states: dict[date, State] = {}
    for month, state in Coverage.objects.filter(source=source).values_list("month", "state"):
        if states.get(month) != State.DROP:
            states[month] = State(state)
    fading = [month for month in counts if month <= min(today, source.complete_through + timedelta(365))]
    last = max([source.complete_through, *fading])
    charted = pl.date_range(source.covered_from.replace(day=1), last, "1mo", eager=True).to_list()[-MOST_BARS:]
    slot, highest = 100 / max(len(charted), FEWEST_BARS), max(1, *(counts.get(month, 0) for month in charted))
    months = []
    for index, month in enumerate(charted):
        records, state = counts.get(month, 0), states.get(month, State.STRAY)
        height = 100 if state == State.GAP else max(100 * records / highest, 2 * (records > 0))
        width = slot if state == State.GAP else 0.8 * slot
        months.append(Month(month, records, state, round(index * slot, 3), round(width, 3), round(height, 2)))
    return months


def _days_behind(source: Source, today: date) -> int | None:
    """A source whose files come daily or weekly is late sooner than a monthly one."""
    if not source.complete_through:
        return None
    successors = Source.objects.filter(kind=source.kind, covered_from__gt=source.complete_through - coverage.QUARTER)
    if successors.filter(covered_from__gt=source.covered_from, proposed_through__gt=source.complete_through).exists():
        return None  # it was replaced, as when an agency changes its records system
    days = list(source.batches.filter(status=Batch.Status.LIVE).dates("uploaded", "day", "DESC")[:9])
    waits = [(later - earlier).days for later, earlier in pairwise(days)]
    patience = 1.5 * median(waits) + 7 if len(waits) >= 4 else MONTHLY_PATIENCE_DAYS
    behind = (today - source.complete_through).days
    return behind if behind > patience else None
