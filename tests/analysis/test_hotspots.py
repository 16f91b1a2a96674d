import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import hotspots
from analysis.hotspots import Trend

# A round city, with half-cells along its edge.
DISTANCE = np.hypot(*np.mgrid[-20:20, -20:20])
SHARE = np.select([DISTANCE < 18, DISTANCE < 19], [1, 0.5])


@pytest.mark.filterwarnings("ignore")
def test_z_agrees_with_esda():
    from esda import G_Local
    from libpysal.weights import DistanceBand

    counts, inside = np.random.default_rng(1).poisson(2, SHARE.shape), DISTANCE < 9
    for reach in (1.5, 2):
        weights = DistanceBand(np.argwhere(inside), reach)
        theirs = G_Local(counts[inside].astype(float), weights, transform="B", permutations=0, star=True)
        assert hotspots.gi_star(counts, inside * 1.0, reach).z[inside] == approx(theirs.Zs)


def test_false_discovery_agrees_with_scipy():
    p = np.random.default_rng(1).random(300).round(2) ** 3
    assert hotspots.false_discovery(p) == approx(stats.false_discovery_control(p))


@pytest.mark.parametrize("mean", [0.01, 0.1, 1, 30])
def test_an_even_city_seldom_has_any_hot_spot_however_sparse(mean):
    rng = np.random.default_rng(2)
    found = [hotspots.gi_star(rng.poisson(mean * SHARE), SHARE) for _ in range(200)]
    assert np.mean([one.hot.any() for one in found]) <= 0.05
    if mean <= 0.1:  # where the usual normal tail finds one most of the time
        assert np.mean([stats.norm.sf(np.nanmax(one.z)) < 0.05 / (SHARE > 0).sum() for one in found]) > 0.5


def test_one_busy_cell_is_hot_with_its_neighbours_and_nothing_outside_is_counted():
    counts = np.random.default_rng(3).poisson(0.2 * SHARE)
    counts[20, 20], counts[0, 0] = 200, 10_000
    found = hotspots.gi_star(counts, SHARE)
    assert np.array_equal(found.hot, DISTANCE <= 1.5) and np.isnan(found.z[0, 0])
    assert len(hotspots.reached(hotspots.patches(found.hot), 1.5)) == 25


def test_planted_changes_are_told_apart():
    rng = np.random.default_rng(4)
    before, now = rng.poisson(0.3 * SHARE, (2, *SHARE.shape))
    before[10, 20], now[10, 20], now[20, 10], before[30, 20] = 30, 30, 30, 30
    trend = hotspots.trends(now, before, SHARE)
    assert (trend[10, 20], trend[20, 10], trend[30, 20]) == (Trend.PERSISTENT, Trend.NEW, Trend.COOLING)


@pytest.mark.parametrize("growth", [1, 2])
def test_unchanged_hot_spots_are_seldom_called_new_or_cooling_even_as_the_city_changes(growth):
    rng = np.random.default_rng(5)
    rate = rng.gamma(0.2, 5, SHARE.shape) * SHARE
    trends = [hotspots.trends(rng.poisson(growth * rate), rng.poisson(rate), SHARE) for _ in range(150)]
    assert np.mean([(trend == Trend.HOT).any() for trend in trends]) > 0.5  # cells do cross the threshold by chance
    assert np.mean([np.isin(trend, (Trend.NEW, Trend.COOLING)).any() for trend in trends]) <= 0.05


def test_no_events_or_one_cell_give_no_hot_spot():
    assert not hotspots.gi_star(np.zeros(SHARE.shape), SHARE).hot.any()
    assert not hotspots.trends(np.array([[5]]), np.array([[0]]), np.ones((1, 1))).any()
