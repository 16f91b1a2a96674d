"""The dissertation's inputs, and the regressions that it compares its network with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from analysis.forecast import network
from analysis.forecast.history import History

FLOOR = 0.1  # what an input of zero becomes, and where the Tobit model is censored
SEASON = 0.1 + 0.16 * np.array([0, 1, 2, 3, 4, 5, 5, 4, 3, 2, 1, 0])  # January to December
TRAINING_MONTHS, MOST_TRAINING_PERIODS = 24, 52


@dataclass(frozen=True)
class Published:
    trained: range  # the periods whose counts were the targets
    fitted: dict[str, NDArray]  # by method, over those periods
    forecasts: dict[str, NDArray]
    coefficients: dict[str, NDArray]  # of each regression: the constant, then as far along `names` as it takes
    names: list[str]
    iterations: dict[str, int]


def inputs(history: History, periods: range) -> tuple[NDArray, list[str], int]:
    """[period, cell, input] for forecasting these periods; their names; and how many come before the neighbours'."""
    lattice, before = history.lattice, np.array(periods) - 1
    own = {"own count": history.counts[before]} | {name: counts[before] for name, counts in history.leading.items()}
    if history.land_use is not None:
        shares = np.broadcast_to(history.land_use[:, None], (2, len(before), len(lattice.area)))
        own |= {"residential share": shares[0], "commercial share": shares[1]}
    own = {name: np.where(values == 0, FLOOR, values).astype(np.float32) for name, values in own.items()}
    around = {f"{name}, neighbours": lattice.next_door(values) / 8 for name, values in own.items()}
    month = lattice.middles[before].astype(int).astype("M8[D]").astype("M8[M]").astype(int) % 12
    own["season"] = np.broadcast_to(SEASON[month, None].astype(np.float32), own["own count"].shape)
    return np.stack([*own.values(), *around.values()], axis=-1), [*own, *around], len(own)


def compile_for(indicators: int) -> None:
    """Fill numba's cache, in which each number of inputs has a network of its own: with land use, and without."""
    for own in (3 + indicators, 1 + indicators):
        width = 2 * own + 1
        network.train(
            network.Network.random(width, network.HIDDEN, 1, 0), np.ones((1, 1, width)), np.ones((1, 1)), most=0
        )


def run(history: History, holdout: range, seed: int, progress: Callable[[float], None]) -> Published:
    """Each method is trained once, on the periods just before the holdout."""
    length = min(history.lattice.periods_in(TRAINING_MONTHS), MOST_TRAINING_PERIODS)
    trained = range(max(holdout.start - length, 1), holdout.start)
    (known, names, own), later = inputs(history, trained), inputs(history, holdout)[0]
    targets = history.counts[trained]
    models: dict[str, Callable[[NDArray], NDArray]] = {}
    coefficients, iterations = {}, {}
    for name, fit in (("ols", ols), ("poisson", poisson), ("tobit", tobit)):
        for ending, width in (("_own", own), ("", len(names))):
            regression = fit(known[..., :width].reshape(-1, width), targets.ravel())
            models[name + ending], coefficients[name + ending] = regression.forecast, regression.coefficients
    for done, (name, cells) in enumerate((("ccf_shared", 1), ("ccf", targets.shape[1]))):
        start = network.Network.random(len(names), network.HIDDEN, cells, seed)
        learnt = network.train(start, known, targets, progress=lambda share, done=done: progress((done + share) / 2))  # type: ignore[misc]
        models[name], iterations[name] = learnt.forecast, learnt.iterations
    fitted, forecasts = (
        {name: np.array([model(one) for one in given]) for name, model in models.items()} for given in (known, later)
    )
    return Published(trained, fitted, forecasts, coefficients, names, iterations)


@dataclass(frozen=True)
class Regression:
    coefficients: NDArray  # the constant first
    link: Callable[[NDArray], NDArray]

    def forecast(self, given: NDArray) -> NDArray:
        """Inputs beyond those that it was fitted on are ignored."""
        return self.link(self.coefficients[0] + given[..., : len(self.coefficients) - 1] @ self.coefficients[1:])


def ols(given: NDArray, counts: NDArray) -> Regression:
    basis, back = _whitened(given)
    return Regression(back @ (counts @ basis / len(counts)), lambda linear: linear)


def poisson(given: NDArray, counts: NDArray) -> Regression:
    basis, back = _whitened(given)

    def mean(linear: NDArray) -> NDArray:
        return np.exp(np.minimum(linear, 30))

    def loss(weights: NDArray) -> tuple[float, NDArray]:
        linear = basis @ weights
        expected = mean(linear)
        return np.mean(expected - counts * linear), (expected - counts) @ basis / len(counts)

    return Regression(back @ _lowest(loss, np.log(max(counts.mean(), 1e-9)) * basis.mean(axis=0)), mean)


def tobit(given: NDArray, counts: NDArray) -> Regression:
    """Zeros are censored at `FLOOR`. The forecast is the expected count, since the latent value may be negative."""
    (basis, back), is_seen = _whitened(given), counts > FLOOR
    unit = max(float(counts.std()), FLOOR)
    seen, hidden, over = basis[is_seen], basis[~is_seen], (counts[is_seen] - FLOOR) / unit

    def loss(weights: NDArray) -> tuple[float, NDArray]:
        """In Olsen's (1978) terms, the coefficients over sigma, and with the log of 1 / sigma last."""
        precision = np.exp(weights[-1])
        miss, below = precision * over - seen @ weights[:-1], -hidden @ weights[:-1]
        log_share = special.log_ndtr(below)
        hazard = np.exp(_log_density(below) - log_share)
        value = miss @ miss / 2 - len(over) * weights[-1] - log_share.sum()
        return value / len(counts), np.r_[hazard @ hidden - miss @ seen, precision * miss @ over - len(over)] / len(
            counts
        )

    found = _lowest(loss, np.zeros(basis.shape[1] + 1))
    sigma = unit * np.exp(-found[-1])
    coefficients = sigma * back @ found[:-1]
    coefficients[0] += FLOOR

    def expected(latent: NDArray) -> NDArray:
        z = (latent - FLOOR) / sigma
        return latent * special.ndtr(z) + sigma * np.exp(_log_density(z))

    return Regression(coefficients, expected)


def _log_density(z: NDArray) -> NDArray:
    return -(z * z + np.log(2 * np.pi)) / 2


def _whitened(given: NDArray) -> tuple[NDArray, NDArray]:
    """Uncorrelated columns that span a constant and the inputs, and the matrix that turns their weights back.

    An input that never varies, or that repeats another, adds no column.
    """
    design = np.column_stack([np.ones(len(given)), given])
    sizes, directions = np.linalg.eigh(design.T @ design / len(design))
    is_real = sizes > 1e-11 * sizes[-1]
    back = directions[:, is_real] / np.sqrt(sizes[is_real])
    return design @ back, back


def _lowest(loss: Callable[[NDArray], tuple[float, NDArray]], start: NDArray) -> NDArray:
    options = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 300}
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
