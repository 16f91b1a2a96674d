import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from analysis.risk import comparison, graph, tally
from analysis.risk.diagnostics import summarise
from analysis.risk.fitting import fit
from analysis.risk.model import Gamma, Model, Panel, expected_counts
from tests.benchmarks import risk_calibration
from tests.benchmarks import risk_panels as panels

NO_EDGES = np.zeros((0, 2), int)
# Posterior means, SDs and Monte Carlo errors that PyMC 5.28 with nutpie gave for `panels.awkward()`, from 10,000 draws
# of the plain model in tests/benchmarks/risk_pymc.py: the parameters, then every seventh risk.
PYMC = json.loads(Path(__file__).with_name("risk_pymc.json").read_text())


@pytest.mark.parametrize("form", ["constant", "per-period", "linked"])
@pytest.mark.parametrize("car", ["normal", "laplace"])
def test_each_form_agrees_with_pymc(form, car):
    found, (mean, sd, error) = (
        fit(panels.awkward(), Model(form=form, laplace=car == "laplace"), 1),
        PYMC[f"{form} {car}"],
    )
    ours = {
        name: np.r_[getattr(found.parameters, name)[:-1], getattr(found.risks.cells, name).ravel()[::7]]
        for name in ("mean", "sd", "error")
    }
    assert found.converged
    assert np.abs((ours["mean"] - mean) / np.hypot(ours["error"], error)).max() < 4
    assert ours["sd"] == approx(sd, rel=0.2)
    assert np.mean(ours["sd"] / sd) == approx(1, abs=0.04)


def test_the_truth_has_uniform_ranks_among_the_draws():
    shares, inside = risk_calibration.ranks(Model(form="linked", alpha_sd=0.3, beta_sd=0.3), runs=30)
    assert risk_calibration.least_p(shares) > 0.01
    assert inside == approx(0.95, abs=0.025)


def test_an_intercept_alone_has_its_gamma_posterior_and_criteria():
    observed, expected = np.array([[3.0, 0, 9, 4]]), np.array([[2.0, 1, 5, 2]])
    found, exact = fit(Panel(observed, expected, NO_EDGES), Model(terms=""), 1), stats.gamma(16, scale=1 / 10)
    cells = found.risks.cells
    assert (cells.mean[0, 0], cells.sd[0, 0]) == approx((exact.mean(), exact.std()), abs=0.04)
    assert (cells.lower[0, 0], cells.upper[0, 0]) == approx(exact.interval(0.95), abs=0.12)
    assert cells.exceedance[0, 0] == approx(exact.sf(1), abs=0.02)

    at_mean = -2 * stats.poisson.logpmf(observed, expected * np.exp(special.digamma(16)) / 10).sum()
    each = stats.poisson.logpmf(observed, expected * exact.ppf((np.arange(4000)[:, None] + 0.5) / 4000))
    pd, p_waic = -2 * each.sum(axis=1).mean() - at_mean, each.var(axis=0).sum()
    waic = -2 * (np.log(np.exp(each).mean(axis=0)).sum() - p_waic)
    assert tuple(vars(found.criteria).values()) == approx((at_mean + 2 * pd, pd, waic, p_waic), abs=0.3)


def test_diagnostics_match_arviz():
    rng, draws = np.random.default_rng(0), np.zeros((400, 4, 3))
    for at in range(1, 400):
        draws[at] = [0, 0.8, 0.5] * draws[at - 1] + rng.standard_normal((4, 3))
    draws[:, 0, 2] *= 3  # only the folded R-hat sees a chain of another width
    found = summarise(draws)
    assert found.rhat == approx(PYMC["arviz"]["rhat"], abs=1e-4)  # ArviZ 0.23
    assert found.ess == approx(PYMC["arviz"]["ess"], rel=0.02)
    assert summarise(np.ones((100, 4, 1))).shortfall > 1  # chains that never move have not converged


def _lattice(periods=5, mean=5.0, **truth):
    return panels.simulated(np.random.default_rng(2), panels.lattice(6, 6), np.full((periods, 36), mean), **truth)[0]


def _with(panel, field, where, value):
    changed = getattr(panel, field).copy()
    changed[where] = value
    return replace(panel, **{field: changed})


