"""When events happen, given only the window in which each did (Ratcliffe 2000).

Times are whole seconds since 1970, either in UTC or as the local clock reads. Windows are half-open.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
MINUTE_S, HOUR_S, DAY_S, WEEK_S = 60, 3600, 86_400, 604_800
A_MONDAY_S = 4 * DAY_S  # 5 January 1970


@dataclass(frozen=True)
class Clock:
    """A zone's offsets from UTC. `offsets_s[k]` holds up to the instant `changes_s[k]`, and the last from then on."""

    changes_s: Ints
    offsets_s: Ints

    @classmethod
    def of(cls, zone: tzinfo, first_s: int, last_s: int) -> "Clock":
        def offset(utc_s: int) -> int:
            return int((datetime.fromtimestamp(utc_s, zone).utcoffset() or timedelta()).total_seconds())

        def change(low: int, high: int) -> int:
            return low + bisect_left(range(low, high), True, key=lambda utc_s: offset(utc_s) != offset(low))

        weeks = pairwise(range(first_s - WEEK_S, last_s + 2 * WEEK_S, WEEK_S))
        changes = [change(low, high) for low, high in weeks if offset(low) != offset(high)]
        return cls(np.array(changes, np.int64), np.array([offset(s) for s in (first_s - WEEK_S, *changes)], np.int64))

    def period(self, utc_s: Ints) -> Ints:
        return np.searchsorted(self.changes_s, utc_s, side="right")

    def local(self, utc_s: Ints) -> Ints:
        return utc_s + self.offsets_s[self.period(utc_s)]


STEADY = Clock(np.zeros(0, np.int64), np.zeros(1, np.int64))


@dataclass(frozen=True)
class Windows:
    """Each lasts at least a second, which is how an exact time is given. A weight is a number of events."""

    start_s: Ints
    end_s: Ints
    weight: Floats
    clock: Clock = STEADY

    @classmethod
    def between(cls, start_s: Ints, end_s: Ints, weight: Floats, clock: Clock = STEADY) -> "Windows":
        """An end that is not after its start leaves all the weight at the start."""
        return cls(start_s, np.maximum(end_s, start_s + 1), weight, clock)

    @property
    def length_s(self) -> Ints:
        return self.end_s - self.start_s

    def on_the_clock(self) -> "Windows":
        """As someone who read the wall clock at each end would give them."""
        start_s, end_s = self.clock.local(self.start_s), self.clock.local(self.end_s)
        return Windows.between(start_s, np.where(self.length_s > 1, end_s, start_s), self.weight)

    def as_ratcliffe(self, repeats: bool = True) -> "Windows":
        """By the rules of the R package aoristic. Where blocks repeat, a week or more counts as exactly a week."""
        read = self.on_the_clock()
        start_s, length_s = read.start_s // MINUTE_S * MINUTE_S, read.length_s // MINUTE_S * MINUTE_S
        return Windows.between(start_s, start_s + (np.minimum(length_s, WEEK_S) if repeats else length_s), self.weight)


@dataclass(frozen=True)
class Blocks:
    """Equal parts of a span of the local clock, which either repeats or is one range of dates."""

    count: int
    span_s: int
    origin_s: int = A_MONDAY_S
    repeats: bool = True


HOURS_OF_WEEK = Blocks(168, WEEK_S)


def spread(windows: Windows, blocks: Blocks) -> Floats:
    """Each block's sum: every window gives it the share of its elapsed time that lies in the block."""
    return spread_by_group(windows, blocks, np.zeros(len(windows.weight), np.int64), 1)[0]


