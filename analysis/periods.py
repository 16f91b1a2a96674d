"""The comparison table: 7 days, 28 days and the year to date, each against its baselines, all judged together."""

from calendar import monthrange
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from analysis import changes
from analysis.changes import Contrast, Dispersion, Flags, Floats, Normal

YEARS = 5  # that a normal range goes back
FEWEST_YEARS = 2
DAYS_NEEDED = 366 * (YEARS + 1) + 28
WHOLE_AFTER_DAYS = 120  # in a period so long, a few short weeks hardly show
SHORT_RUN = ("before", "recent")


@dataclass(frozen=True)
class Period:
    name: str
    first: date
    last: date  # included
    recent: int = 0  # how many periods before it make its recent level; none for the year to date
    either_side: int = 0  # how many of its neighbours in an earlier year count as the same season

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def before(self, periods: int = 1) -> "Period":
        return Period(self.name, self.first - timedelta(self.days * periods), self.first - timedelta(1))

    def years_ago(self, years: int, periods_later: int = 0) -> "Period":
        """The same dates. 29 February becomes the 28th."""
        year, month = self.last.year - years, self.last.month
        last = date(year, month, min(self.last.day, monthrange(year, month)[1])) + timedelta(self.days * periods_later)
        return Period(self.name, last - timedelta(self.days - 1) if self.recent else date(year, 1, 1), last)


def ending_on(last: date) -> tuple[Period, Period, Period]:
    return (
        Period("7 days", last - timedelta(6), last, recent=8, either_side=2),
        Period("28 days", last - timedelta(27), last, recent=3, either_side=1),
        Period("Year to date", date(last.year, 1, 1), last),
    )


@dataclass
class Baseline:
    value: Floats  # a count; for "recent" and "normal", the mean of several
    periods: int  # how many that is
    contrast: Contrast
    flagged: Flags


@dataclass
class Compared:
    """One period, for every cell. What has no data is None or absent."""

    period: Period
    count: Floats | None = None
    baselines: dict[str, Baseline] = field(default_factory=dict)  # before, recent, last year, normal
    normal: Normal | None = None
    may_be_short: bool = False  # so no fall is flagged


@dataclass(frozen=True)
class History:
    daily: NDArray  # counts, by cell and day
    era: NDArray  # by day: negative with no data, and otherwise equal for days that can be compared
    last: date
    may_be_short: bool = False  # its last weeks, because the feed thins out just after them

    def of(self, period: Period) -> slice:
        stop = len(self.era) - (self.last - period.last).days
        return slice(max(stop - period.days, 0), max(stop, 0))

    def is_covered(self, period: Period) -> bool:
        return int((self.era[self.of(period)] >= 0).sum()) == period.days

    def is_comparable(self, period: Period) -> bool:
        """With the last day."""
        return self.is_covered(period) and bool((self.era[self.of(period)] == self.era[-1]).all())

    def count(self, period: Period) -> Floats:
        return self.daily[:, self.of(period)].sum(axis=1, dtype=float)

    def dispersion(self, period: Period, periods: int) -> Dispersion:
        return changes.dispersion(self.daily[:, : -period.days], self.era[: -period.days], period.days, periods)


def compare(history: History, group: NDArray | None = None) -> list[Compared]:
    """Cells with different numbers in `group`, such as the city's and the districts', are separate families."""
    week, month, year = ending_on(history.last)
    table = [_period(history, week, week), _period(history, month, month), _period(history, year, month)]
    group = np.zeros(len(history.daily)) if group is None else group
    families = [
        (baselines, group == number)
        for compared in table
        for is_short in (True, False)
        if (baselines := [one for name, one in compared.baselines.items() if (name in SHORT_RUN) == is_short])
        for number in np.unique(group)
    ]
    tests = [
        (
            np.concatenate([one.contrast.p_value[cells] for one in baselines]),
            np.concatenate([one.contrast.least_p_value[cells] for one in baselines]),
        )
        for baselines, cells in families
    ]
    for (baselines, cells), flags in zip(families, changes.beyond_chance(tests), strict=True):
        for baseline, its_flags in zip(baselines, np.split(flags, len(baselines)), strict=True):
            baseline.flagged[cells] = its_flags
    for compared in table:
        for baseline in compared.baselines.values():
            baseline.flagged &= baseline.contrast.rises | (not compared.may_be_short)
    return table


def _period(history: History, period: Period, scale: Period) -> Compared:
    """Dispersion is measured over periods as long as `scale`, so a drift from year to year counts as a real change."""
    if not history.is_covered(period):
        return Compared(period)
    count = history.count(period)
    compared = Compared(period, count, may_be_short=history.may_be_short and period.days < WHOLE_AFTER_DAYS)
    if not history.is_comparable(period):
        return compared

    def add(name: str, total: Floats, periods: int, days: int, dispersion: Dispersion) -> None:
        contrast = changes.contrast(count, total, days / period.days, dispersion)
        compared.baselines[name] = Baseline(total / periods, periods, contrast, np.zeros(len(count), bool))

    step, drift = history.dispersion(scale, 1), history.dispersion(scale, scale.recent)
    wider = Dispersion(np.maximum(step.ratio, drift.ratio), drift.degrees)
    recent = sum(history.is_comparable(period.before(periods)) for periods in range(1, period.recent + 1))
    if recent:
        add("before", history.count(period.before()), 1, period.days, step)
    if recent > 1:
        add("recent", history.count(period.before(recent)), recent, period.days * recent, wider)
    if history.is_comparable(last_year := period.years_ago(1)):
        add("last year", history.count(last_year), 1, last_year.days, step)
    years = [years for years in range(1, YEARS + 1) if history.is_comparable(period.years_ago(years))]
    if len(years) >= FEWEST_YEARS:
        shifts = range(-period.either_side, period.either_side + 1)
        season = list(filter(history.is_comparable, (period.years_ago(ago, by) for ago in years for by in shifts)))
        samples = np.column_stack([history.count(one) for one in season])
        compared.normal = changes.normal(samples, step)
        add("normal", samples.sum(axis=1), len(season), sum(one.days for one in season), compared.normal.dispersion)
    return compared
