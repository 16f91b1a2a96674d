"""Suggestions and the address page, timed over HTTP on a running site, one request at a time."""

import argparse
import random
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from tests.benchmarks import cities, visiting
from tests.sites import serving

SUGGESTION_MS, PAGE_MS, MOST_GROWTH = 30, 100, 1.5
ACCOUNTS = [("plain", "officer", False), ("cleared", "officer", True)]


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench lookup", description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[1_000_000, 10_000_000], help="of each city")
    parser.add_argument("--requests", type=int, default=200, help="for each line")
    parser.add_argument("--folder", type=Path, nargs="+", help="stopped data folders, in place of generated cities")
    options = parser.parse_args(argv)
    with ExitStack() as stack:
        folders = options.folder or [cities.settled(cities.city_folder(records)) for records in options.records]
        report([stack.enter_context(serving(folder.absolute())) for folder in folders], options.requests)
    return 0


def report(sites, requests):
    """The cities take turns, request by request, so that a machine whose speed drifts treats them alike."""
    cities_lines, sizes = [], []
    for site in sites:
        cookies, known, (busiest, records, unread_s), _ = visiting.within(
            site.folder, cookies=[ACCOUNTS], city=[], busiest=[], read_ahead=[]
        )
        print(f"Of {known['records']:,} records the busiest address has {records:,}, read in {unread_s:.2f} s.")
        sizes.append(known["records"])
        known |= {"cookies": cookies, "busiest": busiest}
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
        return [f"/search/suggestions/?{urlencode({'q': visiting.typed(text, dice)})}" for text in some(texts)]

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
    for path in paths:
        answer = visiting.Visitor(site, cookie).get(path)
        assert answer.status == 200, f"{path} answered {answer.status}"
        yield 1000 * answer.seconds
