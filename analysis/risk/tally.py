"""What is kept of the chains: draws of the few parameters, running sums for every cell, and perhaps every risk."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from analysis.risk.chains import Chains
from analysis.risk.model import Floats
from analysis.risk.posterior import CHAINS, Posterior

MOST_VALUES = 100_000_000  # of risks, at four bytes each


@dataclass(frozen=True)
class Criteria:
    """Smaller is better. DIC is Spiegelhalter et al.'s (2002), at the mean log risks; WAIC is Watanabe's (2010)."""

    dic: float
    pd: float
    waic: float
    p_waic: float


class Tally:
    """When its room is full it keeps every second draw, and goes on at half the rate."""

    def __init__(self, posterior: Posterior, keep_risks: bool) -> None:
        self._posterior, observed, design = posterior, posterior.observed, posterior.design
        betas, cells = len(design.covariates), observed.size
        sds = [f"sd_{term}" for term in posterior.model.random_terms]
        self.names = ["alpha", *(f"beta_{j}" for j in range(betas)), *sds, "deviance"]
        self._room = 2 * int(np.clip(MOST_VALUES / (2 * CHAINS * cells), 400, 2000))
        self._parameters = np.empty((self._room, CHAINS, len(self.names)))
        self._fixed = np.empty((self._room, CHAINS, design.at_u))
        self._log_risks = np.empty((self._room, CHAINS, cells * keep_risks), np.float32)
        self._best = xlogy(observed, observed) - observed  # each cell's log likelihood is held as its gap from this
        self._least_deviance = -2 * (self._best - gammaln(observed + 1)).sum()
        self._sums = np.zeros((5, CHAINS, *observed.shape))
        self._u, self._squares = np.zeros((CHAINS, design.at_v - design.at_u)), np.zeros((3, CHAINS))
        self.seen = self.kept = 0
        self.every = 1

    def add(self, chains: Chains) -> None:
        (_, x, eta, mean, _), design = chains.point, self._posterior.design
        self.seen += 1
        gap = eta * design.observed
        gap -= mean
        gap -= self._best
        for total, part in zip(self._sums, (eta, mean, gap, gap * gap, np.exp(gap)), strict=True):
            total += part
        fixed, u, v, d = np.split(x, [design.at_u, design.at_v, design.at_d], axis=1)
        self._u += u
        self._squares += [np.vecdot(part, part) / max(part.shape[1], 1) for part in (u, v, d)]
        if self.seen % self.every:
            return
        if self.kept == self._room:
            for draws in (self._parameters, self._fixed, self._log_risks):
                for row in range(self._room // 2):
                    draws[row] = draws[2 * row + 1]
            self.kept, self.every = self._room // 2, 2 * self.every
            return
        periods, deviance = len(design.observed), self._least_deviance - 2 * gap.sum(axis=(1, 2))
        parts = (fixed[:, :1] / periods**0.5, fixed[:, periods:], chains.frame.sds, deviance[:, None])
        np.concatenate(parts, axis=1, out=self._parameters[self.kept])
        self._fixed[self.kept] = fixed
        if self._log_risks.size:
            self._log_risks[self.kept] = (eta - self._posterior.offset).reshape(CHAINS, -1)
        self.kept += 1

    @property
    def parameters(self) -> Floats:
        return self._parameters[: self.kept]

    @property
    def log_risks(self) -> np.ndarray:
        return self._log_risks[: self.kept]

    def g(self) -> Floats:
        cosines = self._posterior.design.cosines
        return self._fixed[: self.kept, :, 1 : len(cosines)] @ cosines[:, 1:].T

    def mean_risk(self) -> Floats:
        return self._sums[1].mean(axis=0) / self.seen / np.exp(self._posterior.offset)

    def mean_u(self) -> Floats:
        return (self._u.mean(axis=0) / self.seen).reshape(-1, self._best.shape[1])

    def variances(self) -> dict[str, float]:
        """How much each term varies over the cells, on average over the draws."""
        covariates = self._posterior.design.covariates.reshape(-1, self._best.size)
        centred = covariates - covariates.mean(axis=1, keepdims=True)
        betas = self._fixed[: self.kept, :, len(self._best) :]
        found = dict(zip("uvd", self._squares.mean(axis=1) / self.seen, strict=True))
        found["g"] = self.g().var(axis=2).mean()
        found["x"] = np.vecdot(betas @ (centred @ centred.T), betas).mean() / self._best.size
        return {term: float(found[term]) for term in self._posterior.model.terms}

    def criteria(self) -> Criteria:
        eta, _, gap, square, likelihood = self._sums.mean(axis=1) / self.seen
        pd = 2 * (eta * self._posterior.observed - np.exp(eta) - self._best - gap).sum()
        p_waic = (square - gap**2).sum()
        # Where a model is hopeless the mean likelihood underflows; the mean of its log is a lower bound.
        fit = np.maximum(np.log(likelihood), gap).sum()
        dic, waic = self._least_deviance - 2 * gap.sum() + pd, self._least_deviance - 2 * (fit - p_waic)
        return Criteria(float(dic), float(pd), float(waic), float(p_waic))
