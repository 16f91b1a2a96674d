"""What the filters share: their result, their starts, their search, and the test of whether anything varies."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis import design
from analysis.design import with_ones
from analysis.graph import Graph

Floats = NDArray[np.float64]
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Filtered:
    """Coefficients have a column for the intercept, then one for each variable, in the variables' own units."""

    coefficients: Floats  # by area
    fitted: Floats
    overall: Floats  # of the one regression for all areas
    overall_fitted: Floats
    damping: Floats  # mu; a coefficient whose mu is zero is the same everywhere
    iterations: int
    score: float  # what the search lowered: SMAPE, or the mean held-out loss
    overall_score: float


def least_squares(x: Floats, y: Floats) -> Floats:
    scale = np.linalg.norm(x, axis=0)
    scale[scale == 0] = 1
    return np.linalg.lstsq(x / scale, y)[0] / scale


def difference_start(x: Floats, y: Floats, graph: Graph) -> Floats:
    """Slopes by least absolute deviations from the differences between neighbours, which a jump in level hardly moves.

    The intercept is the mean residual.
    """
    a, b = graph.edges.T
    across, rise = x[a] - x[b], y[a] - y[b]
    if not x.shape[1] or np.linalg.matrix_rank(across / x.std(axis=0)) < x.shape[1]:
        return least_squares(with_ones(x), y)
    slopes, floor = least_squares(across, rise), 1e-6 * y.std()
    for _ in range(30):  # iteratively reweighted
        root = np.maximum(np.abs(rise - across @ slopes), floor) ** -0.5
        slopes = least_squares(across * root[:, None], rise * root)
    return np.r_[np.mean(y - x @ slopes), slopes]


def neighbourhoods(graph: Graph) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Area i, and then its neighbours, are `members[first[i]:first[i + 1]]`."""
    own = np.arange(graph.size)
    area, member = np.r_[own, graph.edges[:, 0], graph.edges[:, 1]], np.r_[own, graph.edges[:, 1], graph.edges[:, 0]]
    return np.r_[0, np.cumsum(graph.degree + 1)], member[np.argsort(area, kind="stable")]


def coordinate_search(
    size: int, free: Iterable[int], best: Callable[[Floats, int], float], sweeps: int, progress: Progress
) -> Floats:
    """From zero, set each free mu in turn to its `best` value, until none would change."""
    damping, turns, settled = np.zeros(size), list(free), 0
    for turn, at in enumerate(turns * sweeps):
        progress(1 - 0.5 ** (turn / len(turns)))
        value = best(damping, at)
        settled = settled + 1 if value == damping[at] else 1
        damping[at] = value
        if settled == len(turns):
            break
    return damping


def variation_p(x: Floats, residuals: Floats, graph: Graph, free: NDArray[np.bool_]) -> float:
    """The chance of neighbours agreeing this well on how any free coefficient should change, if none varies.

    An area pulls on a coefficient by its residual times its standardised variable. The products of neighbours' pulls
    are summed, and scaled by their own size so that unequal variances do no harm. Bonferroni allows for the number.
    """
    pulls = (with_ones(design.standardised(x)) * residuals[:, None])[:, free]
    products = pulls[graph.edges[:, 0]] * pulls[graph.edges[:, 1]]
    z = products.sum(axis=0) / np.maximum(np.linalg.norm(products, axis=0), 1e-300)
    return min(1.0, len(z) * math.erfc(z.max() / math.sqrt(2)) / 2)
