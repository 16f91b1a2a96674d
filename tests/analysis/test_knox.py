from itertools import permutations

import numpy as np
import pytest
from pytest import approx

from analysis import knox

METRES, DAYS = np.array([100.0, 200]), np.array([1, 7, 14])


def every_pair(x, y, day, address):
    one, other = np.triu_indices(len(x), 1)
    distance = np.hypot(x[one] - x[other], y[one] - y[other])
    is_same = (address[one] == address[other]) & (address[one] >= 0)
    row = np.where(is_same, 0, 1 + np.searchsorted(METRES, distance, "right"))
    table = np.zeros((4, 4), int)
    np.add.at(table, (row, np.searchsorted(DAYS, abs(day[one] - day[other]), "right")), 1)
    return table[:3, :3]


def scattered(rng, count, side=30, days=200):
    """On a lattice of 50 m, so that many pairs lie exactly on a band's edge. A third of its points are no address."""
    point = rng.integers(side**2, size=count)
    return (
        point % side * 50.0 - 700,
        point // side * 50.0,
        rng.integers(days, size=count),
        np.where(point % 3, point, -1),
    )


@pytest.mark.parametrize(("count", "side", "days"), [(2, 1, 1), (300, 30, 200), (700, 2, 3)])  # the last passes 16 bits
def test_the_table_is_that_of_counting_every_pair(count, side, days):
    events = scattered(np.random.default_rng(1), count, side, days)
    assert np.array_equal(knox.knox(*events, METRES, DAYS, 9, 1).observed, every_pair(*events))


def test_bands_are_half_open_and_a_blocks_point_is_no_address():
    def cell(metres, days, addresses):
        pair = np.array([0.0, metres]), np.zeros(2), np.array([0, days]), np.array(addresses)
        return np.argwhere(knox.knox(*pair, METRES, DAYS, 9, 1).observed).tolist()

    assert cell(100, 1, [1, 2]) == [[2, 1]]
    assert cell(0, 0, [1, 1]) == [[0, 0]]
    assert cell(0, 0, [-1, -1]) == cell(0, 0, [1, 2]) == [[1, 0]]
    assert cell(200, 0, [1, 2]) == cell(0, 14, [1, 1]) == []


def test_expected_and_p_are_those_of_every_order_of_the_dates():
    x, y, day, address = scattered(np.random.default_rng(2), 6, 4, 16)
    tables = np.array([every_pair(x, y, np.array(order), address) for order in permutations(day)])
    found = knox.knox(x, y, day, address, METRES, DAYS, 9999, 1)
    assert found.expected == approx(tables.mean(axis=0))
    assert found.p == approx((tables >= tables[0]).mean(axis=0), abs=0.02)


def test_a_seed_repeats_the_test_whatever_the_order_of_the_events():
    events = scattered(np.random.default_rng(3), 200)
    p = knox.knox(*events, METRES, DAYS, 299, 7).p
    assert np.array_equal(p, knox.knox(*(each[::-1] for each in events), METRES, DAYS, 299, 7).p)
    assert not np.array_equal(p, knox.knox(*events, METRES, DAYS, 299, 8).p)


def test_with_hot_spots_and_a_season_but_no_near_repeats_few_tables_have_any_flag():
    rng, flagged = np.random.default_rng(4), 0
    for seed in range(400):
        x, y, _, address = scattered(rng, 150, 12)
        flagged += knox.knox(x, y, rng.binomial(2000, 0.5, 150), address, METRES, DAYS, 99, seed).raised.any()
    assert flagged <= 28  # 5% is 20, and passes this 97 times in 100


def test_planted_near_repeats_are_found_in_their_band_alone():
    rng = np.random.default_rng(5)
    x, y, day = *rng.uniform(0, 4000, (2, 600)), rng.integers(365, size=600)
    x[:80], y[:80], day[:80] = x[-80:] + 60, y[-80:], day[-80:] + rng.integers(1, 7, 80)
    assert np.argwhere(knox.knox(x, y, day, np.arange(600), METRES, DAYS, 999, 1).raised).tolist() == [[1, 1]]
