"""Streets cut into segments with address ranges, the blocks between them, and the parks."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.demo.city.plan import OVERSHOOT_M, Plan


@dataclass(frozen=True)
class Network:
    lines: NDArray  # one per segment, drawn towards the higher numbers
    segments: pl.DataFrame  # street, direction, name, suffix, label, arterial, low, high (even; the left side adds 1)
    blocks: NDArray  # polygons that tile the city
    parks: NDArray


def build_network(rng: np.random.Generator, plan: Plan, size: float) -> Network:
    parts, owner = shapely.get_parts([street.built for street in plan.streets], return_index=True)
    # Blocks also end at the city limits and in mid river, and the banks are cut wherever an arterial reaches them.
    banks = plan.corridor.buffer(OVERSHOOT_M) & plan.outline
    cuts = [each.line & banks for each in plan.streets if each.arterial and each.direction]
    edges = [plan.outline.exterior, plan.river & plan.outline.buffer(1), *cuts]
    pieces = shapely.get_parts(shapely.union_all([*parts, *edges]))
    middles = shapely.line_interpolate_point(pieces, 0.5, normalized=True)
    piece, part = shapely.STRtree(parts).query(middles, "dwithin", distance=1e-4)
    street = np.full(len(pieces), -1)
    street[piece] = owner[part]

    gaps = np.array([each.gaps for each in plan.streets] + [0])[street]
    kept = (rng.random(len(pieces)) >= gaps) | (shapely.length(pieces) < 60)
    blocks = shapely.get_parts(shapely.polygonize(pieces[kept]))
    shapely.prepare(plan.outline)
    blocks = blocks[shapely.contains(plan.outline, shapely.point_on_surface(blocks))]
    parks = _parks(rng, plan, blocks, size)

    kept &= street >= 0
    kept[shapely.STRtree(middles).query(shapely.buffer(parks, -1), "contains")[1]] = False
    kept[kept] = _connected(pieces[kept])
    return Network(*_number(plan, pieces[kept], street[kept]), blocks, parks)


def junctions(lines: NDArray) -> tuple[NDArray, NDArray]:
    """The distinct end points of the lines, and for each line which of them it starts and ends at."""
    xy = shapely.get_coordinates(lines)
    last = np.cumsum(shapely.get_num_coordinates(lines)) - 1
    ends = xy[np.column_stack([np.r_[0, last[:-1] + 1], last])]
    points, index = np.unique(ends[..., 0] + 1j * ends[..., 1], return_inverse=True)
    return np.column_stack([points.real, points.imag]), index.reshape(-1, 2)


def _connected(lines: NDArray) -> NDArray:
    """Which lines can be driven to from the main network, and are more than a stub."""
    points, ends = junctions(lines)
    group = np.arange(len(points))
    while (group[ends[:, 0]] != group[ends[:, 1]]).any():
        np.minimum.at(group, ends, group[ends[:, ::-1]])
        group = group[group]
    stub = (np.bincount(ends.ravel())[ends] == 1).any(axis=1) & (shapely.length(lines) < 25)
    return (group[ends[:, 0]] == np.bincount(group).argmax()) & ~stub


def _parks(rng: np.random.Generator, plan: Plan, blocks: NDArray, size: float) -> NDArray:
    """Clumps of whole blocks that no arterial crosses."""
    centres = shapely.get_coordinates(shapely.centroid(blocks))
    arterials = shapely.multilinestrings(shapely.get_parts([each.built for each in plan.streets if each.arterial]))
    shapely.prepare(np.array([arterials, plan.corridor]))
    free = ~shapely.contains(plan.corridor, shapely.point_on_surface(blocks))
    free &= np.linalg.norm(centres - plan.downtown, axis=1) > 0.2 * plan.radius_m
    parks = []
    for rank in range(round(3 + 13 * size)):
        seed = rng.choice(np.flatnonzero(free & (shapely.area(blocks) > 9000)))
        away = np.linalg.norm(centres - centres[seed], axis=1)
        near = np.flatnonzero(free & (away < (330, 120, 210, 60, 120)[rank % 5] * min(1, 0.4 + size)))
        sightlines = shapely.linestrings(np.stack([centres[near], np.broadcast_to(centres[seed], (len(near), 2))], 1))
        near = near[~shapely.intersects(arterials, sightlines) | (near == seed)]
        parks.append(max(shapely.get_parts(shapely.union_all(blocks[near])), key=shapely.area))
        free &= away > 450 * min(1, 0.4 + size)
    return np.array(parks)


def _number(plan: Plan, lines: NDArray, street: NDArray) -> tuple[NDArray, pl.DataFrame]:
    whole = np.array([each.line for each in plan.streets])[street]
    start, end = (shapely.line_locate_point(whole, shapely.get_point(lines, at)) for at in (0, -1))
    lines = np.where(start > end, shapely.reverse(lines), lines)
    hundred_m = np.array([each.hundred_m for each in plan.streets])[street]
    low, high = (100 + 2 * np.rint(50 * m / hundred_m).astype(int) for m in np.sort([start, end], axis=0))
    order = np.lexsort((low, street))
    streets = pl.DataFrame(
        [(each.direction, each.name, each.suffix, each.arterial) for each in plan.streets],
        schema=["direction", "name", "suffix", "arterial"],
        orient="row",
    ).with_columns(label=pl.format("{} {} {}", "direction", "name", "suffix").str.strip_chars())
    return lines[order], streets[street].with_columns(street=street, low=low, high=high - 2)[order]


def corners(network: Network) -> tuple[pl.DataFrame, NDArray]:
    """Each junction's x, y and two streets (null unless those two meet only there), and each segment's junctions."""
    points, ends = junctions(network.lines)
    named = (
        network.segments[np.repeat(np.arange(len(ends)), 2)]
        .with_columns(junction=ends.ravel())
        .unique(["junction", "name"], keep="first", maintain_order=True)
        .select("junction", "name", "label")
    )
    pairs = (
        named.join(named, on="junction", suffix="_cross")
        .filter(pl.col("name") < pl.col("name_cross"))
        .filter(pl.len().over("name", "name_cross") == 1)
        .sort("junction", "name", "name_cross")
        .unique("junction", keep="first")
        .select("junction", first="label", second="label_cross")
    )
    table = pl.DataFrame({"junction": np.arange(len(points)), "x": points[:, 0], "y": points[:, 1]})
    return table.join(pairs, on="junction", how="left", maintain_order="left"), ends
