"""Addok, with its faster Redis client and street-type synonyms, in its own environment and on its own Redis."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import platformdirs
import polars as pl
import redis

from dmap.runtime import programs
from geocoding import words
from geocoding.building.tables import build_tables

VERSION = "1.3.2"
M_PER_DEGREE = 100_000  # Addok wants degrees; it only hands them back, so any scale does

SEARCH = """
import json, sys, time
from addok.config import config
config.load()
from addok.core import search

def point(text):
    try:
        found = search(text, limit=1, autocomplete=False)
    except ValueError:  # the query is too long
        found = []
    return (found[0].lon, found[0].lat) if found else None

texts = json.load(sys.stdin)
start = time.process_time()
points = [point(text) for text in texts]
print(json.dumps({"points": points, "cpu_s": time.process_time() - start}))
"""


def installed():
    folder = Path(os.environ.get("DMAP_CACHE") or platformdirs.user_cache_path("dmap")) / f"addok-{VERSION}"
    if not (folder / "bin" / "addok").exists():
        print(f"Installing Addok {VERSION} in {folder}...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", f"addok[perf]=={VERSION}"], check=True)
    return folder / "bin"


def documents(geobase):
    """A document for each street, holding its house numbers, and one for each intersection.

    DMAP's reader joins the layers for it. It gets the points as the agency has them, not moved to their frontage.
    """
    tables = build_tables(geobase)
    labels = tables["streets"]["label"].to_list()
    doors = build_tables(type(geobase)(addresses=geobase.addresses, parcels=geobase.parcels))
    numbers = defaultdict(dict)
    for street, number, x, y in doors["doors"].select("street", "number", "x", "y").iter_rows():
        numbers[doors["streets"]["label"][street]][str(number)] = _degrees(x, y)
    for label, houses in numbers.items():
        yield {"type": "street", "name": label, "housenumbers": houses, **list(houses.values())[len(houses) // 2]}
    corners = tables["crossings"].filter(pl.col("gap") < 1).unique(["a", "b"], keep="first", maintain_order=True)
    for a, b, x, y in corners.select("a", "b", "x", "y").iter_rows():
        names = [f"{labels[a]} & {labels[b]}", f"{labels[b]} & {labels[a]}"]
        yield {"type": "intersection", "name": names, **_degrees(x, y)}


def _degrees(x, y):
    return {"lon": x / M_PER_DEGREE, "lat": y / M_PER_DEGREE}


class Addok:
    def __init__(self, folder):
        self._bin = installed()
        self._redis = redis.Redis(unix_socket_path=str(folder / "redis"))
        self._folder = folder
        self._env = os.environ | {"ADDOK_CONFIG_MODULE": str(folder / "addok.conf")}
        spellings = words.PLAIN_TYPES.items()
        (folder / "synonyms").write_text("".join(f"{one} => {other}\n".lower() for one, other in spellings))
        settings = {
            "REDIS": {"unix_socket_path": str(folder / "redis"), "indexes": {"db": 0}, "documents": {"db": 1}},
            "SYNONYMS_PATHS": [str(folder / "synonyms")],
            "LOG_DIR": str(folder),
        }
        (folder / "addok.conf").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))

    def wait(self):
        for _ in range(100):
            with contextlib.suppress(redis.ConnectionError):
                return self._redis.ping()
            time.sleep(0.1)
        return self._redis.ping()

    def load(self, geobase, kinds=("street", "intersection")):
        self._redis.flushall()
        path = self._folder / "documents.ndjson"
        path.write_text(
            "".join(json.dumps(document) + "\n" for document in documents(geobase) if document["type"] in kinds)
        )
        self._run("addok", "batch", path)

    def search(self, texts):
        """A point in metres for each text, and the CPU seconds that Addok and Redis took."""
        before = self._redis_cpu_s()
        answer = json.loads(self._run("python", "-c", SEARCH, given=json.dumps(texts)).splitlines()[-1])
        points = [
            tuple(float(v) * M_PER_DEGREE for v in point) if point else (None, None) for point in answer["points"]
        ]
        return points, answer["cpu_s"] + self._redis_cpu_s() - before

    def _redis_cpu_s(self):
        used = self._redis.info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    def _run(self, program, *arguments, given=""):
        command = [self._bin / program, *arguments]
        return subprocess.run(command, input=given, env=self._env, stdout=subprocess.PIPE, text=True, check=True).stdout


@contextlib.contextmanager
def running():
    with tempfile.TemporaryDirectory(prefix="addok") as name:
        folder = Path(name)
        addok = Addok(folder)
        options = ["--port", "0", "--unixsocket", folder / "redis", "--save", "", "--dir", folder]
        with subprocess.Popen([programs.installed() / "redis-server", *options], stdout=subprocess.DEVNULL) as server:
            try:
                addok.wait()
                yield addok
            finally:
                server.terminate()
