"""The workbench and the site's main pages, timed over HTTP on a running site, one request at a time."""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.benchmarks import cities, visiting
from tests.benchmarks.visiting import SHOWS, Visitor, selection, somewhere
from tests.sites import serving

MOST_KB = 500
LARGE = 2_000_000  # records, above which the target is the looser one, and holds for windows of up to a year
PAGES = ("/map/", "/search/", "/studies/", "/reports/", "/runs/", "/data/", "/geocoding/")


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench maps", description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[1_000_000], help="such as: 1000000 10000000")
    parser.add_argument("--folder", type=Path, help="a stopped copy of a data folder, in place of generated cities")
    parser.add_argument("--requests", type=int, default=210, help="filter changes; each is followed by two pans")
    options = parser.parse_args(argv)
    for records in [None] if options.folder else options.records:
        with serving(
            options.folder.absolute() if options.folder else cities.settled(cities.city_folder(records))
        ) as site:
            report(site, options.requests)
    return 0


def report(site, requests):
    (cookie,), known = visiting.within(site.folder, cookies=[[("timed", "admin", False)]], city=[])
    is_large, dice, visitor = known["records"] > LARGE, random.Random(1), Visitor(site, cookie)
    whole_city, timings = visiting.whole_city(known), defaultdict(list)

    def get(line, path, query=None):
        """Note the time until the last byte, and the size before compression."""
        answer = visitor.get(path, query)
        assert answer.status == 200, f"{path} {query} answered {answer.status}"
        timings[line].append((1000 * answer.seconds, len(answer.body) / 1000))
        return answer.body

    kind = next(iter(known["kinds"]))
    year = {"records": kind, "last": "1y", "summary": 1} | whole_city
    for name, query in {"pins": year, "counts by area": year | {"layer": known["layers"][-1]}}.items():
        visiting.within(site.folder, forget=[])
        visitor.get("/map/")
        for state in ["cold", *["warm"] * 10]:
            get(f"A year of {kind}, {name}: {state}", "/map/marks", query)

    visiting.within(site.folder, read_ahead=[])
    for of_kind in known["kinds"]:
        everything = year | {"records": of_kind, "last": "all"}
        for more in [*({"show": show} for show in SHOWS), *({"layer": layer} for layer in known["layers"])]:
            get("First view of each kind, all dates", "/map/marks", everything | more)
    for number in range(requests):
        show = SHOWS[number % len(SHOWS)]
        query = selection(known, dice, 365 * is_large) | {"show": show, "layer": dice.choice(known["layers"])}
        view = dice.choice([whole_city, somewhere(known, dice)])
        answer = json.loads(get(f"Filter change: {show}", "/map/marks", query | view | {"summary": 1}))
        for _ in range(2 * answer["follows_view"]):  # otherwise a pan asks for nothing
            get(f"Pan or zoom: {show}", "/map/marks", query | somewhere(known, dice))
        if number % 5 == 0:
            get("Histogram and week", "/map/times", query)
            get("Record table", "/map/records", query | {"rows": 1})
    for path in PAGES:
        for state in ["first", *["again"] * 10]:
            get(f"Page {path}: {state}", path)

    print(f"\n{known['records']:,} records; windows of a week to {'a year' if is_large else 'all dates'}")
    print(f"{'':46}{'requests':>9}{'median ms':>10}{'95% ms':>8}{'largest kB':>11}")
    pooled = {
        f"{action}: all": [one for line, listed in timings.items() if line.startswith(action) for one in listed]
        for action in ("Filter change", "Pan or zoom")
    }
    for line, listed in [*sorted(timings.items()), *pooled.items()]:
        milliseconds, kilobytes = np.transpose(listed)
        median, slow = np.percentile(milliseconds, [50, 95])
        print(f"{line:46}{len(listed):9}{median:10.0f}{slow:8.0f}{kilobytes.max():11.0f}")
    print(f"{'Target for the last two':46}{'':19}{400 if is_large else 150:8}{MOST_KB:11}")
