"""A finished back-test with all that its tables, maps and sentences need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.forecast import scores
from analysis.forecast.backtest import Backtest
from analysis.forecast.history import History
from dmap.geobase.grid import Grid
from dmap.studies.declared.forecast.timeline import Timeline


@dataclass(frozen=True)
class Outcome:
    timeline: Timeline
    grid: Grid
    history: History
    backtest: Backtest
    patrol_share: float

    @cached_property
    def cells(self) -> NDArray:
        """Their numbers on the grid."""
        return np.flatnonzero(self.grid.inside)

    @cached_property
    def observed(self) -> NDArray:
        return self.history.counts[self.timeline.holdout].astype(float)

    @cached_property
    def before(self) -> NDArray:
        """The counts one period before the observed ones."""
        return self.history.counts[np.array(self.timeline.holdout) - 1]

    @cached_property
    def tested(self) -> dict[str, NDArray]:
        return self.backtest.held_out()

    @cached_property
    def interval(self) -> tuple[NDArray, NDArray]:
        """Over the holdout and then the period to come."""
        return self.backtest.spread.interval(self.backtest.forecasts["default"])

    def coming(self, method: str = "default") -> NDArray:
        return self.backtest.forecasts[method][-1]

    @property
    def patrolled(self) -> int:
        return max(round(self.patrol_share * float(self.grid.share_inside.sum())), 1)

    def catch(self, forecast: NDArray, observed: NDArray) -> scores.Catch:
        return scores.Catch.of(forecast, observed, self.patrolled, float(self.grid.share_inside.sum()))
