"""Time of day: the iterated estimate's error, the logit beside statsmodels, and a million windows."""

import argparse
import json
import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from analysis import aoristic, design, iterated
from analysis.aoristic import DAY_S, HOURS_OF_WEEK, Blocks, Clock, Windows
from analysis.logit import effects, fitting
from analysis.logit.events import Events
from dmap.runtime.services import running
from tests.analysis.windows import by_logit, simulated
from tests.benchmarks import cities
from tests.benchmarks.studies import timed
from tests.sites import command, whole_command

MILLION = 1_000_000
CATEGORIES = ("Burglary", "Motor Vehicle Theft", "Theft From Motor Vehicle", "Larceny Theft", "Vandalism", "Fraud")
DAYS = {  # the hours of the peaks, and their SD
    "one peak": ([14], 2),
    "two peaks": ([2, 14], 2),
    "one sharp peak": ([14], 1),
    "one broad peak": ([14], 4),
    "two close peaks": ([12, 19], 2),
}
# Run in the site's own environment, as a worker would. The cache is emptied each time, so no run helps the next.
JOB = """
import json, time
from django.core.cache import cache
from django.http import QueryDict
from dmap.accounts.audit import Actor
from dmap.jobs import runner
from dmap.studies import declared, jobs

study, actor, seconds = declared.named({name!r}), Actor.system(), []
for _ in range(4):
    cache.clear()
    began = time.perf_counter()
    run = jobs.start(study, study.form(QueryDict({query!r}), clearance=actor.clearance), actor, runner.run_here)
    seconds.append(time.perf_counter() - began)
print(json.dumps([seconds, run.outputs["summary"]]))
"""


def errors(seeds):
    print(f"L1 error of 24 hourly shares, windows of 8 to 10 h, mean of {seeds} seeds (target: ratio 0.5 at 5,000):")
    print(f"{'':42}{'plain':>7}{'iterated':>10}{'ratio':>7}{'worst':>7}{'in band':>9}{'warned':>8}")
    for name, events, by_routine in (("at random", 5000, 0), ("at random", 500, 0), ("work and sleep", 5000, 1)):
        for day, (peaks, sd) in DAYS.items():
            rows = []
            for seed in range(seeds):
                spans, truth = simulated(events, peaks, seed, by_routine, sd)
                found = iterated.iterate(spans, 24, seed)
                both = aoristic.spread(spans, Blocks(24, DAY_S)) / events, found.estimate
                in_band = ((found.low <= truth) & (truth <= found.high)).mean()
                rows.append([*(abs(one - truth).sum() for one in both), in_band, iterated.follow_routines(spans)])
            (plain, sharp, in_band, warned), worst = np.mean(rows, axis=0), max(row[1] / row[0] for row in rows)
            label = f"{name}, {events:,}, {day}"
            print(f"{label:42}{plain:7.2f}{sharp:10.2f}{sharp / plain:7.2f}{worst:7.2f}{in_band:9.0%}{warned:8.0%}")


def weights():
    random, (spans, _) = np.random.default_rng(1), simulated(MILLION, [2, 14], seed=1)
    day_s, area = DAY_S * random.integers(19_000, 19_000 + 1461, MILLION), random.integers(0, 400, MILLION)
    clock = Clock.of(ZoneInfo("America/Chicago"), int(day_s.min()), int(day_s.max()))
    spans = Windows(day_s + spans.start_s, day_s + spans.end_s, spans.weight, clock)
    whole, _ = timed(lambda: aoristic.spread(spans, HOURS_OF_WEEK), 5)
    by_area, _ = timed(lambda: aoristic.spread_by_group(spans, HOURS_OF_WEEK, area, 400), 5)
    print(f"Aoristic weights of 1M windows: {whole:.3f} s of CPU (target 0.2); in 400 areas {by_area:.3f} s")


