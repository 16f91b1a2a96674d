"""Simulation-based calibration (Talts et al. 2018): if the sampler is right, a truth that is drawn from the prior has
a uniform rank among the posterior's draws."""

import numpy as np
from scipy import linalg, stats

from analysis.risk.fitting import fit
from analysis.risk.model import Panel
from tests.benchmarks.risk_panels import lattice

AREAS, PERIODS = 9, 3
EDGES = np.r_[lattice(2, 3), [[6, 7]]]  # two components and an island
COMPONENTS = np.array([0] * 6 + [1, 1, 2])


def structured(rng, model):
    """u for an SD of 1, from the list of its differences. A Laplace CAR is drawn by resampling directions."""
    maps = 1 if model.form == "constant" else PERIODS
    free = np.kron(np.eye(maps), linalg.null_space(np.eye(3)[COMPONENTS].T)).reshape(maps, AREAS, -1)
    steps = [free[:, EDGES[:, 0]] - free[:, EDGES[:, 1]], *[np.diff(free, axis=0)] * (model.form == "linked")]
    differences, count = np.vstack([one.reshape(-1, free.shape[2]) for one in steps]), free.shape[2]
    whiten = linalg.inv(linalg.cholesky(differences.T @ differences))
    if not model.laplace:
        return free @ whiten @ rng.standard_normal(count)
    # In polar coordinates exp(-|D z|) gives a direction the weight |D z| ** -count, and its length a gamma.
    directions = rng.standard_normal((20_000, count))
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True) @ whiten.T
    sizes = np.abs(directions @ differences.T).sum(axis=1)
    chosen = rng.choice(len(sizes), p=sizes**-count / (sizes**-count).sum())
    return free @ directions[chosen] * rng.gamma(count) / sizes[chosen]


def ranks(model, runs, seed=0):
    """By quantity, the truth's ranks as shares; and the share of true risks inside their 95% intervals."""
    rng, found, inside = np.random.default_rng(seed), [], []
    for run in range(runs):
        sds = rng.exponential(1 / model.sd_prior.rate, 4)
        alpha, beta = rng.normal(0, [model.alpha_sd, model.beta_sd])
        x, expected = rng.standard_normal((PERIODS, AREAS)), rng.gamma(2, 4, (PERIODS, AREAS))
        expected *= np.geomspace(1, 0.05 if run % 2 else 1, PERIODS)[:, None]  # every other run has uneven periods
        g, noise = np.cumsum(rng.standard_normal((PERIODS, 1)), axis=0), rng.standard_normal((PERIODS + 1, AREAS))
        terms = (structured(rng, model), noise[0], g - g.mean(), noise[1:])
        risk = np.exp(alpha + beta * x + sum(sd * term for sd, term in zip(sds, terms, strict=True)))
        observed = rng.poisson(expected * risk).astype(float)
        fitted = fit(Panel(observed, expected, EDGES, (x,)), model, run, most_iterations=2000)
        deviance = -2 * stats.poisson.logpmf(observed, expected * risk).sum()
        found.append((fitted.draws < [alpha, beta, *sds, deviance]).mean(axis=(0, 1)))
        inside.append(((fitted.risks.cells.lower < risk) & (risk < fitted.risks.cells.upper)).mean())
    return dict(zip(fitted.names, np.transpose(found), strict=True)), np.mean(inside)


def least_p(shares):
    """Of the Kolmogorov-Smirnov tests of uniformity, times their number."""
    return min(len(shares) * min(stats.kstest(one, "uniform").pvalue for one in shares.values()), 1)
