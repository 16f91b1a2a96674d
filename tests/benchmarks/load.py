"""Many signed-in users on a running site, while imports and studies run. The target: no error, and 95% in 500 ms."""

import argparse
import itertools
import json
import random
import re
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks import cities, visiting
from tests.benchmarks.visiting import SHOWS, Visitor
from tests.sites import serving

TARGET_MS = 500
ANALYSTS, CLEARED = 10, 4  # one user in so many
# Of 100 requests by an officer, and by an analyst.
MIX = {
    "suggestion": (38, 8),
    "address page": (17, 4),
    "address tab": (7, 2),
    "case page": (4, 2),
    "tile": (16, 25),
    "map filter": (4, 22),
    "map pan": (6, 22),
    "map records or times": (2, 9),
    "page frame": (4, 3),
    "report list": (1.8, 2.8),
    "ask for a report": (0.2, 0.2),
}
STUDIES = ("hotspots", "aoristic", "near-repeat", "forecast")


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench load", description=__doc__)
    parser.add_argument("--users", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=300, help="that are measured")
    parser.add_argument("--arrival", type=float, default=30, help="seconds before those, over which the users arrive")
    parser.add_argument("--pause", type=float, default=5, help="mean seconds between one user's requests")
    parser.add_argument("--records", type=int, default=1_000_000, help="of the generated city")
    parser.add_argument("--import-rows", type=int, default=100_000, help="in each file; 0 for no imports or studies")
    parser.add_argument("--folder", type=Path, help="a stopped copy of a generated city, which the imports will grow")
    options = parser.parse_args(argv)
    with ExitStack() as stack:
        folder = options.folder or stack.enter_context(cities.copy_of_city(options.records))
        # The workers have their usual priority, which sites in tests do not.
        return measure(stack.enter_context(serving(folder.absolute(), DMAP_NICE="")), options)


def measure(site, options):
    accounts = [
        (f"load{number}", "analyst" if number % ANALYSTS == 1 else "officer", number % CLEARED == 1)
        for number in range(options.users)
    ]
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "calls.csv")
        (admin, *cookies), token, known, *_ = visiting.within(
            site.folder,
            cookies=[[("load-admin", "admin", True), *accounts]],
            token=["load-admin"],
            city=[],
            extract=["calls", options.import_rows or 1, str(path)],
            read_ahead=[],
        )
        extract = path.read_bytes()
    start = time.time() + options.arrival
    end, noted, failures = start + options.seconds, [], []
    users = [
        User(Visitor(site, cookie), known, random.Random(name), role == "analyst", is_cleared)
        for cookie, (name, role, is_cleared) in zip(cookies, accounts, strict=True)
    ]
    work = [(user.browse, start - options.arrival * user.dice.random(), end, options.pause, noted) for user in users]
    if options.import_rows:
        work += [(keep_running, Visitor(site, admin), imports(Visitor(site, token=token), extract), end, failures)]
        work += [(keep_running, Visitor(site, admin), studies(Visitor(site, admin)), end, failures)]
    threads = [threading.Thread(target=function, args=arguments, daemon=True) for function, *arguments in work]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(f"{options.users} users, a request from each every {options.pause:g} s, on {known['records']:,} records")
    (runs,) = visiting.within(site.folder, runs=[start - options.arrival])
    return report(noted, runs, failures, start, end)


