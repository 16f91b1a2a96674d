"""A hamlet with every answer known by hand. Beats 1 to 3 run west to east; Suburb lies outside the boundary."""

import json

import pytest
import shapely
from django.core.management import call_command

INCIDENTS = """id,when,until,offence,address,lon,lat,count,juvenile,outcome
A1,2024-06-30 22:00,2024-07-01 02:00,Burglary,,-87.995,43.0,1,N,<b>Open</b>
A2,2024-06-20 10:00,,Burglary,,-87.995,43.0,1,N,Closed
A3,2024-06-03 10:00,,Robbery,,-87.985,43.0,3,N,Closed
OLD,2024-06-02 10:00,,Robbery,,-87.985,43.0,1,N,Closed
LOST,2024-06-10 10:00,,Burglary,UNKNOWN,,,1,N,Closed
AWAY,2024-06-11 10:00,,Burglary,,-87.965,43.0,1,N,Closed
MINUS,2024-06-12 10:00,,Robbery,,-87.985,43.002,-1,N,Closed
SEALED,2024-06-13 10:00,,Arson,,-87.995,43.0,1,Y,Closed
CODED,2024-06-14 10:00,,Rape,,-87.975,43.0,1,N,Closed
"""
COLUMNS = "id=id start=when end=until category=offence count=count restricted=juvenile disposition=outcome"


def boxes(**edges):
    shapes = {name: shapely.box(west, 42.99, east, 43.01).__geo_interface__ for name, (west, east) in edges.items()}
    features = [{"type": "Feature", "properties": {"name": name}, "geometry": at} for name, at in shapes.items()]
    return json.dumps({"type": "FeatureCollection", "features": features})


@pytest.fixture(scope="session")
def _hamlet(database_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hamlet")
    beats = boxes(B1=(-88, -87.99), B2=(-87.99, -87.98), B3=(-87.98, -87.97), Suburb=(-87.97, -87.96))

    def load(kind, name, text, *options):
        (folder / name).write_text(text)
        call_command("import", kind, str(folder / name), *options)

    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/Chicago")
        load("boundary", "limits.geojson", boxes(Hamlet=(-88, -87.97)))
        load("areas", "beats.geojson", beats)
        load("attributes", "people.csv", "name,population\nB1,500\nB2,0\nB3,100\nSuburb,900\n", "--layer", "beats")
        load("incidents", "reports.csv", INCIDENTS, *(f"--column={pair}" for pair in COLUMNS.split()))
    return name


@pytest.fixture
def hamlet(_hamlet, database_copy):
    with database_copy(_hamlet):
        yield
