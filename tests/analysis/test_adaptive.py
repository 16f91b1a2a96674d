import numpy as np
import pytest
from pytest import approx

from analysis.adaptive import additive, common, percentage
from analysis.adaptive.percentage import Filter, Rules
from analysis.graph import Graph
from tests.analysis import lattices

DAMPING = np.array([0.5, 0.1])


def three_in_a_line(**rules):
    return Filter(np.c_[[1.0, 2, 3]], [12, 15, 26], Graph.of_lattice(1, 3), [10, 3], Rules(**rules)).run(DAMPING)


def by_the_equations(case, start, damping, weighted, tracking, iterations):
    x, y, b = np.c_[np.ones(len(case.y)), case.x], case.y, np.tile(start, (len(case.y), 1))
    near = case.graph.matrix.toarray() + np.eye(len(y))
    for _ in range(iterations):
        f = x @ b.T
        e = y[:, None] - f
        s = e / np.abs(f) if weighted else (e / np.abs(f)).clip(-0.5, 0.5)
        a = near / np.abs(e).clip(0.01) if weighted else near
        signal = np.abs(near @ np.diag(e)) / (near @ np.abs(np.diag(e))) if tracking else np.ones(len(y))
        b = (a @ b + np.outer(signal, damping) * ((a * s) @ np.abs(b))) / a.sum(axis=1, keepdims=True)
    return b


def test_three_areas_match_the_calculation_by_hand():
    saf, wsaf = (three_in_a_line(weighted=weighted, forced=2)[0].T for weighted in (False, True))
    assert saf == approx(np.array([[9.4105, 9.9213, 12.3975], [2.9642, 2.9976, 3.1403]]), abs=5e-5)
    assert wsaf == approx(np.array([[9.4092, 9.5855, 12.5631], [2.9641, 2.9755, 3.1489]]), abs=5e-5)
    assert three_in_a_line(forced=1)[1] == approx(15.3407, abs=5e-5)
    stopped, smape, iterations = three_in_a_line()
    assert (stopped.tolist(), smape, iterations) == ([[10, 3]] * 3, approx(13.9744, abs=5e-5), 0)


@pytest.mark.parametrize("tracking", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_compiled_filter_follows_the_equations_as_matrices(weighted, tracking):
    case, start, damping = lattices.continuous("step", 3), np.array([-4, 1, 1.5]), np.array([0.7, 0, 0.2])
    found = Filter(case.x, case.y, case.graph, start, Rules(weighted, tracking, forced=4)).run(damping)[0]
    assert found == approx(by_the_equations(case, start, damping, weighted, tracking, 4), rel=1e-7)


def test_the_monte_carlo_ranges_hold_for_the_step():
    """`dmap bench wsaf` checks the other two cases as well."""
    (saf, saf_gains), (wsaf, wsaf_gains) = (lattices.monte_carlo(weighted, ["step"]) for weighted in (False, True))
    for name in (name for name in lattices.PAPER_AND_RANGE if name.startswith("step")):
        for found, (_, low, high) in zip((saf, wsaf), lattices.PAPER_AND_RANGE[name], strict=True):
            assert low <= round(found[name], 6) <= high, name
    assert np.mean(wsaf_gains > saf_gains) >= 0.8


def test_the_papers_r2_comes_out_under_its_own_design():
    cases = [lattices.continuous("constant", n, means=(10, 3), sds=(1.5, 1), noise=1.55) for n in range(30)]
    fits = [(percentage.fit(case.x, case.y, case.graph, Rules(weighted=False)), case.y) for case in cases]
    r2 = [[1 - np.mean((y - fitted) ** 2) / y.var() for fitted in (one.overall_fitted, one.fitted)] for one, y in fits]
    assert np.median(r2, axis=0) == approx([0.85, 0.89], abs=0.02)


def test_the_difference_start_sees_through_a_jump_that_misleads_least_squares():
    case = lattices.continuous("step", 1, 30)
    x = case.x + np.outer(lattices.mask(30), [4, 0])
    y = case.y + 8 * lattices.mask(30)
    assert common.least_squares(np.c_[np.ones(900), x], y)[1] > 2.6
    assert common.difference_start(x, y, case.graph)[1:] == approx([2, 2], abs=0.06)


def test_islands_and_fixed_coefficients_keep_the_start():
    case = lattices.continuous("step", 0)
    graph, free = case.graph.disconnecting(np.arange(100) == 7), np.array([True, False, True])
    for found in (
        percentage.fit(case.x, case.y, graph, free=free),
        additive.fit(case.x, case.y, graph, is_count=False, free=free),
    ):
        assert found.damping[0] > 0
        assert found.coefficients[7] == approx(found.overall)
        assert found.coefficients[:, 1] == approx(found.overall[1])


@pytest.mark.parametrize("kind", lattices.COUNT_LIMITS)
def test_planted_rates_are_recovered_from_sparse_counts(kind):
    cases = [lattices.counts(kind, seed) for seed in range(11)]
    fits = [(additive.fit(case.x, case.y, case.graph, is_count=True), case) for case in cases]
    assert np.median([np.sqrt(np.mean((one.fitted - c.truth) ** 2)) for one, c in fits]) < lattices.COUNT_LIMITS[kind]
    assert all(one.fitted.sum() == approx(case.y.sum()) for one, case in fits)
    assert (np.mean([one.damping.any() for one, _ in fits]) <= 0.15) == (kind == "constant")


def test_additive_coefficients_are_in_the_variables_own_units_and_allow_for_exposure():
    case, random = lattices.counts("slope", 0), np.random.default_rng(0)
    x, exposure, high = 5000 + 100 * case.x, random.uniform(2, 30, 900), lattices.mask(30)
    found = additive.fit(x, random.poisson(case.truth * exposure), case.graph, is_count=True, exposure=exposure)
    assert [np.median(found.coefficients[side, 1]) for side in (high, ~high)] == approx([0.005, -0.005], abs=0.0005)
    assert exposure * np.exp((found.coefficients * np.c_[np.ones(900), x]).sum(axis=1)) == approx(found.fitted)


def test_the_test_of_variation_keeps_its_level_and_finds_a_slope_that_turns():
    def p(case):
        z = np.c_[np.ones(len(case.y)), case.x]
        return common.variation_p(case.x, case.y - z @ common.least_squares(z, case.y), case.graph, np.ones(3, bool))

    assert np.mean([p(lattices.continuous("constant", seed)) < 0.05 for seed in range(400)]) <= 0.06
    assert p(lattices.counts("slope", 0)) < 1e-6