def logit():
    from statsmodels.discrete.discrete_model import MNLogit

    random = np.random.default_rng(1)
    x, planted, area = random.normal(size=(200, 4)), random.normal(0, 0.3, (5, 11)), random.integers(0, 200, 100_000)
    spans, block = by_logit(random, x, planted, area)
    ours, fit = timed(lambda: fitting.fit(Events.of(spans, area, 200, 12), x), 3)
    theirs, peer = timed(lambda: MNLogit(block, design.with_ones(x)[area]).fit(disp=0), 1)
    pairs = (fit.coefficients, peer.params), (fit.errors(fit.covariance), peer.bse)
    print(
        f"Logit of 100,000 known times, 12 blocks, 4 variables: {ours:.3f} s of CPU; statsmodels {theirs:.1f} s; "
        f"coefficients and errors differ by at most {max(abs(one[1:].T - other).max() for one, other in pairs):.0e}"
    )
    held = []
    for _ in range(40):
        spans, _ = by_logit(random, x, planted, area[:10_000], exact=0.2)
        fit = fitting.fit(Events.of(spans, area[:10_000], 200, 12), x)
        held.append(abs(fit.coefficients[1:].T - planted) < 1.96 * fit.errors(fit.covariance)[1:].T)
    print(f"From 10,000 events, 4 in 5 with windows, 95% intervals hold {np.mean(held):.1%} of planted coefficients")
    for areas in (15, 50, 200):
        found = []
        for _ in range(200):
            x, area = np.exp(random.normal(size=(areas, 2))), random.integers(0, areas, 10_000)
            spans, _ = by_logit(random, x, np.zeros((3, 11)), area, area_sd=0.25)
            effect = effects.effect(fitting.fit(Events.of(spans, area, areas, 12), x), x, 0)
            found.append((effect.p < 0.05, effect.p_independent < 0.05))
        ours, plain = np.mean(found, axis=0)
        print(f"False links in {areas} areas with habits of their own: {ours:.1%}; by record alone {plain:.1%}")


def stored_windows():
    """A stopped data folder: the generated city's geobase, and a million incidents that each have a window."""

    def load(folder):
        shutil.copytree(cities.city_folder(0), folder, ignore=shutil.ignore_patterns("complete"))
        random = np.random.default_rng(1)
        addresses = pl.read_csv(next(path for kind, path, _ in cities.extracts(1000) if kind == "addresses"))["Address"]
        spans, _ = simulated(MILLION, [2, 14], seed=1)
        day_s = DAY_S * random.integers(19_000, 19_000 + 1461, MILLION)
        start, end = (pl.from_epoch(pl.Series(day_s + at // 60 * 60), "s") for at in (spans.start_s, spans.end_s))
        rows = {"id": range(MILLION), "start": start, "end": end, "category": random.choice(CATEGORIES, MILLION)}
        rows["address"] = addresses.sample(MILLION, with_replacement=True, seed=1)
        pl.DataFrame(rows).write_csv(folder / "windows.csv", datetime_format="%Y-%m-%d %H:%M")
        command(folder, "import", "incidents", folder / "windows.csv")
        (folder / "windows.csv").unlink()

    return cities.once("windows", load)


def whole_jobs():
    source = stored_windows()
    with TemporaryDirectory(dir=source.parent) as scratch:
        folder = Path(shutil.copytree(source, Path(scratch) / "data"))
        with running(folder):
            for name, query, target in (
                ("aoristic", "layer=tracts", " (target 3)"),
                ("aoristic", "layer=tracts&estimate=em", ""),
                ("time-logit", "layer=tracts&x=population,places:bars", ""),
            ):
                script = JOB.format(name=name, query=query)
                (first, *rest), said = json.loads(command(folder, "shell", "-v0", "-c", script))
                median = statistics.median(rest)
                print(
                    f"{name} {query}, 1M stored windows: {median:.2f} s{target}; the first run {first:.2f} s\n  {said}"
                )
            began = time.perf_counter()
            whole_command(folder, "analyze", "aoristic", "--set", "layer=tracts", "--out", Path(scratch) / "out")
            print(f"dmap analyze aoristic, with start-up and every PNG: {time.perf_counter() - began:.1f} s")


def main(argv):
    parts = ("errors", "weights", "logit", "jobs")
    parser = argparse.ArgumentParser(prog="dmap bench times", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=10, help="for each line of errors")
    options = parser.parse_args(argv)
    work = dict(zip(parts, (lambda: errors(options.seeds), weights, logit, whole_jobs), strict=True))
    for part in options.only:
        work[part]()
    return 0
