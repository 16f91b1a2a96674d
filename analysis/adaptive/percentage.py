"""SAF and WSAF: each area tries its neighbours' coefficients on its own data, and corrects them by a percentage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numba
import numpy as np
from numpy.typing import NDArray

from analysis.adaptive import common
from analysis.adaptive.common import Filtered, Floats, Progress
from analysis.design import with_ones
from analysis.graph import Graph

DAMPINGS = np.arange(10) / 10
SAF_ITERATIONS, WSAF_ITERATIONS = 8, 20
UNCHANGED = 2e-6  # a relative change in SMAPE
SWEEPS = 6
_TIE = 1 - 1e-12


@dataclass(frozen=True)
class Rules:
    weighted: bool = True  # WSAF; otherwise SAF
    tracking: bool = False
    least_gain: float = UNCHANGED  # WSAF stops once an iteration lowers SMAPE by no more than this share
    forced: int = 0  # run exactly this many iterations


class Filter:
    """No y may be zero, and some area must have a neighbour."""

    def __init__(self, x: Floats, y: Floats, graph: Graph, start: Floats, rules: Rules) -> None:
        self.x, self.y, self.start, self.rules = with_ones(x), np.array(y, float), np.array(start, float), rules
        self.neighbourhoods = common.neighbourhoods(graph)

    def run(self, damping: Floats) -> tuple[Floats, float, int]:
        """The coefficients by area, their SMAPE, and the iterations that made them."""
        moving, rules = damping > 0, self.rules
        stops = rules.weighted and not rules.forced
        most = rules.forced or (WSAF_ITERATIONS if rules.weighted else SAF_ITERATIONS)
        # Where mu is zero every area keeps the start, so that part of each forecast is worked out once.
        moved, smape, iterations = _iterate(
            np.ascontiguousarray(self.x[:, moving]),
            self.x @ np.where(moving, 0, self.start),
            self.y,
            *self.neighbourhoods,
            self.start[moving],
            damping[moving],
            rules.weighted,
            rules.tracking,
            rules.least_gain if stops else -1.0,
            most * bool(moving.any()),
        )
        coefficients = np.tile(self.start, (len(self.y), 1))
        coefficients[:, moving] = moved
        return coefficients, smape, iterations

    def best_of(self, candidates: Sequence[Floats], progress: Progress = lambda _: None) -> Floats:
        """The one with the lowest SMAPE; of equals, the first."""
        best, lowest = candidates[0], np.inf
        for done, damping in enumerate(candidates):
            progress(done / len(candidates))
            if (smape := self.run(damping)[1]) < lowest * _TIE:
                best, lowest = damping, smape
        return best


def fit(
    x: Floats,
    y: Floats,
    graph: Graph,
    rules: Rules = Rules(),
    *,
    from_differences: bool = False,
    whole_grid: bool = True,
    free: NDArray[np.bool_] | None = None,
    progress: Progress = lambda _: None,
) -> Filtered:
    """The defaults are WSAF as published. Only the `free` coefficients may vary."""
    design = with_ones(x)
    overall, size = common.least_squares(design, y), design.shape[1]
    free = np.ones(size, bool) if free is None else free
    plain = Filter(x, y, graph, overall, rules)
    tried = Filter(x, y, graph, common.difference_start(x, y, graph), rules) if from_differences else plain

    def best(damping: Floats, at: int) -> float:
        return tried.best_of([np.where(np.arange(size) == at, value, damping) for value in DAMPINGS])[at]

    if whole_grid:
        damping = tried.best_of([*map(np.array, product(*(DAMPINGS if one else [0.0] for one in free)))], progress)
    else:
        damping = common.coordinate_search(size, np.flatnonzero(free), best, SWEEPS, progress)
    coefficients, smape, iterations = (tried if damping.any() else plain).run(damping)
    fitted, overall_smape = (coefficients * design).sum(axis=1), plain.run(np.zeros(size))[1]
    return Filtered(coefficients, fitted, overall, design @ overall, damping, iterations, smape, overall_smape)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _iterate(
    x: Floats,
    fixed: Floats,
    y: Floats,
    first: NDArray,
    members: NDArray,
    start: Floats,
    damping: Floats,
    weighted: bool,
    tracking: bool,
    least_gain: float,
    most: int,
) -> tuple[Floats, float, int]:
    """One pass scores the present coefficients and makes the next. A negative `least_gain` never stops early."""
    size, count = x.shape
    before, now, after = np.empty((size, count)), np.empty((size, count)), np.empty((size, count))
    now[:] = start
    own, weights, signals = np.empty(size), np.empty(size), np.empty(size)
    smape_before = fmape_before = np.inf
    for iteration in range(most + 1):
        if tracking:
            own[:] = y - fixed - (now * x).sum(axis=1)
        smape, fmape, linked = 0.0, 0.0, 0
        for i in range(size):
            near = members[first[i] : first[i + 1]]
            missed = total = 0.0
            for at, j in enumerate(near):
                forecast = fixed[i]
                for k in range(count):
                    forecast += now[j, k] * x[i, k]
                error = y[i] - forecast
                signal = error / abs(forecast) if forecast else 0.0
                if at:
                    missed += abs(error)
                else:
                    fmape += abs(error / y[i])
                weights[at] = 1 / max(abs(error), 0.01) if weighted else 1.0
                signals[at] = signal if weighted else min(max(signal, -0.5), 0.5)
                total += weights[at]
            if len(near) == 1:
                after[i] = now[i]
                continue
            smape += missed / ((len(near) - 1) * abs(y[i]))
            linked += 1
            agreement = _tracking_signal(own, near) if tracking else 1.0
            for k in range(count):
                step, proposed = damping[k] * agreement, 0.0
                for at, j in enumerate(near):
                    proposed += weights[at] * (now[j, k] + step * abs(now[j, k]) * signals[at])
                after[i, k] = proposed / total
        smape *= 100 / linked
        if iteration and least_gain >= 0:
            if not (smape <= smape_before and fmape <= fmape_before):
                return before, smape_before, iteration - 1
            if smape_before - smape <= least_gain * smape_before:
                return now, smape, iteration
        smape_before, fmape_before = smape, fmape
        before, now, after = now, after, before
    return before, smape_before, most


@numba.njit(cache=True, nogil=True)
def _tracking_signal(errors: Floats, near: NDArray) -> float:
    net = gross = 0.0
    for j in near:
        net += float(errors[j])
        gross += abs(float(errors[j]))
    return abs(net) / gross if gross else 0.0
