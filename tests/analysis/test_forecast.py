from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import ndimage, optimize, stats
from sklearn.linear_model import LinearRegression, PoissonRegressor

from analysis.forecast import backtest, network, published, scores, total, warning
from analysis.forecast.history import Events, History, Lattice
from analysis.forecast.intervals import Spread

HOLDOUT = range(30, 42)


def lattice(side, months):
    edges = (np.datetime64("2020-01") + np.arange(months + 2)).astype("M8[D]").astype(int)
    return Lattice(np.ones((side, side)), 300.0, edges)


def history_of(counts, **leading):
    counts = counts.astype(np.float32)
    laid = lattice(round(counts.shape[1] ** 0.5), len(counts))
    return History(
        laid, counts, counts, counts, counts, {name: one.astype(np.float32) for name, one in leading.items()}
    )


@pytest.fixture(scope="module")
def town():
    """Each month three cells have shots fired, and the month after they have three more robberies."""
    random = np.random.default_rng(1)
    hot = np.array([np.isin(np.arange(100), random.choice(100, 3, replace=False)) for _ in range(43)])
    rates = random.gamma(2, 0.25, 100) + 3 * hot[:-1]
    history = history_of(
        random.poisson(rates), weapons=random.poisson(0.1 + 8 * hot[1:]), drug=random.poisson(0.5, rates.shape)
    )
    return history, backtest.run(history, HOLDOUT), rates, hot


def test_a_planted_leading_indicator_is_found_and_beats_the_long_mean(town):
    history, found, rates, hot = town
    error = {name: scores.sse(forecast, rates[HOLDOUT]) for name, forecast in found.held_out().items()}
    assert max(error[name] for name in ("default", "ccf_modern", "boosting")) < 0.6 * error["mean_36"]
    assert (scores.flagged(found.held_out()["default"], 3) * hot[HOLDOUT]).sum() > 18  # of 36; chance finds 1
    assert found.reliance["weapons"] > 2 * found.reliance["drug"]
    for first, *_ in warning.rises(history, np.flatnonzero(hot[-1]), found.reliance):
        assert (first.series, first.is_next_door) == ("weapons", False)


def test_a_series_that_starts_late_and_stops_still_gets_finite_forecasts():
    counts = np.zeros((27, 16))
    counts[20:24, 5] = 30
    found = backtest.run(history_of(counts, absent=0 * counts), range(24, 27))
    assert all(np.isfinite(one).all() for one in (*found.held_out().values(), found.spread.drift))
    assert found.forecasts["default"][0].argmax() == 5


def test_changing_later_data_changes_no_earlier_forecast(town):
    history, found, *_ = town
    random = np.random.default_rng(2)

    def changed(counts):
        return np.vstack([counts[:36], random.poisson(2, counts[36:].shape)])

    later = history_of(changed(history.counts), **{name: changed(one) for name, one in history.leading.items()})
    other = backtest.run(later, HOLDOUT)
    assert len(found.held_out()) == 14
    for name, forecast in found.held_out().items():  # the seventh is for the first changed month itself
        assert np.array_equal(forecast[:7], other.held_out()[name][:7]), name
        assert not np.array_equal(forecast[7], other.held_out()[name][7]), name
    intervals = [np.array(one.spread.interval(one.forecasts["default"]))[:, :7] for one in (found, other)]
    assert np.array_equal(*intervals)


def test_the_network_learns_the_game_of_life():
    """Conway's rule on all 512 neighbourhoods, with nine inputs and three hidden units."""
    around = np.array(list(product((0.0, 1.0), repeat=9)))
    others = around[:, 1:].sum(axis=1)
    lives = (others == 3) | ((others == 2) & (around[:, 0] == 1))

    def misses(weights):
        direct, output, bias, hidden = np.split(weights, [9, 12, 15])
        return network.Network(direct, output, bias, hidden.reshape(1, 3, 9)).forecast(around) - lives

    starts = (np.random.default_rng(seed).uniform(-1, 1, 42) for seed in range(10))
    learnt = (optimize.least_squares(misses, start, max_nfev=60).fun for start in starts)
    assert any(abs(left).max() < 0.25 for left in learnt)


@pytest.mark.parametrize("own", [1, 70], ids=["constant", "hybrid"])
def test_a_step_is_the_papers_averaged_gradient(own):
    """Against finite differences of the formula. Neither 70 cells nor 6 months fills a block."""
    random = np.random.default_rng(3)
    inputs, targets = random.random((6, 70, 7)), random.poisson(1, (6, 70))
    start = network.Network.random(7, 9, own, 0, reach=0.5)
    stepped = network.train(start, inputs, targets, rate=0.05, most=1)
    assert stepped.iterations == 1
    for name, at in [("direct", 2), ("output", 4), ("bias", 8), ("hidden", (own - 1, 3, 6))]:
        nudge = np.zeros_like(getattr(start, name))
        nudge[at] = 1e-5
        up, down = (
            scores.sse(replace(start, **{name: getattr(start, name) + sign * nudge}).forecast(inputs), targets) / 2
            for sign in (1, -1)
        )
        patterns = 6 if name == "hidden" and own > 1 else 6 * 70
        moved = getattr(stepped, name)[at] - getattr(start, name)[at]
        assert moved == approx(-0.05 * (up - down) / 2e-5 / patterns, rel=0.01), name


