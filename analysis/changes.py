"""Whether a count differs from earlier ones by more than its ordinary ups and downs.

Every function takes many cells at once, such as each category in each district. Crimes come in bunches, so counts vary
more than Poisson's do: a cell's dispersion, its variance over its mean, is measured from its own past.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
LEVEL = 0.05  # with no real change anywhere, the chance of even one flag among all that are judged together
NORMAL_SHARE = 0.9  # of counts, which a normal range holds
HISTORY_DAYS = 730
PRIOR_DEGREES = 30  # what other cells say of a cell's dispersion, in degrees of freedom
BUSY = 10  # events in a cell, and such cells, for their changes to be near normal and their median steady
MEDIAN_SQUARE = 0.4549  # of a standard normal
LEAST_WITHOUT_HISTORY = 2.0  # one event often brings two calls


@dataclass(frozen=True)
class Dispersion:
    ratio: Floats  # variance over mean, by cell; 1 is Poisson
    degrees: float = np.inf  # of freedom: how well that is known


@dataclass(frozen=True)
class Contrast:
    """Counts against a baseline."""

    rises: Flags
    p_value: Floats
    least_p_value: Floats  # had the same total been split as unevenly as it could


@dataclass(frozen=True)
class Normal:
    mean: Floats
    low: Floats
    high: Floats  # included
    dispersion: Dispersion


def contrast(count: ArrayLike, baseline: ArrayLike, periods: float, dispersion: Dispersion) -> Contrast:
    """The two-count test, where `baseline` was counted over `periods` times as many days as `count`.

    Given their total, the first count is binomial (Przyborowski and Wilenski 1940). Both are first divided by the
    dispersion, as if events came in bunches of that size, and the tail is widened to Student's for the error in it.
    """
    from scipy import special

    now, then = (np.maximum(np.asarray(each, float), 0) / dispersion.ratio for each in (count, baseline))
    share = 1 / (1 + periods)

    def at_least(these: Floats, others: Floats, chance: float) -> Floats:
        """The mid-p tail: this split counts for half."""
        as_many = special.betainc(np.maximum(these, 1e-9), others + 1, chance)
        return (as_many + special.betainc(these + 1, np.maximum(others, 1e-9), chance)) / 2

    def two_sided(tail: Floats) -> Floats:
        return np.minimum(2 * special.stdtr(min(dispersion.degrees, 1e9), special.ndtri(tail.clip(1e-300, 0.5))), 1)

    tail = np.minimum(at_least(now, then, share), at_least(then, now, 1 - share))
    return Contrast(now * periods > then, two_sided(tail), two_sided(min(share, 1 - share) ** (now + then) / 2))


def dispersion(daily: NDArray, era: NDArray, days: int, periods: int = 1) -> Dispersion:
    """How far a sum of `days` has strayed from the `periods` such sums before it.

    `daily` has a row for each cell, and ends before the period that is to be judged. `era` labels its days: only days
    with the same label are compared, and none with a negative one. What varies by the day or the week varies at least
    as much over longer periods, which is all there is to go on in a feed's first months.
    """
    daily, era = np.maximum(daily[:, -HISTORY_DAYS:], 0), era[-HISTORY_DAYS:]
    pairs = np.flatnonzero((era[7:] == era[:-7]) & (era[7:] >= 0))  # a week apart, so that weekends are no surprise
    ratio = _pearson(daily[:, pairs + 7], daily[:, pairs], 1, len(pairs))
    totals = np.pad(daily.cumsum(axis=1), ((0, 0), (1, 0)))
    for length, earlier in dict.fromkeys([(7, 1), (days, periods)]):
        reach = length * (earlier + 1)
        ends = np.arange(len(era), reach - 1, -7)
        ends = ends[np.array([era[end - 1] >= 0 and not np.ptp(era[end - reach : end]) for end in ends], bool)]
        counts, baselines = (
            totals[:, ends] - totals[:, ends - length],
            totals[:, ends - length] - totals[:, ends - reach],
        )
        independent = len(ends) * 7 / length
        ratio = np.maximum(ratio, _pearson(counts, baselines, earlier, independent))
    return Dispersion(ratio, np.clip(len(pairs), PRIOR_DEGREES / 2, PRIOR_DEGREES) + independent)


def among_cells(count: NDArray, baseline: NDArray) -> Dispersion:
    """For cells with no past but one equal period, such as addresses: how far the median busy one has moved."""
    total = count + baseline
    surprises = (count - baseline)[total >= BUSY] ** 2 / total[total >= BUSY]
    ratio = np.median(surprises) / MEDIAN_SQUARE if len(surprises) >= BUSY else 0
    return Dispersion(np.full(len(total), max(ratio, LEAST_WITHOUT_HISTORY)), PRIOR_DEGREES + len(surprises))


def _pearson(counts: NDArray, baselines: NDArray, periods: int, independent: float) -> Floats:
    """Squared surprises over their binomial variances, raised towards that of like cells where there are few."""
    share, totals = 1 / (1 + periods), counts + baselines
    events = totals.sum(axis=1)
    if not events.any():
        return np.ones(len(counts))
    own = ((counts - totals * share) ** 2).sum(axis=1) / (np.maximum(events, 1) * share * (1 - share))
    known = np.minimum(independent, events / (1 + periods))
    # Like cells are those of the same size: bunching adds a constant, and swings in the rate add a multiple of it.
    terms, pooled = np.column_stack([np.ones(len(own)), events]), np.maximum(own, 1)
    for _ in range(6):
        weight = np.sqrt(known) / pooled
        pooled = np.maximum(terms @ np.linalg.lstsq(terms * weight[:, None], own * weight)[0].clip(0), 1)
    return np.maximum(np.maximum(own, 1), (known * own + PRIOR_DEGREES * pooled) / (known + PRIOR_DEGREES))


def normal(samples: NDArray, floor: Dispersion) -> Normal:
    """The range in which one more count should fall, from each row's counts at the same season of earlier years."""
    from scipy import special

    samples, size = np.maximum(samples, 0), samples.shape[1]
    mean = samples.mean(axis=1)
    ratio = np.maximum(samples.var(axis=1, ddof=1) / np.maximum(mean, 1e-9), floor.ratio)
    # A negative binomial with the variance of a prediction. Half an event keeps it from ruling out the first one.
    chance = 1 / (ratio * (1 + 1 / size))
    successes = np.maximum(mean, 0.5 / size) * chance / (1 - chance)
    low, high = (
        np.ceil(special.nbdtrik(tail, successes, chance)) for tail in ((1 - NORMAL_SHARE) / 2, (1 + NORMAL_SHARE) / 2)
    )
    return Normal(mean, low, high, Dispersion(ratio, min(floor.degrees, PRIOR_DEGREES + size - 1)))


def beyond_chance(families: Sequence[tuple[Floats, Floats]], level: float = LEVEL) -> list[Flags]:
    """Which cells to flag, given each family's p-values and the least that they could have been.

    The families share the level equally, so that many real changes in one, such as the year to date, do not lower the
    bar in another. Within each, false discoveries are controlled (Benjamini and Hochberg 1995) among the cells that
    have enough events to be flagged at all (Tarone 1990; Gilbert 2005).
    """
    tested = sum(len(p_values) > 0 for p_values, _ in families)
    return [_discoveries(p_values, least, level / max(tested, 1)) for p_values, least in families]


def _discoveries(p_values: Floats, least: Floats, level: float) -> Flags:
    sizes = np.arange(1, len(least) + 2)
    size = sizes[np.searchsorted(np.sort(least), level / sizes, side="right") <= sizes][0]
    is_able = least <= level / size
    ranked = np.sort(p_values[is_able])
    passing = ranked[ranked <= level * np.arange(1, len(ranked) + 1) / size]
    return is_able & (p_values <= passing.max(initial=-1))
