import numpy as np
import pytest
from pytest import approx
from statsmodels.discrete.discrete_model import NegativeBinomial
from statsmodels.regression.linear_model import OLS

from analysis import design, transforms
from analysis.design import with_ones
from analysis.graph import Graph
from analysis.regression import diagnostics, models, spatial


def spread_over(graph, rho):
    return np.linalg.inv(np.eye(graph.size) - rho * graph.matrix.toarray() / graph.degree[:, None])


def test_influence_matches_statsmodels_refits():
    random = np.random.default_rng(1)
    x = random.lognormal(size=(60, 3)) * [1, 1e4, 1e-2]
    peer = OLS(x[:, 0] + random.standard_t(3, 60), with_ones(x)).fit()
    found, expected = diagnostics.influence(x, peer.resid), peer.get_influence()
    assert found.studentised == approx(expected.resid_studentized_external)
    assert found.leverage == approx(expected.hat_matrix_diag)
    assert found.dffits == approx(expected.dffits[0])
    assert found.dfbetas == approx(np.abs(expected.dfbetas).max(axis=1))


def test_the_negative_binomial_matches_statsmodels_joint_fit():
    random = np.random.default_rng(2)
    x, exposure = random.normal(3, 2, (400, 2)), random.uniform(1, 9, 400)
    y = random.poisson(exposure * np.exp(x @ [0.3, -0.1]) * random.gamma(2, 0.5, 400)).astype(float)
    poisson, found = models.of_counts(x, y, exposure)
    peer = NegativeBinomial(y, with_ones(x), exposure=exposure).fit(disp=False, method="newton")
    assert [*found.estimates, found.statistics["alpha"]] == approx(peer.params, abs=1e-4)
    assert found.statistics["aic"] == approx(peer.aic)
    assert found.errors == approx(peer.bse[:3], rel=0.05)  # expected against observed information
    assert poisson.fitted.sum() == approx(y.sum())


@pytest.mark.parametrize(("rho", "low", "high"), [(0, 0.02, 0.08), (0.5, 0.9, 1)])
def test_kelejian_robinson_has_its_size_and_power(rho, low, high):
    graph, random = Graph.of_lattice(15, 15), np.random.default_rng(3)
    x, errors = random.uniform(0, 10, (225, 2)), spread_over(graph, rho) @ random.normal(size=(225, 1000))
    residuals = errors - with_ones(x) @ np.linalg.lstsq(with_ones(x), errors)[0]
    assert low <= np.mean([diagnostics.kelejian_robinson(x, one, graph).p < 0.05 for one in residuals.T]) <= high


@pytest.mark.parametrize("side", [18, 33])  # by likelihood, and by moments
@pytest.mark.parametrize("kind", ["lag", "error"])
def test_the_planted_spatial_model_is_called_for_and_recovered(kind, side):
    graph, random = Graph.of_lattice(side, side), np.random.default_rng(4)
    x, spread = random.normal(50, 10, (side**2, 2)), spread_over(graph, 0.6)
    mean, noise = 3 + x @ [0.2, -0.1], random.normal(size=side**2)
    y, w = spread @ (mean + noise) if kind == "lag" else mean + spread @ noise, spatial.weights(graph)
    assert spatial.called_for(spatial.tests(x, y, graph, w)) == kind
    found = spatial.model(kind, x, y, w)
    assert (np.abs(found.estimates - [3, 0.2, -0.1, 0.6]) < 3 * found.errors).all()
    assert found.errors[-1] < 0.07


def test_the_double_log_gives_the_papers_what_if():
    """Section 3.5: with 0.140 for each bar, 324 calls at three bars are 152 at two and 774 at four."""
    scale = transforms.DOUBLE_LOG
    assert scale.back(scale.forward(np.array(324.0)) + np.array([-0.14, 0.14])) == approx([152, 774], rel=0.01)
    assert scale.forward(np.zeros(1)) == approx(0)


def test_only_the_columns_in_an_exact_relation_are_collinear():
    a, b, c = np.random.default_rng(5).normal(size=(3, 30))
    assert design.collinear(np.c_[a, c, 1e6 * b, 100 - a - b]) == [0, 2, 3]
    assert design.collinear(np.c_[a, b, a + b + 1e-3 * c]) == []
