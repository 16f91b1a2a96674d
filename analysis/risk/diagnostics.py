"""Summaries of draws, with rank-normalised split R-hat and bulk ESS as in Vehtari et al. (2021)."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from analysis.risk.model import Floats

RHAT = 1.01
ESS = 400
_BLOCK = 64  # quantities at a time, which then stay in the processor's cache


class Summary(NamedTuple):
    mean: Floats
    sd: Floats
    lower: Floats  # of the central 95%
    upper: Floats
    exceedance: Floats  # the chance of being above zero; for a risk, above one
    rhat: Floats
    ess: Floats

    @property
    def error(self) -> Floats:
        """The Monte Carlo error of the mean."""
        return self.sd / np.sqrt(self.ess)

    @property
    def shortfall(self) -> Floats:
        """About how many times longer the chains must be. Up to 1, both targets are met."""
        return np.maximum((self.rhat - 1) / (RHAT - 1), ESS / self.ess)


def summarise(draws: NDArray, logs: bool = False) -> Summary:
    """`draws` is by iteration, chain and quantity. If they are `logs`, the summary is of their exponentials."""
    draws = draws[len(draws) % 2 :]
    length, chains, quantities = draws.shape
    count, found = length * chains, np.empty((len(Summary._fields), quantities))
    scores = ndtri((np.arange(count) + 0.625) / (count + 0.25))
    tails = np.round(np.array([0.025, 0.975]) * (count - 1)).astype(int)
    for start in range(0, quantities, _BLOCK):
        block = draws[:, :, start : start + _BLOCK].copy().transpose(2, 1, 0).reshape(-1, count)
        values = np.exp(block, dtype=float) if logs else block.astype(float)
        values = np.ascontiguousarray(values)
        order, part = np.argsort(np.ascontiguousarray(block)), found[:, start : start + _BLOCK]
        part[0], part[1], part[4] = values.mean(axis=1), values.std(axis=1), (block > 0).mean(axis=1)
        part[2:4] = np.take_along_axis(values, order[:, tails], axis=1).T
        part[5:] = _mixing(values, order, scores, 2 * chains)
    return Summary(*found)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _mixing(values: Floats, orders: NDArray, scores: Floats, halves: int) -> Floats:
    """R-hat and ESS of each row, which holds the halves of the chains end to end."""
    count, length = len(scores), len(scores) // halves
    found, normal, means = np.zeros((2, len(values))), np.empty((2, count)), np.empty(halves)
    for row in range(len(values)):
        value, order = values[row], orders[row]
        # Ranks of the distance from the median come from walking outwards through the sorted draws.
        below, above = count // 2 - 1, count // 2
        twice_median = value[order[below]] + value[order[above]]
        for rank in range(count):
            normal[1, order[rank]] = scores[rank]
            down = above == count or (below >= 0 and value[order[below]] + value[order[above]] > twice_median)
            normal[0, order[below if down else above]] = scores[rank]
            below, above = below - down, above + 1 - down
        within = overall = 0.0
        for kind in range(2):
            within = 0.0
            for half in range(halves):
                part = normal[kind, half * length : (half + 1) * length]
                means[half] = part.sum() / length
                for i in range(length):
                    part[i] -= means[half]
                    within += part[i] * part[i] / (halves * (length - 1))
            overall = within * (length - 1) / length + means.var() * halves / (halves - 1)
            found[0, row] = max(found[0, row], np.sqrt(overall / within))
        # Geyer's initial monotone sequence: add pairs of autocorrelations while they are positive.
        time, last = -1.0, 2.0
        for even in range(0, length - 3, 2):
            pair = 0.0
            for lag in range(even, even + 2):
                total = 0.0
                for half in range(halves):
                    early, late = normal[1, half * length :], normal[1, half * length + lag :]
                    for i in range(length - lag):
                        total += early[i] * late[i]
                pair += 1 - (within - total / count) / overall if lag else 1.0
            if not pair > 0:
                break
            last = min(last, pair)
            time += 2 * last
        found[1, row] = count / max(time, 1 / np.log10(count))
        if value[order[0]] == value[order[-1]]:  # it never moved
            found[0, row], found[1, row] = np.inf, 1.0
    return found
