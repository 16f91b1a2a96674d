"""Gi* beside esda's, and the Knox test on St. Louis. Times are CPU seconds of this process."""

import statistics
import time
import warnings

import numpy as np
import polars as pl

from analysis import displacement, hotspots
from tests.reference_data import ROOT

FOOT_M = 0.3048
CELL_M = 500 * FOOT_M


def st_louis(count):
    """The last located events: x and y in metres, the day, and a number for each distinct point."""
    rows = pl.read_csv(ROOT / "st_louis" / "crimes_2008_2018.csv.gz", infer_schema=False)
    rows = rows.select(
        x=pl.col("XCoord").cast(float, strict=False) * FOOT_M,
        y=pl.col("YCoord").cast(float, strict=False) * FOOT_M,
        day=pl.col("DateOccur").str.extract(r"^(\S+)").str.to_date("%m/%d/%Y", strict=False).cast(pl.Int32),
        count=pl.col("Count").cast(int, strict=False),
    )
    last = rows.drop_nulls().filter(pl.col("x") > 0, pl.col("y") > 0, pl.col("count") > 0).sort("day").tail(count)
    x, y, day = (last[name].to_numpy() for name in ("x", "y", "day"))
    return x, y, day, np.unique(x + 1j * y, return_inverse=True)[1]


def timed(work, repeats):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return statistics.median(times), result


def gi_star(x, y):
    from esda import G_Local
    from libpysal.weights import lat2W

    counts = np.histogram2d(y, x, [np.arange(each.min(), each.max() + CELL_M, CELL_M) for each in (y, x)])[0]
    ours, found = timed(lambda: hotspots.gi_star(counts, np.ones(counts.shape)), 9)
    print(f"Gi* on {counts.size:,} cells of 500 ft, with exact tails and false-discovery control: {ours:.4f} s")
    weights = lat2W(*counts.shape, rook=False)
    for permutations in (0, 999):

        def peer(permutations=permutations):
            with warnings.catch_warnings(action="ignore"):
                return G_Local(counts.ravel(), weights, "B", permutations, star=True, n_jobs=1, seed=1)

        peer()  # compiles
        theirs, result = timed(peer, 3)
        gap = np.abs(result.Zs - found.z.ravel()).max()
        print(
            f"  esda, {permutations} permutations, weights built beforehand: {theirs:.3f} s, "
            f"{theirs / ours:,.0f} times as long; z differs by at most {gap:.0e}"
        )


def near_repeats(x, y, day, address):
    from analysis import knox

    edges = np.arange(1, 5) * 200 * FOOT_M, np.arange(1, 5) * 7
    start, _ = timed(lambda: knox.knox(x[:9], y[:9], day[:9], address[:9], *edges, 9, 1), 1)
    seconds, found = timed(lambda: knox.knox(x, y, day, address, *edges, 999, 1), 3)
    print(
        f"Knox on {len(x):,} events, {knox.close_pairs(x, y, edges[0][-1]):,} pairs within 800 ft, to 28 days, "
        f"999 permutations: {seconds:.2f} s (target 10), and {start:.2f} s to compile or load; "
        f"same-address ratio in the first week {found.ratio[0, 0]:.2f}"
    )


def placebos(x, y, day, rng):
    """Operations that never were: how often each is said to have lowered crime. The nominal rate is 2.5%."""
    from scipy.spatial import KDTree

    print("Verdicts of fell or moved, for 1,000 circles of 200 m with no operation, against the rest of the city:")
    tree = KDTree(np.column_stack([x, y]))
    for days, step in ((28, 7), (91, 7), (182, 14)):
        published = cautious = 0
        for _ in range(1000):
            start = rng.integers(np.quantile(day, 0.05) + days, day.max() - 30 - days)
            centre = tree.data[rng.choice(np.flatnonzero(abs(day[::20] - start) > days)) * 20]
            edges = np.arange(start - days, start + days + 1, step)
            target, near, whole = (
                np.diff(np.searchsorted(day[chosen], edges)).reshape(2, -1)
                for chosen in (*(tree.query_ball_point(centre, r, return_sorted=True) for r in (200, 600)), slice(None))
            )
            rest = whole - near
            counts = (displacement.Counts(*each.sum(axis=1)) for each in (target, rest))
            effect = displacement.against_trend(*counts, displacement.dispersion(target[0], rest[0]))
            published, cautious = published + (effect.z < -1.96), cautious + effect.fell
        print(f"  {days} days each side: {cautious / 1000:.1%}; with the published error {published / 1000:.1%}")


def main(argv):
    if {"-h", "--help"} & set(argv):
        print(__doc__)
    elif not (ROOT / "st_louis").exists():
        print(f"Skipped: St. Louis is not in {ROOT}; set DMAP_REFERENCE_DATA to its folder.")
    else:
        events = st_louis(50_000)
        gi_star(*events[:2])
        near_repeats(*events)
        placebos(*st_louis(500_000)[:3], np.random.default_rng(1))
    return 0
