"""A town small enough to reason about by hand.

Oak St runs east along latitude 43.000 and Elm St along 43.004, each with the even numbers from 100 to 398.
Beat 1 is the west half (numbers below 250) and beat 2 the east. Main St exists in both, with a number 10 in each.
"""

import itertools
import json

import polars as pl
import pytest
from django.core.management import call_command

WEST, STEP = -88.0, 0.00005


def lon_of(number):
    return round(WEST + (number - 100) * STEP, 6)


def box(name, west, east):
    ring = [[west, 42.99], [east, 42.99], [east, 43.01], [west, 43.01], [west, 42.99]]
    return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def layer(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


ADDRESSES = "address,lon,lat\n" + "".join(
    [
        *(
            f"{n} {street},{lon_of(n)},{lat}\n"
            for street, lat in (("OAK ST", 43.0), ("ELM ST", 43.004))
            for n in range(100, 400, 2)
        ),
        f"10 N MAIN ST,{lon_of(110)},43.008\n10 S MAIN ST,{lon_of(390)},42.995\n",
    ]
)
BEATS = layer(box("1", -88.01, lon_of(249)), box("2", lon_of(249), -87.97))


@pytest.fixture(scope="session")
def _town(database_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    (folder / "addresses.csv").write_text(ADDRESSES)
    (folder / "beats.geojson").write_text(BEATS)
    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/New_York")
        call_command("import", "addresses", str(folder / "addresses.csv"))
        call_command("import", "areas", str(folder / "beats.geojson"))
    return name


@pytest.fixture
def town(_town, database_copy):
    with database_copy(_town):
        yield


@pytest.fixture
def load(dmap, tmp_path):
    """Import text as a file, and return the counts."""
    numbers = itertools.count(1)

    def run(text, *flags, kind="incidents", name=None):
        path = tmp_path / (name or f"file{next(numbers)}.{'geojson' if text.startswith('{') else 'csv'}")
        path.write_text(text)
        counts = json.loads(dmap("import", kind, path, "--json", *flags))
        assert counts["read"] == sum(counts[k] for k in ("added", "updated", "unchanged", "duplicate", "rejected"))
        return counts

    return run


@pytest.fixture
def exported(dmap, tmp_path):
    """Columns of `dmap export`, as sorted tuples of text."""

    def run(*columns, kind="incidents", **selection):
        settings = [word for key, value in selection.items() for word in ("--set", f"{key}={value}")]
        dmap("export", kind, *settings, "--out", tmp_path / "export.csv")
        rows = pl.read_csv(tmp_path / "export.csv", infer_schema=False).fill_null("").select(columns).rows()
        return sorted(rows if len(columns) > 1 else [value for (value,) in rows])

    return run
