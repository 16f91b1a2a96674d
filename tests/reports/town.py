"""A street small enough to check by hand, laid out in metres east and north of 100 Oak St.

Oak St's even numbers run east, 20 m apart, each on a parcel 20 m square. The first eight are taverns.
Far to the north, each school shows one way in which a boundary may be known.
"""

import io
import json

import pypdf
import pytest
from django.core.management import call_command
from pyproj import Geod

GEOD = Geod(ellps="WGS84")
MARKUP = '#panic("x") *b* $y$ <l> @r ] \\ // c'


def at(east, north):
    lon, lat, _ = GEOD.fwd(-88.0, 43.0, 90, east)
    return list(GEOD.fwd(lon, lat, 0, north)[:2])


def box(west, south, east, north):
    corners = [(west, south), (east, south), (east, north), (west, north), (west, south)]
    return {"type": "Polygon", "coordinates": [[at(*corner) for corner in corners]]}


def point(east, north):
    return {"type": "Point", "coordinates": at(east, north)}


def line(*corners):
    return {"type": "LineString", "coordinates": [at(*corner) for corner in corners]}


def layer(*features):
    listed = [{"type": "Feature", "geometry": shape, "properties": values} for shape, values in features]
    return json.dumps({"type": "FeatureCollection", "features": listed})


def east_of(number):
    return (number - 100) * 10


NUMBERS = range(100, 300, 2)
PARCELS = {f"P{n}": box(east_of(n) - 10, -10, east_of(n) + 10, 10) for n in NUMBERS} | {
    "UNDER": box(550, 200, 650, 400),
    "ANNEX": box(1150, 250, 1250, 350),
    "MAIN": box(1150, 350, 1250, 450),
    "KERB": box(1750, 220, 1850, 300),
    "ROW": box(1700, 200, 1900, 220),  # the street itself
}
RANGES = {"left_from": 0, "left_to": 0}
FILES = {
    "parcels.geojson": layer(*((shape, {"parcel": name}) for name, shape in PARCELS.items())),
    "streets.geojson": layer(
        (line((-10, -20), (1990, -20)), {"street": "OAK ST", **RANGES, "right_from": 100, "right_to": 299}),
        (line((1700, 210), (1900, 210)), {"street": "ELM ST", **RANGES, "right_from": 1, "right_to": 9}),
        (line((0, -60), (400, -60)), {"street": "ASH ST", **RANGES, "right_from": 100, "right_to": 198}),
    ),
    "addresses.geojson": layer(
        *((point(east_of(n), 0), {"address": f"{n} OAK ST", "parcel": f"P{n}"}) for n in NUMBERS),
        (point(1800, 260), {"address": "5 ELM ST", "parcel": "KERB"}),
    ),
    "properties.csv": "parcel,address,owner,land_use\n"
    + "".join(f"P{n},{n} Oak St,Owner {n},Tavern\n" for n in range(100, 116, 2))
    + "P120,120 Oak St,Lone Owner,Foundry\nMAIN,,School Board,Exempt\nANNEX,,School Board,Vacant\n",
    "schools.geojson": layer(
        (box(-50, 150, 50, 250), {"name": "Outline School", "address": ""}),
        (point(600, 380), {"name": "Under School", "address": ""}),
        (point(1200, 400), {"name": "Split School", "address": ""}),
        (point(1800, 210), {"name": "Kerb School", "address": "5 Elm St"}),
        (point(300, -200), {"name": "Dot School", "address": ""}),
    ),
    "calls.csv": """call_id,case_number,date,call_type,address,disposition
C1,24-0001,2024-03-01 22:10,FIGHT,100 OAK ST,Report taken
C2,,2024-03-02 23:00,NOISE COMPLAINT,100 Oak Street #4,Advised
C3,,2024-03-03 09:00,BUSINESS CHECK,100 OAK ST,Completed
C4,,2024-03-04 09:00,OUT OF SERVICE,100 OAK ST,Completed
C5,,2024-03-05 10:00,THEFT,100 BLOCK OAK ST,Gone on arrival
C6,,2024-03-06 11:00,FIGHT,102 OAK ST,Dispersed
C7,,2024-03-07 11:00,BUSINESS CHECK,102 OAK ST,Completed
C8,,2024-03-08 12:00,FIGHT,104 OAK ST,Dispersed
C9,,2024-03-09 12:00,FIGHT,104 OAK ST,Dispersed
C10,,2024-03-10 23:50,FIGHT,104 OAK ST,Dispersed
""",
    "incidents.csv": """case_number,date,offense,address,disposition
24-0001,2024-03-01 22:05,AGGRAVATED ASSAULT,100 OAK ST,Cleared by arrest
24-0003,2024-03-10 08:00,ROBBERY,140 OAK ST,Open
""",
    "arrests.csv": "arrest_id,case_number,date,charge,address\nA1,24-0001,2024-03-04 07:00,BATTERY,250 OAK ST\n",
    "persons.csv": "case_number,name,birth_date,role,address\n24-0001,Vera Lindqvist,1980-01-02,Victim,260 OAK ST\n",
}


def load(path, text, *flags):
    path.write_text(text)
    kind = ["places", "--layer", path.stem] if path.stem in ("schools", "bars", "landmarks") else [path.stem]
    call_command("import", kind[0], str(path), *kind[1:], *flags, stdout=io.StringIO())


def words(pdf):
    pages = pypdf.PdfReader(io.BytesIO(pdf)).pages
    return " ".join(" ".join(page.extract_text() for page in pages).replace("\u200b", "").split())


@pytest.fixture(scope="session")
def _town(database_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/Chicago", "--name", "Oakton Police", stdout=io.StringIO())
        for file_name, text in FILES.items():
            load(folder / file_name, text)
    return name


@pytest.fixture
def report(dmap, tmp_path):
    """The words of a report that the command writes."""

    def write(name, *settings):
        dmap("report", name, *(f"--set={setting}" for setting in settings), "--out", tmp_path / "out.pdf")
        return words((tmp_path / "out.pdf").read_bytes())

    return write
