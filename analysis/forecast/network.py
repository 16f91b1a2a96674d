"""The network of chaotic cellular forecasting as published (Olligschlaeger 1997, chapter 5). It imports numba.

    forecast_i = sum_n a_n x_in + sum_j w_j logistic(theta_j + sum_l W_jl(i) x_il)

Cells lie side by side in blocks of `LANES`, so that the processor works on many at once, each with its own W.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

HIDDEN, RATE, START, MOST_ITERATIONS = 9, 0.001, 0.1, 4500
LANES, STRIDE = 64, 4  # cells and periods that are taken together
_REAL = np.float32


@dataclass(frozen=True)
class Network:
    direct: NDArray  # a: [input]
    output: NDArray  # w: [hidden]
    bias: NDArray  # theta: [hidden]
    hidden: NDArray  # W: [cell, hidden, input], with a single cell if all share it
    iterations: int = 0

    @classmethod
    def random(cls, inputs: int, hidden: int, cells: int, seed: int, reach: float = START) -> "Network":
        random = np.random.default_rng(seed)
        shapes = (inputs, hidden, hidden, (cells, hidden, inputs))
        direct, output, bias, weights = (random.uniform(-reach, reach, shape) for shape in shapes)
        return cls(direct, output, bias, weights)

    def forecast(self, inputs: NDArray) -> NDArray:
        """From [period, cell, input]."""
        net = self.bias + (self.hidden @ inputs[..., None])[..., 0]
        return inputs @ self.direct + (0.5 + 0.5 * np.tanh(net / 2)) @ self.output


def train(
    start: Network,
    inputs: NDArray,
    targets: NDArray,
    rate: float = RATE,
    most: int = MOST_ITERATIONS,
    progress: Callable[[float], None] = lambda share: None,
) -> Network:
    """Full-batch descent on squared error, each change averaged over the patterns that use the weight.

    It stops when the error no longer falls, and gives the weights from before that step.
    """
    patterns = _Patterns(inputs, targets)
    shared, hidden = patterns.laid_out(start)
    next_hidden, kept_hidden, kept_shared = hidden.copy(), hidden.copy(), shared
    lowest, done = np.inf, 0
    for iteration in range(most + 1):
        error, change = patterns.step(shared, hidden, next_hidden, rate)
        if not error < lowest:
            break
        lowest, done, kept_shared, shared = error, iteration, shared, shared + change
        kept_hidden, hidden, next_hidden = hidden, next_hidden, kept_hidden
        if iteration % 100 == 0:
            progress(iteration / max(most, 1))
    direct, output, bias = np.split(kept_shared, np.cumsum([len(start.direct), len(start.output)]))
    by_cell = np.moveaxis(kept_hidden, 3, 1).reshape(-1, *start.hidden.shape[1:])[: len(start.hidden)]
    return Network(direct, output, bias, by_cell.astype(float), done)


class _Patterns:
    def __init__(self, inputs: NDArray, targets: NDArray) -> None:
        self.periods, self.cells, self.width = inputs.shape
        patterns = np.dstack([inputs, targets, np.ones(targets.shape)]).astype(_REAL)
        patterns = np.pad(patterns, [(0, -self.periods % STRIDE), (0, 0), (0, 0)])
        # [block, stride, ...]: for each period and lane its inputs, its target, and 1 unless it is only padding.
        self.patterns = _in_blocks(patterns.swapaxes(0, 1)).reshape(
            -1, len(patterns) // STRIDE, STRIDE * (self.width + 2) * LANES
        )

    def laid_out(self, network: Network) -> tuple[NDArray, NDArray]:
        self.is_shared = len(network.hidden) == 1
        by_cell = network.hidden.repeat(LANES, axis=0) if self.is_shared else network.hidden
        return np.r_[network.direct, network.output, network.bias], _in_blocks(by_cell)

    def step(self, shared: NDArray, hidden: NDArray, next_hidden: NDArray, rate: float) -> tuple[float, NDArray]:
        """The error of these weights and the change to the shared ones. It fills `next_hidden`."""
        everyones = rate / (self.periods * self.cells)
        sums, pull = np.zeros((len(shared) + 1, LANES)), np.zeros(hidden.shape[1:], _REAL)
        own_rate = _REAL(0 if self.is_shared else rate / self.periods)
        flat, next_flat = (one.reshape(len(one), len(pull), -1) for one in (hidden, next_hidden))
        _descend(
            self.patterns,
            shared.astype(_REAL),
            flat,
            next_flat,
            own_rate,
            sums,
            pull.reshape(len(pull), -1),
            (0,) * self.width,
        )
        if self.is_shared:
            next_hidden[0] = hidden[0] + everyones * pull.sum(axis=-1, keepdims=True)
        totals = sums.sum(axis=1)
        return totals[-1], everyones * totals[:-1]


def _in_blocks(by_cell: NDArray) -> NDArray:
    """[cell, ...] as [block, ..., lane], filled up with zeros."""
    padded = np.zeros((-(-len(by_cell) // LANES) * LANES, *by_cell.shape[1:]), _REAL)
    padded[: len(by_cell)] = by_cell
    return np.ascontiguousarray(np.moveaxis(padded.reshape(-1, LANES, *by_cell.shape[1:]), 1, -1))


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _logistic(net: np.float32) -> np.float32:
    """Within 1e-6. A call to exp would be made one lane at a time, so this is exp(x / 32) by series, to the 32nd."""
    x = min(max(net, _REAL(-16)), _REAL(16)) * _REAL(-1 / 32)
    power = _REAL(1) + x * (_REAL(1) + x * (_REAL(1 / 2) + x * (_REAL(1 / 6) + x * _REAL(1 / 24))))
    for _ in range(5):
        power *= power
    return _REAL(1) / (_REAL(1) + power)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _descend(
    x: NDArray,
    shared: NDArray,
    hidden: NDArray,
    next_hidden: NDArray,
    own_rate: np.float32,
    sums: NDArray,
    pull: NDArray,
    per_input: tuple,
) -> None:
    """One pass. `sums` gets the pull on a, w and theta and then the squared error; `pull` gets that on a shared W.

    The length of `per_input` is known when this is compiled, which lets the sums over inputs stay in registers.
    """
    width, units = len(per_input), hidden.shape[1]
    row = (width + 2) * LANES
    level, part = np.empty((units, STRIDE * LANES), _REAL), np.empty((len(sums), LANES), _REAL)
    miss, back = np.empty(STRIDE * LANES, _REAL), np.empty(STRIDE * LANES, _REAL)
    for block in range(len(x)):
        mine = block if own_rate else 0
        part[:] = 0
        for stride in range(x.shape[1]):
            for t in range(STRIDE):
                for lane in range(LANES):
                    left = x[block, stride, t * row + width * LANES + lane]
                    for n in range(width):
                        left -= shared[n] * x[block, stride, t * row + n * LANES + lane]
                    miss[t * LANES + lane] = left
            for j in range(units):
                w, theta = shared[width + j], shared[width + units + j]
                for t in range(STRIDE):
                    for lane in range(LANES):
                        net = theta
                        for n in range(width):
                            net += hidden[mine, j, n * LANES + lane] * x[block, stride, t * row + n * LANES + lane]
                        level[j, t * LANES + lane] = net
                for at in range(STRIDE * LANES):
                    level[j, at] = _logistic(level[j, at])
                    miss[at] -= w * level[j, at]
            for t in range(STRIDE):
                for lane in range(LANES):
                    miss[t * LANES + lane] *= x[block, stride, t * row + (width + 1) * LANES + lane]
                    part[-1, lane] += miss[t * LANES + lane] ** 2
            for n in range(width):
                for lane in range(LANES):
                    pulled = part[n, lane]
                    for t in range(STRIDE):
                        pulled += miss[t * LANES + lane] * x[block, stride, t * row + n * LANES + lane]
                    part[n, lane] = pulled
            for j in range(units):
                w = shared[width + j]
                for at in range(STRIDE * LANES):
                    back[at] = miss[at] * w * level[j, at] * (_REAL(1) - level[j, at])
                for lane in range(LANES):
                    on_w, on_theta = part[width + j, lane], part[width + units + j, lane]
                    for t in range(STRIDE):
                        on_w += miss[t * LANES + lane] * level[j, t * LANES + lane]
                        on_theta += back[t * LANES + lane]
                    part[width + j, lane], part[width + units + j, lane] = on_w, on_theta
                for n in range(width):
                    for lane in range(LANES):
                        pulled = pull[j, n * LANES + lane]
                        for t in range(STRIDE):
                            pulled += back[t * LANES + lane] * x[block, stride, t * row + n * LANES + lane]
                        pull[j, n * LANES + lane] = pulled
        for at in range(len(sums)):
            for lane in range(LANES):
                sums[at, lane] += part[at, lane]
        if own_rate:
            for j in range(units):
                for at in range(width * LANES):
                    next_hidden[block, j, at] = hidden[block, j, at] + own_rate * pull[j, at]
                    pull[j, at] = 0
