"""The workbench and the site's main pages, timed over HTTP on a running site, one request at a time."""

import argparse
import gzip
import http.client
import json
import random
import time
from collections import defaultdict
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from dmap.outputs.basemap.view import View, to_degrees, to_world
from tests.benchmarks import cities, studies
from tests.sites import serving

MOST_KB = 500
LARGE = 2_000_000  # records, above which the target is the looser one, and holds for windows of up to a year
SCREEN = (1330, 930)  # pixels asked for by a window of 1366 by 800
SHOWS = ("pins", "categories", "repeats", "density", "grid", "streets", "areas")
PAGES = ("/map/", "/search/", "/studies/", "/reports/", "/runs/", "/data/", "/geocoding/")
# Run in the site's own environment.
PREPARE = """
import json
from django.test import Client
from dmap.accounts.models import User
from dmap.geobase.models import Area, Jurisdiction, Layer
from dmap.records import categories, coverage
from dmap.records.models import Record
from dmap.records.selection import Selection

client, user = Client(), User.objects.get_or_create(username="timed", role="admin")[0]
client.force_login(user)
kinds = {}
for kind in ("calls", "incidents"):
    covered, sources = coverage.of(Selection(kind)), Selection(kind).sources()
    if covered.through:
        kinds[kind] = [str(covered.first), str(covered.through), sum(categories.choices(user.clearance, sources), [])]
areas = Area.objects.filter(share_inside__gt=0.9).order_by("id").values_list("layer__name", "name")
print(json.dumps({
    "cookie": client.cookies.output(attrs=[], header="", sep=";").strip(), "kinds": kinds,
    "records": Record.objects.count(), "bounds": Jurisdiction.bounds(), "areas": [":".join(one) for one in areas],
    "layers": list(Layer.objects.filter(kind="areas").values_list("name", flat=True)),
}))
"""
FORGET = "from django.core.cache import cache; cache.clear()"


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench maps", description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[1_000_000], help="such as: 1000000 10000000")
    parser.add_argument("--folder", type=Path, help="a stopped copy of a data folder, in place of generated cities")
    parser.add_argument("--requests", type=int, default=210, help="filter changes; each is followed by two pans")
    options = parser.parse_args(argv)
    if options.folder:
        with serving(options.folder.absolute()) as site:
            report(site, options.requests)
    for records in [] if options.folder else options.records:
        with cities.copy_of_city(records) as folder, serving(folder) as site:
            report(site, options.requests)
    return studies.main([])


class Visitor:
    def __init__(self, site, cookie):
        self.connection = http.client.HTTPConnection(site.url.removeprefix("http://"))
        self.headers = {"Cookie": cookie, "Accept-Encoding": "gzip"}
        self.timings = defaultdict(list)

    def close(self):
        self.connection.close()

    def get(self, line, path, query=None):
        """Note the time until the last byte, and the size before compression."""
        began = time.perf_counter()
        self.connection.request("GET", f"{path}?{urlencode(query or {})}", headers=self.headers)
        response = self.connection.getresponse()
        body = response.read()
        milliseconds = 1000 * (time.perf_counter() - began)
        body = gzip.decompress(body) if response.getheader("Content-Encoding") else body
        assert response.status == 200, f"{path} {query} answered {response.status}"
        self.timings[line].append((milliseconds, len(body) / 1000))
        return body


def report(site, requests):
    known = json.loads(site.dmap("shell", "-v0", "-c", PREPARE))
    is_large, dice = known["records"] > LARGE, random.Random(1)
    whole_city = window(View.fitting(known["bounds"], *SCREEN, 18).zoom // 0.5 / 2, known["bounds"], 0.5, 0.5)
    kind = next(iter(known["kinds"]))
    year = {"records": kind, "last": "1y", "summary": 1} | whole_city
    years = {"pins": year, "counts by area": year | {"layer": known["layers"][-1]}}
    timings = {}
    for name, query in years.items():
        site.dmap("shell", "-v0", "-c", FORGET)
        with closing(Visitor(site, known["cookie"])) as visitor:
            visitor.get("", "/map/")
            for state in ["cold", *["warm"] * 10]:
                visitor.get(f"A year of {kind}, {name}: {state}", "/map/marks", query)
        timings |= visitor.timings

    with closing(Visitor(site, known["cookie"])) as visitor:
        for of_kind in known["kinds"]:  # what the first users after an import wait for
            everything = year | {"records": of_kind, "last": "all"}
            for more in [*({"show": show} for show in SHOWS), *({"layer": layer} for layer in known["layers"])]:
                visitor.get("First view of each kind, all dates", "/map/marks", everything | more)
        for number in range(requests):
            show = SHOWS[number % len(SHOWS)]
            query = selection(known, dice, is_large) | {"show": show, "layer": dice.choice(known["layers"])}
            view = dice.choice([whole_city, somewhere(known, dice)])
            answer = json.loads(visitor.get(f"Filter change: {show}", "/map/marks", query | view | {"summary": 1}))
            for _ in range(2 * answer["follows_view"]):  # otherwise a pan asks for nothing
                visitor.get(f"Pan or zoom: {show}", "/map/marks", query | somewhere(known, dice))
            if number % 5 == 0:
                visitor.get("Histogram and week", "/map/times", query)
                visitor.get("Record table", "/map/records", query | {"rows": 1})
        for path in PAGES:
            for state in ["first", *["again"] * 10]:
                visitor.get(f"Page {path}: {state}", path)
    timings |= visitor.timings
    del timings[""]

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


def selection(known, dice, is_large):
    kind = dice.choice(list(known["kinds"]))
    *ends, categories = known["kinds"][kind]
    first, through = map(date.fromisoformat, ends)
    span = (through - first).days + 1
    days = min(dice.choice([7, 28, 90, 365, 365 if is_large else span]), span)
    last = through - timedelta(dice.randint(0, span - days))
    lon, lat = (dice.uniform(*known["bounds"][axis::2]) for axis in (0, 1))
    more = [
        *[{}] * 4,
        {"hours": "22-2"},
        {"weekdays": "Fri-Sun"},
        {"area": dice.choice(known["areas"])},
        {"within": f"1mi of POINT({lon:.5f} {lat:.5f})"},
    ]
    category = dice.choice(["", dice.choice(categories)])
    return {"records": kind, "from": last - timedelta(days - 1), "to": last, "category": category} | dice.choice(more)


def somewhere(known, dice):
    return window(dice.randint(23, 36) / 2, known["bounds"], dice.uniform(0.2, 0.8), dice.uniform(0.2, 0.8))


def window(zoom, bounds, across, up):
    west, south, east, north = bounds
    x, y = to_world([west + across * (east - west), south + up * (north - south)])[0] * 2**zoom
    (west, north), (east, south) = to_degrees(View(zoom, x - SCREEN[0] / 2, y - SCREEN[1] / 2, *SCREEN).box())
    return {"box": f"{west:.6f},{south:.6f},{east:.6f},{north:.6f}", "zoom": f"{zoom:g}"}
