"""Lots that front the streets and overlap nothing, each with a house number and an address point."""

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.demo.city.plan import Plan
from dmap.demo.city.streets import Network

SETBACK_M = 9  # from the centre line to the lot
FRONTAGE_M = 20.25
DEPTHS_M = (40, 24)  # two frontages deep, so that a grid block fills exactly; shallow lots fill what is left
MARGIN_M = 0.3


def lay_lots(rng: np.random.Generator, plan: Plan, network: Network) -> tuple[NDArray, pl.DataFrame]:
    """Polygons, and their segment, number, along (0 to 1), x, y and block, in order along each street."""
    length = shapely.length(network.lines)
    numbers = ((network.segments["high"] - network.segments["low"]) // 2).to_numpy()
    count = np.clip((length - 2 * SETBACK_M) / FRONTAGE_M + 0.05, 0, numbers.clip(0) // 2).astype(int)
    segment = np.repeat(np.arange(len(count)), count)
    position = np.arange(len(segment)) - (np.cumsum(count) - count)[segment]
    width = (length[segment] - 2 * SETBACK_M) / count[segment]
    from_m = SETBACK_M + position * width
    (a, left_a), (b, left_b) = (
        _along(network.lines, segment, m) for m in (from_m + MARGIN_M, from_m + width - MARGIN_M)
    )

    side = np.tile([1, -1], len(segment))[:, None]
    segment, along, a, b, out_a, out_b = (
        np.repeat(each, 2, axis=0) for each in (segment, (from_m + width / 2) / length[segment], a, b, left_a, left_b)
    )
    a, b, out_a, out_b = a + SETBACK_M * side * out_a, b + SETBACK_M * side * out_b, side * out_a, side * out_b
    door = (a + b) / 2 + 5 * (out_a + out_b)
    rank = (rng.random(len(count)) - network.segments["arterial"].to_numpy())[segment]

    block = np.full(len(door), -1)
    found, inside = shapely.STRtree(shapely.points(door)).query(network.blocks, "contains")
    block[inside] = found
    waiting = (block >= 0) & ~shapely.contains_xy(plan.corridor, door)
    waiting &= ~shapely.contains_xy(shapely.union_all(network.parks), door)
    obstacles = np.array(
        [*shapely.buffer(network.lines, 6, cap_style="flat", join_style="mitre"), plan.outline.exterior]
    )
    polygons = np.full(len(door), None)
    for depth in DEPTHS_M:
        taken = polygons[~shapely.is_missing(polygons)]
        waiting[waiting] = _clear(shapely.points(door[waiting]), taken)
        rows = np.flatnonzero(waiting)
        shapes = np.asarray(shapely.polygons(np.stack([a, b, b + depth * out_b, a + depth * out_a], axis=1)[rows]))
        fits = _clear(shapes, np.r_[obstacles, taken]) & shapely.is_valid(shapes)
        fits[fits] = _first_come(shapes[fits], rank[rows[fits]])
        polygons[rows[fits]] = shapes[fits]
        waiting[rows[fits]] = False

    number = network.segments["low"].to_numpy()[segment] + 2 * np.rint(along * numbers[segment]).astype(int)
    lots = pl.DataFrame(
        {"segment": segment, "number": number + (side[:, 0] == 1), "along": along, "block": block}
    ).with_columns(x=door[:, 0], y=door[:, 1])
    built = ~shapely.is_missing(polygons)
    return polygons[built], lots.filter(built)


def _along(lines: NDArray, line: NDArray, distance_m: NDArray) -> tuple[NDArray, NDArray]:
    """The point at a distance along each line, and the unit vector to its left, smoothed over a few metres."""
    xy = shapely.get_coordinates(lines)
    travelled = np.r_[0, np.cumsum(np.linalg.norm(np.diff(xy, axis=0), axis=1))]
    vertices = shapely.get_num_coordinates(lines)
    at = travelled[np.cumsum(vertices) - vertices][line] + distance_m
    behind, here, ahead = (np.interp(at + step, travelled, xy[:, 0] + 1j * xy[:, 1]) for step in (-8, 0, 8))
    left = 1j * (ahead - behind) / np.abs(ahead - behind)
    return np.column_stack([here.real, here.imag]), np.column_stack([left.real, left.imag])


def _clear(shapes: NDArray, obstacles: NDArray) -> NDArray:
    clear = np.ones(len(shapes), bool)
    clear[shapely.STRtree(shapes).query(obstacles, "intersects")[1]] = False
    return clear


def _first_come(shapes: NDArray, rank: NDArray) -> NDArray:
    """Which shapes are placed, if each in order of rank takes its ground unless an earlier one has."""
    early, late = shapely.STRtree(shapes).query(shapes)
    ahead = (rank[early] < rank[late]) | ((rank[early] == rank[late]) & (early < late))
    early, late = early[ahead], late[ahead]
    clash = shapely.intersects(shapes[early], shapes[late])
    early, late = early[clash], late[clash]
    placed = np.ones(len(shapes), bool)
    while True:
        settled = np.bincount(late[placed[early]], minlength=len(shapes)) == 0
        if (settled == placed).all():
            return placed
        placed = settled
