"""`dmap import` of a file of calls, beside a plain COPY of the finished rows on the same server."""

import argparse
import gzip
import itertools
import json
import os
import subprocess
import time

import psycopg

from dmap.runtime.services import running
from tests.benchmarks import cities
from tests.runtime.processes import DMAP, environ

CALLS_PER_RECORD = 0.7  # the generator makes somewhat more
FINISHED_ROWS = """
SELECT record.id, key, case_number, start, local_date, codeset_id, disposition, address, point
FROM records_record AS record
JOIN (SELECT id, address, point FROM locations_location) AS place ON place.id = location_id ORDER BY record.id
"""
PLAIN_TABLE = """
CREATE TABLE plain (id bigint PRIMARY KEY, key text, case_number text, start timestamptz, day date, code int,
    disposition text, address text, point geometry(Point, 4326));
CREATE INDEX ON plain (day);
CREATE INDEX ON plain USING gist (point)
"""


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench imports", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000], help="such as: 1000000 10000000")
    print("       rows  addresses  import s   rows/s  peak MB  COPY s   rows/s  ratio")
    for rows in parser.parse_args(argv).rows:
        with cities.copy_of_city(0) as folder, running(folder) as services:
            path = first_calls(rows, folder.with_name("calls.csv"))
            import_s, peak_mb = time_import(folder, path, rows)
            copy_s, addresses = time_copy(services.environ()["DMAP_OWNER_DATABASE_URL"], path)
        print(
            f"{rows:11,}{addresses:11,}{import_s:10.1f}{rows / import_s:9,.0f}{peak_mb:9.0f}"
            f"{copy_s:8.1f}{rows / copy_s:9,.0f}{import_s / copy_s:7.2f}"
        )
    return 0


def first_calls(rows, path):
    [whole] = [path for kind, path, _ in cities.extracts(round(rows / CALLS_PER_RECORD)) if kind == "calls"]
    with gzip.open(whole) as lines, path.open("wb") as cut:
        cut.writelines(itertools.islice(lines, rows + 1))
    return path


def time_import(folder, path, rows):
    """The whole command: start-up, keeping the original, building the gazetteer, and the commit."""
    began = time.perf_counter()
    with subprocess.Popen(
        [*DMAP, "import", "calls", path, "--json"], env=environ(folder), stdout=subprocess.PIPE, stderr=None
    ) as process:
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - began
    assert json.loads(printed)["added"] == rows, printed
    return seconds, usage.ru_maxrss / 1024


def time_copy(url, path):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.cursor()
        with path.open("wb") as file, cursor.copy(f"COPY ({FINISHED_ROWS}) TO STDOUT") as finished:
            file.writelines(finished)
        cursor.execute(PLAIN_TABLE)
        began = time.perf_counter()
        with path.open("rb") as file, cursor.copy("COPY plain FROM STDIN") as copy:
            while block := file.read(1 << 20):
                copy.write(block)
        seconds = time.perf_counter() - began
        return seconds, cursor.execute("SELECT count(*) FROM locations_location").fetchone()[0]
