"""The R package aoristic's own table for 1,025 Washington burglaries, through the real command line."""

import os
import subprocess
import sys

import polars as pl
import pytest

from tests.reference_data import reference


def test_all_168_published_cells_are_reproduced(tmp_path):
    folder = reference("reference/aoristic_dc")
    for arguments in (
        ["configure", "--timezone", "America/New_York"],
        ["import", "incidents", folder / "dcburglaries.csv", "--crs", "EPSG:2248"],
        ["analyze", "aoristic", "--set", "conventions=ratcliffe", "--out", tmp_path / "out"],
    ):
        environ = os.environ | {"DMAP_DATA": str(tmp_path / "data")}
        subprocess.run([sys.executable, "-m", "dmap", *arguments], env=environ, check=True, timeout=300)

    ours = pl.read_csv(tmp_path / "out" / "hour_of_week.csv")
    published = pl.read_csv(folder / "published_dcburgsum.csv")
    assert ours.columns == ["weekday", "hour", "sum", "probability"]
    assert ours.select("weekday", "hour").n_unique() == 168
    expected = [published[weekday][hour] for weekday, hour in ours.select("weekday", "hour").iter_rows()]
    assert ours["sum"].to_list() == pytest.approx(expected, abs=0.001)
    touched = dict(pl.read_csv(tmp_path / "out" / "rules.csv").select("rule", "records").iter_rows())
    assert (touched["No end time"], touched["Window of a week or more"]) == (37, 28)  # counted in the file
