"""Each feature through each interface, on real and generated cities: wall time, peak memory and SQL queries."""

import argparse
import re
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import cities, features, visiting
from tests.benchmarks.stopwatch import ANALYST, Figure, Stopwatch
from tests.sites import serving

GENERATED = {"1M": 1_000_000, "10M": 10_000_000}


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench everything", description=__doc__)
    names = [*cities.REAL, *GENERATED]
    parser.add_argument("--cities", nargs="+", default=names, help=f"{', '.join(names)}, or stopped data folders")
    parser.add_argument("--only", default="", metavar="REGEX", help="rows to run, such as: study.*page|import")
    parser.add_argument("--minutes", type=float, default=12, help="after which no study is repeated another way")
    parser.add_argument("--longest", type=int, default=60, help="seconds, after which a row is given up")
    parser.add_argument("--load", action="store_true", help="only load the cities, which is done once and kept")
    options = parser.parse_args(argv)
    folders = {}
    for name in options.cities:
        try:
            visiting.within(folder := cities.settled(_folder(name)), compile_loops=[])
            folders[Path(name).name] = folder
        except Exception as error:
            print(f"{name} is left out: {_said(error)}")
    if options.load:
        return 0
    with ExitStack() as stack:
        table, started = Table(options.only), {}
        for name, folder in folders.items():
            began = time.perf_counter()
            site = stack.enter_context(serving(folder))
            started[site.pid] = Figure(time.perf_counter() - began)
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            table.watches[name] = stack.enter_context(closing(Stopwatch(site, scratch, options.longest)))
        table.head()
        stack.callback(table.foot)
        table.row("Start the site", "command", lambda watch: started[watch.site.pid])
        _measure(table, 60 * options.minutes)
    return 0


def _folder(name):
    if name in GENERATED:
        return cities.city_folder(GENERATED[name])
    return cities.real_folder(name) if name in cities.REAL else Path(name).resolve(strict=True)


def _measure(table, seconds):
    def visit(watch, name):
        return watch.get([features.first_visits(watch.known)[name]])

    def read(watch, row):
        return watch.get(paths) if (paths := features.readings(watch.known)[row]) else None

    known = next(iter(table.watches.values())).known
    for name in features.first_visits(known):
        table.row(f"Empty cache: {name}", "page", partial(visit, name=name))
    table.row("Read ahead, as after an import", "worker", _read_ahead, is_needed=True)
    for row in features.readings(known):
        table.row(*row, partial(read, row=row))
    for row in features.exports_and_reports():
        table.row(*row)
    # A study is the same run whichever way it is started, so the other ways give way when time is short.
    kept_s = 30 * len(table.watches)  # for the imports
    for interface in ("page", "command", "API"):
        for feature, its_interface, how in features.studies():
            if its_interface == interface:
                is_late = interface != "page" and time.perf_counter() - table.began > seconds - kept_s
                table.skipped.append(f"{feature} ({interface})") if is_late else table.row(feature, interface, how)
    for row in features.imports():
        table.row(*row)


def _read_ahead(watch):
    """The same process then counts the queries of each kind of request, on one that is like those to be timed."""
    listed = [paths for paths in features.readings(watch.known).values() if paths]
    others = features.readings(watch.known, is_spare=True)
    seconds, counts = visiting.within(
        watch.site.folder,
        read_ahead=[],
        queries=[ANALYST[0], watch.token, [paths[:2] for paths in others.values() if paths]],
    )
    watch.queries = {paths[-1]: count for paths, count in zip(listed, counts, strict=True)}
    return Figure(seconds)


class Table:
    """In Markdown. The cities take turns, row by row, so that a machine whose speed drifts treats them alike."""

    def __init__(self, only):
        self.only, self.began = re.compile(only, re.IGNORECASE), time.perf_counter()
        self.watches, self.faults, self.skipped = {}, [], []

    def head(self):
        named = [f"{name} ({watch.known['records']:,})" for name, watch in self.watches.items()]
        self._print("Feature", "Through", *named, growth="Growth")
        self._print(*["---"] * (len(named) + 2), growth="---")

    def row(self, feature, interface, how, is_needed=False):
        if not is_needed and not self.only.search(f"{feature} {interface}"):
            return
        figures, growth = {}, ""
        for name, watch in self.watches.items():
            try:
                figures[name] = how(watch) or "no such data"
            except Exception as error:
                self.faults.append(f"{feature} ({interface}), {name}: {_said(error)}")
                figures[name] = f"note {len(self.faults)}"
        with suppress(AttributeError, KeyError):
            growth = f"{figures['10M'].seconds / figures['1M'].seconds:.1f}"
        self._print(feature, interface, *map(str, figures.values()), growth=growth)

    def foot(self):
        print("", *(f"{number}. {fault}" for number, fault in enumerate(self.faults, 1)), sep="\n")
        if self.skipped:
            print(f"\nNot run, for want of time: {', '.join(self.skipped)}.")
        print(f"\nThis took {(time.perf_counter() - self.began) / 60:.1f} minutes.")

    def _print(self, *cells, growth):
        print("|", " | ".join([*cells, *[growth] * (GENERATED.keys() <= self.watches.keys())]), "|")


def _said(error):
    return (str(error).strip().rpartition("\n")[2] or repr(error))[:240]
