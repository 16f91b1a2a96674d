"""A street small enough to count by hand.

Oak St has the even numbers from 100 to 138 along latitude 43, each 0.0002 degrees (16.3 m) east of the last.
100 and 102 share a parcel. Everything below is the planted truth that the tests expect.
"""

import html
import itertools
import json
import re

import pytest
from django.core.management import call_command


def lon_of(number):
    return round(-88 + (number - 100) * 0.0001, 6)


HEADERS = {
    "calls": "call_id,case_number,date,call_type,address,disposition\n",
    "incidents": "case_number,date,offense,address,disposition\n",
    "arrests": "arrest_id,case_number,date,charge,address\n",
    "persons": "case_number,name,birth_date,role,address\n",
    "properties": "parcel,address,owner,land_use,zoning,value,sale_date,sale_price,tax_status\n",
    "places": "name,category,address,licence,nuisance\n",
    "addresses": "address,parcel,lon,lat\n",
}
FILES = {
    "addresses": "".join(f"{n} OAK ST,P-{max(n, 102)},{lon_of(n)},43.0\n" for n in range(100, 140, 2))
    + "10 N MAIN ST,P-1,-88.0,43.008\n10 S MAIN ST,P-2,-87.99,42.995\n",
    "properties": "P-102,100 Oak St,Quill Holdings,Apartments,R-3,450000,2019-05-01,390000,Delinquent\n"
    "P-120,120 Oak St,QUILL HOLDINGS,Tavern,C-1,200000,2010-01-05,100000,Current\n"
    ",124 Oak Street,Mira Tolland,House,R-1,150000,2001-02-03,90000,Current\n",
    "places": "Copper Kettle,Bar,120 Oak St,LQ-77,yes\n",
    "calls": """\
C1001,24-0001,2024-03-01 22:10,SHOTS FIRED,100 OAK ST APT 3,Report taken
C1002,,2024-03-02 23:00,NOISE COMPLAINT,100 Oak Street #4,Advised
C1003,,2024-03-03 09:00,TRAFFIC STOP,100 OAK ST,Citation
C1004,,2024-03-04 10:00,THEFT,100 BLOCK OAK ST,Gone on arrival
C1005,,2024-03-05 11:00,BURGLARY,102 OAK ST,Unfounded
C1006,,2024-03-06 12:00,FIGHT,120 OAK ST,Dispersed
C1007,24-0002,2024-03-07 13:00,WELFARE CHECK,100 OAK ST APT 9,Report taken
C1008,24-0004,2024-03-08 14:00,WELFARE CHECK,77 HIDDEN LN,Report taken
C1009,,2024-03-09 15:00,ALARM,55 RIVER RD,False alarm
C1010,,2024-03-10 23:50,NOISE COMPLAINT,10 N MAIN ST,Advised
""",
    "incidents": """\
24-0001,2024-03-01 22:05,AGGRAVATED ASSAULT,100 OAK ST APT 3,Cleared by arrest
24-0002,2024-03-07 13:00,RAPE,100 OAK ST APT 9,Open
24-0003,2024-03-08 08:00,ROBBERY,120 OAK ST,Open
24-0004,2024-03-08 14:00,RAPE,77 HIDDEN LN,Open
""",
    "arrests": "A1,24-0001,2024-03-04 07:00,FELON IN POSSESSION OF FIREARM,130 OAK ST\n",
    "persons": """\
24-0001,Vera Lindqvist,1980-01-02,Victim,100 OAK ST APT 3
24-0001,Anton Brandt,1975-03-04,Arrestee,130 OAK ST
24-0002,Hilda Secretan,1990-05-06,Victim,100 OAK ST APT 9
24-0003,Vera Lindqvist,1980-01-02,Victim,124 OAK ST
24-0003,Vera Lindqvist,1961-07-08,Suspect,110 OAK ST
""",
}


@pytest.fixture(scope="session")
def _street(database_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("street")
    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/Chicago")
        for kind, rows in FILES.items():
            (folder / f"{kind}.csv").write_text(HEADERS[kind] + rows)
            call_command("import", kind, str(folder / f"{kind}.csv"))
    return name


@pytest.fixture
def street(_street, database_copy):
    with database_copy(_street):
        yield


@pytest.fixture
def add(dmap, tmp_path):
    """Import more rows of a kind."""
    numbers = itertools.count()

    def run(kind, rows, *flags, header=None):
        path = tmp_path / str(next(numbers)) / f"{kind}.csv"
        path.parent.mkdir()
        path.write_text((header or HEADERS[kind]) + rows)
        return json.loads(dmap("import", kind, path, "--json", *flags))

    return run


class Reader:
    """A signed-in user, who gets the words of a page."""

    def __init__(self, client):
        self.client, self.user = client, client.user

    def get(self, path="/address/", **query):
        response = self.client.get(path, query, follow=True)
        assert response.status_code == 200
        return response

    def read(self, path="/address/", **query):
        main = self.get(path, **query).text.partition("<main")[2]
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())

    def timeline(self, **query):
        return [[part.types for part in entry.parts] for entry in self.get(**query).context["entries"]]

    def suggested(self, text):
        return [(hit["kind"], hit["label"]) for hit in self.get("/search/suggestions/", q=text).json()["hits"]]


@pytest.fixture
def reader(client_as):
    return lambda role="officer", **clearance: Reader(client_as(role, **clearance))
