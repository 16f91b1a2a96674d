"""The additive filter, for counts and for coefficients near zero. It is tuned on areas that are held out."""

import warnings
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from analysis import design
from analysis.adaptive import common
from analysis.adaptive.common import Filtered, Floats, Progress
from analysis.graph import Graph

DAMPINGS = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3])
FOLDS, ITERATIONS, SWEEPS = 5, 30, 4
STANDARD_ERRORS = 2  # by which a mu must beat zero
_LARGEST_LOG = 30.0


def deviance(y: Floats, fitted: Floats) -> Floats:
    """Poisson, of each count."""
    return 2 * (xlogy(y, y) - y * np.log(fitted) - y + fitted)


@dataclass(frozen=True)
class _Data:
    z: Floats  # ones, then the standardised variables
    y: Floats
    offset: Floats
    is_count: bool
    graph: Graph

    def regression(self, used: NDArray[np.bool_]) -> Floats:
        if not self.is_count:
            return common.least_squares(self.z[used], self.y[used])
        if not self.y[used].any():
            return np.r_[-_LARGEST_LOG, np.zeros(self.z.shape[1] - 1)]
        from statsmodels.genmod import families, generalized_linear_model

        with warnings.catch_warnings(action="ignore"):  # of a fold that is fitted exactly
            model = generalized_linear_model.GLM(self.y[used], self.z[used], families.Poisson(), self.offset[used])
            return model.fit().params

    def mean(self, linear: Floats) -> Floats:
        return np.exp(linear.clip(-_LARGEST_LOG, _LARGEST_LOG)) if self.is_count else linear

    def loss(self, linear: Floats) -> Floats:
        """Areas are the last axis."""
        return deviance(self.y, self.mean(linear)) if self.is_count else (self.y - linear) ** 2


class _Lanes:
    """Many runs of the filter side by side, each with its own start and mu. The last axis of each array is the run."""

    def __init__(self, data: _Data, sigma: float, starts: Floats, damping: Floats, heeded: Floats) -> None:
        self.data, self.sigma, self.heeded = data, sigma, np.ascontiguousarray(heeded, float)
        self.neighbourhoods = common.neighbourhoods(data.graph)
        # Where mu is zero every area keeps the start, so that part of each forecast is worked out once.
        self.moving = moving = damping.any(axis=1)
        self.z, self.damping = np.ascontiguousarray(data.z[:, moving]), np.ascontiguousarray(damping[moving])
        self.fixed = data.offset[:, None] + data.z[:, ~moving] @ starts[~moving]
        self.coefficients = np.tile(starts[moving], (len(data.y), 1, 1))
        self._next, self.linear = self.coefficients.copy(), self.fixed + self.z @ starts[moving]

    def step(self, feedback: float = 1.0) -> None:
        data, now = self.data, self.coefficients
        given = (self.z, self.fixed, data.y, *self.neighbourhoods, self.heeded, self.damping * feedback)
        _step(*given, 0.0 if data.is_count else self.sigma, now, self._next, self.linear)
        self.coefficients, self._next = self._next, now


class _Search:
    def __init__(self, data: _Data, sigma: float, seed: int) -> None:
        self.data, self.sigma = data, sigma
        self.fold = np.random.default_rng(seed).permutation(len(data.y)) % FOLDS
        self.starts = np.column_stack([data.regression(self.fold != fold) for fold in range(FOLDS)])
        self.values = DAMPINGS / (data.y.mean() if data.is_count else 1)
        self.overall_loss = float(data.loss(data.offset + (data.z * self.starts.T[self.fold]).sum(axis=1)).mean())
        self.loss, self.iterations = self.overall_loss, 0  # of the last choice

    def best(self, damping: Floats, at: int) -> float:
        """Every value of one mu is tried on every fold in one set of lanes."""
        size, count = len(self.fold), len(self.values)
        tried = np.tile(damping[:, None], count * FOLDS)
        tried[at] = np.repeat(self.values, FOLDS)
        heeded = self.fold[:, None] != np.tile(np.arange(FOLDS), count)
        lanes = _Lanes(self.data, self.sigma, np.tile(self.starts, count), tried, heeded)
        held_out = np.arange(size) * count * FOLDS + self.fold + FOLDS * np.arange(count)[:, None]
        losses, iterations = np.full((count, size), np.inf), np.zeros(count, int)
        for iteration in range(1, ITERATIONS + 1):
            lanes.step()
            now = self.data.loss(lanes.linear.take(held_out))
            better = now.sum(axis=1) < losses.sum(axis=1)
            losses[better], iterations[better] = now[better], iteration
        chosen = int(losses.sum(axis=1).argmin())
        gains = losses[0] - losses[chosen]
        if not gains.mean() > STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(size):
            chosen = 0
        self.loss, self.iterations = float(losses[chosen].mean()), int(iterations[chosen])
        return self.values[chosen]


