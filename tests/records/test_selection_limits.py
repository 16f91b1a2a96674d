"""Relative dates, drawn shapes and aoristic weights. Expected values are by hand, or from geodesics."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.http import QueryDict
from pyproj import Geod

from dmap.accounts.models import FULL_CLEARANCE
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Jurisdiction
from dmap.records import columns, counting, coverage, fields, weighing
from dmap.records.models import Record
from dmap.records.selection import Selection
from dmap.studies import windows
from dmap.studies.forms import StudyForm


def parsed(**keys):
    query = QueryDict(mutable=True)
    query.update(keys)
    return Selection.parse(query, FULL_CLEARANCE)


@pytest.mark.parametrize(
    ("length", "last", "first"),
    [
        ("28d", "2024-03-10", "2024-02-12"),
        ("2w", "2024-03-10", "2024-02-26"),
        ("1m", "2024-04-30", "2024-04-01"),
        ("1m", "2024-03-30", "2024-03-01"),
        ("1y", "2024-02-29", "2023-03-01"),
        ("1y", "2025-06-15", "2024-06-16"),
        ("ytd", "2024-03-10", "2024-01-01"),
    ],
)
def test_a_relative_period_includes_both_ends(length, last, first):
    assert fields.first_day(length, date.fromisoformat(last)) == date.fromisoformat(first)


def test_relative_dates_end_with_the_data_and_a_run_keeps_the_real_ones(demo):
    through = coverage.of(Selection("calls")).through
    form = StudyForm(QueryDict("records=calls&last=7d"), clearance=FULL_CLEARANCE)
    assert form.is_valid()
    kept = form.resolved()
    assert (kept["to"], (through - date.fromisoformat(kept["from"][0])).days, "last" in kept) == (
        [str(through)],
        6,
        False,
    )
    assert parsed(last="7D", to="2025-01-07").first == date(2025, 1, 1)
    bad = [{"last": "0d"}, {"last": "9999y"}, {"last": "7d", "from": "2025-01-01"}, {"within": "0m of POINT(1 1)"}]
    for keys in [
        *bad,
        *({"within": f"50m of {what}"} for what in ("POINT(1 nan)", "POINT(47 -122)", "Nowhere", "POINT(")),
    ]:
        with pytest.raises(Refusal):
            parsed(**keys)


def test_a_radius_holds_the_records_within_that_distance(demo):
    lon, lat = np.reshape(Jurisdiction.bounds(), (2, 2)).mean(axis=0)
    places = counting.by_location(Selection("calls"), FULL_CLEARANCE).drop_nulls()
    metres = Geod(ellps="WGS84").inv(places["lon"], places["lat"], [lon] * len(places), [lat] * len(places))[2]
    chosen = parsed(records="calls", within=f"2000ft of POINT({lon} {lat})")
    assert 0 < chosen.visible_to(FULL_CLEARANCE).count() == places.filter(np.array(metres) <= 609.6)["count"].sum()
    assert chosen.describe() == "Calls: within 2000 ft of a point"


def test_a_corridor_holds_the_houses_of_its_street_and_a_wrong_name_gets_the_right_one(demo):
    name = Record.objects.filter(kind="calls", location__precision="address").first().location.label.split(" ", 1)[1]
    houses = Record.objects.filter(kind="calls", location__label__endswith=f" {name}", location__precision="address")
    chosen = parsed(records="calls", within=f"80m of {name.lower()}").visible_to(FULL_CLEARANCE)
    assert houses and set(houses) < set(chosen) and len(chosen) < Record.objects.filter(kind="calls").count() / 3
    with pytest.raises(Refusal, match=f"(?i)nearest names are: {name}"):
        parsed(within=f"80m of {name}X")


@pytest.mark.parametrize(
    ("start", "end", "filters", "share"),
    [
        ("2024-07-05 22:00", "2024-07-06 00:00", {"hours": (23, 0)}, 1 / 2),
        ("2024-07-07 23:30", "2024-07-08 00:30", {"weekdays": (1,)}, 1 / 2),
        ("2024-03-10 01:00", "2024-03-10 04:00", {"hours": (2,)}, 0),  # the clocks skip that hour
        ("2024-03-10 01:00", "2024-03-10 04:00", {"hours": (3,)}, 1 / 2),
        ("2024-11-03 00:00", "2024-11-03 03:00", {"hours": (1,)}, 2 / 4),  # and repeat this one
        ("2024-07-05 22:00", "2024-07-05 20:00", {"hours": (22,)}, 1),
    ],
)
def test_a_window_counts_by_its_share_of_elapsed_time(monkeypatch, start, end, filters, share):
    monkeypatch.setattr(Agency, "current", lambda: Agency(timezone="America/Chicago"))
    rows = np.ones(1, columns.TIMED)
    for name, text in (("start", start), ("end", end)):
        rows[name] = datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("America/Chicago")).timestamp()
    assert weighing.Aoristic(**filters).shares(rows) == pytest.approx([share])


def test_the_counters_windows_are_those_of_the_aoristic_study(demo):
    timeless = Record.objects.filter(kind="incidents", local_hour=0)
    for number, precision in enumerate(("hour", "day", "month")):
        for record in timeless[number : number + 1]:
            day = record.local_date.replace(day=1)
            start = datetime(day.year, day.month, 1, tzinfo=Agency.current().zone)
            Record.objects.filter(id=record.id).update(precision=precision, start=start, end=None, local_date=day)
    rows = Record.objects.filter(kind="incidents", weight__gt=0)
    ours, theirs = weighing.windows(columns.of(rows, columns.TIMED)), windows.read(rows, Agency.current().zone).windows
    assert sorted(zip(ours.start_s, ours.end_s, strict=True)) == sorted(zip(theirs.start_s, theirs.end_s, strict=True))
