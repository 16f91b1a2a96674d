"""Accuracy and speed of the geocoder on the reference cities, beside Addok."""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from geocoding import Gazetteer, home_towns, parsing
from tests.benchmarks import geocoding_addok
from tests.benchmarks import geocoding_data as data

# Runs in a fresh process, so that the peak of memory is the index's own, with the libraries and the input table.
READY = """
import json, sys, time
from pathlib import Path
import polars as pl
from geocoding import Gazetteer, Geobase
import geocoding.building.tables

folder = Path(sys.argv[1])
if sys.argv[2] == "build":
    given = Geobase(addresses=pl.read_ipc(folder / "addresses"), streets=pl.read_ipc(folder / "streets"))
    ready = Gazetteer.build
else:
    given, ready = (folder / "saved").read_bytes(), Gazetteer.from_bytes
start = time.process_time()
ready(given)
cpu_s = time.process_time() - start
peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([cpu_s, int(peak_kb) * 1024 / 1e6]))
"""


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench geocoding", description=__doc__)
    parser.add_argument("--sample", type=int, default=3000, help="Milwaukee rows that Addok is scored on")
    parser.add_argument("--no-addok", action="store_true", help="measure DMAP alone")
    options = parser.parse_args(argv)
    print(f"{'':58}{'DMAP':>16}{'Addok ' + geocoding_addok.VERSION:>16}")
    with contextlib.nullcontext() if options.no_addok else geocoding_addok.running() as addok:
        milwaukee(addok, options.sample)
        cambridge(addok)
    return 0


def milwaukee(addok, sample):
    geobase, incidents = data.milwaukee(), data.milwaukee_incidents()
    gazetteer = Gazetteer.build(geobase)
    accuracy("Milwaukee 2023", incidents, gazetteer)
    if addok:
        addok.load(geobase)
        accuracy("  a sample of them", incidents.sample(min(sample, len(incidents)), seed=1), gazetteer, addok)
    accuracy("  from street ranges alone", incidents, Gazetteer.build(data.milwaukee(points=False)))

    calls = data.milwaukee_calls().to_list()
    gazetteer = gazetteer.with_towns(home_towns(calls, gazetteer))
    show("Milwaukee calls in town, % located", f"{data.percent_located(gazetteer, calls):.2f}")
    show(
        "Pittsburgh addresses in Milwaukee, % located",
        f"{data.percent_located(gazetteer, data.pittsburgh_addresses()):.2f}",
    )
    speed("calls", calls, gazetteer, addok)
    speed("2023 incidents", incidents["text"], gazetteer, addok)
    if addok:
        addok.load(geobase, kinds=["street"])
        print("Again, against an Addok that knows no intersections and is faster for it:")
        speed("calls", calls, gazetteer, addok)
        speed("2023 incidents", incidents["text"], gazetteer, addok)
    suggestions(gazetteer, incidents["text"].sample(100, seed=1))
    readiness(geobase, gazetteer)


def cambridge(addok):
    geobase, crashes = data.cambridge(), data.cambridge_crashes()
    gazetteer = Gazetteer.build(geobase)
    if addok:
        addok.load(geobase)
    accuracy("Cambridge 2010-12", crashes, gazetteer, addok)
    accuracy("  held aside", crashes.filter("held_aside"), gazetteer, addok)
    accuracy("  numbers", crashes.filter("numbered"), gazetteer, addok)
    accuracy("  intersections", crashes.filter(~pl.col("numbered")), gazetteer, addok)


def accuracy(name, rows, gazetteer, addok=None):
    texts = rows["text"].to_list()
    answers = [[(match.x, match.y) for match in gazetteer.geocode_many(texts)]]
    if addok:
        answers.append(addok.search([for_addok(text) for text in texts])[0])
    scores = (data.score(rows, points) for points in answers)
    show(f"{name}, {len(rows):,} rows, % right / far", *(f"{s['right']:.2f} / {s['far']:.2f}" for s in scores))


def for_addok(text):
    """Addok knows neither units nor town suffixes, so it is spared them."""
    return text.split("#")[0].split(",")[0]


def speed(name, texts, gazetteer, addok):
    """Every distinct string once, with empty caches; Addok's pace is taken from a sample of them.

    The two take turns, so that a busy machine slows both, and each keeps its best of five.
    """
    distinct, saved = list(dict.fromkeys(texts)), gazetteer.to_bytes()
    some = [for_addok(text) for text in random.Random(1).sample(distinct, 1000)]
    ours = theirs = 0
    for _ in range(5):
        fresh = Gazetteer.from_bytes(saved)
        parsing.forget()
        start = time.process_time()
        fresh.geocode_many(distinct)
        ours = max(ours, len(distinct) / (time.process_time() - start))
        if addok:
            theirs = max(theirs, len(some) / addok.search(some)[1])
    against = [f"{theirs:,.0f}", f"{ours / theirs:.0f}x"] if addok else []
    show(f"Distinct strings per CPU second, {name} ({len(distinct):,})", f"{ours:,.0f}", *against)


def suggestions(gazetteer, texts):
    gazetteer.suggest("1 A")
    taken_ms = []
    for typed in (text[:length] for text in texts for length in range(1, len(text) + 1)):
        start = time.process_time()
        gazetteer.suggest(typed)
        taken_ms.append(1000 * (time.process_time() - start))
    taken = pl.Series(taken_ms)
    show("Suggestions for a keystroke, ms, median / 99%", f"{taken.median():.2f} / {taken.quantile(0.99):.2f}")


def readiness(geobase, gazetteer):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        geobase.addresses.write_ipc(folder / "addresses")
        geobase.streets.write_ipc(folder / "streets")
        (folder / "saved").write_bytes(gazetteer.to_bytes())
        for way in ("build", "load"):
            command = [sys.executable, "-c", READY, name, way]
            cpu_s, peak_mb = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
            show(
                f"Index of {len(geobase.addresses):,} addresses, {way}, CPU s / peak MB", f"{cpu_s:.2f} / {peak_mb:.0f}"
            )


def show(name, *cells):
    print(f"{name:58}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
