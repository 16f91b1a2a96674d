import subprocess
import sys

import pytest

from tests.runtime.processes import environ

READ = """
import sys
from dmap.runtime import geolibs
geolibs.load()
import pyogrio
print(pyogrio.read_info(sys.argv[1])["features"])
"""
POINT = '{"type": "Feature", "properties": {}, "geometry": {"type": "Point", "coordinates": [1, 2]}}'
GEODJANGO = """
import django.conf
from dmap.runtime import geolibs
gdal, geos = geolibs.load()
django.conf.settings.configure(GDAL_LIBRARY_PATH=gdal, GEOS_LIBRARY_PATH=geos)
from django.contrib.gis.geos import Point
print(Point(180, 0, srid=4326).transform(3857, clone=True).x)
"""


def python(code, folder, *arguments):
    """A process of its own, since GDAL is confined as it loads."""
    return subprocess.run([sys.executable, "-c", code, *arguments], env=environ(folder), capture_output=True, text=True)


def test_file_that_points_at_another_file_is_not_opened(tmp_path):
    real, pointer = tmp_path / "real.geojson", tmp_path / "pointer.geojson"
    real.write_text(POINT)
    pointer.write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="real"><SrcDataSource>{real}</SrcDataSource></OGRVRTLayer>'
        "</OGRVRTDataSource>"
    )
    assert python(READ, tmp_path, real).stdout == "1\n"
    assert "not recognized as being in a supported file format" in python(READ, tmp_path, pointer).stderr


def test_geodjango_works_on_the_wheels_libraries(tmp_path):
    assert float(python(GEODJANGO, tmp_path).stdout) == pytest.approx(20_037_508.34)  # pi times 6,378,137 m
