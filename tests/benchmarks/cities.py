"""Generated cities of Milwaukee's size, built once and kept in DMAP's cache folder."""

import os
import shutil
import sys
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from dmap import __version__
from dmap.demo.city import TIMEZONE, generate
from dmap.runtime import geolibs, locks
from dmap.runtime.programs import cache_folder
from dmap.runtime.services import running
from tests.sites import command

SEED = 2  # not the seed that the code was tuned on
SIZE = 15  # about 310,000 addresses
TODAY = date(2026, 7, 1)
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

    folder = once(f"files{records}", write)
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

    return once(f"city{records}", load)


@contextmanager
def copy_of_city(records):
    source = city_folder(records)
    with TemporaryDirectory(dir=source.parent) as scratch:
        copy = Path(shutil.copytree(source, Path(scratch) / "data"))
        os.sync()  # or each timed commit would wait behind gigabytes of the copy
        yield copy
