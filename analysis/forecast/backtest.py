"""Walk forward through the periods, forecasting each from those before it.

The models are fitted afresh every year, and again for the period to come. Each time, the default mixes them by how
they did on the two years before, which they had not seen, and the intervals are sized on the same forecasts.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analysis.forecast import modern, published, signals, total
from analysis.forecast.history import YEAR_DAYS, History
from analysis.forecast.intervals import Spread

MIXED = ("blend", "ccf_modern", "boosting", "mean_36")
FIRST_FIT = 12  # periods before any model is fitted
ROWS_A_YEAR, TRAINING_YEARS = 10_000, 8
PRIOR_SHARE = 0.0005  # of the validation events, to each method's credit


@dataclass(frozen=True)
class Backtest:
    """Arrays are [period, cell] over the holdout, and then one more row for the period to come."""

    holdout: range
    forecasts: dict[str, NDArray]  # "default", the modern methods and the plain baselines
    spread: Spread  # of the default
    mix: dict[str, float]  # the default's weights, for the period to come
    reliance: dict[str, float]  # the blend's weight on each series; "" is the one forecast
    paper: published.Published | None  # over the holdout alone

    def held_out(self) -> dict[str, NDArray]:
        return {name: rows[:-1] for name, rows in self.forecasts.items()} | (self.paper.forecasts if self.paper else {})


def run(
    history: History,
    holdout: range,
    seed: int = 0,
    with_paper: bool = True,
    progress: Callable[[float, str], None] = lambda share, stage: None,
) -> Backtest:
    """The holdout must start after more than `FIRST_FIT` periods."""
    with threadpool_limits(1):  # the arrays are small, so threads only wait for each other and for the site
        walk = _Walk(history, holdout, seed)
        for period in range(2, history.lattice.periods + 1):
            walk.step(period)
            progress((0.5 if with_paper else 1) * (period / history.lattice.periods) ** 3, "Training and testing")
        stage = "Running the published methods"
        paper = published.run(history, holdout, seed, lambda s: progress(0.5 + s / 2, stage)) if with_paper else None
    forecasts = {name: np.array([one[name] for one in walk.forecasts]) for name in walk.forecasts[0]}
    spread = Spread(*np.array([[one.bunching, one.drift] for one in walk.spreads]).T[..., None])
    reliance: dict[str, float] = defaultdict(float)
    for (name, _, _), weight in zip(walk.names, walk.models.weights.tolist(), strict=True):
        reliance[name] += weight
    return Backtest(holdout, forecasts, spread, dict(zip(MIXED, walk.mix.tolist(), strict=True)), reliance, paper)


class _Walk:
    def __init__(self, history: History, holdout: range, seed: int) -> None:
        self.history, self.seed, self.year = history, seed, history.lattice.periods_in(12)
        self.totals, coming = history.counts.sum(axis=1, dtype=float), history.lattice.periods
        self.wanted = {*holdout, coming}
        earlier = (max(holdout.start - years * self.year, FIRST_FIT) for years in (1, 2))
        self.fits = {*earlier, *range(holdout.start, coming, self.year), coming}
        self.samples: dict[int, modern.Sample] = {}
        self.tried: dict[int, tuple[NDArray, float]] = {}  # [cell, method] of shares, and the total that was expected
        self.forecasts: list[dict[str, NDArray]] = []
        self.spreads: list[Spread] = []

    def step(self, period: int) -> None:
        """Forecast a period, and only then look at it."""
        history = self.history
        named = signals.at(history, period)
        self.names, given, facts = list(named), np.array([*named.values()], np.float32).T, self._facts(period)
        if period in self.fits:
            self._fit(period)
        if period >= min(self.fits):
            self._forecast(period, self.models.shares(given, facts))
        if period < history.lattice.periods:
            most = ROWS_A_YEAR // self.year
            self.samples[period] = modern.Sample.drawn(period, given, facts, history.counts[period], most, self.seed)
            self.samples.pop(period - TRAINING_YEARS * self.year, None)

    def _facts(self, period: int) -> NDArray:
        lattice, use = self.history.lattice, self.history.land_use
        summer = np.full(len(lattice.area), -np.cos(2 * np.pi * (lattice.middles[period] - 15) / YEAR_DAYS))
        return np.column_stack([summer, *(() if use is None else use)]).astype(np.float32)

    def _fit(self, period: int) -> None:
        settled = min(self.year, period // 3)  # before this, the signals had too little to remember
        sample = modern.Sample.joined([one for at, one in self.samples.items() if at >= settled])
        self.models = modern.Models.fitted(sample, len(self.history.lattice.area), self.seed)
        if self.tried:
            shares, expected = (np.array(part) for part in zip(*self.tried.values(), strict=True))
            counts = self.history.counts[list(self.tried)]
            self.mix = modern.mixture(shares.reshape(-1, len(MIXED)), counts.ravel(), 1 + PRIOR_SHARE * counts.sum())
            self.spread = Spread.fitted(shares @ self.mix * expected[:, None], counts)

    def _forecast(self, period: int, shares: dict[str, NDArray]) -> None:
        expected, mean = total.expected(self.totals[:period], self.history.lattice), self.history.long_mean(period)
        mixed = shares | {"mean_36": mean / mean.sum() if mean.any() else shares["blend"]}
        stacked = np.column_stack([mixed[name] for name in MIXED])
        if period in self.wanted:
            plain = {"mean_36": mean, "random_walk": self.history.counts[period - 1].astype(float)}
            own = {name: expected * share for name, share in shares.items()}
            self.forecasts.append({"default": expected * stacked @ self.mix} | own | plain)
            self.spreads.append(self.spread)
        self.tried[period] = stacked.astype(np.float32), expected
        self.tried.pop(period - 2 * self.year, None)
