"""Other cities' files through the real command. Expected values are from the files themselves and from truth.json."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import shapely
from django.db.models import Sum
from pyogrio import raw
from pyproj import Geod

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Place
from dmap.records.models import Record
from dmap.reports import subject
from dmap.reports.school_zone import survey
from tests.reference.test_exports import ZONE_OF, truth_of
from tests.reference_data import reference
from tests.runtime.processes import ROOT


def test_the_script_for_cambridge_places_addresses_by_their_parcels(db, dmap, monkeypatch, tmp_path):
    monkeypatch.chdir(reference("cambridge"))
    for line in re.findall(r"^dmap (.*)", (ROOT / "docs/examples/cambridge.sh").read_text(), re.M):
        dmap(*shlex.split(line))
    assert Record.objects.count() == 4823
    assert Record.objects.exclude(location__lon=None).count() >= 4823 - 307  # that many have no coordinates
    assert Place.objects.filter(layer__name="landmarks").exclude(address=None).count() > 1100
    (tmp_path / "in.csv").write_text("address\n795 Massachusetts Ave\nCity Hall\n")
    dmap("geocode", tmp_path / "in.csv", "--out", tmp_path / "out.csv")
    for lon, lat in pl.read_csv(tmp_path / "out.csv").select("lon", "lat").rows():
        assert (lon, lat) == pytest.approx((-71.1058, 42.3671), abs=0.001)
    check_school_zones_on_cambridge()


def check_school_zones_on_cambridge():
    """Against the geodesic to the parcel under each public school, both read straight from the city's files."""
    parcels, schools = (
        shapely.from_wkb(raw.read(name)[2]) for name in ("parcels_fy2014.geojson.zip", "public_schools.geojson")
    )
    names = [
        one["properties"]["SITE_NAME"] for one in json.loads(Path("public_schools.geojson").read_text())["features"]
    ]
    agency = Agency.current()
    hall = subject.find("795 Massachusetts Ave", "", "", Clearance(), agency)
    measures = survey.of(hall, 4000, agency).measures
    for name, school in zip(names, schools, strict=True):
        (under,) = parcels[shapely.intersects(parcels, school)]
        edge = shapely.get_coordinates(shapely.segmentize(under, 2e-6))
        geodesic = Geod(ellps="WGS84").inv(*np.broadcast_to(hall.site.point, edge.shape).T, *edge.T)[2].min()
        found = [one.metres for one in measures if name in one.grounds.names]
        assert pytest.approx(geodesic, abs=0.3048) in found, name


def test_st_louis_totals_equal_the_sum_of_count_however_the_months_are_cut(db, dmap, tmp_path):
    rows = pl.read_csv(reference("st_louis/crimes_2008_2018.csv.gz"), infer_schema=False)
    rows = rows.filter(pl.col("CodedMonth").is_between(pl.lit("2013-06"), pl.lit("2013-11")))  # ids begin in September
    dmap("configure", "--timezone", "America/Chicago")
    for number, part in enumerate([*rows.partition_by("CodedMonth"), rows]):
        part.write_csv(tmp_path / f"{number}.csv")
        dmap("import", "incidents", tmp_path / f"{number}.csv", "--crs", "ESRI:102696")
    assert Record.objects.aggregate(total=Sum("weight"))["total"] == rows["Count"].cast(int).sum()


@pytest.mark.parametrize("name", ZONE_OF)
def test_an_export_is_imported_whole_and_then_not_again(db, dmap, name, tmp_path):
    truth = truth_of(name)
    dmap("configure", "--timezone", ZONE_OF[name])
    command = ["import", "incidents", reference(f"exports/{name}"), "--json"]
    command += ["--crs", truth["crs"]] if truth["crs"] not in (None, "EPSG:4326") else []
    if name == "nibrs_incident.csv":
        with pytest.raises(Refusal, match="no location"):
            dmap(*command)
        return
    first, second = (json.loads(dmap(*command)) for _ in range(2))
    assert (first["read"], first["rejected"]) == (truth["data_rows"], 0)
    assert Record.objects.aggregate(rows=Sum("parts"))["rows"] == truth["data_rows"]
    assert (second["added"], second["updated"], second["unchanged"]) == (0, 0, first["added"])
