from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import chi2_contingency

from analysis import aoristic, iterated
from analysis.aoristic import DAY_S, HOURS_OF_WEEK, WEEK_S, Blocks, Clock, Windows, spread
from tests.analysis.windows import simulated

CHICAGO = ZoneInfo("America/Chicago")
HOURS, QUARTERS = Blocks(24, DAY_S), Blocks(4, DAY_S)


def windows(*pairs):
    """A time with no date is on Monday 1 July 2024."""
    texts = [text if "-" in text else f"2024-07-01 {text}" for pair in pairs for text in pair]
    times = np.array([datetime.fromisoformat(text).replace(tzinfo=CHICAGO).timestamp() for text in texts], np.int64)
    clock = Clock.of(CHICAGO, int(times.min()), int(times.max()))
    return Windows.between(times[::2], times[1::2], np.ones(len(pairs)), clock)


def filled(sums):
    return {block: approx(total) for block, total in enumerate(sums) if total}


def test_the_papers_four_events():
    whole_day = ("00:00", "2024-07-02 00:00")
    sums = spread(windows(whole_day, whole_day, ("06:00", "18:00"), ("13:00", "14:00")), QUARTERS)
    assert sums == approx([0.5, 1, 2, 0.5])  # the paper gives 0.5 for the first block, which is 0.125 of four


def test_window_is_split_in_proportion_to_overlap():
    assert spread(windows(("01:00", "22:00")), QUARTERS) == approx(np.array([5, 6, 6, 4]) / 21)


@pytest.mark.parametrize(
    ("window", "blocks", "by_hand"),
    [
        (("22:00", "2024-07-02 00:00"), HOURS, {22: 0.5, 23: 0.5}),
        (("2024-07-07 23:30", "2024-07-08 00:30"), HOURS_OF_WEEK, {167: 0.5, 0: 0.5}),
        (("2024-03-10 01:00", "2024-03-10 04:00"), HOURS, {1: 0.5, 3: 0.5}),
        (("2024-11-03 00:00", "2024-11-03 03:00"), HOURS, {0: 0.25, 1: 0.5, 2: 0.25}),
        (("10:59", "10:59"), HOURS, {10: 1}),
        (("10:00", "08:00"), HOURS, {10: 1}),
    ],
)
def test_edges_of_the_day_the_week_and_daylight_saving(window, blocks, by_hand):
    assert filled(spread(windows(window), blocks)) == by_hand


@pytest.mark.parametrize(
    ("window", "by_its_rules"),
    [
        (("10:59:30", "11:01:20"), {10: 1}),
        (("10:59:30", "11:01:30"), {10: 0.5, 11: 0.5}),
        (("2024-03-10 01:00", "2024-03-10 04:00"), dict.fromkeys([145, 146, 147], 1 / 3)),
        (("10:00", "2024-07-09 12:00"), dict.fromkeys(range(168), 1 / 168)),
    ],
)
def test_conventions_of_the_r_package(window, by_its_rules):
    assert filled(spread(windows(window).as_ratcliffe(), HOURS_OF_WEEK)) == by_its_rules


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    zone=st.sampled_from(["America/Chicago", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"]),
    blocks=st.sampled_from(
        [HOURS, HOURS_OF_WEEK, Blocks(1, DAY_S), Blocks(5, WEEK_S), Blocks(9, 90 * DAY_S, 19_780 * DAY_S, False)]
    ),
    events=st.lists(
        st.tuples(st.integers(0, 400_000), st.integers(1, 3000) | st.integers(1, 400_000), st.integers(1, 3)),
        min_size=1,
        max_size=4,
    ),
)
def test_sums_equal_a_count_of_every_minute(zone, blocks, events):
    first, length, weight = np.array(events).T
    start_s = (19_770 * 1440 + first) * 60
    end_s, group = start_s + length * 60, np.arange(len(events)) % 2
    expected = np.zeros((2, blocks.count))
    for start, end, its_weight, row in zip(start_s, end_s, weight, group, strict=True):
        minutes = pl.Series(np.arange(start, end, 60) * 1000).cast(pl.Datetime("ms", "UTC"))
        local_s = minutes.dt.convert_time_zone(zone).dt.replace_time_zone(None).dt.epoch("s").to_numpy()
        block = (local_s - blocks.origin_s) * blocks.count // blocks.span_s
        block = block % blocks.count if blocks.repeats else block[(block >= 0) & (block < blocks.count)]
        expected[row] += np.bincount(block, minlength=blocks.count) * its_weight / len(minutes)
    spans = Windows(start_s, end_s, weight * 1.0, Clock.of(ZoneInfo(zone), int(start_s.min()), int(end_s.max())))
    found = aoristic.spread_by_group(spans, blocks, group, 2)
    assert found == approx(expected, abs=1e-9)
    assert not blocks.repeats or found.sum() == approx(weight.sum())


def test_even_profiles_are_flagged_no_more_often_than_chance_allows():
    random = np.random.default_rng(1)

    def chance(hours):
        start_s, weight = (hours * 3600).astype(np.int64), random.integers(1, 5, len(hours)) * 1.0
        sums = spread(Windows.between(start_s, start_s + random.integers(0, 7200, len(hours)), weight), HOURS)
        return aoristic.chance_of_unevenness(sums, np.ones(24), weight)

    assert np.mean([chance(random.uniform(0, 24, 200)) < 0.05 for _ in range(400)]) <= 0.05
    assert chance(random.normal(14, 3, 200)) < 0.001


def test_one_profile_is_tested_against_the_rest_as_in_a_contingency_table():
    sums = np.array([[30.0, 10, 20], [25, 40, 15], [22, 31, 9], [1, 0, 0]])
    by_scipy = [chi2_contingency([row, sums.sum(axis=0) - row]).pvalue for row in sums[:3]]
    assert aoristic.chance_of_differing(sums, np.ones(203)) == approx([*by_scipy, np.nan], nan_ok=True)


def test_a_heap_is_told_from_rounding_to_the_hour():
    rounded = np.repeat(np.arange(24), 50) * 3600
    assert aoristic.heaped(rounded, 0) == 0
    assert aoristic.heaped(np.r_[rounded, np.full(100, 60)], 0) == 150


@pytest.mark.parametrize("peaks", [[14], [2, 14]])
def test_iterating_halves_the_error_where_its_assumption_holds(peaks):
    spans, truth = simulated(5000, peaks, seed=3)
    found = iterated.iterate(spans, 24, seed=1, resamples=30)
    assert abs(found.estimate - truth).sum() < 0.5 * abs(spread(spans, HOURS) / 5000 - truth).sum()
    assert found.estimate.sum() == approx(1)
    assert ((found.low < truth) & (truth < found.high)).mean() > 0.75 and (found.high - found.low).max() < 0.06
    assert not iterated.follow_routines(spans)


def test_windows_of_work_and_sleep_are_noticed():
    assert iterated.follow_routines(simulated(500, [14], seed=3, by_routine=True)[0])


def test_iterating_leaves_exact_times_as_their_histogram():
    spans = windows(("00:00", "00:00"), ("10:59", "10:59"), ("10:00", "10:00"), ("23:59", "23:59"))
    assert filled(iterated.iterate(spans, 24, seed=1, resamples=5).estimate.round(9)) == {0: 0.25, 10: 0.5, 23: 0.25}
