import numpy as np
import pytest
from pytest import approx

from analysis.displacement import Counts, against_like, against_trend, dispersion, verdict


def test_a_hand_calculation():
    target = against_like(Counts(20, 10), Counts(20, 20))
    assert (target.estimate, target.variance, target.z) == (-10, 70, approx(-1.195, abs=1e-3))
    both = target + against_like(Counts(30, 36), Counts(30, 28))
    assert (both.estimate, both.variance, both.cautious_se**2) == (-10 + 8, 70 + 124, approx(194))


def test_a_longer_period_before_is_scaled():
    effect = against_like(Counts(60, 10), Counts(60, 20), scale=1 / 3)
    assert (effect.estimate, effect.variance) == (approx(-10), approx(30 + 120 / 9))


def test_a_fall_that_the_whole_city_shares_is_no_effect():
    assert against_trend(Counts(200, 100), Counts(10_000, 5000)).estimate == 0


def test_a_quiet_week_after_a_quiet_year_is_within_chance():
    effect = against_trend(Counts(40, 0), Counts(5200, 100))  # under one was expected
    assert effect.z < -3 and not effect.fell


def test_verdicts():
    fell, flat, rose = (against_trend(Counts(80, after), Counts(900, 900)) for after in (20, 84, 140))
    assert [verdict(fell, flat), verdict(fell, None), verdict(fell, rose)] == ["fell", "fell", "moved"]
    assert [verdict(flat, rose), verdict(rose, fell)] == ["neither", "neither"]
    assert verdict(against_like(Counts(0, 0), Counts(0, 0)), None) == "neither"


@pytest.mark.parametrize(("weekly", "weeks_after", "bunch"), [(0.5, 1, 1), (3, 4, 1), (3, 26, 1), (3, 26, 3)])
def test_with_no_effect_a_fall_is_seldom_found(weekly, weeks_after, bunch):
    rng, falls = np.random.default_rng(1), np.zeros(2)
    for _ in range(1000):
        target, control = bunch * rng.poisson(weekly, (2, 26 + weeks_after))
        rest = rng.poisson(100 * weekly, 26 + weeks_after)
        spread = dispersion(target[:26], rest[:26])
        own, like, others = (Counts(each[:26].sum(), each[26:].sum()) for each in (target, control, rest))
        falls += against_trend(own, others, spread).fell, against_like(own, like, weeks_after / 26, spread).fell
    assert falls.max() <= 38  # 2.5% is 25, and passes this 99 times in 100
