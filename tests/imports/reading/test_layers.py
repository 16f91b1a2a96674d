"""GIS formats and the kinds that are not records. The data is invented."""

import json
import shutil
from datetime import date

import numpy as np
import pytest
import shapely
from pyproj import Transformer

from dmap.errors import Refusal
from dmap.imports.reading import ChooseSheet
from dmap.runtime import geolibs

SQUARE = shapely.box(-87.92, 43.03, -87.91, 43.04)
LINE = shapely.LineString([(-87.92, 43.03), (-87.91, 43.04)])


def in_utm(shape):
    return shapely.transform(shape, Transformer.from_crs(4326, 32616, always_xy=True).transform, interleaved=False)


def geojson(*features):
    listed = [{"type": "Feature", "properties": p, "geometry": s and shapely.geometry.mapping(s)} for p, s in features]
    return json.dumps({"type": "FeatureCollection", "features": listed})


def write(path, driver, layer="beats"):
    geolibs.load()
    from pyogrio.raw import write

    path.parent.mkdir(exist_ok=True)
    shapes = shapely.to_wkb([shapely.force_3d(in_utm(SQUARE))])
    names = [np.array(["Peña"], dtype=object)]
    write(path, shapes, names, ["BEAT"], driver=driver, layer=layer, crs="EPSG:32616", geometry_type="Polygon Z")
    return path


def zip_of(folder):
    return folder.with_name(shutil.make_archive(folder, "zip", folder).rsplit("/", 1)[1])


@pytest.mark.parametrize(
    ("file", "driver"),
    [("a.shp", "ESRI Shapefile"), ("a.gpkg", "GPKG"), ("a.gdb", "OpenFileGDB"), ("a.geojson", "GeoJSON")],
)
def test_each_format_gives_flat_wgs84(load, tmp_path, file, driver):
    loaded = load(zip_of(write(tmp_path / "layer" / file, driver).parent), "areas")
    shape = shapely.from_wkb(loaded["wkb"][0])
    assert loaded["name"] == ["Peña"] and loaded.layout.crs == "EPSG:32616" and loaded.layout.as_hints().crs is None
    assert not shape.has_z and shapely.hausdorff_distance(shape, SQUARE) < 1e-7


def test_a_layer_is_chosen_by_name(load, tmp_path):
    path = write(write(tmp_path / "a.gpkg", "GPKG"), "GPKG", "wards")
    with pytest.raises(ChooseSheet, match='"beats", "wards"'):
        load(path, "areas")
    assert load(path.read_bytes(), "areas", sheet="wards")["name"] == ["Peña"]


def test_shapes_in_metres_with_no_crs_are_asked_about(load, tmp_path):
    path = write(tmp_path / "layer" / "a.shp", "ESRI Shapefile")
    path.with_suffix(".prj").unlink()
    assert load(zip_of(path.parent), "areas").asked == load(geojson(({}, in_utm(SQUARE))), "boundary").asked == ["crs"]
    with pytest.raises(Refusal, match="one part of a shapefile"):
        load(path.read_bytes(), "areas")


def test_shapes_are_repaired_or_rejected(load):
    bow_tie = shapely.Polygon([(-88, 43), (-87, 44), (-87, 43), (-88, 44)])
    shapes = {"A": bow_tie, "B": None, "C": LINE, "D": shapely.LineString(SQUARE.exterior)}
    loaded = load(geojson(*(({"name": name}, shape) for name, shape in shapes.items())), "areas")
    assert loaded["name"] == ["A", "D"] and loaded.counted("repaired") == 1
    assert shapely.area(shapely.from_wkb(loaded["wkb"])) == pytest.approx([0.5, 1e-4])  # two triangles of a quarter


def test_a_feature_that_gdal_would_skip_is_noticed(load):
    with pytest.raises(Refusal, match="3 shapes"):
        load(geojson(*[({}, SQUARE)] * 3).replace('"Feature"', '"feature"', 1), "context")


def test_shapes_written_in_a_column(load):
    loaded = load(f'the_geom,DISTRICT\n"{SQUARE.wkt}",4\n', "areas")
    assert loaded["name"] == ["4"] and shapely.from_wkb(loaded["wkb"][0]).equals(SQUARE)


def test_records_from_a_point_layer(load):
    fields = {"OBJECTID": 1, "occurred": "2024-07-06T03:30:00Z", "offense": "THEFT"}
    loaded = load(geojson((fields, shapely.Point(-87.91, 43.04)), (fields, None)))
    assert loaded.local() == ["2024-07-05 22:30"] * 2 and loaded["lon"] == [-87.91, None]


def test_streets(load):
    street = {
        "PREDIR": "N",
        "ST_NAME": "1ST",
        "ST_TYPE": "ST",
        "LFROMADD": 1,
        "LTOADD": 99,
        "R_F_ADD": -1,
        "R_T_ADD": -1,
    }
    loaded = load(geojson(({**street, "CLASS": "LOCAL"}, LINE), ({**street, "CLASS": "RAILROAD"}, LINE)), "streets")
    assert loaded.rows.select("name", "left_from", "left_to", "right_from").rows() == [("N 1ST ST", 1, 99, None)]
    assert loaded.skipped == 1


def test_codes_for_missing_data_are_missing(load):
    text = 'GEO_ID,STATEFP,income,pop\nGeography,State,Income,People\n1400000US55079000101,55,-666666666,"1,200"\n'
    loaded = load(text + '1400000US55079000102,55,"250,000+",-9\n', "attributes", missing=["-9"])
    assert loaded["name"] == ["55079000101", "55079000102"]
    assert [json.loads(v) for v in loaded["values"]] == [
        {"income": None, "pop": 1200},
        {"income": 250_000, "pop": None},
    ]


def test_properties(load):
    text = "PIN,Owner Name,Owner Address,Site Address,Total Value,Sale Date\n"
    text += '0012003,OAK LLC,9 ELM ST,411-5 OAK ST,"$81,500",6/19/98\n'
    row = load(text, "properties").rows.select("parcel", "owner", "address", "value", "sale_date").row(0)
    assert row == ("0012003", "OAK LLC", "411-5 OAK ST", 81_500, date(1998, 6, 19))
    assert load(text.replace("6/19/98", "1/1/1900"), "properties").rows["sale_date"].to_list() == [None]


def test_persons(load):
    text = "Case No,Last Name,First Name,DOB,Role,Home Address\n24-7,DOE,JO,1/31/60,Victim,9 ELM ST\n,ROE,AL,,,\n"
    loaded = load(text, "persons")
    row = loaded.rows.select("case", "name", "birth_date", "role", "address", "start").row(0)
    assert row == ("24-7", "JO DOE", date(1960, 1, 31), "Victim", "9 ELM ST", None) and loaded.rejected.height == 1


def test_places_need_a_point_or_an_address(load):
    loaded = load(
        "DBA,License No,Nuisance,Address,lon,lat\nThe Tap,L7,Y,,-87.91,43.04\nThe Keg,L8,,1 OAK ST,,\nLost,L9,,,,\n",
        "places",
    )
    assert loaded.rows.select("name", "licence", "nuisance").rows() == [
        ("The Tap", "L7", True),
        ("The Keg", "L8", False),
    ]
    assert loaded["wkb"] == [shapely.Point(-87.91, 43.04).wkb, None]
