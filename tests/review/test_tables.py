"""Expected points are those of the hand-sized town."""

import io

import polars as pl
import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from dmap.accounts.models import AuditEntry
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs.models import Run
from dmap.locations.models import Location
from tests.imports.conftest import lon_of


@pytest.fixture
def geocode(dmap, tmp_path):
    def run(text, *flags):
        (tmp_path / "in.csv").write_text(text)
        dmap("geocode", tmp_path / "in.csv", *flags, "--out", tmp_path / "out.csv")
        return pl.read_csv(tmp_path / "out.csv", infer_schema=False)

    return run


def test_rows_come_back_in_order_and_unchanged_with_no_time_zone_and_nothing_stored(town, geocode):
    Agency.objects.update(timezone="")
    text = (
        'id,address,note\n007,300  elm st,N/A\n1e5,UNKNOWN,"a, b"\n003,,1.50\n007,100 BLK OAK ST,\n004,300  elm st,é\n'
    )
    result = geocode(text)
    assert result.select("id", "address", "note").equals(pl.read_csv(text.encode(), infer_schema=False))
    assert result.columns[3:] == ["lon", "lat", "match", "matched_address", "match_reason"]
    assert result["match"].to_list() == ["address", "none", "none", "block", "address"]
    assert result.row(0)[3:7] == (str(lon_of(300)), "43.004", "address", "300 ELM ST")
    assert result.row(1)[3:7] == (None, None, "none", None)
    assert not Location.objects.exists()
    assert AuditEntry.objects.get(action="geocode table").subject.endswith("5 rows")


def test_the_files_own_coordinates_are_kept_and_never_used(town, geocode):
    result = geocode("address,lon,lat,match,input_lon\n120 OAK ST,-87.99,43.003,a,b\n10 MAIN ST,-87.9995,43.008,c,d\n")
    assert result.columns[:5] == ["address", "input_input_lon", "input_lat", "input_match", "input_lon"]
    assert result["input_lat"].to_list() == ["43.003", "43.008"]
    assert result["lat"].to_list() == ["43.0", None]


def test_corrections_and_districts_are_used(desk, geocode):
    desk.accept("THE DEPOT", desk.search("120 oak")[0])
    result = geocode("a,b\nthe depot,1\n10 MAIN ST,2\n10 MAIN ST,1\n", "--column", "address=a", "--column", "zone=b")
    assert result["matched_address"].to_list() == ["120 OAK ST", "10 S MAIN ST", "10 N MAIN ST"]


def test_the_towns_suffix_is_learnt_from_the_file_only_while_the_agency_has_none(town, geocode):
    text = "address\n" + "".join(f'"{number} OAK ST, HMT"\n' for number in (100, 102, 104)) + '"106 OAK ST, FARVILLE"\n'
    assert geocode(text)["match"].to_list() == ["address"] * 3 + ["none"]
    assert Agency.current().towns == []
    Agency.objects.update(towns=["HOME"], name="Homestead Police")
    assert geocode(text)["lon"].count() == 0
    assert geocode(text, "--town", "hmt")["lon"].count() == 3
    assert geocode(text.replace("HMT", "Homestead"))["lon"].count() == 3


def test_a_row_that_does_not_fit_the_header_keeps_its_place_and_gets_no_point(town, geocode):
    rows = [f"{number},{number} OAK ST" for number in range(100, 120, 2)]
    rows[4] += ", FARVILLE"
    result = geocode("\n".join(["id,address", *rows, ""]))
    assert result["lon"].is_null().arg_true().to_list() == [4]
    assert result["match_reason"][4].startswith("Not geocoded")


def test_without_a_geobase_it_is_refused(db, geocode, tmp_path):
    with pytest.raises(Refusal, match="no geobase"):
        geocode("address\n120 OAK ST\n")
    assert not (tmp_path / "out.csv").exists()


def test_a_missing_column_is_named(town, geocode):
    with pytest.raises(Refusal, match="--column address"):
        geocode("a,b\nred,1\nblue,2\n")
    with pytest.raises(Refusal, match='no column "c"'):
        geocode("a,b\nred,1\nblue,2\n", "--column", "address=c")


def test_the_page_asks_for_the_sheet_and_the_columns_and_then_gives_a_download(desk, work):
    book = io.BytesIO()
    with xlsxwriter.Workbook(book) as writer:
        pl.DataFrame({"colour": ["red", "blue"], "size": [1, 2]}).write_excel(writer, "One")
        pl.DataFrame({"p": ["THE DEPOT", "THE YARD"], "q": ["007", "008"]}).write_excel(writer, "Two")
    desk.accept("THE DEPOT", desk.search("120 oak")[0])
    url, steps = (
        "/geocoding/batch/",
        [
            ({"file": SimpleUploadedFile("places.xlsx", book.getvalue())}, "Which sheet"),
            ({"sheet": "Two"}, "Which columns"),
            ({"address": "p"}, "Located 1 of 2 rows"),
        ],
    )
    for values, said in steps:
        url = desk.client.post(url, values | {"ending": ".csv"}).url
        work()
        assert said in desk.client.get(url).text
    download = desk.client.get(f"/runs/{Run.objects.first().id}/download/")
    assert f"THE DEPOT,007,{lon_of(120)},43.0,address,120 OAK ST" in download.getvalue().decode()


def test_one_address_is_explained(desk):
    page = desk.client.get("/geocoding/batch/", {"address": "120 N Oak St"})
    assert (page.context["found"].label, page.context["precision"]) == ("120 OAK ST", "Address")
    assert "direction" in page.context["found"].reason
    page = desk.client.get("/geocoding/batch/", {"address": "10 main st"})
    assert [mark.label for mark in page.context["map"].layers[0].marks] == ["10 S MAIN ST", "10 N MAIN ST"]
    assert "<b>" not in desk.client.get("/geocoding/batch/", {"address": "<b>1</b>"}).text
