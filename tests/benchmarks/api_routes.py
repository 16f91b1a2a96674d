"""Each route of the API through Django's whole stack, in one process, on a copy of a data folder."""

import argparse
import io
import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks import cities
from tests.sites import command


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench api_routes", description=__doc__)
    parser.add_argument("--folder", type=Path, help="a stopped data folder, in place of the city of a million records")
    source = parser.parse_args(argv).folder or cities.city_folder(1_000_000)
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(source, Path(scratch, "data"))
        print(command(folder, "shell", "--no-imports", "-c", f"from {__name__} import measure; measure()"), end="")
    return 0


def measure():
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from dmap.accounts.models import User
    from dmap.api.scopes import SCOPES
    from dmap.geobase.models import Layer
    from dmap.jobs import runner

    User.objects.create(username="api-timing", role="admin")
    call_command("token", "add", "api-timing", "--scope", ",".join(SCOPES), stdout=(secret := io.StringIO()))
    client = Client(headers={"Authorization": f"Bearer {secret.getvalue().strip()}", "Host": "localhost"})

    def timed(name, path, body=None, times=9, **options):
        """The first call warms the caches, unless it is the only one."""
        figures, path = [], path if path[0] == "/" else f"/api/v1/{path}"
        for _ in range(times):
            with CaptureQueriesContext(connection) as queries:
                wall, cpu = time.perf_counter(), time.process_time()
                answer = client.get(path) if body is None else client.post(path, body, **options)
                figures.append((1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - cpu), len(queries)))
            assert answer.status_code < 300, answer.content
        wall_ms, cpu_ms, count = map(median, zip(*figures[times > 1 :], strict=True))
        print(f"{name:44}{wall_ms:9.0f}{cpu_ms:9.0f}{count:9.0f}")
        return None if answer.streaming else answer.json()

    def started(name, path, **body):
        return timed(name, path, body, 3, content_type="application/json")

    print(f"{'Medians':44}{'wall ms':>9}{'CPU ms':>9}{'queries':>9}")
    timed("The token alone", "token")
    for limit in (1, 1000, 10_000):
        page = timed(f"Records, {limit:,} of the last year's", f"records?last=1y&limit={limit}", times=5)
    timed("Records, the next 10,000", page["next"], times=5)
    rows = [feature["properties"] for feature in page["features"]]
    addresses = [{"address": text} for text in dict.fromkeys(row["address"] for row in rows if row["address"])]
    house = next(row["matched_address"] for row in rows if row["match"] == "address")
    timed("Geocode one", f"geocode?address={house}")
    timed("Geocode 1,000 distinct", "geocode", {"addresses": addresses[:1000]}, 1, content_type="application/json")
    timed("Search", f"addresses?q={house[:8]}")
    timed("History", f"addresses/history?q={house}")
    if number := next((row["case"] for row in rows if row["case"]), None):
        timed("Case", f"cases?number={number}")
    timed("A year's counts by area", f"counts/areas?last=1y&layer={Layer.objects.filter(kind='areas')[0].name}")
    timed("All counts by month", "counts/periods")
    timed("The analyses", "analyses")
    started("Start a report", "reports/address", address=house)
    export, study = started("Start an export", "exports", last="28d"), started("Start an analysis", "analyses/aoristic")
    for run in (export, study):
        runner.execute(run["id"])
    timed("Runs", "runs")
    timed("One run", study["link"])
    timed("Download an export", f"{export['link']}/download")
    table = timed("A result", f"results/{study['id']}")["tables"][0]
    timed("A table", table["link"])
    timed("A table as CSV", f"results/{study['id']}/files/{table['name']}.csv")
    file = SimpleUploadedFile("timing.csv", b"id,date,offense,address\n" + b"1,2024-01-01,THEFT,UNKNOWN\n" * 40_000)
    upload = timed("Upload 1 MB", "imports", {"file": file, "kind": "incidents", "dry_run": "yes"}, 1)
    timed("Imports", "imports")
    timed("One import", upload["link"])
