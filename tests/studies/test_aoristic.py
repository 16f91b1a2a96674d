"""Expected values are by hand, except where the demo city's planted truth is named. 1 July 2024 was a Monday."""

from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx

from dmap.errors import Refusal

PLACED = """
    id,start,end,category,lon,lat,count
    1,2024-07-05 22:00,2024-07-06 02:00,Burglary,-87.71,41.81,1
    2,2024-07-05 01:00,,Burglary,-87.71,41.81,1
    3,2024-07-05 20:00,2024-07-06 00:00,Burglary,-87.69,41.81,3
    4,2024-07-05 23:00,,Burglary,,,1
    5,2024-07-05 23:00,,Burglary,-87.69,41.825,1
    6,2024-07-05 23:00,,Burglary,-87.69,41.81,-1
"""


def cells(result):
    return {(day, hour): approx(total) for day, hour, total, _ in result["hour_of_week"].iter_rows() if total}


def test_special_cases_are_spread_by_their_rules_and_counted(load, analyze):
    load("""
        id,start,end
        1,2024-07-01 10:15,
        2,2024-07-02 10:00,2024-07-02 08:00
        3,2024-07-03,
        4,2024-03-10 01:00,2024-03-10 04:00
        5,2024-07-04,2024-07-05
    """)
    result = analyze()
    by_hand = {("Mon", 10): 1, ("Tue", 10): 1, ("Sun", 1): 0.5, ("Sun", 3): 0.5}
    by_hand |= {("Wed", hour): 1 / 24 for hour in range(24)}
    by_hand |= {(day, hour): 1 / 48 for day in ("Thu", "Fri") for hour in range(24)}
    assert cells(result) == by_hand
    assert result["hour_of_week"]["probability"].sum() == approx(1)
    touched = {rule: count for rule, count in result["figures"]["rules"].items() if count}
    assert touched == {"no_end": 1, "reversed": 1, "day_only": 2, "clock_change": 1}
    lengths = {window: events for window, events, _ in result["window_lengths"].iter_rows() if events}
    assert lengths == {"Exact time or no end": 2, "1 to under 4 h": 1, "No time of day": 2}


def test_a_month_is_not_its_first_midnight(load, analyze):
    load("id,start\n1,2023-02\n2,2023-02")
    result = analyze()
    assert result["hour_of_week"]["sum"].to_list() == approx([2 / 168] * 168)  # February 2023 is four whole weeks
    assert "nothing can be said about hours" in result["findings"][0]


def test_a_heap_at_midnight_is_reported_and_can_be_spread(load, analyze):
    load("\n".join(["id,start", *(f"{n},2024-07-01 {'00:00' if n < 24 else '15:20'}" for n in range(34))]))
    cautions = " ".join(analyze()["cautions"])
    assert "24 records are timed at exactly midnight" in cautions and "no end times" in cautions
    assert cells(analyze("unknown_at=midnight")) == {("Mon", hour): 11 if hour == 15 else 1 for hour in range(24)}


def test_the_map_of_a_night_runs_into_the_next_day_and_accounts_for_every_record(load, analyze):
    load(PLACED, beats=True)
    result = analyze("block_days=Fri", "block_hours=22-2")
    assert result["block_by_area"].rows() == [("East", 1.5, 3, 0.5), ("West", 1, 2, 0.5)]
    assert result["figures"]["events"] == 7 == approx(result["hour_of_week"]["sum"].sum())
    assert result["left_out"] == ["Records left out for a count of zero or less, such as retractions: 1."]
    assert result["parameters"]["layer"] == ["beats"]


def test_blocks_of_a_day_and_of_a_week(load, analyze):
    load("id,start,end\n1,2024-07-01 01:00,2024-07-01 22:00")
    quarters = analyze("blocks=4")["blocks"]
    assert quarters["from"].to_list() == ["00:00", "06:00", "12:00", "18:00"]
    assert quarters["sum"].to_list() == approx([5 / 21, 6 / 21, 6 / 21, 4 / 21])
    assert analyze("cycle=week", "blocks=14")["blocks"]["sum"][:3].to_list() == approx([11 / 21, 10 / 21, 0])


def test_a_range_of_dates_takes_in_windows_already_open_and_shows_no_data_as_such(load, analyze):
    load("""
        id,start,end
        1,2024-06-30 12:00,2024-07-01 12:00
        2,2024-07-01 18:00,2024-07-02 18:00
        3,2024-07-04 09:00,
    """)
    blocks = analyze("cycle=dates", "from=2024-07-01", "to=2024-07-05")["blocks"]
    assert blocks["sum"].to_list() == [0.75, 0.75, 0, 1, None]


def test_a_weekday_that_occurs_twice_is_not_thereby_the_busiest(load, analyze):
    days = [date(2024, 7, 1) + timedelta(step) for step in range(8) for _ in range(12 if step == 2 else 10)]
    load("\n".join(["id,start", *(f"{n},{day} 10:20" for n, day in enumerate(days))]))
    said = analyze()["findings"][1]
    assert said.startswith("Wednesday is the busiest day, with 12.0") and said.endswith("could be chance.")


def test_the_demo_citys_planted_hours_are_recovered(demo, analyze):
    result = analyze("records=incidents", "category=robbery", "estimate=em", "seed=5")
    planted = next(hours for name, hours in demo.truth.hour_of_week.items() if "robbery" in name.lower())
    assert np.corrcoef(result["blocks"]["sum"], planted.reshape(7, 24).sum(axis=0))[0, 1] > 0.7
    assert result["invented"] and result["seed"] == 5
    assert any("iterated estimate" in caution for caution in result["cautions"])


def test_each_category_and_area_has_its_profile_and_a_record_counts_once(load, study):
    load(
        """
        id,start,end,category,lon,lat
        1,2024-07-05 22:00,2024-07-06 02:00,Burglary,-87.71,41.81
        2,2024-07-05 09:00,,Robbery,-87.69,41.81
        2,2024-07-05 09:00,,Vandalism,-87.69,41.81
        3,2024-07-05 23:30,,Burglary,-87.69,41.81
        4,2024-07-05 23:30,,Burglary,,
        """,
        beats=True,
    )
    result, shown = study("aoristic"), ["events", "09:00", "23:00"]
    assert result["category_profiles"]["category", *shown].rows() == [("Burglary", 3, 0, 0.75), ("Robbery", 1, 1, 0)]
    assert result["area_profiles"]["area", *shown].rows() == [("East", 2, 0.5, 0.5), ("West", 1, 0, 0.25)]
    assert "too few records to compare" in result["findings"][-1]
    chosen = study("aoristic", "category=Burglary", "category=Vandalism")
    assert chosen["category_profiles"]["category"].to_list() == ["Burglary", "Vandalism"]


def test_mistakes_are_refused_by_name(load, analyze):
    load(PLACED)
    for settings, message in [
        (["convention=ratcliffe"], '"convention" is not a setting'),
        (["conventions=r"], '"r" is not one of: exact, ratcliffe'),
        (["layer=beats"], 'no area layer named "beats"'),
        (["blocks=0"], "blocks: "),
        (["cycle=week", "estimate=em"], "Set cycle to day"),
        (["from=2030-01-01"], "No incidents are selected .* No data for this period"),
    ]:
        with pytest.raises(Refusal, match=message):
            analyze(*settings)
