import numpy as np
import pytest
from pytest import approx

from analysis import density

SHAPE, CELL_M = (60, 80), 25


@pytest.fixture
def points():
    rng = np.random.default_rng(1)
    x, y = np.r_[rng.normal([700, 600], 90, (300, 2)), rng.uniform(20, [1980, 1480], (200, 2))].T
    return x, y, rng.integers(1, 4, 500)


def surface(x, y, weight, bandwidth_m):
    return density.per_km2(np.divide(y, CELL_M), np.divide(x, CELL_M), np.array(weight), SHAPE, CELL_M, bandwidth_m)


def test_it_agrees_with_kdepy(points):
    from KDEpy import FFTKDE

    x, y, weight = points
    centres = (np.mgrid[:80, :60].reshape(2, -1).T + 0.5) * CELL_M
    # In bandwidths, since KDEpy cuts its kernel off at a fixed height.
    theirs = FFTKDE("gaussian", bw=1).fit(np.column_stack([x, y]) / 100, weight).evaluate(centres / 100)
    theirs = theirs.reshape(80, 60).T * weight.sum() * 1e6 / 100**2
    assert surface(*points, 100) == approx(theirs, abs=1e-3 * theirs.max())


def test_it_agrees_with_the_sum_of_every_points_kernel(points):
    x, y, weight = points
    north, east = (np.mgrid[:60, :80][..., None] + 0.5) * CELL_M
    exact = np.exp(-((east - x) ** 2 + (north - y) ** 2) / (2 * 100**2)) @ weight * 1e6 / (2 * np.pi * 100**2)
    assert surface(*points, 100) == approx(exact, abs=0.01 * exact.max())


def test_what_spreads_past_an_edge_is_lost_and_does_not_wrap_around():
    in_corner = surface([0], [0], [1], 100)
    assert in_corner.sum() * CELL_M**2 / 1e6 == approx(1 / 4)
    assert not in_corner[30:].any() and not in_corner[:, 30:].any()
    assert not surface([], [], [], 100).any()


def test_the_bandwidth_follows_silvermans_rule():
    x, y = np.array([[1000, -1000, 0, 0], [0, 0, 1000, -1000]], float)  # each is 1,000 m from their middle
    assert density.automatic_bandwidth_m(x, y, np.full(4, 8)) == approx(0.9 * 1000 / 2 / 8**0.5)  # 32^0.2 = 2
    assert density.automatic_bandwidth_m(x[:1], y[:1], np.ones(1)) == 0
