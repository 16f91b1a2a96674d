"""The truth is planted in each feed, or for real files is in the publisher's monthly counts."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from dmap.errors import Refusal
from dmap.records import coverage
from dmap.records.models import Coverage
from dmap.records.selection import Selection
from dmap.records.volume import working_runs
from tests.records.feeds import load, steady
from tests.reference_data import reference

TODAY = date(2026, 1, 1)


def runs(days):
    origin = days.min()
    found = working_runs(np.bincount((days - origin).dt.total_days()).astype(float))
    return [tuple(str(origin + timedelta(day)) for day in run) for run in found]


def real(name, column, form):
    rows = pl.read_csv(reference(name), infer_schema=False)
    return rows.with_columns(day=pl.col(column).str.extract(r"^([^ T]+)").str.to_date(form))


def poisson(*stretches):
    """Daily counts from pairs of (days, rate)."""
    rates = np.concatenate([np.full(days, rate) for days, rate in stretches])
    return np.random.default_rng(1).poisson(rates).astype(float)


def during(first, last):
    return coverage.of(Selection(first=date.fromisoformat(first), last=date.fromisoformat(last)))


def test_milwaukees_2023_file_fades_after_july():
    assert runs(real("milwaukee/wibr_2023.csv.gz", "ReportedDateTime", "%F")["day"]) == [("2023-01-01", "2023-07-31")]


def test_the_fade_is_found_after_busier_years_and_a_hole():
    old = real("milwaukee/wibr_2005_2016.csv.gz", "Date", "%m/%d/%Y")["day"]
    new = real("milwaukee/wibr_2023.csv.gz", "ReportedDateTime", "%F")["day"]
    before, (first, last) = runs(pl.concat([old, new]))
    assert (before, first) == (("2005-01-01", "2016-12-31"), "2023-01-01")
    assert last in ("2023-07-30", "2023-07-31")


def test_st_louis_is_covered_for_the_months_of_its_files_whatever_their_old_dates():
    rows = real("st_louis/crimes_2008_2018.csv.gz", "DateOccur", "%m/%d/%Y")
    assert runs(rows["day"]) == [("2008-01-01", "2018-12-31")]
    assert runs(rows.filter(CodedMonth="2015-06")["day"]) == [("2015-06-01", "2015-06-30")]
    two_years = rows.filter(pl.col("CodedMonth").str.contains("2010|2014"))
    assert runs(two_years["day"]) == [("2010-01-01", "2010-12-31"), ("2014-01-01", "2014-12-31")]
    for sparse in ("HOMICIDE", "DUI"):  # three a week; and one a day, falling by more than half over the years
        [(first, last)] = runs(rows.filter(pl.col("Description").str.starts_with(sparse))["day"])
        assert "2007-12-15" < first < "2008-01-15" and last == "2018-12-31"


@pytest.mark.parametrize("per_day", [0.05, 0.4, 2, 10, 100, 1000])
def test_a_steady_feed_is_almost_never_trimmed_or_broken(per_day):
    random = np.random.default_rng(0)
    feeds = [np.trim_zeros(random.poisson(per_day, days)).astype(float) for days in (30, 365, 1000) * 70]
    assert sum(working_runs(feed) != [(0, len(feed) - 1)] for feed in feeds if len(feed)) <= 1


def test_seasons_growth_and_empty_weekends_are_not_faults():
    days = np.arange(5 * 365)
    for rates in (
        100 + 35 * np.cos(days * 2 * np.pi / 365 + 3),
        np.linspace(30, 120, len(days)),
        60.0 * (days % 7 < 5),
    ):
        feed = np.random.default_rng(2).poisson(rates).astype(float)
        assert working_runs(feed) == [(0, len(feed) - 1)]


def test_a_missing_week_or_day_is_found_to_the_day():
    assert working_runs(poisson((60, 20), (7, 0), (60, 20))) == [(0, 59), (67, 126)]
    assert working_runs(poisson((60, 200), (1, 0), (60, 200))) == [(0, 59), (61, 120)]


@pytest.mark.parametrize("days", [3, 30, 120])
def test_a_fade_of_any_depth_is_cut_off(days):
    for rate in (2, 10, 13, 14, 15, 16, 17, 20, 30, 45):
        assert working_runs(poisson((400, 100), (days, rate))) == [(0, 399)]


def test_a_late_burst_is_cut_off():
    assert working_runs(poisson((100, 100), (3, 1), (1, 35))) == [(0, 99)]


def test_records_dated_in_batches_cover_the_days_between():
    batches = [(1, 200), (19, 0)] * 8
    assert working_runs(poisson(*batches, (200, 0), *batches, (1, 200))) == [(0, 140), (360, 520)]


def test_a_heap_on_a_default_date_is_not_coverage():
    assert working_runs(poisson((1, 900), (20_000, 0), (100, 50))) == [(20_001, 20_100)]


@pytest.mark.parametrize("count", [4, 10, 300])
def test_one_late_report_from_15_years_ago_stretches_nothing(db, tmp_path, count):
    starts = [datetime(2024, 5, 1 + number * 30 // count, 10 + number % 5, 5) for number in range(count)]
    source = load(tmp_path, {"start": [datetime(2009, 5, 3, 8, 5), *starts]})
    assert (source.covered_from, source.complete_through) == (date(2024, 5, 1), starts[-1].date())
    assert not during("2015-01-01", "2015-12-31").overlaps


def test_a_tiny_source_covers_its_dates_with_no_gap(db, tmp_path):
    source = load(tmp_path, {"start": ["2024-01-02 10:00", "2024-01-03 11:00", "2024-01-03 12:00", "2024-09-20 09:00"]})
    assert coverage.spans_of(source) == [(date(2024, 1, 2), date(2024, 9, 20))]
    assert during("2024-05-01", "2024-05-31").notes == ["Data is complete through 20 Sep 2024."]


def test_an_extract_cut_within_a_day_ends_the_day_before_and_the_month_is_partial(db, tmp_path):
    source = load(tmp_path, {"start": steady("2024-04-10 05:00", "2024-05-20 19:00", 80)})
    assert coverage.spans_of(source) == [(date(2024, 4, 11), date(2024, 5, 19))]
    assert set(Coverage.objects.values_list("state", flat=True)) == {"partial"}
    assert during("2024-04-01", "2024-05-31").notes == [
        "Data is complete through 19 May 2024.",
        "There is no data before 11 Apr 2024.",
        "Later days are incomplete.",
    ]


def test_a_hole_between_files_reads_no_data_until_any_source_fills_it(db, tmp_path):
    load(tmp_path, {"start": steady("2021-01-01", "2021-02-15", 30)}, name="a.csv")
    load(tmp_path, {"start": steady("2024-03-10", "2024-05-01", 30)}, name="b.csv")
    hole = during("2021-02-15", "2024-03-09")
    assert not hole.overlaps
    assert "There is no data from 15 Feb 2021 to 9 Mar 2024." in hole.notes
    assert hole.is_whole(date(2024, 4, 1), date(2024, 4, 30))
    assert not hole.is_whole(date(2024, 3, 1), date(2024, 3, 31))
    assert Coverage.objects.filter(state="gap").count() == 36  # March 2021 to February 2024
    load(tmp_path, {"start": steady("2022-01-01", "2022-02-01", 30)}, source="old system")
    assert during("2022-01-10", "2022-01-20").overlaps
    assert not coverage.of(Selection(source=("incidents",), first=date(2022, 1, 1), last=date(2022, 2, 1))).overlaps


def test_a_drop_and_a_source_that_lags_behind_another_are_named(db, tmp_path):
    march = steady("2024-03-01", "2024-04-01", 6)
    load(tmp_path, {"start": steady("2024-01-01", "2024-03-01", 20) + march + steady("2024-04-01", "2024-08-01", 20)})
    load(tmp_path, {"start": steady("2024-01-01", "2024-07-01", 10)}, source="transit")
    assert during("2024-03-01", "2024-07-31").notes[1:] == [
        "The source transit has no data after 30 Jun 2024.",
        "Mar 2024 has under half the usual number of records.",
    ]


@pytest.mark.parametrize(
    ("extracted", "through"), [("2024-06-01", date(2024, 5, 26)), ("2024-08-01", date(2024, 5, 31))]
)
def test_days_whose_reports_had_no_time_to_come_are_incomplete(db, tmp_path, extracted, through):
    starts = steady("2024-03-01", "2024-06-01", 30)
    # One in five is reported five days late, so nine in ten are in only after five days.
    reports = [start + timedelta(5 * (number % 5 == 0)) for number, start in enumerate(starts)]
    rows = pl.DataFrame({"start": starts, "reported": reports})
    rows = rows.filter(pl.col("reported") < datetime.fromisoformat(extracted))
    assert load(tmp_path, rows.to_dict()).complete_through == through


def test_records_dated_by_month_cover_whole_months(db, tmp_path):
    source = load(tmp_path, {"start": ["2024-01", "2024-02", "2024-04"] * 200})
    assert coverage.spans_of(source) == [(date(2024, 1, 1), date(2024, 2, 29)), (date(2024, 4, 1), date(2024, 4, 30))]


def test_neither_today_nor_a_mistyped_future_date_is_complete(db, tmp_path):
    source = load(
        tmp_path, {"start": [*steady("2024-01-01", "2024-03-01", 5), datetime(2024, 3, 1, 9), datetime(2024, 3, 9, 9)]}
    )
    coverage.refresh(source, today=date(2024, 3, 1))
    assert source.complete_through == date(2024, 2, 29)


def test_an_admins_date_holds_until_later_records_arrive(db, tmp_path):
    source = load(tmp_path, {"start": steady("2024-01-01", "2024-03-01", 20)})
    coverage.state_through(source, date(2024, 2, 10), TODAY)
    assert Coverage.objects.get(month=date(2024, 2, 1)).state == "partial"
    coverage.refresh(source, TODAY)
    assert during("2024-01-01", "2024-01-31").through == date(2024, 2, 10)
    with pytest.raises(Refusal, match="from 1 Jan 2024 to today"):
        coverage.state_through(source, date(2026, 1, 2), TODAY)
    source = load(tmp_path, {"start": steady("2024-03-01", "2024-04-01", 20)}, name="march.csv")
    assert source.complete_through == date(2024, 3, 31)


def test_nothing_is_covered_after_the_only_file_is_undone(db, dmap, tmp_path):
    load(tmp_path, {"start": steady("2024-01-01", "2024-02-01", 5)})
    dmap("undo", "extract.csv")
    assert during("2024-01-01", "2024-01-31").notes == ["No data: no incidents have been imported."]
