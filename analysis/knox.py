"""Near repeats: the Knox table of pairs by distance and time, tested by permuting the dates (Johnson et al. 2007).

Importing this module imports numba.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Floats = NDArray[np.float64]
LEVEL = 0.05  # the chance of any false flag in the whole table
RAISED = 1.2  # a smaller excess is of no use to a patrol, however sure
LONGEST_DAYS = 32_000  # days are held in 16 bits
_LANES = 256  # orders of the dates that are counted in one pass over the pairs


@dataclass(frozen=True)
class Knox:
    """Row 0 is the same address, then a row for each distance band; a column for each time band."""

    observed: NDArray[np.int64]
    expected: Floats  # exactly, over all orders of the dates
    p: Floats  # of so many pairs or more, in this cell alone
    p_table: Floats  # allowing for the number of cells (Westfall and Young's maximum statistic)

    @property
    def ratio(self) -> Floats:
        return np.divide(self.observed, self.expected, out=np.full(self.p.shape, np.nan), where=self.expected > 0)

    @property
    def raised(self) -> NDArray[np.bool_]:
        return (self.p_table <= LEVEL) & (self.ratio >= RAISED)

    @property
    def lasting(self) -> NDArray:
        """For each row, how many time bands are raised without a break from the first."""
        return np.cumprod(self.raised, axis=1).sum(axis=1)


def close_pairs(x_m: Floats, y_m: Floats, reach_m: float) -> int:
    """How many pairs each permutation has to count."""
    points, events = np.unique(x_m + 1j * y_m, return_counts=True)
    tree = KDTree(np.column_stack([points.real, points.imag]))
    return round((tree.count_neighbors(tree, reach_m, weights=events.astype(float)) - len(x_m)) / 2)


def knox(
    x_m: Floats,
    y_m: Floats,
    day: NDArray,
    address: NDArray,
    edges_m: Floats,
    edges_days: NDArray,
    permutations: int,
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Knox:
    """Edges are the bands' upper ends, rising, and are left out of them: the first band is 0 to under `edges[0]`.

    Events with an equal `address` of 0 or more are at the same address. A negative one is unknown, as at a block's
    point: such pairs go by their distance, even if it is nothing.
    """
    day = np.asarray(day) - np.min(day)
    if max(day.max(), edges_days[-1]) > LONGEST_DAYS:
        raise ValueError(f"The dates span more than {LONGEST_DAYS:,} days.")
    strip = np.floor(y_m / edges_m[-1])
    order = np.lexsort((address, day, y_m, x_m, strip))  # in full, so that the order given changes no draw
    x, y, days, address = x_m[order], y_m[order], day[order].astype(np.int16), address[order].astype(np.int64)
    runs = _candidates(strip[order], x, edges_m[-1])
    squares, edges = np.asarray(edges_m, float) ** 2, np.asarray(edges_days, np.int16)

    rng, tables = np.random.default_rng(seed), []
    for done in range(0, permutations + 1, _LANES):
        progress(done / (permutations + 1))
        lanes = range(done, min(done + _LANES, permutations + 1))
        orders = np.stack([days[rng.permutation(len(days))] if lane else days for lane in lanes], axis=1)
        under, pairs = _count(x, y, address, runs, orders, squares, edges)
        tables.append(np.diff(under, axis=1, prepend=0))
    counts = np.concatenate(tables, axis=2)  # the observed table is the first of them

    roots = np.sqrt(counts + 3 / 8)  # which keeps sparse cells from supplying every maximum
    scores = (roots - roots.mean(axis=2, keepdims=True)) / np.maximum(roots.std(axis=2, keepdims=True), 1e-9)
    p, p_table = (counts >= counts[..., :1]).mean(axis=2), (scores.max(axis=(0, 1)) >= scores[..., :1]).mean(axis=2)
    return Knox(counts[..., 0], np.outer(pairs, _share_of_pairs(day, edges_days)), p, np.maximum(p, p_table))


def _share_of_pairs(day: NDArray, edges_days: NDArray) -> Floats:
    """Of all pairs, near or far, the share in each time band."""
    day, count = np.sort(day), len(day)
    under = [(np.searchsorted(day, day + edge) - np.arange(1, count + 1)).sum() for edge in edges_days]
    return np.diff(under, prepend=0) / max(count * (count - 1) / 2, 1)


def _candidates(strip: Floats, x: Floats, reach_m: float) -> NDArray:
    """For events in order of strip and x, the later ones that may be in reach: a run in this strip and the next."""
    key = strip + 1j * x  # complex numbers sort by their real part first
    ends = [np.searchsorted(key, key + step, "right") for step in (1j * reach_m, 1 - 1j * reach_m, 1 + 1j * reach_m)]
    return np.column_stack([np.arange(1, len(x) + 1), *ends]).reshape(-1, 2, 2)


@numba.njit(cache=True, nogil=True)
def _count(
    x: Floats, y: Floats, address: NDArray, runs: NDArray, days: NDArray, squares: Floats, edges: NDArray
) -> tuple[NDArray, NDArray]:
    """The pairs under each time edge by band, edge and order of the dates; and all the pairs in each band.

    The innermost loops run across the orders in 16 bits, which the processor does sixteen or more at a time.
    """
    bands, lanes = len(squares) + 1, days.shape[1]
    under, pairs = np.zeros((bands, len(edges), lanes), np.int64), np.zeros(bands, np.int64)
    recent, apart = np.zeros((bands, len(edges), lanes), np.int16), np.zeros(lanes, np.int16)
    for one in range(len(x)):
        for run in range(2):
            for other in range(runs[one, run, 0], runs[one, run, 1]):
                square = (x[one] - x[other]) ** 2 + (y[one] - y[other]) ** 2
                if square >= squares[-1]:
                    continue
                band = 0
                if address[one] < 0 or address[one] != address[other]:
                    band = 1
                    while square >= squares[band - 1]:
                        band += 1
                for lane in range(lanes):
                    apart[lane] = abs(np.int16(days[one, lane] - days[other, lane]))
                for step in range(len(edges)):
                    edge = edges[step]
                    for lane in range(lanes):
                        recent[band, step, lane] += np.int16(apart[lane] < edge)
                pairs[band] += 1
                if pairs[band] % 32_000 == 0:
                    _empty_into(under, recent)
    _empty_into(under, recent)
    return under, pairs


@numba.njit(cache=True, nogil=True)
def _empty_into(total: NDArray, part: NDArray) -> None:
    for index in range(total.size):
        total.flat[index] += part.flat[index]
        part.flat[index] = 0
