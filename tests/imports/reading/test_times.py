"""Expected instants are worked by hand: Chicago is 6 hours behind UTC in winter and 5 in summer."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest


def table(header, *rows):
    return "\n".join([f"{header},address", *(f"{row},1 OAK ST" for row in rows)]) + "\n"


SPELLINGS = [
    "2024-07-05 22:30",
    "2024-07-05T22:30:00.000",
    "2024/07/05 22:30:00",
    "7/5/2024 10:30:00 PM",
    "07/05/24 22:30",
    "7/5/2024 10:30 p.m.",
    "07/05/2024 2230",
    "05-JUL-24 22:30",
    "05JUL2024:22:30:00",
    '"Friday, July 5th, 2024 10:30 PM"',
    "2024 Jul 05 10:30:00 PM",
    "20240705 2230",
    "20240705T223000",
    "202407052230",
    "20240705223000",
    "2024-07-05 22:30 CDT",
    "2024-07-06T03:30Z",
    "2024/07/06 03:30:00+00",
    "2024-07-06 09:00:00+05:30",
    "2024-07-05T22:30:00-0500",
    "45478.9375",
    "1720236600000",
    "1720236600",
]


def test_spellings_of_one_moment_parse_side_by_side(load):
    loaded = load(table("date", *SPELLINGS))
    assert loaded.rejected["reason"].to_list() == []
    assert dict(zip(SPELLINGS, loaded.local(), strict=True)) == dict.fromkeys(SPELLINGS, "2024-07-05 22:30")


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%y %H:%M:%S", "%d-%b-%Y %X"])
@pytest.mark.parametrize("zone", ["America/Chicago", "Australia/Lord_Howe", "America/Sao_Paulo"])
def test_random_times_agree_with_zoneinfo(load, form, zone):
    rng = random.Random(1)
    walls = [datetime(2017, 1, 1) + timedelta(seconds=rng.randrange(365 * 86_400)) for _ in range(4000)]
    loaded = load(table("date", *(wall.strftime(form) for wall in walls)), timezone=zone)
    assert loaded["start"] == [wall.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for wall in walls]


def test_a_bad_date_is_rejected_with_row_value_and_remedy(load):
    loaded = load(table("Occurred", "2024-01-05", "2024-02-31", "2024-01-07 25:61", "", "2204-01-01", "2024-01-09"))
    assert loaded["row"] == [2, 7]
    assert loaded.rejected["reason"][0].startswith('Row 3, column "Occurred": "2024-02-31" is not a date. Correct it')
    assert loaded.rejected["cells"][0].to_list() == ["2024-02-31", "1 OAK ST"]


def test_the_agency_settles_an_order_that_the_file_does_not(load):
    american, british = (load(table("date", "03/04/2026"), agency_order=order) for order in ("mdy", "dmy"))
    assert (american.local(), british.local()) == (["2026-03-04 00:00"], ["2026-04-03 00:00"])
    assert any("agency's order, day first" in note for note in british.layout.notes)


def test_one_late_row_settles_the_order_of_all(load):
    loaded = load(table("date", *["03/04/2026"] * 9001, "13/04/2026", "03/04/2026"))
    assert loaded.local()[0] == "2026-04-03 00:00"


@pytest.mark.parametrize(
    ("dates", "order"), [(["13/04/2026", "04/13/2026"], None), (["03.04.2026"], None), (["13/04/2026"], "mdy")]
)
def test_a_doubtful_order_is_asked_about(load, dates, order):
    assert load(table("date", *dates), date_order=order).asked == ["date_order"]


def test_hhmm_midnight_and_unknown(load):
    loaded = load(table("date,time", *(f"2024-01-15,{time}" for time in ("00:00", "", "5", "930", "2400", "UNK"))))
    assert [moment[8:] for moment in loaded.local()] == [
        "15 00:00",
        "15 00:00",
        "15 00:05",
        "15 09:30",
        "16 00:00",
        "15 00:00",
    ]
    assert loaded["precision"] == ["minute", "day", "minute", "minute", "minute", "day"]


@pytest.mark.parametrize(
    ("header", "row", "precision"),
    [
        ("year,month,day,hour,minute", "2024,7,5,22,0", "minute"),
        ("date,hour", "2024-07-05,22", "hour"),
        ("date,time", "7/5/2024 12:00:00 AM,22:00", "minute"),
        ("date,time", "2024/07/05 05:00:00+00,2200.0", "minute"),
        ("date,time", "2024-07-05T00:00:00Z,220000", "minute"),
        ("date,time", "45478,0.916666667", "minute"),
        ("date,time,ampm", "2024-07-05,10:00,PM", "minute"),
        ("date,time", "2024-07-05,1899-12-30 22:00:00", "minute"),
        ("date_utc", "2024-07-06 03:00", "minute"),
    ],
)
def test_a_moment_in_several_columns(load, header, row, precision):
    loaded = load(table(header, row))
    assert (loaded.local(), loaded["precision"]) == (["2024-07-05 22:00"], [precision])


@pytest.mark.parametrize("midnight", [" 00:00:00", "T00:00:00Z", "T06:00:00Z", ""])
def test_a_column_of_midnights_is_dates_without_times(load, midnight):
    loaded = load(table("date", *(f"2024-01-{day}{midnight}" for day in range(10, 25))))
    assert loaded.local()[0] == "2024-01-10 00:00" and set(loaded["precision"]) == {"day"}


def test_a_month_alone(load):
    loaded = load(table("Month", "2021-09"))
    assert (loaded.local(), loaded["precision"]) == (["2021-09-01 00:00"], ["month"])


def test_times_at_a_change_of_clocks_are_kept_and_counted(load):
    loaded = load(table("date", "2024-11-03 01:30", "2024-03-10 02:30"))
    assert loaded["start"] == [datetime(2024, 11, 3, 6, 30, tzinfo=UTC), datetime(2024, 3, 10, 8, 30, tzinfo=UTC)]
    assert loaded.counted("twice") == loaded.counted("skipped") == 1


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("2024-03-10 01:00", "2024-03-10 04:00", 2),
        ("2024-11-03 01:45", "2024-11-03 01:15", 0.5),
        ("2024-05-01 22:00", "00:00", 2),
        ("2024-05-01 22:00", "2024-05-02", 26),
        ("2024-05-01", "2024-05-01", 24),
        ("2024-05-01 22:00", "2024-05-01 20:00", -2),
    ],
)
def test_length_of_a_window(load, start, end, hours):
    loaded = load(table("start,end date" if "-" in end else "start,end time", f"{start},{end}"))
    assert loaded["end"][0] - loaded["start"][0] == timedelta(hours=hours)
    assert loaded.counted("end before they start") == (hours < 0)


def test_a_heap_at_noon_is_reported(load):
    rows = [f"2024-01-15 {hour}:17" for hour in range(24)] + ["2024-01-15 12:00"] * 8
    assert load(table("date", *rows)).counted("exactly noon") == 8


def test_a_z_on_local_times_is_seen_and_a_true_one_is_converted(load):
    rng = random.Random(2)
    hours = rng.choices(range(24), [1 if 3 <= hour < 7 else 5 for hour in range(24)], k=600)
    walls = [datetime(2024, 1, 1) + timedelta(days=n % 50, hours=hour, minutes=n % 60) for n, hour in enumerate(hours)]
    false, true = (table("date", *(f"{w + timedelta(hours=shift):%FT%R}Z" for w in walls)) for shift in (0, 6))
    assert load(false).local() == load(true).local() == [f"{wall:%F %R}" for wall in walls]
    assert load(false, times="utc").local()[0] == f"{walls[0] - timedelta(hours=6):%F %R}"


def test_a_source_can_be_marked_as_local(load):
    assert load(table("date", "2024-07-06T03:30Z"), times="local").local() == ["2024-07-06 03:30"]


def test_the_occurrence_is_preferred_to_the_report_and_the_update(load):
    loaded = load(table("Updated On,Date Rptd,DATE OCC,Victim DOB", "2024-03-01,2024-02-01,2024-01-01,1990-01-01"))
    assert (loaded.local(), loaded.local("reported")) == (["2024-01-01 00:00"], ["2024-02-01 00:00"])


def test_dates_whose_names_say_nothing_are_asked_about(load):
    assert load(table("alpha,beta", "2024-03-01,2024-02-01")).asked == ["start"]


def test_a_whole_window_in_one_cell(load):
    cells = ["02/20/2024 22:30 - 02/21/2024 06:00", "02/21/2024 09:20 - 09:30", "02/22/2024 10:00"]
    loaded = load(table("Date of Report,Crime Date Time", *(f"03/01/2024,{cell}" for cell in cells)))
    assert loaded.local() == ["2024-02-20 22:30", "2024-02-21 09:20", "2024-02-22 10:00"]
    assert loaded.local("end") == ["2024-02-21 06:00", "2024-02-21 09:30", None]


def test_a_call_starts_when_it_is_created(load):
    loaded = load(table("TimeDispatch,TimeCreate", "2024-03-01 10:20,2024-03-01 10:05"), "calls")
    assert loaded.local() == ["2024-03-01 10:05"]


NO_DATES = ["9999-12-31 00:00:00", "9999-12-31 23:59:59", "12/31/9999", "1899-12-30 00:00:00", "1/1/1900 12:00:00 AM"]
NO_END = "Rows whose end date stands for none, such as 9999-12-31 or 1900-01-01, were kept without it"


@pytest.mark.parametrize("stand_in", [*NO_DATES, "0001-01-01T00:00:00", "31-DEC-9999"])
@pytest.mark.parametrize(("real", "none"), [(9, 1), (1, 9), (0, 3)])
def test_an_end_that_stands_for_none_is_none_and_spoils_no_other(load, stand_in, real, none):
    ends = ["2024-07-08 09:15"] * real + [stand_in] * none
    loaded = load(table("Start Time,End Time", *(f"2024-07-05 22:30,{end}" for end in ends)))
    assert loaded["end"] == [datetime(2024, 7, 8, 14, 15, tzinfo=UTC)] * real + [None] * none
    assert loaded.tallies.keys() <= {NO_END, "Rows have no category"}
    assert loaded.tallies[NO_END] == none or not real


def test_a_time_beside_an_end_date_that_stands_for_none_is_no_end(load):
    rows = ["2024-07-05 22:30,9999-12-31,00:00"] * 5 + ["2024-07-05 22:30,2024-07-08,09:15"]
    loaded = load(table("Start,End Date,End Time", *rows))
    assert loaded["end"] == [None] * 5 + [datetime(2024, 7, 8, 14, 15, tzinfo=UTC)]


def test_an_end_in_an_impossible_year_is_not_taken_for_a_time_of_day(load):
    loaded = load(table("Start Time,End Time", *["2024-07-05 22:30,4712-12-31 00:00:00"] * 3))
    assert loaded["end"] == [None] * 3


@pytest.mark.parametrize("zero", ["1899-12-30", "1900-01-01", "12/30/1899"])
def test_times_of_day_on_a_databases_day_zero_are_times_alone(load, zero):
    loaded = load(table("Date,Start Time,End Time", f"2024-07-05,{zero} 22:30:00,{zero} 06:00:00"))
    assert (loaded.local(), loaded["end"]) == (["2024-07-05 22:30"], [datetime(2024, 7, 6, 11, tzinfo=UTC)])


def test_a_stand_in_is_no_report_date_and_spoils_no_other_start(load):
    rows = [f"2024-07-05 22:30,{none}" for none in NO_DATES] + ["1899-12-30 00:00:00,2024-07-06 01:00"]
    loaded = load(table("Occurred,Reported", *rows, "1900-01-01 00:00,2024-07-06 01:00"))
    assert loaded.local() == ["2024-07-05 22:30"] * 5 + ["1900-01-01 00:00"]
    assert loaded["reported"][:5] == [None] * 5 and "before 1900" in loaded.rejected["reason"].item()
    assert loaded.tallies["Rows are dated 1 January 1900, which often stands for an unknown date"] == 1