AWKWARD = {
    "a single period": lambda: _lattice(1),
    "two periods": lambda: _lattice(2),
    "nothing but islands": lambda: replace(_lattice(), edges=NO_EDGES),
    "many small components": lambda: replace(_lattice(), edges=panels.lattice(6, 6)[::4]),
    "areas with no events": lambda: _with(_lattice(), "observed", np.s_[:, :9], 0),
    "gaps": lambda: _with(_lattice(), "expected", np.s_[1:3, ::3], 0),
    "a period with no events": lambda: _with(_lattice(mean=20), "observed", 2, 0),
    "one spike": lambda: _with(_lattice(), "observed", (2, 7), 3000),
    "hardly any events": lambda: _lattice(mean=0.03),
    "huge counts": lambda: _lattice(mean=1e6),
    "an area with next to no exposure": lambda: _with(_lattice(), "expected", np.s_[:, 0], 1e-4),
    "rough": lambda: _lattice(sds=(1.2, 0.5, 0.1, 0.5)),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_panels_converge_by_default(case):
    assert fit(AWKWARD[case](), Model(), 1).converged


def test_u_sums_to_zero_in_each_component_and_an_island_has_none():
    u = fit(panels.awkward(), Model(form="linked"), 1).u
    assert np.abs(u[:, :12]).mean() > 0.05
    assert np.c_[u[:, :12].sum(axis=1), u[:, 12:15].sum(axis=1), u[:, 15]] == approx(0, abs=1e-6)


def test_a_planted_rise_is_found_against_a_rise_of_the_whole_city():
    growth = np.ones((8, 36)) * np.linspace(1, 2, 8)[:, None]
    growth[:, 10] *= np.geomspace(0.5, 2, 8)
    observed = np.random.default_rng(3).poisson(300 * growth).astype(float)
    change = fit(Panel(observed, np.full((8, 36), 300.0), panels.lattice(6, 6)), Model(), 1).risks.change
    assert change.exceedance[10] > 0.99
    assert 2 < change.mean[10] < 4  # planted: 4, which the model shrinks
    assert np.delete(change.mean, 10) == approx(1, abs=0.2)


def test_a_seed_repeats_a_fit_and_a_short_run_is_not_converged():
    first, again, other = (fit(_lattice(), Model(), seed, most_iterations=200) for seed in (1, 1, 2))
    assert (first.risks.cells.mean == again.risks.cells.mean).all()
    assert (first.risks.cells.mean != other.risks.cells.mean).all()
    assert not first.converged


def test_a_long_run_is_thinned_to_its_room(monkeypatch):
    monkeypatch.setattr(tally, "MOST_VALUES", 0)
    monkeypatch.setattr("analysis.risk.diagnostics.ESS", 3000)
    found = fit(panels.awkward(), Model(), 1, most_iterations=4000)
    assert 400 <= len(found.draws) <= 800 < found.iterations - 1000
    assert found.risks.cells.mean == approx(found.mean_risk, rel=0.05)


def test_the_ladder_finds_the_terms_that_were_planted():
    panel = _lattice(mean=20, sds=(0.6, 0, 0.1, 0.3))
    model = Model(sd_prior=Gamma()).on(panel)
    rungs = [*comparison.ladder(model), model]
    assert [one.terms for one in rungs] == ["g", "ug", "uvg", "uvgd"]
    with_u, with_v, with_d = np.diff([fit(panel, one, 1, keep_risks=False).criteria.dic for one in rungs])
    assert with_u < -100 and abs(with_v) < 4 and with_d < -50


def test_expected_counts_follow_each_periods_rate_or_one():
    observed, people = np.array([[1.0, 5, 7], [6, 6, 0]]), np.array([[100.0, 200, 0]] * 2)
    assert expected_counts(observed, people) == approx(np.array([[2, 4, 0], [4, 8, 0]]))
    assert expected_counts(observed, people, one_rate=True) == approx(np.array([[3, 6, 0]] * 2))


def test_a_graph_that_no_map_has_is_refused(monkeypatch):
    monkeypatch.setattr(graph, "MOST_UPDATES", 1000)
    with pytest.raises(graph.TooDense):
        graph.arranged(30, np.argwhere(np.ones((30, 30))))
