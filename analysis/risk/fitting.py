"""Fit a model: warm up, then draw until every R-hat is at most 1.01 and every ESS at least 400."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analysis.risk import graph
from analysis.risk.chains import Chains
from analysis.risk.diagnostics import Summary, summarise
from analysis.risk.model import Floats, Model, Panel
from analysis.risk.posterior import Posterior
from analysis.risk.tally import Criteria, Tally

MOST_ITERATIONS = 20_000
_RETUNINGS = 2


@dataclass(frozen=True)
class Risks:
    """Arrays by period and area, or by area."""

    cells: Summary
    overall: Summary  # each area's geometric mean over the periods that have data
    change: Summary  # from the first period to the last along a fitted line, as a ratio to the average area's change


@dataclass(frozen=True)
class Fit:
    model: Model  # as it suits the panel
    names: list[str]  # of the parameters
    draws: Floats  # by iteration, chain and parameter
    parameters: Summary
    time: Summary  # exp(g)
    mean_risk: Floats
    u: Floats  # no row, one row, or a row for each period
    variances: dict[str, float]
    criteria: Criteria
    risks: Risks | None
    iterations: int  # of each chain, with warm-up
    sampling_s: float  # CPU time, without the diagnostics

    def _all(self, field: str) -> Floats:
        parts = [self.parameters, *([self.risks.cells] if self.risks else [])]
        return np.concatenate([getattr(part, field).ravel() for part in parts])

    @property
    def rhat(self) -> float:
        return float(self._all("rhat").max())

    @property
    def ess(self) -> float:
        return float(self._all("ess").min())

    @property
    def converged(self) -> bool:
        return bool(self._all("shortfall").max() <= 1)

    def parameter(self, name: str) -> Summary:
        return Summary(*(field[self.names.index(name)] for field in self.parameters))


@threadpool_limits.wrap(1)
def fit(
    panel: Panel,
    model: Model,
    seed: int,
    *,
    keep_risks: bool = True,
    dispersion: float = 3,
    most_iterations: int = MOST_ITERATIONS,
    progress: Callable[[float], None] = lambda share: None,
) -> Fit:
    """Without `keep_risks` it is quicker, gives only the risks' means, and judges convergence by the parameters.

    `progress` is called many times a second, and may raise to stop the fit.
    """
    if not panel.observed[panel.expected > 0].sum() > 0:
        raise ValueError("There are no events to model.")
    started, checking_s = time.process_time(), 0.0
    arranged = graph.arranged(panel.observed.shape[1], panel.edges)
    posterior = Posterior(panel, model.on(panel), arranged)
    chains = Chains(posterior, seed, dispersion, lambda iterations: progress(1 - math.exp(-iterations / 600)))
    chains.warm_up()
    tally, wanted, retunings = Tally(posterior, keep_risks), 250, 0
    while True:
        chains.draw(tally, max(min(wanted - tally.seen, most_iterations - chains.iterations), 8))
        paused, is_last = time.process_time(), chains.iterations >= most_iterations
        parameters, cells = summarise(tally.parameters), None
        shortfall = parameters.shortfall.max()
        if keep_risks and (shortfall <= 1 or is_last):
            shortfall, cells = _check_risks(tally.log_risks, is_last)
        checking_s += time.process_time() - paused
        if shortfall <= 1 or is_last:
            break
        if shortfall > 6 and retunings < _RETUNINGS and chains.iterations + 1000 < most_iterations:
            # A longer warm-up is cheaper than so long a run.
            retunings += 1
            chains.tune(150 * retunings)
            tally, wanted = Tally(posterior, keep_risks), 250
        else:
            wanted = math.ceil(tally.seen * np.clip(0.6 * shortfall, 1.12, 1.6))
    sampling_s, back = time.process_time() - started - checking_s, np.argsort(arranged.order)
    return Fit(
        model=posterior.model,
        names=tally.names,
        draws=tally.parameters.copy(),
        parameters=parameters,
        time=summarise(tally.g(), logs=True),
        mean_risk=tally.mean_risk()[:, back],
        u=tally.mean_u()[:, back],
        variances=tally.variances(),
        criteria=tally.criteria(),
        risks=_risks(cells, tally.log_risks, posterior.is_known, back) if cells else None,
        iterations=chains.iterations,
        sampling_s=sampling_s,
    )


def compile_now() -> None:
    """Fill numba's cache, so that the first real fit does not wait for it."""
    ones = np.ones((2, 2))
    fit(Panel(ones, ones, np.array([[0, 1]])), Model(), 0, most_iterations=0)


def _check_risks(log_risks: NDArray, is_last: bool) -> tuple[float, Summary | None]:
    """Ranking every risk's draws is slow, so the few whose half-chains' means differ most are tried first."""
    length, chains, count = log_risks.shape
    if count > 256 and not is_last:
        halves = log_risks[length % 2 :].reshape(2, -1, chains, count)
        means = halves.mean(axis=1).reshape(-1, count)
        squares = np.einsum("hicq,hicq->hcq", halves, halves).reshape(-1, count) / halves.shape[1]
        sds = np.sqrt(np.maximum(squares - means**2, 1e-12))
        apart = np.maximum(means.var(axis=0), 2 * sds.var(axis=0)) / sds.mean(axis=0) ** 2
        shortfall = summarise(log_risks[:, :, np.argsort(apart)[-128:]], logs=True).shortfall.max()
        if shortfall > 1:
            return shortfall, None
    cells = summarise(log_risks, logs=True)
    return cells.shortfall.max(), cells


def _risks(cells: Summary, log_risks: NDArray, is_known: NDArray, back: NDArray) -> Risks:
    """A period with no data for an area says nothing of that area's level or trend."""
    periods = np.arange(len(is_known))[:, None]
    shares = is_known / np.maximum(is_known.sum(axis=0), 1)
    centred = (periods - (periods * shares).sum(axis=0)) * is_known
    span = (periods * is_known).max(axis=0) - np.where(is_known, periods, len(periods)).min(axis=0)
    slopes = span * centred / np.maximum((centred**2).sum(axis=0), 1e-9)
    draws = log_risks.reshape(*log_risks.shape[:2], *is_known.shape)
    overall, change = (np.einsum("icta,ta->ica", draws, weights.astype(np.float32)) for weights in (shares, slopes))
    change -= draws.mean(axis=3) @ slopes.astype(np.float32)
    return Risks(
        Summary(*(field.reshape(is_known.shape)[:, back] for field in cells)),
        *(summarise(one[:, :, back], logs=True) for one in (overall, change)),
    )
