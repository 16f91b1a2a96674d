"""A town of two districts, steady from 2022 to 30 June 2024 but for what is planted in its last weeks."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import shapely
from django.core.management import call_command

from dmap.reports.models import Pack
from dmap.reports.weekly import plans
from tests.records.feeds import steady

WEST, EAST = -87.995, -87.985


def on(day, count, category, lon, hour=20, until=None):
    start = datetime.fromisoformat(day) + timedelta(hours=hour, minutes=10)
    return [(start, start + timedelta(hours=until) if until else None, category, lon, 43.0)] * count


def incidents():
    random = np.random.default_rng(0)
    rows = [
        (start, None, category, round(lon + random.uniform(-0.004, 0.004), 5), round(random.uniform(42.991, 43.009), 5))
        for seed, (category, lon) in enumerate([("Theft", WEST), ("Theft", EAST), ("Burglary", EAST)])
        for start in steady("2022-01-01", "2024-07-01", 2, seed)
    ]
    rows += on("2024-06-20", 4, "Robbery", WEST) + on("2024-06-27", 9, "Robbery", WEST)
    rows += [row for day in range(24, 31) for row in on(f"2024-06-{day}", 8, "Burglary", EAST, day - 10)]
    rows += on("2024-06-12", 12, "Arson", WEST + 0.001, hour=22, until=4)  # each from 22:10 to 02:10
    rows += on("2024-06-28", 3, "Rape", WEST + 0.002)
    return pl.DataFrame(rows, ["start", "end", "category", "lon", "lat"], orient="row", infer_schema_length=None)


@pytest.fixture(scope="session")
def _town(database_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    squares = {name: shapely.box(lon - 0.005, 42.99, lon + 0.005, 43.01) for name, lon in (("1", WEST), ("2", EAST))}
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": box.__geo_interface__}
        for name, box in squares.items()
    ]
    (folder / "districts.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    incidents().with_row_index("id").write_csv(folder / "reports.csv", datetime_format="%Y-%m-%d %H:%M")
    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/Chicago")
        call_command("import", "areas", str(folder / "districts.geojson"))
        call_command("import", "incidents", str(folder / "reports.csv"), "--column=start=start", "--column=end=end")
    return name


@pytest.fixture
def workbook(dmap, tmp_path):
    """Run the command. Gives its sheets by name, and what it printed under "said"."""

    def write(*settings):
        said = dmap("report", "weekly", *(f"--set={one}" for one in settings), "--out", tmp_path / "pack.xlsx")
        return pl.read_excel(tmp_path / "pack.xlsx", sheet_id=0, raise_if_empty=False) | {"said": said}

    return write


@pytest.fixture
def short_plan(monkeypatch):
    """Drawing is most of the cost of a pack."""
    monkeypatch.setattr(plans, "default", lambda: [plans.standard(kind) for kind in ("comparison", "hours", "about")])


@pytest.fixture
def draft(town, short_plan, client_as, work):
    """A built draft, with its analyst's client, who has both clearances."""
    client = client_as("analyst", sees_restricted=True, sees_persons=True)
    client.post("/reports/weekly/new/")
    work()
    pack = Pack.objects.get()
    pack.client, pack.url = client, f"/reports/weekly/{pack.id}/"
    return pack
