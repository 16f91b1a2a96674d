"""Three ways from the signals to each cell's share of the next period's events, all fitted by Poisson likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from sklearn.ensemble import HistGradientBoostingRegressor

HIDDEN, DECAY, MOST_ITERATIONS, PATIENCE = 9, 30.0, 80, 10
SHRINKAGES = (30.0, 100.0, 300.0, 1000.0, 1e9)  # of a cell's own weights: how many events it takes to half trust them
CHECKED = 0.2  # the latest share of the training periods, on which training is stopped
BOOSTING = {
    "max_iter": 60,
    "learning_rate": 0.08,
    "max_leaf_nodes": 8,
    "max_features": 0.3,
    "min_samples_leaf": 100,
    "l2_regularization": 30.0,
}
QUANTILES = np.r_[0.01, 0.02, np.arange(1, 20) / 20, 0.98, 0.99]
CHUNK = 2048  # rows that stay in the processor's cache
LARGEST_STEP = 3  # a correction changes the blend by at most e to this power
Correction = Callable[[NDArray, NDArray], NDArray]  # from features and cells, the log of a factor on the blend


@dataclass(frozen=True)
class Sample:
    """Past cell-periods to learn from. Each stands for `weight` like it."""

    period: NDArray
    cell: NDArray
    signals: NDArray  # [row, signal]
    facts: NDArray  # [row, fact]: what else is known of the cell
    count: NDArray
    total: NDArray  # of its period
    weight: NDArray

    @classmethod
    def drawn(cls, period: int, signals: NDArray, facts: NDArray, counts: NDArray, most: int, seed: int) -> "Sample":
        """About `most` of a period's cells at most. Busy cells and those with events tell more, and are favoured."""
        total = counts.sum()
        interest = 8 * np.sqrt(counts) + 2 * np.sqrt(total * signals.mean(axis=1) + 0.3 * total / len(counts))
        chance = np.full(len(counts), float(total > 0))
        if total and len(counts) > most:
            chance = interest * most / interest.sum()
            for _ in range(4):
                chance = np.minimum(chance * most / np.minimum(chance, 1).sum(), 1)
        cell = np.flatnonzero(np.random.default_rng([seed, period]).random(len(counts)) < chance)
        periods, totals = np.full(len(cell), period), np.full(len(cell), total)
        return cls(periods, cell, signals[cell], facts[cell], counts[cell], totals, 1 / chance[cell].astype(np.float32))

    @classmethod
    def joined(cls, parts: list["Sample"]) -> "Sample":
        return cls(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)))


def mixture(shares: NDArray, events: NDArray, prior_events: float = 1) -> NDArray:
    """The weights, summing to one, that make the events likeliest under a mix of the columns (by EM).

    Each column starts with `prior_events` to its credit, which keeps near-equals at near-equal weights.
    """
    shares, events = shares[events > 0], events[events > 0].astype(shares.dtype)
    weights = np.full(shares.shape[1], 1 / shares.shape[1], shares.dtype)
    for _ in range(200):
        credit = weights * ((events / (shares @ weights + 1e-30)) @ shares) + prior_events
        weights = credit / credit.sum()
    return weights


@dataclass(frozen=True)
class Models:
    weights: NDArray  # of the signals, in the blend
    corrections: dict[str, Correction]

    @classmethod
    def fitted(cls, sample: Sample, cells: int, seed: int) -> "Models":
        weights = mixture(sample.signals, sample.count * sample.weight, 0.1)
        blend = sample.signals @ weights
        periods = np.unique(sample.period[sample.count > 0])
        if len(periods) < 5:
            return cls(weights, dict.fromkeys(("ccf_modern", "boosting"), lambda given, cell: np.zeros(len(cell))))
        # The rows are in order of time, so those to check on are the last.
        split = np.searchsorted(sample.period, periods[-max(round(CHECKED * len(periods)), 1)])
        given = _features(sample.signals, sample.facts, blend, cells)
        rows = _Rows(given, sample.cell, sample.count, blend * sample.total, sample.weight)
        return cls(weights, {"ccf_modern": _network(rows, int(split), cells, seed), "boosting": _trees(rows, seed)})

    def shares(self, signals: NDArray, facts: NDArray) -> dict[str, NDArray]:
        blend = signals @ self.weights
        given, cell = _features(signals, facts, blend, len(blend)), np.arange(len(blend))
        found = {"blend": blend.astype(float)}
        for name, correction in self.corrections.items():
            found[name] = found["blend"] * np.exp(correction(given, cell).clip(-LARGEST_STEP, LARGEST_STEP))
        return {name: amounts / amounts.sum() for name, amounts in found.items()}


def _features(signals: NDArray, facts: NDArray, blend: NDArray, cells: int) -> NDArray:
    """How far each signal stands from the blend, and how busy the cell is."""
    return np.column_stack([np.log(signals / blend[:, None] + 0.1), np.log(blend * cells), facts]).astype(np.float32)


@dataclass(frozen=True)
class _Rows:
    given: NDArray
    cell: NDArray
    count: NDArray
    expected: NDArray  # by the blend, had the period's total been known
    weight: NDArray

    def __getitem__(self, part: slice) -> "_Rows":
        return _Rows(*(getattr(self, one.name)[part] for one in fields(self)))

    def loss(self, log_factor: NDArray) -> tuple[float, NDArray]:
        """Poisson's, and its slope in each row."""
        mean = self.expected * np.exp(np.minimum(log_factor, 20))
        return float((self.weight * (mean - self.count * log_factor)).sum(dtype=float)), self.weight * (
            mean - self.count
        )