def fit(
    x: Floats,
    y: Floats,
    graph: Graph,
    *,
    is_count: bool,
    exposure: Floats | None = None,
    free: NDArray[np.bool_] | None = None,
    seed: int = 0,
    progress: Progress = lambda _: None,
) -> Filtered:
    """For counts the coefficients are those of the log of the rate per unit of `exposure`."""
    offset = np.zeros(len(y)) if exposure is None else np.log(exposure)
    data = _Data(design.with_ones(design.standardised(x)), np.array(y, float), offset, is_count, graph)
    size, overall = data.z.shape[1], data.regression(np.ones(len(y), bool))
    overall_fitted = data.mean(offset + data.z @ overall)
    jumps = np.abs(np.diff((y - overall_fitted)[graph.edges]))
    sigma = max(1.048 * float(np.median(jumps)), 1e-9 * y.std())  # the noise's SD, if it is normal

    search = _Search(data, sigma, seed)
    turns = range(size) if free is None else np.flatnonzero(free)
    damping = common.coordinate_search(size, turns, search.best, SWEEPS, progress)
    coefficients, iterations = np.tile(overall, (len(y), 1)), search.iterations * bool(damping.any())
    if iterations:
        lanes = _Lanes(data, sigma, overall[:, None], damping[:, None], np.ones((len(y), 1)))
        for feedback in [1.0] * iterations + [0.0]:
            lanes.step(feedback)
        coefficients[:, lanes.moving] = lanes.coefficients[:, :, 0]
        if is_count and y[linked := graph.degree > 0].any():
            coefficients[linked, 0] += np.log(y[linked].sum() / data.mean(lanes.linear[linked]).sum())
    fitted = data.mean(offset + (coefficients * data.z).sum(axis=1))
    own_units = _in_own_units(coefficients, x), fitted, _in_own_units(overall[None], x)[0], overall_fitted
    return Filtered(*own_units, damping, iterations, search.loss, search.overall_loss)


def _in_own_units(coefficients: Floats, x: Floats) -> Floats:
    slopes = coefficients[:, 1:] / x.std(axis=0)
    return np.column_stack([coefficients[:, 0] - slopes @ x.mean(axis=0), slopes])


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})
def _step(
    z: Floats,
    fixed: Floats,
    y: Floats,
    first: NDArray,
    members: NDArray,
    heeded: Floats,
    damping: Floats,
    sigma: float,
    now: Floats,
    after: Floats,
    linear: Floats,
) -> None:
    """One iteration, into `after` and `linear`. A `sigma` of zero means counts.

    An area that is not heeded gives no feedback, and weighs its neighbours equally. An island is left as it is.
    """
    count, lanes = damping.shape
    forecast, weight, reach = np.empty(lanes), np.empty(lanes), np.empty(lanes)
    total, push = np.empty(lanes), np.empty(lanes)
    for i in range(len(y)):
        if first[i + 1] - first[i] == 1:
            continue
        seen = y[i]
        for lane in range(lanes):
            total[lane] = push[lane] = reach[lane] = 0.0
        for k in range(count):
            square = z[i, k] ** 2
            for lane in range(lanes):
                reach[lane] += damping[k, lane] * square
                after[i, k, lane] = 0.0
        for j in members[first[i] : first[i + 1]]:
            for lane in range(lanes):
                forecast[lane] = fixed[i, lane]
            for k in range(count):
                value = z[i, k]
                for lane in range(lanes):
                    forecast[lane] += now[j, k, lane] * value
            if sigma:
                for lane in range(lanes):
                    error = (seen - forecast[lane]) * heeded[i, lane]
                    weight[lane] = sigma / max(sigma, abs(error))
                    push[lane] += weight[lane] * error / (1 + reach[lane])
            else:
                for lane in range(lanes):
                    mean = _exp(forecast[lane])
                    error, spread = (seen - mean) * heeded[i, lane], np.sqrt(1 + (seen + mean) / 2)
                    weight[lane] = spread / max(spread, abs(error))
                    push[lane] += weight[lane] * error / (1 + reach[lane] * max(seen, mean))
            for lane in range(lanes):
                total[lane] += weight[lane]
            for k in range(count):
                for lane in range(lanes):
                    after[i, k, lane] += weight[lane] * now[j, k, lane]
        for lane in range(lanes):
            linear[i, lane], total[lane] = fixed[i, lane], 1 / total[lane]
        for k in range(count):
            value = z[i, k]
            for lane in range(lanes):
                after[i, k, lane] = (after[i, k, lane] + damping[k, lane] * value * push[lane]) * total[lane]
            for lane in range(lanes):
                linear[i, lane] += after[i, k, lane] * value


@numba.njit(inline="always")
def _exp(power: float) -> float:
    """The 64th power of a Taylor series. Unlike libm's, it runs in SIMD lanes; from -10 to 10 it is right to 1e-7."""
    t = min(max(power, -_LARGEST_LOG), _LARGEST_LOG) * (1 / 64)
    root = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(6):
        root *= root
    return root