def test_training_stops_and_keeps_its_weights_when_the_error_rises():
    inputs, start = np.full((4, 5, 7), 500.0), network.Network.random(7, 9, 5, 0)
    learnt = network.train(start, inputs, inputs[..., 0])
    assert learnt.iterations == 0
    assert learnt.forecast(inputs) == approx(start.forecast(inputs), rel=1e-4)


def test_the_inputs_are_the_papers():
    counts = np.zeros((7, 9))
    counts[5, 4] = 8
    history = replace(history_of(counts, a=counts, b=counts, c=counts), land_use=np.full((2, 9), 0.5))
    given, names, own = published.inputs(history, range(6, 7))
    assert (len(names), own) == (13, 7)
    # A corner after June: its neighbours are the 8, two zeros that become 0.1, and five beyond the edge.
    assert given[0, 0] == approx([*[0.1] * 4, 0.5, 0.5, 0.9, *[8.2 / 8] * 4, 1.5 / 8, 1.5 / 8])


def test_the_regressions_agree_with_scikit_learn_and_with_planted_truth():
    random = np.random.default_rng(4)
    given = random.normal(size=(20_000, 2))
    counts = random.poisson(np.exp(given @ [0.5, -0.3]))
    for ours, peer in ((published.ols, LinearRegression()), (published.poisson, PoissonRegressor(alpha=0, tol=1e-9))):
        peer.fit(given, counts)
        assert ours(given, counts).coefficients == approx([peer.intercept_, *peer.coef_], abs=1e-5)
        repeated = np.column_stack([given, given[:, 0], np.full(len(given), 0.1)])
        assert ours(repeated, counts).forecast(repeated) == approx(peer.predict(given), abs=1e-3)
    latent = -0.5 + given @ [2, 1] + random.normal(0, 1.5, len(given))
    seen = np.where(latent > 0.1, latent, 0)
    censored = published.tobit(given, seen)
    assert censored.coefficients == approx([-0.5, 2, 1], abs=0.05)
    assert censored.forecast(given).mean() == approx(seen.mean(), rel=0.02)


def test_events_are_counted_by_period_and_once_for_each_place_and_day():
    laid = lattice(2, 2)
    days = np.array(["2019-12-31", "2020-01-31", "2020-01-31", "2020-02-01", "2020-03-01"], "M8[D]").astype(int)
    events = Events(
        np.array([0.5, 1.5]), np.array([1.0, 0.5]), np.array([0, 0, 0, 1, 1]), days, np.array([1, 1, 2, 1, 1])
    )
    history = History.of(laid, events, {})
    assert history.counts.tolist() == [[0, 3, 0, 0], [0, 0, 1, 0]]
    assert history.occasions.tolist() == [[0, 1, 0, 0], [0, 0, 1, 0]]
    assert history.spilt[0, 0] == approx(history.spilt[0, 1])  # it lies on the edge between them
    assert history.late[0].any() and not history.late[1].any()


def test_the_total_follows_a_planted_season_and_the_length_of_the_month():
    laid = lattice(2, 73)
    truth = np.diff(laid.edges) * 30 * np.exp(-0.3 * np.cos(2 * np.pi * laid.middles / 365.25))
    totals = np.random.default_rng(5).poisson(truth).astype(float)
    assert [total.expected(totals[:month], laid) for month in (66, 73)] == approx(truth[[66, 73]], rel=0.04)


def test_intervals_recover_a_planted_spread_and_cover_nine_tenths():
    random = np.random.default_rng(6)
    means = random.gamma(0.7, 3, 40_000) + 0.01
    excess = 0.5 + 0.1 * means
    counts = stats.nbinom.rvs(means / excess, 1 / (1 + excess), random_state=random)
    spread = Spread.fitted(means, counts)
    assert (spread.bunching, spread.drift) == approx((0.5, 0.1), rel=0.15)
    assert spread.covered(means, counts).mean() == approx(0.9, abs=0.005)
    assert Spread(1e-6, 1e-6).covered(means, counts).mean() < 0.85
    low, high = spread.interval(means)
    assert np.mean((low <= counts) & (counts <= high)) > 0.9


def test_the_nij_measures_by_hand_with_a_tie_shared():
    forecast, observed = np.array([[9.0, 5, 5, 1, 0]]), np.array([[1, 4, 0, 0, 5]])
    catch = scores.Catch.of(forecast, observed, 2, 5)
    assert (catch.caught, catch.pai, catch.pei) == approx((1 + 4 / 2, 0.3 / 0.4, 3 / 9))
    assert scores.emerging_caught(forecast, observed, np.array([[2, 0, 1, 0, 0]]), 2) == 1


def test_neighbours_and_smoothing_are_scipys_filters_wherever_the_cells_lie():
    random, share = np.random.default_rng(0), np.zeros((60, 50))
    share[5:12, 20:31], share[15:21, 34:], share[8, 22] = 1, 0.5, 0
    lattice = Lattice(share, 100.0, np.arange(4))
    values = random.poisson(3, (2, len(lattice.area))).astype(np.float32)
    grid = lattice.on_grid(values)
    around = ndimage.convolve(grid, np.ones((1, 3, 3)), mode="constant") - grid
    assert np.array_equal(lattice.next_door(values), around[:, share > 0])
    assert np.array_equal(lattice.next_door(values[0]), around[0, share > 0])
    smooth = ndimage.gaussian_filter(grid[0], 2.5, mode="constant", truncate=3)
    assert np.allclose(lattice.smoothed(values[0], 2.5), smooth[share > 0], atol=1e-5)
