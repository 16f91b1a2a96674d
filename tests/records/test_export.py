import csv
import io
import json

import polars as pl
import pytest

from dmap.accounts.models import AuditEntry, Clearance
from dmap.errors import Refusal
from dmap.jobs.models import Run
from dmap.records import counting, export
from dmap.records.models import Record
from dmap.records.selection import Selection

FILE = """id,start,end,category,address,lon,lat,match,2020
0012003,2024-07-06T03:30Z,2024-07-06T05:00Z,Burglary,=cmd(),-87.7,41.8,"a,""b",-4
b,2024-07-04,2024-07-05,Robbery,,,,,
c,2024-11-03T06:30Z,2024-11-03T07:10Z,Robbery,12 ELM ST,,,,
"""


@pytest.fixture
def incidents(db, dmap, tmp_path):
    dmap("configure", "--timezone", "America/Chicago")
    (tmp_path / "reports.csv").write_text(FILE)
    dmap("import", "incidents", tmp_path / "reports.csv", "--keep", "match", "--keep", "2020")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_times_are_local_and_say_no_more_than_is_known(incidents, dmap, tmp_path):
    assert "Exported 3 incidents" in dmap("export", "incidents", "--out", tmp_path / "out.csv")
    dated, burglary, repeated = rows(tmp_path / "out.csv")
    assert list(burglary.items())[:8] == [
        ("id", "0012003"),
        ("start", "2024-07-05T22:30:00-05:00"),
        ("end", "2024-07-06T00:00:00-05:00"),
        ("category", "Burglary"),
        ("address", "'=cmd()"),
        ("lon", "-87.7"),
        ("lat", "41.8"),
        ("match", "supplied"),
    ]
    assert (burglary["match_2"], burglary["2020"]) == ('a,"b', "-4")
    assert [dated[name] for name in ("start", "end", "lon", "match")] == ["2024-07-04", "2024-07-05", "", "none"]
    assert (repeated["start"], repeated["end"]) == ("2024-11-03T01:30:00-05:00", "2024-11-03T01:10:00-06:00")
    assert AuditEntry.objects.get(action="export").subject.endswith("3 incidents")


def test_an_export_imports_again_to_the_same_times(incidents, dmap, tmp_path):
    dmap("export", "incidents", "--out", tmp_path / "out.csv")
    dmap("import", "incidents", tmp_path / "out.csv", "--source", "again")
    times = Record.objects.order_by("key").values_list("key", "start", "end", "precision")
    assert list(times.filter(source__name="again")) == list(times.exclude(source__name="again"))


def test_an_empty_selection_gives_a_file_with_its_columns(incidents, dmap, tmp_path):
    assert "No data" in dmap("export", "incidents", "--set", "from=2030-01-01", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("id,start,end,category,address,lon,lat,match,")


def test_mistakes_are_refused_before_a_run_starts(incidents, dmap, tmp_path):
    for name, setting, message in [
        ("out.shp", "from=2024-01-01", "End it with"),
        ("absent/out.csv", "from=2024-01-01", "cannot be written"),
        ("out.csv", "form=2024-01-01", '"form" is not a setting'),
        ("out.csv", "records=calls", "records=calls was set"),
    ]:
        with pytest.raises(Refusal, match=message):
            dmap("export", "incidents", "--set", setting, "--out", tmp_path / name)
    assert not Run.objects.filter(kind="export").exists()


def test_the_site_exports_for_analysts_only_and_within_their_clearance(incidents, client_as, work):
    Record.objects.filter(key="b").update(restricted=True)
    plain, cleared = client_as("analyst"), client_as("analyst", sees_restricted=True)
    url = "/records/export/?category=robbery"
    assert client_as("officer").post(url, {"format": "xlsx"}).status_code == 403
    assert plain.post(url, {"format": "../x"}).status_code == 400
    workbook, points = plain.post(url, {"format": "xlsx"}).url, cleared.post(url, {"format": "geojson"}).url
    work()
    assert pl.read_excel(io.BytesIO(plain.get(workbook + "download/").getvalue()))["id"].to_list() == ["c"]
    features = json.loads(cleared.get(points + "download/").getvalue())["features"]
    assert [feature["properties"]["id"] for feature in features] == ["b", "c"]
    assert plain.get(points + "download/").status_code == 404


def test_parts_join_to_the_same_file_and_to_the_maps_total(demo, dmap, tmp_path, monkeypatch):
    dmap("export", "calls", "--out", tmp_path / "whole.csv")
    monkeypatch.setattr(export, "ROWS_AT_ONCE", 700)
    dmap("export", "calls", "--out", tmp_path / "parts.csv")
    assert (tmp_path / "parts.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    table, totals = pl.read_csv(tmp_path / "whole.csv"), counting.totals(Selection("calls"), Clearance(True, True))
    assert table["count"].sum() == totals.total > 2 * 700
    assert table.filter(pl.col("lon").is_null())["count"].sum() == totals.unlocated
    assert set(table["note"]) == {"invented"}
