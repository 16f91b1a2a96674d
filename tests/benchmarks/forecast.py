"""Forecasts on St. Louis with 2018 held out, Portland under the NIJ's rules, and speeds in CPU seconds.

Name any of these to run only those: speed, st-louis, portland.
"""

import resource
import sys
import time
import warnings
from dataclasses import replace

import numpy as np
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from analysis.forecast import backtest, network, published, scores
from analysis.forecast.history import Lattice
from tests.benchmarks import forecast_data as data
from tests.benchmarks.studies import timed
from tests.reference_data import ROOT

HOLDOUT = range(120, 132)
OFFENCES = ("drugs", "robbery", "assault")
OURS = ("default", "ccf_modern", "boosting", "blend")
NIJ_CELLS = 112  # of 250 ft: the least area allowed, 0.25 square miles
HORIZONS = {"1WK": "2017-03-08", "2WK": "2017-03-15", "1MO": "2017-04-01", "3MO": "2017-06-01"}


def line(label, values, form):
    print(f"  {label:<34}" + "".join(f"{value:>10{form}}" for value in values))


def speed(rows):
    history = data.st_louis(rows, "drugs", 2150)
    trained, random = range(96, 120), np.random.default_rng(0)
    history = replace(history, land_use=random.random((2, history.counts.shape[1])))  # to have the paper's 13 inputs
    inputs, targets = published.inputs(history, trained)[0][:, :445], history.counts[trained][:, :445]
    hybrid, shared = (network.Network.random(13, 9, cells, 1) for cells in (445, 1))
    compiling, _ = timed(lambda: network.train(hybrid, inputs, targets, most=1), 1)
    seconds, learnt = timed(lambda: network.train(hybrid, inputs, targets), 3)
    print(f"CCF on 445 cells and 24 months: {learnt.iterations:,} iterations in {seconds:.2f} s (target 10)")
    print(f"  and {compiling:.1f} s to compile or load")
    seconds, learnt = timed(lambda: network.train(shared, inputs, targets), 3)
    flat, rounds = inputs.reshape(-1, 13), 300
    options = {"solver": "sgd", "batch_size": len(flat), "momentum": 0, "shuffle": False, "n_iter_no_change": rounds}
    peer = MLPRegressor(hidden_layer_sizes=[9], activation="logistic", max_iter=rounds, alpha=0, **options)
    with warnings.catch_warnings(action="ignore"):
        theirs = timed(lambda: peer.fit(flat, targets.ravel()), 3)[0] / peer.n_iter_
    ours = seconds / learnt.iterations
    print(
        f"Shared weights, an iteration: {ours * 1000:.2f} ms; "
        f"MLPRegressor {theirs * 1000:.2f} ms, {theirs / ours:.1f} times (target 2)"
    )


def tested(rows, offence, cell_ft, with_paper):
    """Without the paper's networks, its regressions are still run."""
    began = time.process_time()
    history = data.st_louis(rows, offence, cell_ft)
    found = backtest.run(history, HOLDOUT, 1, with_paper)
    forecasts = found.held_out()
    if cell_ft == 500 and with_paper:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
        size = "{:,} months and {:,} cells".format(*history.counts.shape)
        print(f"Every method on {size}: {time.process_time() - began:.0f} s (target 60), peak {peak:.2f} GB (target 1)")
    if not with_paper:
        (known, _, _), (later, _, _) = (published.inputs(history, part) for part in (range(96, 120), HOLDOUT))
        for fit in (published.ols, published.poisson, published.tobit):
            forecasts[fit.__name__] = fit(known.reshape(-1, known.shape[2]), history.counts[96:120].ravel()).forecast(
                later
            )
    return forecasts, history.counts[HOLDOUT].astype(float), history.counts[119:131], found.spread[:-1]


def shared_by(runs):
    return [name for name in runs[0][0] if all(name in run[0] for run in runs)]


