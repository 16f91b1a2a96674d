"""Published fits, as mean and SD. Their sources are named in each folder's SOURCE.md."""

import numpy as np
from pytest import approx

from analysis.risk.fitting import fit
from analysis.risk.model import Exponential, Gamma, Model
from tests.benchmarks import risk_panels as panels
from tests.reference_data import reference


def as_bym2(found, scaling, sigma_sd):
    """The draws as BYM2's sigma and rho, with weights that turn flat priors on the SDs into a half-normal on sigma
    and a Beta(0.5, 0.5) on rho. That beta is uniform in angle, so the weight is the half-normal over the radius."""
    draws = dict(zip(found.names, found.draws.reshape(-1, len(found.names)).T, strict=True))
    draws["sigma"] = np.sqrt(scaling * draws["sd_u"] ** 2 + draws["sd_v"] ** 2)
    draws["rho"] = scaling * draws["sd_u"] ** 2 / draws["sigma"] ** 2
    weights = np.exp(-((draws["sigma"] / sigma_sd) ** 2) / 2) / draws["sigma"]
    return {
        name: (np.average(one, weights=weights), np.cov(one, aweights=weights) ** 0.5) for name, one in draws.items()
    }


def check(found, published):
    for name, (mean, sd) in published.items():
        assert found[name][0] == approx(mean, abs=0.25 * sd), name
        assert found[name][1] == approx(sd, rel=0.2), name


def test_scotland_matches_stan_under_bym():
    panel, priors = panels.scotland(reference("reference")), (Gamma(1, 1), Gamma(3.2761, 1.81), Gamma(), Gamma())
    found = fit(panel, Model(sd_prior=priors, alpha_sd=5), 1)
    ours = {name: found.parameter(name)[:2] for name in found.names}
    ours["mu"] = panel.expected[0, 4] * np.array([found.risks.cells.mean[0, 4], found.risks.cells.sd[0, 4]])
    published = {"alpha": (-0.284, 0.163), "beta_0": (0.419, 0.163), "sd_u": (0.669, 0.135), "sd_v": (0.478, 0.0672)}
    check(ours, published | {"mu": (14.1, 3.43)})


def test_scotland_matches_stan_under_bym2():
    found = fit(panels.scotland(reference("reference")), Model(sd_prior=Exponential(0), alpha_sd=5), 1)
    published = {"alpha": (-0.217, 0.129), "beta_0": (0.365, 0.134), "sigma": (0.514, 0.0885), "rho": (0.878, 0.144)}
    check(as_bym2(found, 0.48532, 5), published)


def test_new_york_matches_stan_under_bym2():
    panel = panels.new_york(reference("reference"))
    found = fit(panel, Model(sd_prior=Exponential(0), alpha_sd=1), 1)
    assert found.converged
    check(as_bym2(found, 0.71368, 1), {"alpha": (-6.61, 0.0232), "rho": (0.540, 0.04), "sigma": (1.18, 0.0335)})
    means = (found.risks.cells.mean * panel.expected)[0, np.array([1, 2, 3, 500, 1000, 1500, 1900]) - 1]
    assert means == approx([1.43, 1.62, 0.903, 21.5, 1.71, 2.22, 1.00], rel=0.08)


def test_glasgow_is_near_carbayes_whose_model_differs():
    found = fit(panels.glasgow(reference("reference")), Model(form="linked"), 1, keep_risks=False)
    assert found.converged
    jobless, price, pollution = found.parameters.mean[1:4]
    assert 0.0570 < jobless < 0.0773 and -0.2357 < price < -0.1538  # its 95% intervals
    assert pollution == approx(0.0334, abs=0.02)  # it has no time term, and pollution moves with time


def test_simulated_counts_on_namibias_regions_are_recovered():
    rng, edges, inside, errors = np.random.default_rng(1), panels.namibia_edges(reference("reference")), [], []
    for seed in range(8):
        panel, risk = panels.simulated(rng, edges, np.tile(rng.gamma(3, 8, 13), (5, 1)), form="linked")
        cells = fit(panel, Model(form="linked"), seed).risks.cells
        inside.append(((cells.lower < risk) & (risk < cells.upper)).mean())
        errors.append([np.mean((one - risk) ** 2) for one in (cells.mean, panel.observed / panel.expected)])
    assert np.mean(inside) == approx(0.95, abs=0.035)
    smoothed, raw = np.mean(errors, axis=0)
    assert smoothed < 0.8 * raw
