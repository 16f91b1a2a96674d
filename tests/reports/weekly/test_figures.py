"""What the pack says, read from the command's workbook. The expected values are those planted in `conftest`."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
from pypdf import PdfReader

from dmap.accounts.models import Clearance
from dmap.agency import revisions
from dmap.errors import Refusal
from dmap.locations import piles
from dmap.locations.models import Pile
from dmap.reports.weekly import repeats
from dmap.reports.weekly.scope import Scope
from tests.records.feeds import load, steady


def cell(sheets, category, period="7 days", area="City"):
    return sheets["Comparison"].filter(area=area, category=category, period=period).row(0, named=True)


def notes(sheets):
    return " ".join(sheets["About"]["note"])


def test_the_standard_pack_ends_with_the_data_and_flags_only_the_planted_rise(town, workbook):
    sheets = workbook()
    robbery = cell(sheets, "Robbery", area="District 1")
    assert (robbery["from"], robbery["to"]) == (date(2024, 6, 24), date(2024, 6, 30))
    assert (int(robbery["before"]), int(robbery["count"]), robbery["change_on_before"]) == (
        4,
        9,
        "+125%, within chance",
    )
    burglary = cell(sheets, "Burglary", area="District 2")
    assert burglary["change_on_before"].endswith("beyond chance") and int(burglary["normal_high"]) < 30
    findings = sheets["Beyond chance"]["finding"]
    assert findings.str.contains(f"▲ Burglary in District 2: {burglary['count']} in 7 days, up from").any()
    assert not findings.str.contains("Theft|▼ .* in 7 days").any()


def test_restricted_records_are_left_out_unless_asked_for(town, workbook):
    lowest, cleared = workbook(), workbook("clearance=restricted")
    assert int(cell(cleared, "All incidents")["count"]) - int(cell(lowest, "All incidents")["count"]) == 3
    assert "Sexual assault" not in lowest["Comparison"]["category"] and "left out" in notes(lowest)
    assert "Includes restricted records" in notes(cleared)


def test_a_window_is_shared_among_its_hours(town, workbook):
    arson = workbook()["Peak hours"].filter(category="Arson").row(0, named=True)
    shares = [arson[hour] for hour in ("21:00", "22:00", "23:00", "00:00", "01:00", "02:00")]
    assert shares == pytest.approx([0, 2.5, 3, 3, 3, 0.5])  # 12 windows of 4 hours, from ten past


def test_repeat_places_have_their_running_share_and_leave_out_marked_piles(town, workbook):
    sheets = workbook()
    top, total = sheets["Repeat addresses"].head(3), int(cell(sheets, "All incidents", "28 days")["count"])
    assert top.select("count", "commonest").rows() == [(56, "Burglary"), (13, "Robbery"), (12, "Arson")]
    assert top["beyond_chance"][0]  # 56, from none
    assert top["cumulative_share"].to_list() == pytest.approx([56 / total, 69 / total, 81 / total], abs=1e-4)
    with revisions.writing():
        Pile.objects.create(key=piles.point_key(-87.985, 43.0), who="ann")
        revisions.raise_data()
    marked = workbook()
    assert marked["Repeat addresses"]["count"][0] == 13 and "Left out: 56 " in notes(marked)


def test_repeat_addresses_are_of_calls_from_the_public_and_mark_what_is_no_address(demo):
    scope = Scope.of({}, Clearance())
    found = repeats.of(scope)
    assert (scope.records, found.scope.records) == ("incidents", "calls")
    assert "Traffic stop" not in found.records["category"]
    places = found.records.unique("place")
    corners = places.filter(pl.col("key").str.contains("&")).with_columns(
        count=2, before=2, cumulative=1.0, flagged=False, of_category=2
    )
    assert corners.height and all(row[0].endswith("(intersection)") for row in found.table(corners, 50).rows)


@pytest.mark.parametrize("ending", ["2024-07-03", "2021-06-01"])
def test_a_period_that_is_not_wholly_covered_reads_no_data(town, workbook, ending):
    sheets = workbook(f"ending={ending}")
    assert set(sheets["Comparison"]["count"]) == set(sheets["Comparison"]["change_on_before"]) == {"no data"}
    assert "is not wholly covered" in sheets["said"]


def test_one_month_of_unlocated_calls_makes_a_pack(db, dmap, tmp_path):
    starts = steady("2024-05-01", "2024-06-01", 20)
    load(tmp_path, {"start": starts}, kind="calls")
    dmap("report", "weekly", "--out", tmp_path / "pack.pdf")
    text = " ".join(" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "pack.pdf").pages)
    assert "Calls from the public, 25 May to 31 May 2024" in text
    assert f"31 May 2024 {sum(start >= datetime(2024, 5, 25) for start in starts)} " in text
    assert "No data for the 28 days before" in text and "could not be made" not in text


def test_a_source_that_stops_beside_another_is_no_fall(db, workbook, tmp_path):
    load(tmp_path, {"start": steady("2024-01-01", "2024-07-01", 20)}, source="north", name="north.csv")
    load(tmp_path, {"start": steady("2024-01-01", "2024-06-24", 40, 1)}, source="south", name="south.csv")
    assert cell(workbook(), "All incidents")["to"] == date(2024, 6, 23)
    sheets = workbook("ending=2024-06-30")
    assert cell(sheets, "All incidents")["change_on_before"] == "no data"
    assert "south has no data from 24 Jun 2024" in sheets["said"]


def test_the_start_of_a_fade_is_no_fall(db, workbook, tmp_path):
    starts = steady("2024-01-01", "2024-06-17", 150) + steady("2024-06-17", "2024-07-01", 110, 1)
    load(tmp_path, {"start": starts + steady("2024-07-01", "2024-08-01", 15, 2)})
    sheets = workbook()
    assert cell(sheets, "All incidents", "28 days")["change_on_before"].endswith("may be late reports")
    assert not sheets["Beyond chance"]["finding"].str.contains("▼").any()


def test_a_source_that_replaces_another_is_compared_with_it(db, workbook, tmp_path):
    load(tmp_path, {"start": steady("2024-01-01", "2024-06-24", 20)}, source="old", name="old.csv")
    load(tmp_path, {"start": steady("2024-06-24", "2024-07-01", 20, 1)}, source="new", name="new.csv")
    assert cell(workbook(), "All incidents")["change_on_before"].endswith("within chance")


def test_records_dated_by_the_month_have_no_weeks(db, workbook, tmp_path):
    load(tmp_path, {"start": [f"2024-{month:02}" for month in range(1, 8)] * 40})
    sheets = workbook()
    assert cell(sheets, "All incidents")["count"] == "no data" and "only by the month" in sheets["said"]


def test_a_default_time_of_midnight_makes_no_peak(db, workbook, tmp_path):
    starts = steady("2024-05-01", "2024-07-01", 20)
    load(tmp_path, {"start": [*starts, *(datetime(2024, 5, 1) + timedelta(day // 5) for day in range(305))]})
    total = workbook()["Peak hours"].row(0, named=True)
    assert total["untimed"] >= 140 and total["00:00"] < 2 * total["timed"] / 24


@pytest.mark.parametrize(
    ("setting", "said"),
    [("ending=30/06/2024", "YYYY-MM-DD"), ("ending=0001-01-01", "1900"), ("layer=wards", "districts"),
     ("records=calls", "No calls"), ("endng=2024-06-30", "not a setting")],
)  # fmt: skip
def test_a_bad_setting_is_refused(town, workbook, setting, said):
    with pytest.raises(Refusal, match=said):
        workbook(setting)
