"""A town small enough to count by hand, and callers with tokens.

Oak St has the even numbers from 100 to 138 along latitude 43. Beat 1 holds those below 120, and beat 2 the rest.
Case 24-0002 is restricted, and with it its call. Everything below is the planted truth that the tests expect.
"""

import io
import itertools
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client

from dmap.accounts.models import User
from dmap.api.models import Token
from dmap.api.scopes import SCOPES


def beat(name, west, east):
    ring = [[west, 42.99], [east, 42.99], [east, 43.01], [west, 43.01], [west, 42.99]]
    return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


INCIDENTS = "case_number,date,offense,address\n"
FILES = {
    "addresses.csv": "address,lon,lat\n"
    + "".join(f"{n} OAK ST,{-88 + (n - 100) * 0.0001:.4f},43.0\n" for n in range(100, 140, 2))
    + "10 N MAIN ST,-88.0,43.008\n10 S MAIN ST,-87.99,42.995\n",
    "areas.geojson": json.dumps(
        {"type": "FeatureCollection", "features": [beat("1", -88.01, -87.9981), beat("2", -87.9981, -87.97)]}
    ),
    "calls.csv": """\
call_id,case_number,date,call_type,address
C1001,24-0001,2024-03-01 22:10,SHOTS FIRED,100 OAK ST APT 3
C1002,,2024-03-02 23:00,NOISE COMPLAINT,100 Oak Street #4
C1003,,2024-03-03 09:00,TRAFFIC STOP,100 OAK ST
C1004,,2024-03-04 10:00,THEFT,100 BLOCK OAK ST
C1005,24-0002,2024-03-07 13:00,WELFARE CHECK,100 OAK ST APT 9
""",
    "incidents.csv": INCIDENTS
    + """\
24-0001,2024-03-01 22:05,AGGRAVATED ASSAULT,100 OAK ST APT 3
24-0002,2024-03-07 13:00,RAPE,100 OAK ST APT 9
24-0003,2024-03-08 08:00,ROBBERY,120 OAK ST
24-0004,2024-03-08 08:00,BURGLARY,UNKNOWN
24-0005,2024-03-08 08:00,BURGLARY,130 OAK ST
""",
    "persons.csv": """\
case_number,name,birth_date,role,address
24-0001,Vera Lindqvist,1980-01-02,Victim,100 OAK ST APT 3
24-0002,Hilda Secretan,1990-05-06,Victim,100 OAK ST APT 9
""",
}


@pytest.fixture(scope="session")
def _oak_street(database_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/Chicago", stdout=io.StringIO())
        for file, text in FILES.items():
            (folder / file).write_text(text)
            layer = ["--layer", "beats"] * file.startswith("areas")
            call_command("import", file.partition(".")[0], str(folder / file), *layer, stdout=io.StringIO())
    return name


@pytest.fixture
def town(_oak_street, database_copy):
    with database_copy(_oak_street):
        yield


class Caller:
    """Asserts each answer's status, and gives its JSON. A path is under /api/v1/ unless it begins with a slash."""

    def __init__(self, secret, token):
        self.secret, self.token, self.user = secret, token, token.user
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})

    def send(self, method, path, status, *data, **options):
        answer = getattr(self.client, method)(path if path[0] == "/" else f"/api/v1/{path}", *data, **options)
        body = answer.getvalue()
        assert answer.status_code == status, body
        if status >= 400:
            assert answer.json() == {"error": answer.json()["error"], "status": status}
            return answer.json()["error"]
        return json.loads(body) if answer.get("Content-Type", "").startswith("application/json") else body

    def get(self, path, expect=200, **query):
        return self.send("get", path, expect, query or None)

    def post(self, path, expect=202, **body):
        return self.send("post", path, expect, body or "", content_type="application/json")

    def upload(self, text, expect=202, **options):
        file = SimpleUploadedFile("extract.csv", text.encode())
        return self.send("post", "imports", expect, {"file": file, "kind": "incidents", **options})

    def features(self, **query):
        page = self.get("records", **query)
        while True:
            yield from page["features"]
            if not page["next"]:
                return
            page = self.get(page["next"])


@pytest.fixture
def caller():
    """`caller("analyst", "restricted")` has a token with every scope of that role, and those clearances.

    Its owner has every clearance, so that any leak past the token's own would show.
    """
    numbers = itertools.count(1)

    def make(role="admin", *grants, scopes=None, per_minute=6000):
        name = f"api-{role}{next(numbers)}"
        user = User.objects.create(username=name, role=role, sees_restricted=True, sees_persons=True)
        scopes = scopes or [name for name, scope in SCOPES.items() if user.holds(scope.role)]
        flags = ["--scope", ",".join(scopes), f"--per-minute={per_minute}", *(f"--grant={one}" for one in grants)]
        call_command("token", "add", name, *flags, stdout=(printed := io.StringIO()), stderr=io.StringIO())
        return Caller(printed.getvalue().strip(), Token.objects.get(user=user))

    return make


@pytest.fixture
def add(dmap, tmp_path):
    """Import more rows, by the command."""

    def run(rows, kind="incidents", header=INCIDENTS):
        (tmp_path / "more.csv").write_text(header + rows)
        dmap("import", kind, tmp_path / "more.csv", "--yes")

    return run
