"""A history in figures and words: how often, how fresh, which categories, months and hours. There is no score."""

import calendar
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from dmap.agency.models import Agency
from dmap.lookup import memory
from dmap.lookup.history import History, Tally
from dmap.records.coverage import Covered

NOUNS = {"citizen": "Citizen calls", "incidents": "Incidents", "arrests": "Arrests"}
KIND_OF = {"citizen": "calls", "incidents": "incidents", "arrests": "arrests"}
STALE_DAYS = 7
MONTHS = 24
STRETCH_HOURS = 4
FEWEST_FOR_HOURS = 10
TALL = 48  # the tallest bar, in the chart's own units


@dataclass(frozen=True)
class Figure:
    noun: str
    kind: str
    tally: Tally
    first: date  # of the last 12 months of data
    through: date
    is_whole: bool  # whether all those days have data
    is_stale: bool
    period: Covered

    @property
    def has_gaps(self) -> bool:
        return not self.period.is_whole(self.first, self.through)


@dataclass(frozen=True)
class Bar:
    label: str
    count: int | None  # none where there is no data
    height: float
    is_partial: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]
    ticks: list[str]  # spread evenly from the first bar to the last
    note: str = ""

    @property
    def most(self) -> int:
        return max(bar.count or 0 for bar in self.bars)

    @property
    def paths(self) -> dict[str, str]:
        """SVG outlines by style, in a box 50 high with 10 across for each bar."""
        paths = {"gap": "", "whole": "", "partial": ""}
        for index, bar in enumerate(self.bars):
            if bar.count is None:
                paths["gap"] += f"M{10 * index} 0h10v50h-10z"
            elif bar.height:
                paths["partial" if bar.is_partial else "whole"] += f"M{10 * index + 1} 50h8v-{bar.height}h-8z"
        return paths

    @property
    def numbers(self) -> list[tuple[str, str]]:
        return [
            (bar.label, "no data" if bar.count is None else f"{bar.count:,}" + " (part)" * bar.is_partial)
            for bar in self.bars
        ]


def figures(known: History, agency: Agency) -> list[Figure]:
    """One for each kind of record that the agency has."""
    found = []
    for sort, kind in KIND_OF.items():
        if period := memory.covered(agency).get(kind):
            first, through = memory.last_days(agency, kind)
            is_stale = (agency.today - through).days > STALE_DAYS
            is_whole = period.is_whole(first, through)
            resumed = (end + timedelta(1) for start, end in period.gaps if start <= first <= end)
            begins = max([first, period.first or first, *resumed])
            found.append(Figure(NOUNS[sort], kind, known.tallies[sort], begins, through, is_whole, is_stale, period))
    return found


def by_category(known: History) -> list[tuple[str, int, int]]:
    """Each category's citizen calls and incidents, the commonest first."""
    calls, incidents = (known.categories.get(sort, {}) for sort in ("citizen", "incidents"))
    rows = [(name, calls.get(name, 0), incidents.get(name, 0)) for name in {*calls, *incidents}]
    return sorted(rows, key=lambda row: (-row[1] - row[2], row[0]))


def by_month(known: History, sort: str, agency: Agency) -> Chart | None:
    """The last two years of data."""
    period, counts = memory.covered(agency).get(KIND_OF[sort]), known.months.get(sort, {})
    if not (period and period.first and period.through):
        return None
    last, first = (day.year * 12 + day.month - 1 for day in (period.through, period.first))
    months = [date(n // 12, n % 12 + 1, 1) for n in range(max(last - MONTHS + 1, first), last + 1)]
    if (most := max(counts.get(month, 0) for month in months)) <= 0:
        return None
    bars = []
    for month in months:
        end, count = month.replace(day=calendar.monthrange(month.year, month.month)[1]), counts.get(month, 0)
        is_gap = not count and any(low <= month and end <= high for low, high in period.gaps)
        height = round(TALL * max(count, 0) / most, 1)
        bars.append(Bar(f"{month:%b %Y}", None if is_gap else count, height, not period.is_whole(month, end)))
    notes = [
        "A hollow bar is part of a month." * any(bar.is_partial and bar.count for bar in bars),
        "Grey months have no data." * any(bar.count is None for bar in bars),
    ]
    return Chart(f"{NOUNS[sort]} by month", bars, [bars[0].label, bars[-1].label], " ".join(filter(None, notes)))


def by_hour(known: History) -> Chart | None:
    """Of citizen calls, or where there are too few, of incidents whose time is known to the hour."""
    for sort in ("citizen", "incidents"):
        counts = known.hours.get(sort, {})
        if (total := sum(counts.values())) >= FEWEST_FOR_HOURS:
            most, (start, inside) = max(counts.values()), busiest_hours(counts)
            bars = [
                Bar(f"{hour:02}:00", counts.get(hour, 0), round(TALL * max(counts.get(hour, 0), 0) / most, 1))
                for hour in range(24)
            ]
            note = (
                f"Busiest from {start:02}:00 to {(start + STRETCH_HOURS) % 24:02}:00, "
                f"with {inside:,} of the {total:,} that have a known hour."
            )
            return Chart(f"{NOUNS[sort]} by hour", bars, ["00:00", "06:00", "12:00", "18:00", "24:00"], note)
    return None


def busiest_hours(counts: Mapping[int, int]) -> tuple[int, int]:
    """The first hour of the busiest stretch, which may run past midnight, and its count."""
    sums = {start: sum(counts.get((start + step) % 24, 0) for step in range(STRETCH_HOURS)) for start in range(24)}
    start = max(sums, key=lambda hour: (sums[hour], counts.get(hour, 0)))
    return start, sums[start]
