"""Tests of least-squares residuals, and the areas that sway the fit."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from statsmodels.stats import diagnostic

from analysis import design
from analysis.design import with_ones
from analysis.graph import Graph
from analysis.regression.models import Floats


class Test(NamedTuple):
    statistic: float
    p: float
    degrees: int | None = None

    @classmethod
    def chi2(cls, statistic: float, degrees: int) -> "Test":
        return cls(float(statistic), float(stats.chi2.sf(statistic, degrees)), int(degrees))


def of_residuals(x: Floats, residuals: Floats) -> dict[str, Test]:
    """Breusch-Pagan and Koenker-Bassett are on the squared variables, as in SpaceStat and spreg.

    White's test is absent if it would have as many terms as there are areas.
    """
    with warnings.catch_warnings(action="ignore"):  # of dummies' squares; of Shapiro-Wilk past 5,000 values
        shapiro = stats.shapiro(residuals)
        tests = {
            "shapiro_wilk": Test(float(shapiro.statistic), float(shapiro.pvalue)),
            "jarque_bera": Test.chi2(stats.jarque_bera(residuals).statistic, 2),
        }
        squares = with_ones((x / np.abs(x).max(axis=0)) ** 2)
        if degrees := np.linalg.matrix_rank(squares) - 1:
            for name, robust in (("breusch_pagan", False), ("koenker_bassett", True)):
                tests[name] = Test.chi2(diagnostic.het_breuschpagan(residuals, squares, robust)[0], degrees)
        if (x.shape[1] + 1) * (x.shape[1] + 2) // 2 < len(x):
            z = with_ones(design.standardised(x))
            terms = np.column_stack([z[:, a] * z[:, b] for a, b in zip(*np.triu_indices(z.shape[1]), strict=True)])
            explained, rank = _projected(terms, residuals**2)
            tests["white"] = Test.chi2(len(x) * explained.var() / (residuals**2).var(), rank - 1)
    return tests


def kelejian_robinson(x: Floats, residuals: Floats, graph: Graph) -> Test | None:
    """Whether the products of neighbours' residuals can be explained by the products of their variables.

    None if there are too few pairs.
    """
    a, b = graph.edges.T
    scaled, products = with_ones(x / np.abs(x).max(axis=0)), residuals[a] * residuals[b]
    if len(products) <= 2 * scaled.shape[1]:
        return None
    explained, rank = _projected(scaled[a] * scaled[b], products)
    return Test.chi2((explained**2).sum() / ((products - explained) ** 2).mean(), rank)


def _projected(terms: Floats, values: Floats) -> tuple[Floats, int]:
    multiples, _, rank, _ = np.linalg.lstsq(terms, values, rcond=1e-10)
    return terms @ multiples, int(rank)


class Influence(NamedTuple):
    studentised: Floats
    leverage: Floats
    dfbetas: Floats  # the largest in size, over the coefficients
    dffits: Floats
    criteria: NDArray  # how many of the four each area meets


def influence(x: Floats, residuals: Floats) -> Influence:
    """With the cut-offs of Belsley, Kuh and Welsch. These are closed forms: statsmodels refits once for each area."""
    whole = with_ones(x)
    (size, count), (q, r) = whole.shape, np.linalg.qr(whole / np.linalg.norm(whole, axis=0))
    leverage, pull = (q**2).sum(axis=1), np.linalg.solve(r, q.T)
    rest = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)  # an area that alone fixes a coefficient has none
    variance = ((residuals**2).sum() - residuals**2 / rest) / (size - count - 1)
    studentised = residuals / np.sqrt(np.maximum(variance, 1e-12 * residuals.var()) * rest)
    dffits = studentised * np.sqrt(leverage / rest)
    dfbetas = np.abs(pull / np.linalg.norm(pull, axis=1, keepdims=True) * studentised / np.sqrt(rest)).max(axis=0)
    limits = (2, 2 * count / size, 2 / np.sqrt(size), 2 * np.sqrt(count / size))
    measures = (studentised, leverage, dfbetas, dffits)
    return Influence(*measures, (~(np.abs(np.column_stack(measures)) <= limits)).sum(axis=1))
