import csv
import json
import zipfile
from datetime import date

import polars as pl
import pytest
import shapely
from pyogrio import raw

from dmap.errors import Refusal
from dmap.outputs import files

TEXTS = ["=1+1", "+1 555", "-A1", "@SUM(A1)", " =2", "-87.9", "0012003", 'Peña, "Q"\nrear', "<r>a&b</r>", "{=1}"]
PLACES = pl.DataFrame(
    {"id": ["0012003", "b"], "FID": [7, None], "ID": [None, "x"], "lon": [-87.9, None], "lat": [43.0, None]}
)


def test_csv_cells_never_run_and_numbers_stay_numbers(tmp_path):
    files.write_table(pl.DataFrame({"=note": TEXTS, "*": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=note", "*"]
    assert [row[0] for row in rows] == ["'" + text for text in TEXTS[:5]] + TEXTS[5:]
    assert {row[1] for row in rows} == {"-1.5"}


def test_workbook_keeps_text_exactly_and_has_no_formula(tmp_path):
    frame = pl.DataFrame({"=note": TEXTS, "count": -1, "day": date(2024, 3, 4)})
    files.write_table(frame, tmp_path / "t.xlsx")
    assert pl.read_excel(tmp_path / "t.xlsx").to_dicts() == frame.to_dicts()
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_geojson_keeps_unlocated_rows_without_a_point(tmp_path):
    files.write_parts([PLACES.clear(), PLACES[:1], PLACES[1:]], tmp_path / "t.geojson")
    features = json.loads((tmp_path / "t.geojson").read_text())["features"]
    assert [feature["geometry"] for feature in features] == [{"type": "Point", "coordinates": [-87.9, 43.0]}, None]
    assert [feature["properties"] for feature in features] == PLACES.to_dicts()


def test_geopackage_keeps_columns_that_clash_with_its_own(tmp_path):
    files.write_parts([PLACES[:1], PLACES[1:]], tmp_path / "t.gpkg")
    about, _, shapes, columns = raw.read(tmp_path / "t.gpkg")
    assert (about["crs"], list(about["fields"])) == ("EPSG:4326", ["id", "FID", "ID_2", "lon", "lat"])
    assert list(shapely.from_wkb(shapes)) == [shapely.Point(-87.9, 43), None]
    assert (list(columns[0]), columns[1][0], list(columns[2])) == (["0012003", "b"], 7, [None, "x"])


@pytest.mark.parametrize("ending", files.WRITERS)
def test_a_failure_midway_leaves_the_old_file_and_nothing_else(tmp_path, ending):
    path = tmp_path / f"t{ending}"
    files.write_table(PLACES.with_columns(pl.Series("*", ["a", None]), pl.Series("^l.*$", [1.5, None])), path)
    before = path.read_bytes()

    def parts():
        yield PLACES
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.write_parts(parts(), path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("t.shp", 0, "End it with one of: .csv"),
        ("absent/t.csv", 0, "cannot be written"),
        ("folder.csv", 0, "not a file"),
        ("t.xlsx", 1_048_576, "at most 1,048,575 rows"),
    ],
)
def test_what_cannot_be_written_is_refused_beforehand(tmp_path, name, rows, message):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(Refusal, match=message):
        files.check(tmp_path / name, rows)


def test_text_too_long_for_a_cell_is_refused_rather_than_cut(tmp_path):
    with pytest.raises(Refusal, match="Row 1, column 1 has 40,000 characters"):
        files.write_table(pl.DataFrame({"note": ["x" * 40_000]}), tmp_path / "t.xlsx")
