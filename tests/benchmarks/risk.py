"""The risk model: its speed beside tuned PyMC, convergence on real maps, calibration, and a whole job.

Times are CPU seconds. `agreement` checks each form against PyMC, and runs only when it is named.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from analysis.risk.diagnostics import summarise
from analysis.risk.fitting import compile_now, fit
from analysis.risk.model import Gamma, Model
from dmap.runtime.services import running
from tests.benchmarks import risk_calibration, risk_peer
from tests.benchmarks import risk_panels as panels
from tests.reference_data import ROOT
from tests.runtime.processes import DMAP, environ
from tests.sites import run_example, whole_command

FORMS = list(product(("constant", "per-period", "linked"), (False, True)))
STANDARD = Model(sd_prior=Gamma(1, 0.01))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="risk") as name:
        yield Path(name)


@cache
def milwaukee():
    """By name, the panels of its tracts that the command fits with default settings."""
    found = {}
    with scratch() as folder:
        data = folder / "data"
        if loaded := os.environ.get("DMAP_TEST_MILWAUKEE"):
            subprocess.run(["cp", "-a", loaded, data], check=True)
        with running(data):
            if not loaded:
                run_example("milwaukee", data, ROOT / "milwaukee")
            for period in ("year", "month"):
                settings = ("layer=tracts", "category=robbery", f"period={period}", "checks=none", "iterations=200")
                whole_command(data, "analyze", "risk", *(f"--set={one}" for one in settings), "--out", folder / period)
                found[f"Milwaukee's robberies by {period}"] = panels.of_result(folder / period)
    return found


def titled(name, panel):
    return f"{name}, {panel.observed.shape[1]:,} x {len(panel.observed)}"


def speed():
    """The terms that the peer samples centred are those that made it quickest."""
    race("Lattice", panels.standard(9, 19, 5), STANDARD, "g", 2000)
    race("Lattice", panels.standard(20, 20, 24), STANDARD, "sg", 1000)
    race("Milwaukee", milwaukee()["Milwaukee's robberies by year"], Model(), "s", 1500)


def race(name, panel, model, centred, draws):
    drawn = risk_peer.sample(panel, model, centred, tune=400, draws=draws)
    fits, (theirs, is_extrapolated) = [fit(panel, model, seed) for seed in range(5)], risk_peer.time_to_target(drawn)
    ours = [one.sampling_s for one in fits]
    print(
        f"{titled(name, panel)}: DMAP {statistics.median(ours):.2f} s ({min(ours):.2f} to {max(ours):.2f}, "
        f"{sum(one.converged for one in fits)} of 5 converged); PyMC + nutpie {theirs:.1f} s"
        f"{' (extrapolated)' * bool(is_extrapolated)}, {theirs / statistics.median(ours):.1f} times as long. "
        f"{compared(fits[0], drawn)}"
    )


def compared(ours, drawn):
    """Differences in units of their Monte Carlo error, whose root mean square should be about 1."""
    risks, parameters = summarise(drawn["log_risks"], logs=True), summarise(drawn["parameters"])
    cells, count = ours.risks.cells, len(parameters.mean)
    of_risks = (cells.mean.ravel() - risks.mean) / np.hypot(cells.error.ravel(), risks.error)
    gaps = (ours.parameters.mean[:count] - parameters.mean) / np.hypot(ours.parameters.error[:count], parameters.error)
    ratios = cells.sd.ravel() / risks.sd
    return (
        f"Means of risks differ by {np.sqrt(np.mean(of_risks**2)):.2f} errors (RMS), and of parameters by at most "
        f"{np.abs(gaps).max():.1f}; the ratio of risks' SDs is {ratios.mean():.3f} ± {ratios.std():.3f}."
    )


def agreement():
    for form, laplace in FORMS:
        panel, model = panels.awkward(), Model(form=form, laplace=laplace)
        drawn = risk_peer.sample(panel, model, tune=500, draws=2500, target_accept=0.9)
        print(f"{form}, {'Laplace' if laplace else 'normal'}: {compared(fit(panel, model, 1), drawn)}")


def convergence():
    cases = [(name, panel, Model()) for name, panel in milwaukee().items()]
    cases += [
        ("St. Louis's robberies by month", panels.st_louis(ROOT), Model()),
        ("Glasgow, with three variables", panels.glasgow(ROOT / "reference"), Model()),
        ("Ohio", panels.ohio(ROOT / "reference"), Model()),
        ("New York", panels.new_york(ROOT / "reference"), Model()),
        ("Rough lattice", panels.standard(9, 19, 5, sds=(1.2, 0.5, 0.1, 0.5)), Model()),
        ("Lattice", panels.standard(50, 50, 5), Model()),
        ("Lattice, Laplace", panels.standard(20, 20, 24), Model(laplace=True)),
        *((f"Lattice, {one}", panels.standard(20, 20, 24, one), Model(form=one)) for one in ("per-period", "linked")),
    ]
    for name, panel, model in cases:
        started, found = time.process_time(), fit(panel, model, 1)
        print(
            f"{titled(name, panel)}: {'converged' if found.converged else 'NOT CONVERGED'} in {found.iterations:,} "
            f"iterations, {found.sampling_s:.1f} s, or {time.process_time() - started:.1f} s with diagnostics"
        )


def calibration(runs=100):
    for seed, (form, laplace) in enumerate(FORMS):
        shares, inside = risk_calibration.ranks(
            Model(form=form, laplace=laplace, alpha_sd=0.3, beta_sd=0.3), runs, seed
        )
        print(
            f"{form}, {'Laplace' if laplace else 'normal'}: ranks in {runs} runs are uniform with "
            f"p = {risk_calibration.least_p(shares):.2f}; {inside:.1%} of true risks are in their 95% intervals"
        )


def job():
    """The whole command with default settings, on a ready table, with the database running."""
    with scratch() as folder, running(folder / "data"):
        settings = [f"--set={one}" for one in panels.as_files(panels.standard(20, 20, 24), folder)]
        arguments = [*DMAP, "analyze", "risk", *settings, "--out", folder / "out"]
        for _ in range(2):  # the first makes the database, and may compile
            started = time.monotonic()
            process = subprocess.Popen(arguments, env=environ(folder / "data"), stdout=subprocess.DEVNULL)
            used = os.wait4(process.pid, 0)[2]
        checks = pl.concat(pl.read_csv(folder / f"out/{name}.csv")["converged"] for name in ("ladder", "sensitivity"))
        converged = json.loads((folder / "out/summary.json").read_text())["figures"]["converged"] and checks.all()
        print(
            f"A whole job at 400 x 24, with its ladder and sensitivity table: {used.ru_utime + used.ru_stime:.1f} s, "
            f"{time.monotonic() - started:.1f} s on the clock, {used.ru_maxrss / 2**20:.2f} GB; converged: {converged}"
        )


def main(argv):
    parts = {part.__name__: part for part in (speed, convergence, calibration, job, agreement)}
    parser = argparse.ArgumentParser("dmap bench risk", description=__doc__)
    parser.add_argument("part", nargs="?", choices=list(parts), help="by default all but agreement")
    chosen = parser.parse_args(argv).part
    compile_now()
    for name in [chosen] if chosen else list(parts)[:-1]:
        parts[name]()
    return 0