class User:
    def __init__(self, visitor, known, dice, is_analyst, is_cleared):
        self.visitor, self.known, self.dice, self.is_cleared = visitor, known, dice, is_cleared
        self.weights = [shares[is_analyst] for shares in MIX.values()]
        # Officers mostly look at pins, and at no more than a year.
        self.shows, self.longest_days = (SHOWS, None) if is_analyst else (SHOWS + ("pins",) * 7, 28)
        self.view, self.address, self.tiles = {"last": "28d"}, dice.choice(known["addresses"]), []

    def browse(self, due, end, pause, noted):
        """The times of the requests are fixed beforehand: one held up by the last is counted from when it was due."""
        while due < end:
            (action,) = self.dice.choices(list(MIX), self.weights)
            time.sleep(max(due - time.time(), 0))
            try:
                answer = self.ask(action)
                is_good = answer.status == (302 if action == "ask for a report" else 200)
                fault, tries = "" if is_good else f"status {answer.status}", answer.tries
            except Exception as error:
                fault, tries = repr(error), 1
            noted.append((action, due, 1000 * (time.time() - due), fault, tries))
            due += pause * self.dice.uniform(0.4, 1.6)

    def ask(self, action):
        known, dice, get = self.known, self.dice, self.visitor.get
        address = dice.choice(known[dice.choice(["addresses", "called"])])
        match action:
            case "suggestion":
                sought = dice.choices([address, dice.choice(known["cases"]), dice.choice(known["names"])], [8, 1, 1])
                return get("/search/suggestions/", {"q": visiting.typed(sought[0], dice)})
            case "address page":
                self.address = address
                return get("/address/", {"q": address})
            case "address tab":
                tab = dice.choice(["nearby", "property", *["persons"] * self.is_cleared])
                return get("/address/", {"q": self.address, "tab": tab})
            case "case page":
                return get("/case/", {"number": dice.choice(known["cases"])})
            case "tile":
                if not self.tiles:  # those of one small map, around a random record
                    point, zoom = dice.choice(known["points"]), dice.randint(22, 34) / 2
                    self.tiles = [visiting.tile(known, point, zoom, (x, y)) for x in (-1, 0, 1) for y in (-1, 0, 1)]
                return get(self.tiles.pop())
            case "map filter":
                self.view = visiting.selection(known, dice, self.longest_days)
                self.view |= {"show": dice.choice(self.shows), "layer": dice.choice(known["layers"])}
                window = dice.choice([visiting.whole_city(known), visiting.somewhere(known, dice)])
                return get("/map/marks", self.view | window | {"summary": 1})
            case "map pan":
                return get("/map/marks", self.view | visiting.somewhere(known, dice))
            case "map records or times":
                return get(dice.choice(["/map/records", "/map/times"]), self.view)
            case "page frame":
                return get(dice.choice(["/search/", "/search/", "/map/"]))
            case "report list":
                return get("/reports/")
        return self.visitor.post("/reports/address/", {"address": dice.choice(known["addresses"])})


def imports(api, extract):
    """Starts one at each turn, and gives its run. Every file has new ids, and new flats at a fifth of its addresses."""
    for number in itertools.count(int(time.time()) % 10**6):
        file = f"calls-{number}.csv", visiting.with_ids(extract, number)
        sent = api.post("/api/v1/imports", {"kind": "calls", "source": "Load"}, {"file": file})
        yield json.loads(sent.body)["run"].rpartition("/")[2]


def studies(visitor):
    for name in itertools.cycle(STUDIES):
        sent = visitor.post(f"/studies/{name}/", {"records": "incidents", "category": "burglary"})
        yield re.search(r"\d+", sent.headers["Location"])[0]


def keep_running(visitor, starts, end, failures):
    """Two at once, so that one is under way while the next is being started."""
    running = []
    try:
        while time.time() < end:
            running = [run for run in running if not visitor.is_over(run)]
            if len(running) < 2:
                running.append(next(starts))
            time.sleep(0.5)
    except Exception as error:
        failures.append(f"starting a run: {error!r}")


def report(noted, runs, failures, start, end):
    timed = defaultdict(list)
    for action, due, milliseconds, _, _ in noted:
        if due >= start:
            timed[action].append(milliseconds)
    timed = {action: timed[action] for action in MIX if timed[action]} | {"all": [*itertools.chain(*timed.values())]}
    print(f"{'':22}{'requests':>9}{'median ms':>10}{'95% ms':>8}{'99% ms':>8}{'most ms':>8}")
    for action, listed in timed.items():
        median, slow, slower, most = np.percentile(listed, [50, 95, 99, 100])
        print(f"{action:22}{len(listed):9}{median:10.0f}{slow:8.0f}{slower:8.0f}{most:8.0f}")
    seconds = np.arange(start, end, 0.1)
    for kind in ("import", "study", "report"):
        own = [run[1:] for run in runs if run[0] == kind]
        busy = np.any([(began <= seconds) & (seconds < ended) for _, began, ended in own] or [[False]], axis=0)
        print(
            f"{kind.capitalize()} runs: {dict(Counter(run[0] for run in own))}, under way {busy.mean():.0%} of the time"
        )
    errors = Counter([*failures, *(f"{action}: {fault}" for action, _, _, fault, _ in noted if fault)])
    errors.update(f"a failed {kind}" for kind, status, *_ in runs if status == "failed")
    print(f"Maps that were told to ask again, which is in their time: {sum(one[4] > 1 for one in noted)}")
    print(
        f"Errors, arrival included: {errors.total()}",
        *(f"{count} of {said}" for said, count in errors.items()),
        sep="\n  ",
    )
    print(f"Target of no error and 95% under {TARGET_MS} ms: {'missed' if errors or slow >= TARGET_MS else 'met'}")
    return int(bool(errors))
