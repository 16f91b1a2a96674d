"""The dissertation's Monte Carlo design, and count surfaces on the same mask."""

from dataclasses import dataclass

import numpy as np

from analysis.adaptive import percentage
from analysis.graph import Graph

KINDS = ("constant", "linear", "step")
HIGH_CELLS = (10, 10, 6, 4, 4, 4, 4, 4, 5, 0)  # from the left of each row, as in figure 4.2


@dataclass
class Case:
    x: np.ndarray
    y: np.ndarray
    graph: Graph
    truth: np.ndarray  # coefficients by cell; for counts, the rate


def mask(side):
    cell = np.arange(side) * 10 // side
    return (cell[None, :] < np.array(HIGH_CELLS)[cell][:, None]).ravel()


def continuous(kind, seed, side=10, predictors=2, means=10, sds=3, noise=1):
    random = np.random.default_rng(seed)
    x = random.normal(means, sds, (side**2, predictors))
    truth = np.tile([15.0, *[2.0] * predictors], (side**2, 1))
    if kind == "step":
        truth[~mask(side), 0] = 5
    if kind == "linear":
        row, column = (np.indices((side, side)).reshape(2, -1) + 1) * 10 / side
        truth[:, 1] = 2 - np.hypot(row - 7, column - 3) / 12.728
    y = truth[:, 0] + (truth[:, 1:] * x).sum(axis=1) + random.normal(0, noise, side**2)
    return Case(x, y, Graph.of_lattice(side, side), truth)


def counts(kind, seed, side=30, predictors=2):
    random = np.random.default_rng(seed)
    x = random.normal(size=(side**2, predictors))
    spots = np.zeros((side, side), bool)
    for row, column in ((3, 4), (5, 20), (13, 11), (16, 24), (23, 5), (24, 17)):
        spots[row : row + 3, column : column + 3] = True
    base = {"constant": 0.7, "step": np.where(mask(side), 2, 0.3), "slope": 1, "spots": np.where(spots.ravel(), 3, 0.1)}
    rate = base[kind] * np.exp(x[:, 0] * (np.where(mask(side), 0.5, -0.5) if kind == "slope" else 0.3))
    return Case(x, random.poisson(rate).astype(float), Graph.of_lattice(side, side), rate)


def gain(filtered, overall, truth):
    return 100 * (1 - np.abs(filtered / truth - 1).mean() / np.abs(overall / truth - 1).mean())


def bias_gain(filtered, overall, truth):
    return 100 * (1 - abs(np.mean(filtered / truth - 1) / np.mean(overall / truth - 1)))


def monte_carlo(weighted, kinds=KINDS, replications=100):
    """The statistics of tables 4.1 and 4.2, and each replication's gain on the step's intercept."""
    found = {}
    for kind in kinds:
        cases = [continuous(kind, [KINDS.index(kind), seed]) for seed in range(replications)]
        fits = [percentage.fit(case.x, case.y, case.graph, percentage.Rules(weighted)) for case in cases]
        pairs, at = list(zip(fits, cases, strict=True)), int(kind == "linear")
        damping = np.array([one.damping for one in fits])
        of_b = [(one.coefficients[:, at], one.overall[at], case.truth[:, at]) for one, case in pairs]
        of_y, gains = [(one.fitted, one.overall_fitted, case.y) for one, case in pairs], [gain(*one) for one in of_b]
        found |= {f"{kind}: mean mu{k}": damping[:, k].mean() for k in range(3)} | {
            f"{kind}: y gain": np.median([gain(*one) for one in of_y]),
            f"{kind}: y bias gain": np.median([bias_gain(*one) for one in of_y]),
            f"{kind}: b{at} bias gain": np.median([bias_gain(*one) for one in of_b]),
            f"{kind}: all mu zero": np.mean(~damping.any(axis=1)),
            f"{kind}: b{at} gain": np.median(gains),
        }
    jumps = [one.coefficients[mask(10), 0].mean() - one.coefficients[~mask(10), 0].mean() for one in fits]
    return found | {"step: jump": np.median(jumps)}, np.array(gains)


PAPER_AND_RANGE = {  # for SAF and then WSAF: the paper's figure, and the range for 100 replications
    "constant: y gain": ((14.6, 13, 19), (0, 0, 12)),
    "constant: all mu zero": ((0, 0, 0.05), (0.7, 0.42, 0.78)),
    "constant: mean mu0": ((0.26, 0.13, 0.28), (0.03, 0.01, 0.11)),
    "linear: y gain": ((66.2, 60, 64), (74.6, 64, 69)),
    "linear: b1 gain": ((54.8, 44, 60), (51.8, 44, 60)),
    "linear: mean mu1": ((0.84, 0.62, 0.75), (0.46, 0.30, 0.41)),
    "step: y gain": ((70.1, 77, 80), (76.3, 85, 88)),
    "step: b0 gain": ((41.6, 37, 42), (60.7, 55, 72)),
    "step: mean mu0": ((0.89, 0.87, 0.90), (0.71, 0.73, 0.85)),
    "step: mean mu1": ((0.24, 0.18, 0.28), (0.05, 0.02, 0.08)),
    "step: mean mu2": ((0.25, 0.18, 0.28), (0.05, 0.02, 0.08)),
    "step: jump": ((4.3, 3.6, 4.6), (6.7, 6.7, 7.8)),  # the mean of its two maps
}
COUNT_LIMITS = {"constant": 0.06, "step": 0.46, "slope": 0.36, "spots": 0.46}  # of the median RMSE of the rate
