"""When events happen, given only the window in which each did (Ratcliffe 2000).

Times are whole seconds since 1970, either in UTC or as the local clock reads. Windows are half-open.
"""

from bisect import bisect_left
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

    def among(self, chosen: NDArray[np.bool_]) -> "Windows":
        return Windows(self.start_s[chosen], self.end_s[chosen], self.weight[chosen], self.clock)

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


def chance_of_differing(sums: Floats, weight: Floats) -> Floats:
    """For each row of sums by block, Pearson's p-value against its having the profile of all the other rows.

    It errs towards chance as `chance_of_unevenness` does, and is NaN where a block expects under one event.
    """
    from scipy.special import chdtrc

    sums = sums[:, sums.any(axis=0)] * weight.sum() / (weight**2).sum()
    share = sums.sum(axis=1, keepdims=True) / sums.sum()
    expected = share * sums.sum(axis=0)
    is_testable = (np.minimum(share, 1 - share) * sums.sum(axis=0) >= 1).all(axis=1) & (sums.shape[1] > 1)
    variance = np.where(is_testable[:, None], expected * (1 - share), np.nan)
    return chdtrc(sums.shape[1] - 1, ((sums - expected) ** 2 / variance).sum(axis=1))


def heaped(local_s: Ints, hour: int) -> int:
    """How many of these times read this hour exactly, or 0 if the hours either side have about as many."""
    of_day = local_s % DAY_S
    on_the_hour = np.bincount(of_day[is_on_the_hour(of_day)] // HOUR_S, minlength=24)
    usual = (on_the_hour[hour - 1] + on_the_hour[(hour + 1) % 24]) / 2
    return int(on_the_hour[hour]) if on_the_hour[hour] > 1.5 * usual + 4 * np.sqrt(usual + 1) else 0


def is_on_the_hour(local_s: Ints) -> NDArray[np.bool_]:
    """A minute past counts, since systems that refuse 00:00 are given 00:01."""
    return local_s % HOUR_S <= MINUTE_S
