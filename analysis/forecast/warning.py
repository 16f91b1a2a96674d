"""Early warning: quiet cells that are likely to flare up, and what has changed around them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from analysis.forecast import scores
from analysis.forecast.history import History

LATELY_MONTHS, USUAL_MONTHS = (1, 3), 24
LEAST_RECORDS, LEAST_RATIO, MOST_CHANCE = 2, 1.5, 0.1
LEAST_RELIANCE = 0.005  # an indicator that the model all but ignores is no reason


def highest(values: NDArray, cells: int, among: NDArray | None = None) -> NDArray:
    """Cell numbers, the highest first."""
    order = np.argsort(-values, kind="stable")
    return (order if among is None else order[among[order]])[:cells]


def quiet(forecast: NDArray, before: NDArray, patrolled: int) -> NDArray:
    """The cells that had nothing in the period before, and are not among those to patrol."""
    return (before == 0) & (scores.flagged(forecast, patrolled) == 0)


def has_history(history: History) -> NDArray:
    """[period, cell], through the period to come: whether any record came before it. Other cells are only ever tied."""
    seen = np.zeros((len(history.counts) + 1, history.counts.shape[1]), bool)
    for counts in (history.counts, *history.leading.values()):
        seen[1:] |= counts > 0
    return np.logical_or.accumulate(seen)


@dataclass(frozen=True)
class Rise:
    series: str  # a leading indicator, or "" for what is forecast
    is_next_door: bool
    periods: int
    count: int
    usual: float  # in as many periods
    chance: float  # of so many, at the usual rate


def rises(history: History, cells: NDArray, reliance: Mapping[str, float]) -> list[list[Rise]]:
    """For each cell, what has lately run well above its usual rate, the most surprising first."""
    lattice = history.lattice
    found: list[dict[tuple[str, bool], Rise]] = [{} for _ in cells]
    heeded = {name: counts for name, counts in history.leading.items() if reliance[name] >= LEAST_RELIANCE}
    for name, counts in ({"": history.counts} | heeded).items():
        for periods in map(lattice.periods_in, LATELY_MONTHS):
            earlier = counts[:-periods][-lattice.periods_in(USUAL_MONTHS) :]
            here = np.array([counts[-periods:].sum(axis=0), earlier.sum(axis=0)], float)
            for is_next_door, (now, then) in enumerate((here[:, cells], lattice.next_door(here)[:, cells])):
                usual = then * periods / len(earlier)
                chance = stats.binom.sf(now - 1, now + then, periods / (periods + len(earlier)))
                for at in np.flatnonzero(
                    (now >= np.maximum(LEAST_RECORDS, LEAST_RATIO * usual)) & (chance <= MOST_CHANCE)
                ):
                    rise = Rise(name, bool(is_next_door), periods, int(now[at]), usual[at], chance[at])
                    key = name, rise.is_next_door
                    found[at][key] = min(found[at].get(key, rise), rise, key=lambda one: one.chance)
    return [sorted(of_cell.values(), key=lambda one: one.chance) for of_cell in found]
