"""From a feed's records per day, the runs of days on which it was working.

Two Poisson likelihood-ratio tests do it. The first parts working days from those with next to nothing; the second
cuts back each end of a run while it is well under the volume just before. Both ask for the same strength of evidence,
so a busy feed is judged by the day and a sparse one by the month.
"""

import numpy as np
from numpy.typing import NDArray

EVIDENCE = 7.0  # a log likelihood ratio, which chance reaches less than once in e^7 = 1,100 times
WORKING, IDLE = 0.5, 0.02  # shares of the typical volume; the line between them falls at 0.15
FADED = 0.4  # share of the recent volume; the line between it and the whole falls at 0.65
ENOUGH = 100  # records, for a rate that is good to a tenth
HALF_YEAR = 183  # days


def working_runs(daily: NDArray) -> list[tuple[int, int]]:
    """The first and last index of each run. The first and last of `daily` are above zero."""
    rate = _typical_rate(daily)
    rhythm = _weekly_rhythm(daily, rate)
    # Capped, so that a heap of records on a default date counts as one busy day.
    counts = np.minimum(daily, np.maximum(3 * rate * rhythm, 3))
    runs = _best_runs(_log_ratio(counts, rate * rhythm, WORKING, IDLE))
    while len(runs) > 1 and runs[0][0] == runs[0][1] and runs[1][0] - runs[0][0] > 366:  # such as 1 January 1900
        runs.pop(0)
    if len(runs) >= 3 and sum(daily[first] for first, last in runs if first == last) > daily.sum() / 2:
        return _joined_batches(runs)
    trimmed = []
    for first, last in runs:
        last -= _faded_days(daily[first : last + 1], rhythm[first : last + 1], rate)
        first += _faded_days(daily[first : last + 1][::-1], rhythm[first : last + 1][::-1], rate)
        trimmed.append((first, last))
    whole = [run for run in trimmed if not _is_an_echo(run, trimmed, daily, rhythm, rate)]
    return whole or trimmed or [(0, len(daily) - 1)]


def _is_an_echo(
    run: tuple[int, int], runs: list[tuple[int, int]], daily: NDArray, rhythm: NDArray, rate: float
) -> bool:
    """A burst of late reports, or a piece of a fade that lies near the line between working and idle."""
    first, last = run
    usual, needed = (rate, 0) if last - first < 7 else (0, EVIDENCE)  # a few days get no benefit of the doubt
    for low, high in runs:
        near = daily[max(low, first - HALF_YEAR) : min(high, last + HALF_YEAR) + 1]
        if last - first < min(high - low, HALF_YEAR) and len(near) >= 7:
            usual = max(usual, near.mean())
    return _log_ratio(daily[first : last + 1], usual * rhythm[first : last + 1], FADED, 1).sum() > needed


def _joined_batches(runs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where records are dated in batches, say fortnightly, only an unusually long wait is a gap."""
    firsts, lasts = np.array(runs).T
    waits = firsts[1:] - lasts[:-1]
    breaks = waits > 3 * np.median(waits)
    return list(zip(firsts[np.r_[True, breaks]].tolist(), lasts[np.r_[breaks, True]].tolist(), strict=True))


def is_cut_short(that_day: NDArray, usual_day: NDArray) -> bool:
    """Whether a day's records stop too early to be chance. Both are counts by hour."""
    hours = np.flatnonzero(that_day)
    return bool(len(hours) and usual_day[hours[-1] + 1 :].sum() > EVIDENCE)


def _log_ratio(counts: NDArray, expected: NDArray, share: float, other_share: float) -> NDArray:
    """Each day's evidence that it ran at the one share of the expected volume rather than the other."""
    return counts * np.log(share / other_share) - expected * (share - other_share)


def _typical_rate(daily: NDArray) -> float:
    """Records a day around the median record, which neither holes nor stray dates can move."""
    days = np.flatnonzero(daily)
    counts = daily[days]
    reach = int(np.clip(len(days) // 8, 1, 7))
    low = np.maximum(np.arange(len(days)) - reach, 0)
    high = np.minimum(np.arange(len(days)) + reach, len(days) - 1)
    totals = np.r_[0, counts.cumsum()]
    rates = (totals[high + 1] - totals[low]) / (days[high] - days[low] + 1)
    median = np.quantile(rates, 0.5, weights=counts, method="inverted_cdf")
    # A handful of records say little about a rate: ten are taken as at most one in 25 days, and fifty as one a day.
    return float(min(median, (counts.sum() / 50) ** 2))


def _weekly_rhythm(daily: NDArray, rate: float) -> NDArray:
    """Each day's share of an average day's volume, so that an office's empty weekends are no gaps."""
    if daily.sum() < max(2 * ENOUGH, 28 * rate):
        return np.ones(len(daily))
    weekday = np.arange(len(daily)) % 7
    totals = np.bincount(weekday, np.minimum(daily, max(10 * rate, 10)))
    return (totals / totals.mean())[weekday]


def _best_runs(scores: NDArray) -> list[tuple[int, int]]:
    """The runs with the highest total score, where each start or stop within the series costs EVIDENCE (Viterbi)."""
    lead, leads = 0.0, []  # how far the best path that ends inside a run is ahead of the best that ends outside
    for score in scores.tolist():
        lead = min(max(lead, -EVIDENCE), EVIDENCE) + score
        leads.append(lead)
    state, inside = lead > 0, np.zeros(len(scores), bool)
    for day in reversed(range(len(scores))):
        inside[day] = state = leads[day] > 0 if abs(leads[day]) > EVIDENCE else state
    return runs_of(inside)


def runs_of(flags: NDArray) -> list[tuple[int, int]]:
    """The first and last index of each run of true values."""
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)
    return [(first, after - 1) for first, after in edges.tolist()]


def _faded_days(daily: NDArray, rhythm: NDArray, rate: float) -> int:
    """How many days at the end are well under the volume before them. Each cut uncovers a truer volume."""
    width = 7 * int(np.ceil(ENOUGH / 4 / rate / 7))  # a week, or more for a sparse feed
    kept = len(daily)
    while kept > 1:
        # No further back than the days that set the volume: earlier years may have been quieter.
        days = slice(kept - min(kept // 2, 13 * width), kept)
        evidence = _log_ratio(daily[days], _recent_rate(daily[:kept], width) * rhythm[days], FADED, 1)[::-1].cumsum()
        if evidence.max() < EVIDENCE:
            break
        kept -= int(evidence.argmax()) + 1
    return len(daily) - kept


def _recent_rate(daily: NDArray, width: int) -> float:
    """The median of the last quarter. Seasons move it, but not far under that of the last year."""
    if len(daily) < 3 * width:
        return float(np.median(daily))
    rates = np.convolve(daily[-52 * width :], np.ones(width) / width, "valid")
    return float(max(np.median(rates[-12 * width :]), 0.75 * np.median(rates)))