def spread_by_group(windows: Windows, blocks: Blocks, group: Ints, groups: int) -> Floats:
    """The sums of each group, one row each, in time that grows with windows + groups x blocks."""
    clock, rate = windows.clock, windows.weight / windows.length_s
    first, last = clock.period(windows.start_s), clock.period(windows.end_s - 1)
    sums = _cover(
        windows.start_s + clock.offsets_s[first], windows.end_s + clock.offsets_s[last], rate, group, groups, blocks
    )
    # A window that is open when the clocks change was just given an hour that was skipped, or only one of a pair that
    # read the same. All such windows are put right together, by one more window for each change and group.
    if len(across := np.flatnonzero(first != last)):
        periods, row = len(clock.offsets_s), group[across] * len(clock.offsets_s)
        opened, closed = (np.bincount(row + end[across], rate[across], groups * periods) for end in (first, last))
        open_rate = (opened - closed).reshape(groups, periods).cumsum(axis=1)[:, :-1]
        of_group, change = np.nonzero(open_rate)
        before, after = (clock.changes_s[change] + clock.offsets_s[change + side] for side in (0, 1))
        sums += _cover(after, before, open_rate[of_group, change], of_group, groups, blocks)
    return np.maximum(sums.round(11), 0)  # what cancels should read as nothing


def _cover(from_s: Ints, to_s: Ints, rate: Floats, group: Ints, groups: int, blocks: Blocks) -> Floats:
    """Integrate rates over stretches of the clock, block by block. A stretch that runs backwards takes away."""
    count, size = blocks.count, blocks.span_s
    # Time is counted in 1/count of a second, so that every block is `size` long, a whole number.
    low, high = ((end(from_s, to_s) - blocks.origin_s) * count for end in (np.minimum, np.maximum))
    rate = rate * (np.sign(to_s - from_s) / count)
    if not blocks.repeats:
        low, high = low.clip(0, count * size), high.clip(0, count * size)
    first, last = low // size, high // size
    head = np.minimum(high, (first + 1) * size) - low
    tail = (high - last * size) * (last > first)
    whole = rate * size * (last > first + 1)
    first_lap, last_lap = first // count, last // count
    first, last = first + (group - first_lap) * count, last + (group - last_lap) * count

    def total(cells: Ints, amounts: Floats) -> NDArray:
        return np.bincount(cells, amounts, groups * count).reshape(groups, count)

    # The whole blocks between the first and the last are a difference array, on top of the laps completed.
    opened, closed = total(first, whole), total(last, whole)
    laps = np.bincount(group, whole * (last_lap - first_lap), groups)[:, None]
    return total(first, rate * head) + total(last, rate * tail) + laps + (opened - closed).cumsum(axis=1) - opened


def busiest_run(sums: Floats, length: int) -> tuple[int, float]:
    """Where the run of this many blocks with the greatest sum begins, going round the cycle, and that sum."""
    runs = sum(np.roll(sums, -step) for step in range(length))
    return int(np.argmax(runs)), float(np.max(runs))


def chance_of_unevenness(sums: Floats, exposure: Floats | Ints, weight: Floats) -> float:
    """Pearson's p-value against sums in proportion to exposure.

    Spreading only lowers the variance, so this errs towards chance. Events that share a record are not independent,
    which Kish's effective sample size allows for.
    """
    from scipy.special import chdtrc

    sums, exposure = sums[exposure > 0], exposure[exposure > 0]
    expected = sums.sum() * exposure / exposure.sum()
    if len(sums) < 2 or not sums.any():
        return 1.0
    return float(chdtrc(len(sums) - 1, ((sums - expected) ** 2 / expected).sum() * weight.sum() / (weight**2).sum()))


