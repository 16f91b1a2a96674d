"""The adaptive filters beside MGWR, and the dissertation's Monte Carlo table. Times are CPU seconds on one thread."""

import argparse
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.adaptive import additive, percentage
from tests.analysis import lattices


def timed(work, *arguments, **options):
    began = time.process_time()
    result = work(*arguments, **options)
    return result, time.process_time() - began


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def mgwr(case, side):
    """Adaptive bisquare, by AICc, on standardised data and with no inference. A lower least bandwidth helps it."""
    from mgwr.sel_bw import Sel_BW

    x, y = case.x, case.y
    cells = np.indices((side, side)).reshape(2, -1).T.astype(float)
    search = Sel_BW(cells, ((y - y.mean()) / y.std())[:, None], (x - x.mean(0)) / x.std(0), multi=True, n_jobs=1)
    with warnings.catch_warnings(action="ignore"):
        search.search(multi_bw_min=[6])
    slopes = search.params[:, 1:] * y.std() / x.std(0)
    return np.column_stack([y.mean() + y.std() * search.params[:, 0] - slopes @ x.mean(0), slopes])


FILTERS = {
    "WSAF, default": lambda c: percentage.fit(c.x, c.y, c.graph, from_differences=True, whole_grid=False),
    "WSAF, as published": lambda c: percentage.fit(c.x, c.y, c.graph),
    "SAF, as published": lambda c: percentage.fit(c.x, c.y, c.graph, percentage.Rules(weighted=False)),
    "Additive": lambda c: additive.fit(c.x, c.y, c.graph, is_count=False),
}


def beside_mgwr(kind, seeds, side):
    at, rows = int(kind == "linear"), {}
    for seed in seeds:
        case = lattices.continuous(kind, seed, side)
        runs = {name: timed(lambda fit=fit, case=case: fit(case).coefficients) for name, fit in FILTERS.items()}
        for name, (found, seconds) in ({"MGWR": timed(mgwr, case, side)} | runs).items():
            rows.setdefault(name, []).append((rmse(found[:, at], case.truth[:, at]), seconds))
    print(f"\n{side}x{side} {kind}, median of seeds {list(seeds)}: RMSE of b{at}, and CPU seconds")
    peer = np.median(rows["MGWR"], axis=0)
    for name, (error, seconds) in ((name, np.median(found, axis=0)) for name, found in rows.items()):
        beside = f"{error / peer[0]:.2f} of MGWR's error, at {peer[1] / seconds:,.0f} times its speed"
        print(f"{name:20}{error:7.3f}{seconds:9.3f} s   {beside}")
    print(
        "By seed, the default's share of MGWR's error:", np.divide(rows["WSAF, default"], rows["MGWR"])[:, 0].round(2)
    )


def large():
    print("\n10,000 cells, ten predictors (target: under 20 s)")
    step, counts = lattices.continuous("step", 0, 100, 10), lattices.counts("slope", 0, 100, 10)
    for name in ("Additive", "WSAF, default"):
        found, seconds = timed(FILTERS[name], step)
        print(f"{name:20}{seconds:6.1f} s, RMSE of b0 {rmse(found.coefficients[:, 0], step.truth[:, 0]):.2f}")
    found, seconds = timed(additive.fit, counts.x, counts.y, counts.graph, is_count=True)
    print(f"{'Additive, counts':20}{seconds:6.1f} s, RMSE of the rate {rmse(found.fitted, counts.truth):.2f}")


def of_counts():
    print("\n30x30 counts, median of 30: RMSE of the rate for one Poisson regression and the filter; share with no mu")
    for kind in lattices.COUNT_LIMITS:
        cases = [lattices.counts(kind, seed) for seed in range(30)]
        fits = [(additive.fit(case.x, case.y, case.graph, is_count=True), case.truth) for case in cases]
        errors = np.median([(rmse(one.overall_fitted, truth), rmse(one.fitted, truth)) for one, truth in fits], axis=0)
        print(f"{kind:10}{errors[0]:7.3f}{errors[1]:7.3f}{np.mean([not one.damping.any() for one, _ in fits]):6.0%}")


def monte_carlo():
    print("\n10x10, 100 replications: the paper, ours and the accepted range, for SAF and then WSAF")
    (saf, saf_gains), (wsaf, wsaf_gains) = lattices.monte_carlo(False), lattices.monte_carlo(True)
    for name, both in lattices.PAPER_AND_RANGE.items():
        cells = (
            f"{paper:6g}{ours:7.2f} {f'[{low}, {high}]':13}{'' if low <= round(ours, 6) <= high else 'OUT':4}"
            for (paper, low, high), ours in zip(both, (saf[name], wsaf[name]), strict=True)
        )
        print(f"{name:24}", *cells)
    for name in ("linear: b1 bias gain", "linear: y bias gain"):
        print(f"{name:24}{saf[name]:14.2f}{wsaf[name]:32.2f}")
    print(f"WSAF beats SAF on the step's intercept in {np.mean(wsaf_gains > saf_gains):.0%}")


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench wsaf", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="step surfaces to give MGWR, at up to a minute each")
    parser.add_argument("--smooth", action="store_true", help="also give it a smooth surface, where it is better")
    options = parser.parse_args(argv)
    small = lattices.counts("step", 0, 10)
    additive.fit(small.x, small.y, small.graph, is_count=True)  # loads the compiled code and statsmodels
    FILTERS["WSAF, default"](lattices.continuous("step", 0))
    with threadpool_limits(1):
        monte_carlo()
        of_counts()
        large()
        if options.seeds:
            beside_mgwr("step", range(options.seeds), 50)
        if options.smooth:
            beside_mgwr("linear", [0], 50)
