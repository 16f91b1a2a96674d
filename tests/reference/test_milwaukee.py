"""Milwaukee as the script in the docs loads it. Expected counts are from its SOURCE.md."""

import json

import polars as pl
import psycopg

from dmap.runtime.services import Services
from tests.reference_data import reference


def test_every_call_is_stored_once_and_97_in_100_are_located(milwaukee_site, tmp_path):
    milwaukee_site.dmap("export", "calls", "--out", tmp_path / "calls.csv")
    calls = pl.read_csv(tmp_path / "calls.csv", infer_schema=False)
    assert calls.height == calls["id"].n_unique() == 417_267
    assert calls["lon"].count() >= 0.97 * calls.height
    assert (calls["start"].min()[:10], calls["start"].max()[:10]) == ("2018-09-12", "2019-05-09")


def test_both_incident_files_are_whole_and_suburban_tracts_have_no_data(milwaukee_site):
    with psycopg.connect(Services(milwaukee_site.folder).environ()["DATABASE_URL"]) as database:
        records, rows = database.execute(
            "SELECT count(*), sum(parts) FROM records_record WHERE kind = 'incidents'"
        ).fetchone()
        [suburbs] = database.execute("SELECT count(*) FROM geobase_area WHERE share_inside = 0").fetchone()
    assert (records, rows) == (571_344 - 5_586 + 19_886, 571_344 + 19_886)
    assert abs(suburbs - 85) <= 3  # a few tracts hold only a strip of the city


def test_a_file_sent_again_changes_nothing(milwaukee_site):
    again = milwaukee_site.dmap(
        "import", "incidents", reference("milwaukee/wibr_2023.csv.gz"), "--source", "reports", "--json", "--dry-run"
    )
    assert json.loads(again)["unchanged"] == 19_886
