"""Real cities, and generated ones of Milwaukee's size, loaded once and kept in DMAP's cache folder."""

import os
import shutil
import sys
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from dmap import __version__
from dmap.demo.city import TIMEZONE, generate
from dmap.runtime import geolibs, locks
from dmap.runtime.programs import cache_folder
from dmap.runtime.services import running
from tests import reference_data
from tests.sites import command, run_example

SEED = 3  # not the seed that the code was tuned on
SIZE = 15  # about 310,000 addresses
TODAY = date(2026, 7, 1)
REAL = ("cambridge", "milwaukee", "st_louis")  # each has a script in docs/examples
RECORD_KINDS = ("calls", "incidents", "arrests", "persons")


def once(name, fill):
    folder = cache_folder() / "benchmarks" / __version__ / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locks.exclusive(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            print(f"Making {folder} (once; delete it to make it anew)...", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            (folder / "complete").touch()
    return folder


def extracts(records):
    """The files of a city with about this many calls and incidents, as (kind, path, flags), in the order to load."""

    def write(folder):
        geolibs.load()
        lines = []
        for one in generate(SEED, TODAY, records, SIZE).write(folder):
            flags = {"--layer": one.layer, "--source": one.source, "--crs": one.crs}
            lines.append("\t".join([one.kind, one.path.name, *(f"{k}={v}" for k, v in flags.items() if v)]))
        (folder / "order").write_text("\n".join(lines))

    folder = once(f"files{records}-seed{SEED}", write)
    rows = [line.split("\t") for line in (folder / "order").read_text().splitlines()]
    return [(kind, folder / name, flags) for kind, name, *flags in rows]


def city_folder(records):
    """A stopped data folder that holds such a city; with 0 records, only its geobase. It has no accounts."""

    def load(folder):
        if records:
            shutil.copytree(city_folder(0), folder, ignore=shutil.ignore_patterns("complete"))
        with running(folder):
            command(folder, "configure", "--timezone", TIMEZONE, "--name", "Generated city")
            for kind, path, flags in extracts(records or 1000):
                if (kind in RECORD_KINDS) == bool(records):
                    command(folder, "import", kind, path, *flags)

    return once(f"city{records}-seed{SEED}", load)


def real_folder(name):
    """A stopped data folder that holds one of the `REAL` cities."""

    def load(folder):
        if not (data := reference_data.ROOT / name).exists():
            raise FileNotFoundError(f"It is not in {reference_data.ROOT}; set DMAP_REFERENCE_DATA to its folder.")
        with running(folder):
            run_example(name, folder, data)

    return once(name, load)


def settled(folder):
    """Migrated, and vacuumed as PostgreSQL would within minutes of an import, so that neither is done while timing."""
    command(folder, "check")
    with running(folder) as services, psycopg.connect(services.environ()["DMAP_OWNER_DATABASE_URL"]) as owner:
        owner.autocommit = True
        owner.execute("VACUUM")
    return folder


@contextmanager
def copy_of_city(records):
    source = settled(city_folder(records))
    with TemporaryDirectory(dir=source.parent) as scratch:
        copy = Path(shutil.copytree(source, Path(scratch) / "data"))
        os.sync()  # or each timed commit would wait behind gigabytes of the copy
        yield copy
