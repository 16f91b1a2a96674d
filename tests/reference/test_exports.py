"""Real police exports against their truth.json, and the cities' own files against their SOURCE.md."""

import json

import polars as pl
import pytest

from dmap.imports.reading import Context, Hints, open_table, propose, read
from tests.reference_data import reference

ZONES = {
    "America/New_York": "nypd_complaints.csv dc_last30.csv atlanta_cobra_2021.csv philadelphia.csv baltimore.csv",
    "America/Chicago": "chicago_2012_portal.csv dallas.csv st_louis_2015.csv nibrs_incident.csv "
    "houston_nibrs_2018.xlsx",
    "America/Los_Angeles": "lapd_2020.csv berkeley_cfs.csv sacramento_headerless.csv sacramento_pipe.csv "
    "portland_nij_2016.xlsx",
    "America/Toronto": "toronto_bicycle.csv",
    "America/Vancouver": "vancouver_2018.csv",
    "America/Bogota": "medellin.csv",
    "Europe/London": "police_uk_street.csv",
}
ZONE_OF = {name: zone for zone, names in ZONES.items() for name in names.split()}
MILWAUKEE = Context("America/Chicago", (-88.07, 42.92, -87.86, 43.19), ["EPSG:32054"])
ST_LOUIS = Context("America/Chicago", (-90.32, 38.53, -90.17, 38.78), ["EPSG:26915", "ESRI:102696"])
EASTERN = Context("America/New_York")


def truth_of(name):
    return json.loads(reference("exports/truth.json").read_text())[name]


def rows_of(file, kind, context, scratch, hints=None):
    table = open_table(reference(file), file.rsplit("/", 1)[1], scratch)
    return pl.concat(part.rows for part in read(kind, table, propose(kind, table, context, hints), context))


@pytest.mark.parametrize("name", [name for name in ZONE_OF if name != "nibrs_incident.csv"])
def test_export_gives_its_truth_with_no_column_named(name, tmp_path):
    truth = truth_of(name)
    # The truth is the clock as written. Medellin's hours are quietest at 14:00 so read, which suggests a true Z.
    zone = "UTC" if name == "medellin.csv" else ZONE_OF[name]
    hints = Hints(crs=None if truth["crs"] == "EPSG:4326" else truth["crs"])
    rows = rows_of(f"exports/{name}", "incidents", Context(ZONE_OF[name]), tmp_path, hints)
    starts = rows["start"].dt.convert_time_zone(zone).dt.strftime("%Y-%m-%dT%H:%M:%S")
    assert rows.height == truth["data_rows"]
    assert starts.min().startswith(truth["first_date"]) and starts.max().startswith(truth["last_date"])
    assert rows["id"].drop_nulls().n_unique() == (truth["distinct_ids"] or 0)
    assert rows["lon"].count() == truth["rows_with_usable_coordinates"]
    assert (rows["end"].count() > 0) == bool(truth["roles"]["end"])
    assert (rows["address"].count() > 0) == bool(truth["roles"]["address"])
    assert (rows["codes"].list.len() > 0).mean() > 0.9
    if truth["bbox_wgs84"]:
        box = [rows["lon"].min(), rows["lat"].min(), rows["lon"].max(), rows["lat"].max()]
        assert box == pytest.approx(truth["bbox_wgs84"], abs=3e-5)


def test_an_export_with_no_location_says_so(tmp_path):
    table = open_table(reference("exports/nibrs_incident.csv"), "nibrs_incident.csv", tmp_path)
    (question,) = propose("incidents", table, EASTERN).questions
    assert "no location" in question.text and "no category" in question.text


@pytest.mark.parametrize("name", ["dallas.csv", "st_louis_2015.csv", "vancouver_2018.csv", "portland_nij_2016.xlsx"])
def test_the_first_crs_offered_gives_the_true_points(name, tmp_path):
    truth = truth_of(name)
    table = open_table(reference(f"exports/{name}"), name, tmp_path)
    (question,) = propose("incidents", table, Context(ZONE_OF[name], tuple(truth["bbox_wgs84"]))).questions
    rows = rows_of(f"exports/{name}", "incidents", Context(ZONE_OF[name]), tmp_path, Hints(crs=question.choices[0]))
    assert [rows["lon"].min(), rows["lat"].min()] == pytest.approx(truth["bbox_wgs84"][:2], abs=1e-4)


def test_st_louis_totals_equal_the_sum_of_count(tmp_path):
    file = "st_louis/crimes_2008_2018.csv.gz"
    rows = rows_of(file, "incidents", ST_LOUIS, tmp_path)
    assert rows.height == 587_786 and rows["lon"].count() > 0.97 * rows.height
    assert rows["count"].sum() == pl.read_csv(reference(file), columns=["Count"])["Count"].sum()


@pytest.mark.parametrize(
    ("file", "kind", "context", "column", "distinct"),
    [
        ("milwaukee/calls_for_service_2018_2019.csv.gz", "calls", MILWAUKEE, "id", 417_267),
        ("milwaukee/wibr_2023.csv.gz", "incidents", MILWAUKEE, "id", 19_886),
        ("milwaukee/police_districts.shp.zip", "areas", MILWAUKEE, "name", 7),
        ("milwaukee/tracts_county.geojson", "areas", MILWAUKEE, "name", 298),
        ("milwaukee/tracts_acs.csv", "attributes", MILWAUKEE, "name", 293),
        ("cambridge/derived_address_points.csv", "addresses", EASTERN, "address", 21_504),
        ("cambridge/police_response_districts.geojson", "areas", EASTERN, "name", 117),
        ("st_louis/neighborhoods.shp.zip", "areas", ST_LOUIS, "name", 88),
        ("pittsburgh/blotter_2023.csv.gz", "incidents", EASTERN, "id", 16_708),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" in value else "",
)
def test_city_file_reads_with_no_flag(file, kind, context, column, distinct, tmp_path):
    assert rows_of(file, kind, context, tmp_path)[column].drop_nulls().n_unique() == distinct


def test_cambridge_streets_have_their_ranges(tmp_path):
    rows = rows_of("cambridge/street_centerlines.geojson", "streets", EASTERN, tmp_path)
    assert rows.select(pl.coalesce("left_from", "right_from").count()).item() == 2_268