def heaped(local_s: Ints, hour: int) -> int:
    """How many of these times read this hour exactly, or 0 if the hours either side have about as many."""
    of_day = local_s % DAY_S
    on_the_hour = np.bincount(of_day[is_on_the_hour(of_day)] // HOUR_S, minlength=24)
    usual = (on_the_hour[hour - 1] + on_the_hour[(hour + 1) % 24]) / 2
    return int(on_the_hour[hour]) if on_the_hour[hour] > 1.5 * usual + 4 * np.sqrt(usual + 1) else 0


def is_on_the_hour(local_s: Ints) -> NDArray[np.bool_]:
    """A minute past counts, since systems that refuse 00:00 are given 00:01."""
    return local_s % HOUR_S <= MINUTE_S


CELLS = 96  # the iterated estimate works in quarters of an hour
SMOOTHING = 0.2  # the share that a cell passes to each neighbour after each step, for 5,000 events
MOST_STEPS = 400
RESAMPLES = 200
ENOUGH_TO_ITERATE = 1000


@dataclass(frozen=True)
class Iterated:
    """Probabilities by block of the day, and their 95% bootstrap bands."""

    estimate: Floats
    low: Floats
    high: Floats


def iterate(
    windows: Windows, count: int, seed: int, resamples: int = RESAMPLES, progress: Callable[[float], object] = float
) -> Iterated:
    """The smoothed EM estimate for `count` blocks of the day, of which plain spreading is the first step.

    It assumes that a window says nothing of the time but that it lies inside; see `follow_routines`.
    """
    from scipy import sparse

    read, cell_s = windows.on_the_clock(), DAY_S // CELLS
    is_short = read.length_s < cell_s
    first = np.where(is_short, read.start_s + read.length_s // 2, read.start_s + cell_s // 2) // cell_s
    length = np.where(is_short, 1, (read.end_s + cell_s // 2) // cell_s - first)
    length = np.minimum(length, length % CELLS + 3 * CELLS)  # further whole days tell next to nothing
    kinds, kind_of = np.unique(length * CELLS + first % CELLS, return_inverse=True)
    events = np.bincount(kind_of, read.weight)
    first = kinds % CELLS
    days, last = np.divmod(first + kinds // CELLS, CELLS)
    # A window's probability is a difference of the cumulative distribution: three terms, however long it is.
    rows, ones = np.tile(np.arange(len(kinds)), 3), np.ones(len(kinds))
    ends = sparse.csr_array((np.r_[ones, -ones, days], (rows, np.r_[last, first, np.full(len(kinds), CELLS)])))
    drawn = np.random.default_rng(seed).multinomial(round(events.sum()), events / events.sum(), resamples)
    samples = np.column_stack([events, *drawn]) / events.sum()
    smoothing = min(SMOOTHING * (5000 / events.sum()) ** 0.5, 0.25)

    rates = np.full((CELLS, 1 + resamples), 1 / CELLS)
    for step in range(MOST_STEPS):
        progress(step / MOST_STEPS)
        pulls = ends.T @ (samples / np.maximum(ends @ _cumulative(rates), 1e-12))
        shares = rates * np.maximum(pulls[:0:-1].cumsum(axis=0)[::-1], 0)
        smoothed = shares + smoothing * (np.roll(shares, 1, axis=0) - 2 * shares + np.roll(shares, -1, axis=0))
        if np.abs(smoothed - rates).sum(axis=0).max() < 1e-5:
            break
        rates = smoothed
    # The last shares are taken unsmoothed, so that an exact time stays in its own block.
    edges = np.linspace(0, CELLS, count + 1)
    by_block = np.diff([np.interp(edges, np.arange(CELLS + 1), column) for column in _cumulative(shares).T])
    return Iterated(by_block[0], *np.quantile(by_block, [0.025, 0.975], axis=0))


def _cumulative(rates: Floats) -> Floats:
    return np.pad(rates.cumsum(axis=0), ((1, 0), (0, 0)))


def follow_routines(windows: Windows) -> bool:
    """Whether long windows open or close at set hours, as they do when victims are at work or asleep.

    A window of h hours that is placed at random around its event opens in any one hour with a chance of at most 1/h,
    whenever events happen. More than that disproves the assumption of `iterate`.
    """
    read = windows.on_the_clock()
    long = (read.length_s >= 4 * HOUR_S) & (read.length_s < DAY_S - HOUR_S)
    most = (HOUR_S / read.length_s[long]).sum()
    busiest = max(np.bincount(end[long] % DAY_S // HOUR_S, minlength=24).max() for end in (read.start_s, read.end_s))
    return bool(busiest > most + 3 * np.sqrt(most))
