"""What people wait for first: help, a small command, a restart, the first tile and the first job after it."""

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from dmap.runtime.services import running
from tests.benchmarks import cities, visiting
from tests.runtime.processes import ROOT, environ, until
from tests.sites import serving, whole_command

TARGETS_S = {"dmap --help": 0.3, "Restart, until the site answers": 5}


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench starting", description=__doc__)
    parser.add_argument("--folder", type=Path, help="a stopped copy of a data folder, in place of Milwaukee")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cold", action="store_true", help="also install from nothing, which downloads the packages")
    options = parser.parse_args(argv)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    folder = cities.settled(options.folder.absolute() if options.folder else cities.real_folder("milwaukee"))
    (cookie,), known = visiting.within(folder, cookies=[[("timed", "admin", False)]], city=[])
    timings = defaultdict(list)

    def time_it(line, action, *arguments):
        began = time.perf_counter()
        action(*arguments)
        timings[line].append(time.perf_counter() - began)

    for _ in range(options.repeats):
        time_it("dmap --help", whole_command, folder, "--help")
        time_it("dmap import --help", whole_command, folder, "import", "--help")
        time_it("dmap configure, starting and stopping the database", whole_command, folder, "configure")
        with running(folder):
            time_it("dmap configure, beside a running database", whole_command, folder, "configure")
        began = time.perf_counter()
        with serving(folder) as site:
            timings["Restart, until the site answers"].append(time.perf_counter() - began)
            visitor = visiting.Visitor(site, cookie)
            for turn, point in zip(("First", "Second"), known["points"], strict=False):
                time_it(f"{turn} map tile", fetch, visitor, visiting.tile(known, point, 15))
            for turn in ("First", "Second"):
                time_it(f"{turn} study (aoristic), until it is done", study, visitor)
            began = time.perf_counter()
        timings["Stopping"].append(time.perf_counter() - began)
    if options.cold:
        with TemporaryDirectory() as home:
            checkout = clone(Path(home))
            for line in ("Cold install, until an empty site answers", "The start after that"):
                timings[line].append(first_start(checkout))
    print(f"{'':52}{'median s':>9}{'worst s':>9}{'target':>8}")
    for line, seconds in timings.items():
        print(f"{line:52}{statistics.median(seconds):9.2f}{max(seconds):9.2f}{TARGETS_S.get(line, ''):>8}")
    return 0


def fetch(visitor, path):
    assert visitor.get(path).status == 200, path


def study(visitor):
    page = visitor.post("/studies/aoristic/", {"records": "incidents", "category": "burglary"}).headers["Location"]
    run = re.search(r"\d+", page)[0]
    until(lambda: visitor.is_over(run), 300)
    assert b"notice error" not in visitor.get(page).body


def clone(home):
    """The committed files, with no environment and no bytecode."""
    subprocess.run(["git", "clone", "--quiet", ROOT, home / "dmap"], check=True)
    return home / "dmap"


def first_start(checkout):
    fresh = environ(checkout.with_name("data"), DMAP_CACHE=str(checkout.with_name("cache")), PYTHONPATH="")
    up, began = [Path(sys.executable).resolve(), "manage.py", "up", "--port", "0"], time.perf_counter()
    with subprocess.Popen(up, cwd=checkout, env=fresh, stdout=subprocess.PIPE, text=True) as site:
        assert any("Ctrl-C" in line for line in site.stdout)
        seconds = time.perf_counter() - began
        site.send_signal(signal.SIGINT)
    return seconds
