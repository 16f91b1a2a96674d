"""The data, the model and its priors.

observed[t, i] ~ Poisson(expected[t, i] * risk[t, i])
log risk[t, i] = alpha + u[t, i] + v[i] + g[t] + d[t, i] + beta . x[t, i]
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Form = Literal["constant", "per-period", "linked"]
TERMS = "uvgd"  # structured, unstructured, time and interaction: the order of their SDs everywhere


@dataclass(frozen=True)
class Exponential:
    """On each SD. It lets a term that the data do not need shrink to nothing."""

    rate: float = 3.0

    @property
    def penalty(self) -> tuple[float, float, float]:
        """Minus the log density of the SD, as multiples of log SD, SD and 1 / SD²."""
        return 0, self.rate, 0


@dataclass(frozen=True)
class Gamma:
    """On each precision, 1 / SD²."""

    shape: float = 0.5
    rate: float = 0.0005

    @property
    def penalty(self) -> tuple[float, float, float]:
        return 2 * self.shape + 1, 0, self.rate


SdPrior = Exponential | Gamma


@dataclass(frozen=True)
class Panel:
    """A row for each period and a column for each area. Where nothing is expected, the count is not used."""

    observed: Floats
    expected: Floats
    edges: NDArray[np.int64]  # a row for each pair of neighbours
    covariates: tuple[Floats, ...] = ()


@dataclass(frozen=True)
class Model:
    """u sums to zero over each connected group of areas in each period, so a lone area has none. g sums to zero."""

    terms: str = "uvgdx"  # x stands for the covariates
    form: Form = "constant"  # of u: one map, a map for each period, or maps tied to those before and after
    laplace: bool = False  # neighbours' differences in u are penalised by their size, not by its square
    sd_prior: SdPrior | tuple[SdPrior, ...] = Exponential()  # for all the terms, or for each
    alpha_sd: float = math.inf
    beta_sd: float = 5.0

    def on(self, panel: Panel) -> "Model":
        """Without the terms that this panel has no room for. In a single period, d is v."""
        terms = set(self.terms) | {"g"}
        if len(panel.observed) == 1:
            terms = (terms | {"v"} if "d" in terms else terms) - {"g", "d"}
        if not np.any(panel.edges[:, 0] != panel.edges[:, 1]):
            terms -= {"u"}
        if not panel.covariates:
            terms -= {"x"}
        return replace(self, terms="".join(term for term in TERMS + "x" if term in terms))

    @property
    def random_terms(self) -> str:
        return self.terms.removesuffix("x")


def expected_counts(observed: Floats, exposure: Floats, one_rate: bool = False) -> Floats:
    """What each area would have at the overall rate of its period, or of all periods together."""
    axis = None if one_rate else 1
    events = np.where(exposure > 0, observed, 0).sum(axis=axis, keepdims=True)
    return exposure * events / np.maximum(exposure.sum(axis=axis, keepdims=True), np.finfo(float).tiny)
