"""How far counts stray from their forecasts: a negative binomial with variance mean + bunching mean + drift mean^2."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

LEVEL = 0.9
MOST_ROWS = 60_000


@dataclass(frozen=True)
class Spread:
    """Each may be an array that broadcasts against the forecasts."""

    bunching: NDArray | float  # several records to one event
    drift: NDArray | float  # the forecast's own error

    @classmethod
    def fitted(cls, means: NDArray, counts: NDArray) -> "Spread":
        """By likelihood, from forecasts that had not seen these counts. Of the many zeros a regular few will do."""
        means, counts = means.ravel(), counts.ravel()
        some, none = np.flatnonzero(counts), np.flatnonzero(counts == 0)
        steps = [len(rows) * 2 // MOST_ROWS + 1 for rows in (some, none)]
        rows = np.r_[some[:: steps[0]], none[:: steps[1]]]
        means, counts, weights = means[rows], counts[rows], np.where(counts[rows] > 0, *steps)

        def loss(logs: NDArray) -> float:
            return -weights @ cls(*np.exp(logs)).log_chance(means, counts) / max(weights @ counts, 1)

        return cls(*np.exp(optimize.minimize(loss, [-2.0, -3.0], method="L-BFGS-B", bounds=[(-9, 5)] * 2).x))

    def __getitem__(self, periods: slice) -> "Spread":
        return Spread(np.asarray(self.bunching)[periods], np.asarray(self.drift)[periods])

    def _terms(self, means: NDArray) -> tuple[NDArray, NDArray]:
        excess = self.bunching + self.drift * means
        return np.maximum(means, 1e-12) / excess, 1 / (1 + excess)

    def log_chance(self, means: NDArray, counts: NDArray) -> NDArray:
        size, p = self._terms(means)
        ways = special.gammaln(counts + size) - special.gammaln(size) - special.gammaln(counts + 1.0)
        return ways + size * np.log(p) + counts * np.log1p(-p)

    def chance_of_any(self, means: NDArray) -> NDArray:
        return -np.expm1(self.log_chance(means, np.zeros(means.shape)))

    def interval(self, means: NDArray) -> tuple[NDArray, NDArray]:
        """Whole counts, both included, so it holds at least `LEVEL`."""
        size, p = self._terms(means)
        low, high = (stats.nbinom.ppf(tail, size, p).astype(int) for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
        return low, high

    def covered(self, means: NDArray, counts: NDArray) -> NDArray:
        """For each count, the chance that its randomised PIT lies in the central `LEVEL` (Czado et al. 2009)."""
        upper = stats.nbinom.cdf(counts, *self._terms(means))
        width = np.maximum(np.exp(self.log_chance(means, counts)), 1e-12)
        low, high = (np.clip((tail - upper) / width + 1, 0, 1) for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
        return high - low
