from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis import changes, periods
from analysis.changes import Dispersion
from analysis.periods import History

LAST = date(2025, 10, 15)
POISSON = Dispersion(np.ones(1))


def table(daily, era=None, last=LAST):
    return periods.compare(History(daily, np.zeros(daily.shape[1], int) if era is None else era, last))


def flagged(compared):
    return {int(cell) for one in compared for base in one.baselines.values() for cell in np.flatnonzero(base.flagged)}


def unchanging(random, kind, days):
    """200 cells, from one event in 50 days to 30 a day."""
    rate = np.geomspace(0.02, 30, 200)[:, None] * np.ones(days)
    if kind == "bunches":  # of two events on average
        bunches = random.poisson(rate / 2)
        return bunches + random.negative_binomial(np.maximum(bunches, 1), 0.5) * (bunches > 0)
    if kind == "swings":  # each week's rate is off by about a third
        rate = rate * np.repeat(random.gamma(10, 0.1, (200, days // 7 + 1)), 7, axis=1)[:, -days:]
    return random.poisson(rate)


def test_4_then_9_is_within_chance():
    p_value = changes.contrast([9], [4], 1, POISSON).p_value[0]
    assert p_value == pytest.approx(2 * (378 + 715 / 2) / 2**13, rel=1e-5)  # 13 coins: over 9 heads, and half of 9


@settings(derandomize=True, max_examples=60)
@given(st.integers(0, 300), st.integers(0, 300), st.sampled_from([1, 3, 8, 365 / 366]))
def test_the_two_count_test_is_the_binomial_mid_p(count, baseline, length):
    split = stats.binom(count + baseline, 1 / (1 + length))
    tail = min(split.cdf(count), split.sf(count - 1)) - split.pmf(count) / 2
    found = changes.contrast([count], [baseline], length, POISSON)
    assert found.p_value[0] == pytest.approx(2 * tail, rel=1e-3, abs=1e-7)
    assert found.least_p_value[0] <= found.p_value[0] * 1.001


def test_events_that_come_in_threes_have_a_dispersion_of_three():
    daily = 3 * np.random.default_rng(0).poisson(2, (40, 730))
    assert np.median(changes.dispersion(daily, np.zeros(730, int), 7).ratio) == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("days", [30, 120, 1100])
@pytest.mark.parametrize("kind", ["poisson", "bunches", "swings"])
def test_200_cells_with_no_change_give_at_most_the_nominal_flags(kind, days):
    random = np.random.default_rng(days)
    tables = 20 if days > 200 else 60
    with_a_flag = sum(bool(flagged(table(unchanging(random, kind, days)))) for _ in range(tables))
    assert with_a_flag <= stats.binom(tables, changes.LEVEL).ppf(0.95)


def test_a_planted_rise_and_a_planted_fall_are_the_only_flags():
    daily = unchanging(np.random.default_rng(1), "poisson", 400)
    daily[120, -7:] += 4  # from about 11 a week to 39
    daily[190, -28:] //= 2
    assert flagged(table(daily)) == {120, 190}


def test_with_every_cell_able_the_flags_are_benjamini_and_hochbergs():
    p_values = np.random.default_rng(2).random(200) ** 4
    [flags] = changes.beyond_chance([(p_values, np.zeros(200))])
    assert flags.tolist() == (stats.false_discovery_control(p_values) <= 0.05).tolist()


def test_cells_too_sparse_to_be_flagged_do_not_raise_the_bar():
    sparse = np.full(199, 0.5)
    assert changes.beyond_chance([(np.r_[0.01, sparse], np.r_[0, sparse])])[0].sum() == 1


def test_the_normal_range_holds_nine_counts_in_ten():
    counts = np.random.default_rng(3).negative_binomial(20, 0.25, (4000, 26))
    normal = changes.normal(counts[:, 1:], POISSON)
    assert np.mean((normal.low <= counts[:, 0]) & (counts[:, 0] <= normal.high)) == pytest.approx(0.9, abs=0.02)
    never = changes.normal(np.zeros((1, 25)), POISSON)
    assert (never.low[0], never.high[0]) == (0, 0)


def test_periods_end_on_the_same_dates_last_year_and_the_leap_day_is_counted():
    week, month, year = table(np.ones((1, 800), int), last=date(2024, 2, 29))
    assert (week.count[0], month.count[0], year.count[0]) == (7, 28, 60)
    assert year.baselines["last year"].value[0] == 59
    assert week.period.years_ago(1).last == date(2023, 2, 28)


def test_days_without_data_or_from_other_sources_enter_no_comparison():
    era = np.zeros(800, int)
    era[-10] = -1
    week, month, year = table(np.ones((1, 800), int), era)
    assert set(week.baselines) == {"last year", "normal"} and month.count is None and year.count is None
    era[:-7] = 1
    week, month, _ = table(np.ones((1, 800), int), era)
    assert (week.count[0], month.count[0]) == (7, 28) and not week.baselines and not month.baselines
