"""Street segments joined into lines, and ranked. Street files agree on no column for this, so shape decides."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

MINOR, SECONDARY, MAJOR = 0, 1, 2
JOG_M = 70  # a street that jumps this far at a crossing, or has two carriageways, is still one street
STEP_M = 60
# For each rank: the shortest run, and how far apart parallel streets of that rank or higher must be.
RANKS = ((MAJOR, 2000, 900), (SECONDARY, 900, 330))


def joined(segments: NDArray, names: NDArray) -> tuple[NDArray, NDArray]:
    """The longest lines that segments of one name make, and their names."""
    distinct, owner = np.unique(names, return_inverse=True)
    order = np.argsort(owner, kind="stable")
    merged = shapely.line_merge(shapely.multilinestrings(segments[order], indices=owner[order]))
    lines, owner = shapely.get_parts(merged, return_index=True)
    return lines, distinct[owner]


def ranks(lines: NDArray, names: NDArray) -> NDArray:
    """Lines are in metres. Streets that run furthest unbroken rank first, unless a longer one runs alongside.

    Side streets stop at rivers, railways and motorways, and through streets do not. The spacing keeps a grid, in
    which all streets are long, from being all major.
    """
    result = np.full(len(lines), MINOR)
    runs = _runs(lines, names)
    order = np.argsort(runs, kind="stable")
    whole = np.asarray(shapely.multilinestrings(lines[order], indices=runs[order]))
    west, south, east, north = shapely.bounds(whole).T
    reach = np.hypot(east - west, north - south)
    reach[runs[names == ""]] = 0
    samples = {run: _samples(whole[run]) for run in np.argsort(-reach, kind="stable") if reach[run] >= RANKS[-1][1]}
    ranked: dict[int, int] = {}
    for rank, shortest, apart in RANKS:
        taken: set[tuple[int, ...]] = set()
        for run in [*ranked, *(run for run in samples if run not in ranked and reach[run] >= shortest)]:
            cells = [tuple(cell) for cell in (samples[run] // (apart / 3, apart / 3, 1)).astype(int).tolist()]
            if run in ranked or sum(cell in taken for cell in cells) < 0.45 * len(cells):
                ranked.setdefault(run, rank)
                taken.update(near for cell in set(cells) for near in _alongside(*cell))
    for run, rank in ranked.items():
        result[runs == run] = rank
    return result


def _runs(lines: NDArray, names: NDArray) -> NDArray:
    """Number the groups of lines that share a name and whose ends nearly meet."""
    ends = shapely.get_coordinates(np.r_[shapely.get_point(lines, 0), shapely.get_point(lines, -1)])
    stems = [_without_direction(name) or str(index) for index, name in enumerate(names)]
    apart = np.tile(np.unique(stems, return_inverse=True)[1], 2) * 10.0 * JOG_M
    first, second = KDTree(np.column_stack([ends, apart])).query_pairs(JOG_M, output_type="ndarray").T % len(lines)
    touching = coo_array((np.ones(len(first)), (first, second)), shape=(len(lines), len(lines)))
    return connected_components(touching, directed=False)[1]


def _without_direction(name: str) -> str:
    """N 27th St carries on as S 27th St."""
    return " ".join(
        word for word in name.upper().split() if word not in ("N", "S", "E", "W", "NORTH", "SOUTH", "EAST", "WEST")
    )


def _samples(run: shapely.MultiLineString) -> NDArray:
    """Points along a run, each with its heading as one of eight."""
    step = max(STEP_M, run.length / 2000)
    along = np.arange(step / 2, run.length - 5, step)
    here, ahead = (shapely.get_coordinates(shapely.line_interpolate_point(run, along + on)) for on in (0, 5))
    heading = np.round(np.arctan2(*(ahead - here).T) / np.pi * 8) % 8
    return np.column_stack([here, heading])


def _alongside(x: int, y: int, heading: int) -> list[tuple[int, ...]]:
    return [(x + dx, y + dy, (heading + turn) % 8) for dx in range(-2, 3) for dy in range(-2, 3) for turn in (-1, 0, 1)]
