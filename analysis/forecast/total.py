"""The count to expect over all cells together: a smoothed level, the season and the period's length."""

import numpy as np
from numpy.typing import NDArray

from analysis.forecast.history import MONTH_DAYS, YEAR_DAYS, Lattice

HALF_LIVES_MONTHS = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 32])
SEASON_SPREAD = np.repeat([0.12, 0.04, 0.02, 0.015], 2)  # what each harmonic's size may be, before any data


def expected(totals: NDArray, lattice: Lattice) -> float:
    """For the period that follows these totals."""
    count = len(totals)
    angles = 2 * np.pi * lattice.middles[: count + 1, None] / YEAR_DAYS * np.arange(1, len(SEASON_SPREAD) // 2 + 1)
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(count + 1, -1)
    exposure = np.diff(lattice.edges)[: count + 1].astype(float)
    exposure *= np.exp(waves @ _season(totals, exposure[:-1], waves[:-1], lattice.periods_in(12)))

    # Row k is what each past period would have been forecast as, with the kth half-life.
    kept = 0.5 ** (lattice.period_days / MONTH_DAYS / HALF_LIVES_MONTHS)
    rates, events, days = np.zeros((len(kept), count)), 0.0, 0.0
    for period in range(count):
        events, days = kept * events + totals[period], kept * days + exposure[period]
        rates[:, period] = events / days
    rates = (rates[:, None] + rates[None]).reshape(-1, count) / 2  # a level may have a quick part and a slow one
    errors = ((np.sqrt(rates[:, :-1] * exposure[1:-1]) - np.sqrt(totals[1:])) ** 2).sum(axis=1) + 1e-9
    belief = (errors.min() / errors) ** (count / 2)
    return max(float(belief @ rates[:, -1] / belief.sum() * exposure[-1]), 0.01)


def _season(totals: NDArray, days: NDArray, waves: NDArray, year: int) -> NDArray:
    """Ridge regression of each period's log ratio to the year around it. Under a year and a half shows no season."""
    if len(totals) < 1.5 * year:
        return np.zeros(waves.shape[1])
    window = np.convolve(np.ones(year), [0.5, 0.5]) / year
    middle = slice(year // 2, len(totals) - year // 2)
    rates = (totals + 0.5) / days
    ratios, waves = np.log(rates[middle] / np.convolve(rates, window, "valid")), waves[middle]
    ratios -= ratios.mean()
    noise = ratios.var() + 1e-6
    for _ in range(2):
        sizes = np.linalg.solve(waves.T @ waves + np.diag(noise / SEASON_SPREAD**2), waves.T @ ratios)
        noise = (ratios - waves @ sizes).var() + 1e-6
    return sizes
