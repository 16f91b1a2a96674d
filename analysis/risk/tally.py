"""What is kept of the chains: draws of the few parameters, running sums for every cell, and perhaps every risk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from analysis.risk.model import TERMS, Floats
from analysis.risk.moves import Centre, Record
from analysis.risk.posterior import Posterior

CHAINS = 4
MOST_VALUES = 100_000_000  # of risks, at four bytes each


@dataclass(frozen=True)
class Criteria:
    """Smaller is better. DIC is Spiegelhalter et al.'s (2002), at the mean log risks; WAIC is Watanabe's (2010)."""

    dic: float
    pd: float
    waic: float
    p_waic: float


class Tally:
    """When its room is full it keeps every second draw, and goes on at half the rate.

    Draws come out by iteration, chain and quantity.
    """

    def __init__(self, posterior: Posterior, keep_risks: bool = False, room: int | None = None) -> None:
        self._posterior, design, cells = posterior, posterior.design, posterior.observed.size
        betas, sds = range(len(design.covariates)), posterior.model.random_terms
        self.names = ["alpha", *(f"beta_{j}" for j in betas), *(f"sd_{term}" for term in sds), "deviance"]
        self._room = 2 * min(max(MOST_VALUES // (2 * CHAINS * cells), 400), 2000) if room is None else room
        self._rows = np.empty((CHAINS, self._room, len(TERMS) + 1 + design.at_u))
        self._log_risks = np.empty((CHAINS, self._room, cells * keep_risks), np.float32)
        self._effects, self._cells = np.zeros((3, posterior.size)), np.zeros((5, cells))
        self.seen = self._kept = self._summed = 0
        self.every = 1

    def reserve(self, iterations: int) -> int:
        """Make room for the draws of up to about so many iterations, and return how many they are."""
        if self._kept == self._room:
            for draws in (self._rows, self._log_risks):
                for row in range(self._room // 2):  # row by row, which needs no second copy
                    draws[:, row] = draws[:, 2 * row + 1]
            self._kept, self.every = self._room // 2, 2 * self.every
        rows = min(max(iterations // self.every, 1), self._room - self._kept)
        self._kept += rows
        self._summed += rows * CHAINS
        self.seen += rows * self.every
        return rows

    def record(self, chain: int, rows: int) -> Record:
        """Where a chain puts the draws that were last reserved."""
        at, posterior = (chain, slice(self._kept - rows, self._kept)), self._posterior
        return Record(
            self._rows[at], self._log_risks[at], posterior.offset.ravel(), posterior.best, self._effects, self._cells
        )

    def middle(self) -> tuple[Floats, Centre]:
        """The mean of z, and of what makes a centre."""
        z, x = self._effects[:2] / self._summed
        eta, mean = self._cells[:2].reshape(2, *self._posterior.observed.shape) / self._summed
        return z, Centre(x, eta, mean)

    @property
    def _draws(self) -> Floats:
        return self._rows[:, : self._kept].swapaxes(0, 1)

    @property
    def _fixed(self) -> list[Floats]:
        """The cosine coefficients of alpha + g, and beta."""
        return np.split(self._draws[:, :, len(TERMS) + 1 :], [len(self._posterior.observed)], axis=2)

    @property
    def _least_deviance(self) -> float:
        return -2 * (self._posterior.best.sum() - gammaln(self._posterior.observed + 1).sum())

    @property
    def sds(self) -> Floats:
        return self._draws[:, :, self._posterior.terms]

    @property
    def parameters(self) -> Floats:
        (waves, betas), deviance = self._fixed, self._least_deviance - 2 * self._draws[:, :, len(TERMS)]
        return np.dstack([waves[:, :, 0] / waves.shape[2] ** 0.5, betas, self.sds, deviance])

    @property
    def log_risks(self) -> NDArray[np.float32]:
        return self._log_risks[:, : self._kept].swapaxes(0, 1)

    def g(self) -> Floats:
        return self._fixed[0][:, :, 1:] @ self._posterior.design.cosines[:, 1:].T

    def mean_risk(self) -> Floats:
        return self.middle()[1].mean / np.exp(self._posterior.offset)

    def mean_u(self) -> Floats:
        design = self._posterior.design
        return self.middle()[1].x[design.at_u : design.at_v].reshape(-1, design.observed.shape[1])

    def variances(self) -> dict[str, float]:
        """How much each term varies over the cells, on average over the draws."""
        design, betas = self._posterior.design, self._fixed[1]
        covariates = design.covariates.reshape(-1, design.observed.size)
        centred = covariates - covariates.mean(axis=1, keepdims=True)
        squares = np.split(self._effects[2] / self._summed, [design.at_u, design.at_v, design.at_d])[1:]
        found = {term: part.mean() for term, part in zip("uvd", squares, strict=True) if len(part)}
        found["g"] = self.g().var(axis=2).mean()
        found["x"] = np.vecdot(betas @ (centred @ centred.T), betas).mean() / design.observed.size
        return {term: float(found[term]) for term in self._posterior.model.terms}

    def criteria(self) -> Criteria:
        eta, _, gap, square, likelihood = self._cells / self._summed
        pd = 2 * (eta * self._posterior.observed.ravel() - np.exp(eta) - self._posterior.best - gap).sum()
        p_waic = (square - gap**2).sum()
        # Where a model is hopeless the mean likelihood underflows; the mean of its log is a lower bound.
        fit = np.where(likelihood > 1e-290, np.log(likelihood), gap).sum()
        dic, waic = self._least_deviance - 2 * gap.sum() + pd, self._least_deviance - 2 * (fit - p_waic)
        return Criteria(float(dic), float(pd), float(waic), float(p_waic))
