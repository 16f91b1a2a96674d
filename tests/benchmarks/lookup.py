"""Suggestions and the address page, timed over HTTP on a running site, one request at a time."""

import argparse
import http.client
import json
import random
import time
from contextlib import ExitStack
from urllib.parse import urlencode

import numpy as np

from tests.benchmarks import cities
from tests.sites import serving

SUGGESTION_MS, PAGE_MS, MOST_GROWTH = 30, 100, 1.5
# Run in the site's own environment. It does at once the reading ahead that the scheduler does after an import.
PREPARE = """
import json, random, time
from django.db.models import Count
from django.test import Client
from dmap.accounts.models import User
from dmap.agency.models import Agency
from dmap.geobase.models import Address
from dmap.lookup import history, tasks
from dmap.lookup.scopes import Scope
from dmap.records.models import Person, Record

def drawn(rows, column):
    return [text for text in rows.filter(id__in=ids(rows)).values_list(column, flat=True) if text]

def ids(rows):
    return random.Random(1).sample(range(rows.earliest("id").id, rows.latest("id").id), 2000)

cookies = []
for name, cleared in (("plain", False), ("cleared", True)):
    client = Client()
    client.force_login(User.objects.get_or_create(username=name, sees_persons=cleared, sees_restricted=cleared)[0])
    cookies.append(client.cookies.output(attrs=[], header="", sep=";").strip())
counts = Record.objects.exclude(location__key="").values_list("location__key").annotate(n=Count("*"))
busiest, its_records = counts.order_by("-n")[0]
began = time.perf_counter()
history.leading_records(Scope(key=busiest), User().clearance, Agency.current(), "main")
unread_s = time.perf_counter() - began
tasks.read_busiest(Agency.current())
print(json.dumps({
    "cookies": cookies, "busiest": busiest, "its_records": its_records, "unread_s": unread_s,
    "addresses": drawn(Address.objects, "address"), "called": drawn(Record.objects, "location__key"),
    "cases": drawn(Record.objects, "case_number"), "names": drawn(Person.objects, "name"),
}))
"""


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench lookup", description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[1_000_000, 10_000_000], help="of each city")
    parser.add_argument("--requests", type=int, default=200, help="for each line")
    options = parser.parse_args(argv)
    with ExitStack() as stack:
        folders = [stack.enter_context(cities.copy_of_city(records)) for records in options.records]
        report([stack.enter_context(serving(folder)) for folder in folders], options.records, options.requests)
    return 0


def report(sites, sizes, requests):
    """The cities take turns, request by request, so that a machine whose speed drifts treats them alike."""
    cities_lines = []
    for site, size in zip(sites, sizes, strict=True):
        known = json.loads(site.dmap("shell", "-v0", "-c", PREPARE))
        print(
            f"Of {size:,} records the busiest address has {known['its_records']:,}, read in {known['unread_s']:.2f} s."
        )
        cities_lines.append(lines(known, requests + requests // 4))
    print(f"{'Median and 95th percentile, ms':44}{'target':>7}" + "".join(f"{size:16,}" for size in sizes) + "  growth")
    for line in zip(*cities_lines, strict=True):
        name, target = line[0][:2]
        turns = zip(*(timed(site, *asked[2:]) for site, asked in zip(sites, line, strict=True)), strict=True)
        medians, slowest = np.percentile(list(turns)[requests // 4 :], [50, 95], axis=0)  # once warm
        figures = "".join(f"{median:9.1f}{slow:7.1f}" for median, slow in zip(medians, slowest, strict=True))
        growth = slowest[-1] / slowest[0]
        is_met = slowest[0] < target and growth <= MOST_GROWTH
        print(f"{name:44}{target:7}{figures}{growth:8.2f}{'' if is_met else '  missed'}")


def lines(known, count):
    dice, (plain, cleared) = random.Random(1), known["cookies"]

    def some(texts):
        return dice.choices(texts, k=count)

    def typing(texts):
        begun = (text[: dice.randint(2, len(text))] for text in some(texts))
        return [f"/search/suggestions/?{urlencode({'q': text.lower()})}" for text in begun]

    def pages(field, texts, **more):
        return [f"/address/?{urlencode({field: text, **more})}" for text in some(texts)]

    addresses, busiest = known["addresses"], [known["busiest"]]
    yield "Suggestions: random addresses", SUGGESTION_MS, plain, typing(addresses)
    yield "Suggestions: the busiest address", SUGGESTION_MS, plain, typing(busiest)
    yield "Suggestions: case numbers", SUGGESTION_MS, plain, typing(known["cases"])
    yield "Suggestions: addresses, with full clearance", SUGGESTION_MS, cleared, typing(addresses)
    yield "Suggestions: names", SUGGESTION_MS, cleared, typing(known["names"])
    yield "Page: random addresses", PAGE_MS, plain, pages("q", addresses)
    yield "Page: the addresses of random records", PAGE_MS, plain, pages("key", known["called"])
    yield "Page: the busiest address", PAGE_MS, plain, pages("q", busiest)
    for tab in ("nearby", "property", "persons"):
        yield f"Its {tab} tab: random addresses", PAGE_MS, cleared, pages("q", addresses, tab=tab)


def timed(site, cookie, paths):
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"))
    for path in paths:
        began = time.perf_counter()
        connection.request("GET", path, headers={"Cookie": cookie, "Accept-Encoding": "gzip"})
        response = connection.getresponse()
        response.read()
        yield 1000 * (time.perf_counter() - began)
        assert response.status == 200, f"{path} answered {response.status}"
    connection.close()
