import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.classes import MISSING, classify, mirrored_breaks, natural_breaks


def labels(values, breaks=None):
    result = classify(values, breaks)
    return [None if index == MISSING else result.classes[index].label for index in result.of_value]


def test_zeros_are_one_class_and_missing_values_are_in_none():
    assert labels([0, 0, 0, 0, 1, 9, np.nan, np.inf]) == ["0"] * 4 + ["1 to 4", "5 to 9", None, None]


def test_breaks_fall_in_planted_gaps_on_round_numbers():
    assert natural_breaks([1, 2, 3, 41, 42, 43, 96, 97, 103], classes=3) == (20, 70)


def test_held_breaks_give_the_same_classes_whatever_the_week():
    quiet, busy = classify([1, 2], [5, 10]), classify([4, 5, 10, 900], [5, 10])
    assert [each.label for each in quiet.classes] == ["1 to 4", "5 to 9", "10 or more"]
    assert busy.classes == quiet.classes
    assert busy.of_value.tolist() == [0, 1, 2, 2]  # a value on a break is in the class above it


def test_no_class_holds_both_a_rise_and_a_fall():
    assert labels([-3.5, -0.2, 0, 0.1, 7.5], [-1, 1]) == [
        "under -1",
        "-1 to under 0",
        "0",
        "over 0 to under 1",
        "1 or more",
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], []), ([np.nan], [None]), ([7, 7], ["7", "7"]), ([0.1 + 0.2, 0.3], ["0.3", "0.3"]), ([1, 2], ["1", "2"])],
)
def test_few_values(values, expected):
    assert labels(values) == expected


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.integers(-50, 5000) | st.floats(-1e9, 1e9), max_size=40))
def test_classes_are_in_order_and_none_is_empty(values):
    result = classify(sorted(values))
    assert (np.diff(result.of_value) >= 0).all()
    assert set(result.of_value) == set(range(len(result.classes)))
    assert [result.classes[index].sign for index in result.of_value] == np.sign(sorted(values)).tolist()


def test_an_outlier_among_many_values_keeps_its_own_class():
    values = np.r_[np.random.default_rng(1).uniform(1, 10, 50_000), 1e4]
    assert (classify(values).of_value == 4).sum() == 1


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("quantile", [2, 2, 2, 2, 2]),
        ("equal", [8, 0, 1, 0, 1]),  # five classes of 19.8 from 1 to 100
        ("deviation", [3, 5, 1, 1]),  # a mean of 18.6 and a deviation of 30.7 put breaks at 3.3, 33.9 and 64.6
    ],
)
def test_each_method_fills_its_classes_as_worked_by_hand(method, expected):
    values = [4, 4.5, 1, 2, 3, 6, 7, 8, 50, 100]
    assert np.bincount(classify(values, method=method).of_value).tolist() == expected


def test_a_rise_and_a_fall_of_one_size_are_equally_far_from_zero():
    values = np.array([0, 1, 2, 3, 6, 7, 20, -1, -2, -3, -6, -7, -20])
    places = classify(values, mirrored_breaks(values)).of_value
    assert (places[1:7] - places[0]).tolist() == (places[0] - places[7:]).tolist() == [1, 1, 1, 2, 2, 3]