def _trees(rows: _Rows, seed: int) -> Correction:
    """A count with an offset has the same Poisson loss as its ratio to the offset, weighted by the offset.

    The features are binned here, since scikit-learn's weighted quantiles take longer than its trees.
    """
    some = rows.given[rows.count > 0]
    edges = np.quantile(some[:: len(some) // 5000 + 1], QUANTILES, axis=0).T.astype(np.float32)

    def binned(given: NDArray) -> NDArray:
        return np.array([np.searchsorted(*pair) for pair in zip(edges, given.T, strict=True)], float).T

    model = HistGradientBoostingRegressor(loss="poisson", early_stopping=False, random_state=seed, **BOOSTING)
    model.fit(binned(rows.given), rows.count / rows.expected, rows.weight * rows.expected)
    return lambda given, cell: np.log(model.predict(binned(given)))


def _network(rows: _Rows, split: int, cells: int, seed: int) -> Correction:
    """The published shape, direct weights beside nine hidden units, on a log scale and trained by L-BFGS.

    The last periods decide when to stop and how far cells may differ; then training goes on a while with them too.
    """
    centre, spread = rows.given.mean(axis=0), rows.given.std(axis=0) + 0.05
    rows = _Rows((rows.given - centre) / spread, rows.cell, rows.count, rows.expected, rows.weight)
    early, late = rows[:split], rows[split:]
    width = len(centre)
    start = np.r_[np.random.default_rng(seed).normal(0, 0.15, width * HIDDEN), np.zeros(width + 2 * HIDDEN + 1)]
    shared, iterations = _descend(early, start, MOST_ITERATIONS, late)
    before, after = (_forward(shared, part.given)[0] for part in (early, late))
    own = _own_weights(early, before, cells)
    shrinkage = min(SHRINKAGES, key=lambda one: late.loss(after + _own_part(own(one), late.given, late.cell))[0])
    shared, _ = _descend(rows, shared, iterations // 2)
    by_cell = _own_weights(rows, _forward(shared, rows.given)[0], cells)(shrinkage)

    def correction(given: NDArray, cell: NDArray) -> NDArray:
        given = (given - centre) / spread
        return _forward(shared, given)[0] + _own_part(by_cell, given, cell)

    return correction


def _parts(weights: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """From the inputs, the biases, and to the output. The last unit is linear, and so holds the direct weights."""
    inward, bias, outward = np.split(weights.astype(np.float32), [-2 * HIDDEN - 1, -HIDDEN])
    return inward.reshape(HIDDEN + 1, -1), bias[:, None], np.append(outward, np.float32(1))


def _forward(weights: NDArray, given: NDArray) -> tuple[NDArray, NDArray]:
    inward, bias, outward = _parts(weights)
    level = inward @ given.T
    level += bias
    np.tanh(level[:-1], out=level[:-1])
    return outward @ level, level


def _descend(rows: _Rows, start: NDArray, most: int, check: _Rows | None = None) -> tuple[NDArray, int]:
    def loss(weights: NDArray) -> tuple[float, NDArray]:
        outward = _parts(weights)[2][:, None]
        value, slopes = DECAY / 2 * weights @ weights, DECAY * weights
        for first in range(0, len(rows.count), CHUNK):
            part = rows[first : first + CHUNK]
            log_factor, level = _forward(weights, part.given)
            amount, slope = part.loss(log_factor)
            back = 1 - level * level
            back[-1] = 1
            back *= outward * slope
            value += amount
            slopes += np.concatenate([(back @ part.given).ravel(), back.sum(axis=1), level[:-1] @ slope])
        return value, slopes

    path, checks = [start], []

    def note(weights: NDArray) -> None:
        path.append(weights)
        if check:
            checks.append(check.loss(_forward(weights, check.given)[0])[0])
            if len(checks) - np.argmin(checks) > PATIENCE + len(checks) // 4:
                raise StopIteration

    optimize.minimize(loss, start, jac=True, method="L-BFGS-B", callback=note, options={"maxiter": max(most, 1)})
    best = int(np.argmin(checks)) + 1 if checks else len(path) - 1
    return path[best], best


def _own_inputs(given: NDArray) -> NDArray:
    """What a cell may weigh in its own way: a constant, and the first two signals, which are its own recent counts."""
    return np.column_stack([np.ones(len(given)), given[:, :2]])


def _own_part(by_cell: NDArray, given: NDArray, cell: NDArray) -> NDArray:
    return (by_cell[cell] * _own_inputs(given)).sum(axis=1)


def _own_weights(rows: _Rows, log_factor: NDArray, cells: int) -> Callable[[float], NDArray]:
    """For any shrinkage, each cell's departure from the shared weights: one Newton step under a ridge penalty."""
    own, mean = _own_inputs(rows.given).T, rows.weight * rows.expected * np.exp(np.minimum(log_factor, 20))
    pull = np.array([np.bincount(rows.cell, (rows.weight * rows.count - mean) * one, cells) for one in own]).T
    curve = np.array([[np.bincount(rows.cell, mean * one * other, cells) for one in own] for other in own]).T
    return lambda shrinkage: np.linalg.solve(curve + shrinkage * np.eye(len(own)), pull[..., None])[..., 0]