def emerging(runs, share):
    cells = round(share * runs[0][1].shape[1])
    print(f"Emerging cells caught, flagging {cells} of those just at zero ({share:.0%} of all cells)")
    caught = {
        name: [scores.emerging_caught(f[name], seen, before, cells) for f, seen, before, _ in runs]
        for name in shared_by(runs)
    }
    for name, each in sorted(caught.items(), key=lambda item: -sum(item[1])):
        line(name + " (baseline)" * (name not in OURS), [*each, sum(each)], ".0f")


def st_louis(rows):
    runs = [tested(rows, offence, 2150, True) for offence in OFFENCES]
    print(f"{runs[0][1].shape[1]} cells of 2,150 ft")
    line("SSE over OLS's (target 0.86)", [*OFFENCES, "geometric"], "")
    errors = {name: [scores.sse(f[name], seen) for f, seen, *_ in runs] for name in shared_by(runs)}
    for name, each in (errors | {"Poisson noise alone": [run[1].sum() for run in runs]}).items():
        ratios = np.divide(each, errors["ols"])
        line(name, [*ratios, ratios.prod() ** (1 / 3)], ".3f")
    print("90% intervals (target 87-93%)")
    covered = [(spread.covered(f["default"], seen), f["mean_36"] >= 1) for f, seen, _, spread in runs]
    line("randomised PIT, all cells", [each.mean() for each, _ in covered], ".1%")
    line("cells that average 1 or more", [each[is_busy].mean() for each, is_busy in covered], ".1%")
    line(
        "log score (lower is better)",
        [-spread.log_chance(f["default"], seen).mean() for f, seen, _, spread in runs],
        ".3f",
    )
    line("Poisson on the 36-month mean", [scores.poisson_log_score(f["mean_36"], seen) for f, seen, *_ in runs], ".3f")
    emerging(runs, 0.05)

    runs = [tested(rows, offence, 500, offence == OFFENCES[0]) for offence in OFFENCES]
    cells = round(runs[0][1].shape[1] / 100)
    print(f"Share of events in the top {cells} cells of 500 ft, and their sum over the 36-month mean's (target 1.10)")
    caught = {name: [(scores.flagged(f[name], cells) * seen).sum() for f, seen, *_ in runs] for name in shared_by(runs)}
    for name, each in caught.items():
        line(name, [*np.divide(each, [run[1].sum() for run in runs]), sum(each) / sum(caught["mean_36"])], ".3f")
    emerging(runs, 0.01)


def portland():
    """One forecast, for March 2017, serves every horizon. Each offence is the other's only leading indicator."""
    city, rows = data.portland()
    print(f"Portland, {NIJ_CELLS} cells of 250 ft: events caught, PAI and PEI*")
    for name, own in rows.items():
        history = city.history(own, {other: rows[other] for other in rows if other != name}, {})
        found = backtest.run(history, range(59, 60), 1, with_paper=False)
        chosen = {"default": found.forecasts["default"][-1], "all earlier events": history.counts.sum(axis=0)}
        for horizon, end in HORIZONS.items():
            days = np.array(["2017-03-01", end, end], "M8[D]").astype(int)
            seen = Lattice(city.lattice.share_inside, city.lattice.cell_m, days).count(city.events(own))[0]
            catches = {by: scores.Catch.of(one, seen, NIJ_CELLS, city.square_ft / 250**2) for by, one in chosen.items()}
            said = (
                f"{by} {one.caught:.1f}/{one.events:.0f}, {one.pai:.1f}, {one.pei:.3f}" for by, one in catches.items()
            )
            print(f"  {name} {horizon}: {'; '.join(said)}")


def main(argv):
    if set(argv) - {"speed", "st-louis", "portland"}:
        print(__doc__)
    elif not (ROOT / "st_louis").exists():
        print(f"Skipped: St. Louis is not in {ROOT}; set DMAP_REFERENCE_DATA to its folder.")
    else:
        rows = data.st_louis_rows()
        parts = {"speed": lambda: speed(rows), "st-louis": lambda: st_louis(rows), "portland": portland}
        with threadpool_limits(1):
            for name in argv or parts:
                parts[name]()
    return 0
