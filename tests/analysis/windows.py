"""Simulated time windows, with the truth behind them."""

import numpy as np
from scipy.special import softmax

from analysis.aoristic import HOUR_S, Windows


def in_hours(start, end, weight=None):
    start_s, end_s = ((np.asarray(hours) * HOUR_S).astype(np.int64) for hours in (start, end))
    return Windows.between(start_s, end_s, np.ones(len(start_s)) if weight is None else weight)


def simulated(events, peaks, seed, by_routine=False, sd=2):
    """Windows of 8 to 10 hours, and the true share of each hour: a fifth even, the rest in peaks of this SD."""
    random = np.random.default_rng(seed)

    def times(count):
        peaked = (random.choice(peaks, count) + random.normal(0, sd, count)) % 24
        return np.where(random.random(count) < 0.2, random.uniform(0, 24, count), peaked)

    at, length = times(events), random.uniform(8, 10, events)
    start = at - random.random(events) * length
    if by_routine:
        start = np.minimum(np.select([at < 8, at < 22], [-2, 8], 22) + random.normal(0, 0.5, events), at)
        length = np.maximum(length, at - start + 0.1)
    return in_hours(start, start + length), np.bincount(times(400_000).astype(int), minlength=24) / 400_000


def by_logit(random, x, coefficients, area, exact=1.0, area_sd=0.0):
    """A window for each entry of `area`, whose block is drawn from the logit. The first block is the base.

    A share `exact` are exact times and the rest last 2 to 10 hours. With `area_sd`, each area has habits of its own.
    """
    logits = np.pad(coefficients[0] + x @ coefficients[1:], ((0, 0), (1, 0)))
    shares = softmax(logits + random.normal(0, area_sd, logits.shape), axis=1)
    block = (random.random(len(area))[:, None] > shares.cumsum(axis=1)[area]).sum(axis=1)
    at = (block + random.random(len(area))) * 24 / shares.shape[1]
    length = random.uniform(2, 10, len(area)) * (random.random(len(area)) >= exact)
    start = at - random.random(len(area)) * length
    return in_hours(start, start + length), block
