"""Measures of forecasts. Arrays are [period, cell]."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

LEAST_MEAN = 1e-3  # stands in for a forecast of zero or less, under which one event would be infinitely unlikely


def sse(forecast: NDArray, observed: NDArray) -> float:
    return float(((forecast - observed) ** 2).sum(dtype=float))


def squared_correlation(forecast: NDArray, observed: NDArray) -> float:
    varies = forecast.size and np.ptp(forecast) and np.ptp(observed)
    return float(np.corrcoef(forecast.ravel(), observed.ravel())[0, 1] ** 2) if varies else np.nan


def deviance(forecast: NDArray, observed: NDArray) -> float:
    """Poisson's."""
    return float(2 * special.kl_div(observed, np.where(forecast > 0, forecast, LEAST_MEAN)).sum())


def poisson_log_score(forecast: NDArray, observed: NDArray) -> float:
    """Minus the mean log of the chance given to what happened: lower is better."""
    return float(-stats.poisson.logpmf(observed, np.where(forecast > 0, forecast, LEAST_MEAN)).mean())


def wilcoxon_p(one: NDArray, other: NDArray, observed: NDArray) -> float:
    """Two-sided, on the paired squared errors."""
    differences = ((one - observed) ** 2 - (other - observed) ** 2).ravel()
    return float(stats.wilcoxon(differences, method="asymptotic").pvalue) if differences.any() else np.nan


def flagged(forecast: NDArray, cells: int, among: NDArray | None = None) -> NDArray:
    """1 for each period's highest cells. Those tied for the last places share them, as a draw would on average."""
    ranked = forecast if among is None else np.where(among, forecast, -np.inf)
    cells = min(cells, ranked.shape[-1])
    last = np.partition(ranked, -cells, axis=-1)[..., [-cells]]
    above, tied = ranked > last, ranked == last
    part = (cells - above.sum(axis=-1, keepdims=True)) / tied.sum(axis=-1, keepdims=True)
    return (above + tied * part) * (ranked > -np.inf)


@dataclass(frozen=True)
class Catch:
    """What the highest cells held, summed over periods, with the measures of the NIJ's forecasting challenge."""

    caught: float
    events: float
    most: float  # that as many cells could have held
    share_of_area: float

    @classmethod
    def of(cls, forecast: NDArray, observed: NDArray, cells: int, area_in_cells: float) -> "Catch":
        caught, most = (float((flagged(by, cells) * observed).sum()) for by in (forecast, observed))
        return cls(caught, float(observed.sum(dtype=float)), most, min(cells / area_in_cells, 1))

    @property
    def share(self) -> float:
        return self.caught / self.events if self.events else np.nan

    @property
    def pai(self) -> float:
        return self.share / self.share_of_area

    @property
    def pei(self) -> float:
        return self.caught / self.most if self.most else np.nan


def emerging_caught(forecast: NDArray, observed: NDArray, before: NDArray, cells: int) -> float:
    """Flag this many of the cells that had nothing in the period before: how many then had something."""
    return float((flagged(forecast, cells, before == 0) * (observed > 0)).sum())
