"""Areas by their names on pages, and by their ids in files. The census names 55079186900 "Census Tract 1869"."""

import json

import numpy as np
import pytest
import shapely

from dmap.geobase.names import _of_census
from dmap.studies import places

WEST, EAST = "55079186900", "55079000102"


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        ([WEST, EAST], ["Tract 1869", "Tract 1.02"]),
        ([f"{WEST}2", f"{WEST}2001"], ["Tract 1869 group 2", "Tract 1869 block 2001"]),
        ([WEST, "55133186900"], ["Tract 1869 of county 55079", "Tract 1869 of county 55133"]),
        ([WEST, "7"], []),
    ],
)
def test_census_ids_are_read_as_the_census_names_them(ids, names):
    assert list(_of_census(ids).values()) == names


@pytest.mark.parametrize(
    ("ids", "flags", "shown"),
    [
        ((WEST, EAST), (), "Tract 1869"),
        ((WEST, EAST), ("--keep=label",), "Mill"),
        ("12", ("--keep=label",), "Mill (1)"),
    ],
)
def test_a_page_names_areas_and_its_files_keep_the_ids(load, dmap, tmp_path, client_as, work, ids, flags, shown):
    boxes = (shapely.box(west, 41.8, west + 0.02, 41.82).__geo_interface__ for west in (-87.72, -87.70))
    features = [
        {"type": "Feature", "properties": {"code": id_, "label": label}, "geometry": box}
        for id_, label, box in zip(ids, ("Mill", "Dock"), boxes, strict=True)
    ]
    (tmp_path / "tracts.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    dmap("import", "areas", tmp_path / "tracts.geojson", "--column=name=code", *flags)
    rows = (f"{n},2024-01-{1 + n % 28:02} {3 + n % 2 * 12}:10,Theft,{-87.71 + n % 2 / 50},41.81" for n in range(200))
    load("\n".join(["id,start,category,lon,lat", *rows]))
    analyst = client_as("analyst")
    url = analyst.post("/studies/aoristic/", {"layer": "tracts"}).url
    work()
    page = analyst.get(url).text
    assert f"<td>{shown}</td>" in page and f'"label": "{shown}"' in page and WEST not in page
    assert f"{shown.removeprefix('Mill (').removesuffix(')')} (busiest" in page
    table = analyst.get(f"{url}block_by_area.csv").getvalue().decode()
    assert f"\n{ids[0]}," in table and shown not in table


def test_places_that_share_a_name_are_told_apart_by_their_sides():
    named = places.told_apart(
        ["A", "B", "A", "C", "C", "C"], np.array([0, 0, 0, 0, 9, 8]), np.array([5, 0, 1, 0, 0, 0])
    )
    assert named == ["A, north side", "B", "A, south side", "C, west side", "C, east side", "C, east side 2"]
