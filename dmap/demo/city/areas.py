"""Districts, beats and tracts: groups of whole blocks on one bank of the river, so that their edges follow streets."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from dmap.demo.city.plan import SECTION_M, Plan


@dataclass(frozen=True)
class AreaLayer:
    names: list[str]
    polygons: NDArray
    of_block: NDArray


def draw_areas(plan: Plan, blocks: NDArray, lots_in_block: NDArray, size: float) -> dict[str, AreaLayer]:
    centres = shapely.get_coordinates(shapely.centroid(blocks))
    course = shapely.get_coordinates(plan.river)
    north = shapely.Polygon([*course, (course[-1, 0], 1e6), (course[0, 0], 1e6)])
    bank = shapely.contains_xy(north, shapely.get_coordinates(shapely.point_on_surface(blocks))).astype(int)
    neighbours, grain = _neighbours(blocks), _grain(blocks)

    def divide(parent: NDArray, count: int) -> NDArray:
        area = np.zeros(len(blocks), int)
        groups = []
        for each in np.unique(parent):
            rows = np.flatnonzero(parent == each)
            share = lots_in_block[rows].sum() / lots_in_block.sum()
            groups += _bisect(rows, centres, grain, lots_in_block, max(1, round(count * share)))
        for index, rows in enumerate(groups):
            area[rows] = index
        return _join_strays(area, parent, neighbours, lots_in_block)

    def layer(names: list[str], area: NDArray) -> AreaLayer:
        polygons = [shapely.coverage_union_all(blocks[area == index]) for index in range(len(names))]
        return AreaLayer(names, shapely.make_valid(polygons, method="structure"), area)

    district = divide(bank, max(2, round(4 * size**0.4)))
    beat = divide(district, max(5, round(18 * size**0.7)))
    tract = divide(bank, max(9, round(50 * size**0.85)))
    home = district[np.unique(beat, return_index=True)[1]]
    return {
        "districts": layer([f"District {index + 1}" for index in range(district.max() + 1)], district),
        "beats": layer([f"{d + 1}{chr(65 + (home[:i] == d).sum())}" for i, d in enumerate(home)], beat),
        # No state has the code 99, so these are nobody's real tracts.
        "tracts": layer([f"99001{index + 101:04}00" for index in range(tract.max() + 1)], tract),
    }


def _neighbours(blocks: NDArray) -> NDArray:
    """Pairs of blocks that share an edge, both ways round."""
    rings, owner = shapely.get_rings(blocks, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge = ring[1:] == ring[:-1]
    middles, block = (xy[1:] + xy[:-1])[is_edge], owner[ring[1:][is_edge]]
    order = np.lexsort((middles[:, 0], middles[:, 1]))
    shared = (np.diff(middles[order], axis=0) == 0).all(axis=1)
    pairs = np.array([block[order][:-1][shared], block[order][1:][shared]])
    return np.hstack([pairs, pairs[::-1]])


def _grain(blocks: NDArray) -> NDArray:
    """Which way each block is turned: four times its angle, as a unit complex number, so that right angles agree."""
    rings = shapely.get_exterior_ring(shapely.oriented_envelope(blocks))
    side = (
        shapely.get_coordinates(shapely.get_point(rings, 1)) - shapely.get_coordinates(shapely.get_point(rings, 0))
    ).T
    return np.exp(4j * np.arctan2(side[1], side[0]))


def _bisect(rows: NDArray, centres: NDArray, grain: NDArray, weight: NDArray, count: int) -> list[NDArray]:
    """Cut across the longer side, again and again: along an arterial if one is near the middle, else a local street."""
    if count == 1:
        return [rows]
    xy, share = centres[rows], weight[rows] / weight[rows].sum()
    axis = xy.std(axis=0).argmax()
    first = _up_to_share(xy[:, axis] // SECTION_M[axis], share, 0.5)
    wanted = share[first].sum() * count
    if not (0.25 * count < wanted < 0.75 * count and abs(wanted - round(wanted)) < 0.15 * count):
        turned = (xy[:, 0] + 1j * xy[:, 1]) * np.exp(-0.25j * np.angle(share @ grain[rows]))
        position = max(turned.real, turned.imag, key=np.std)
        first = _up_to_share(position // 25, share, count // 2 / count)
    if not weight[rows[first]].any() or not weight[rows[~first]].any():
        return [rows]
    here = min(max(1, round(share[first].sum() * count)), count - 1)
    return _bisect(rows[first], centres, grain, weight, here) + _bisect(
        rows[~first], centres, grain, weight, count - here
    )


def _up_to_share(position: NDArray, share: NDArray, wanted: float) -> NDArray:
    """The blocks up to the position that comes closest to holding the wanted share."""
    step = np.unique(position, return_inverse=True)[1]
    return step <= np.abs(np.cumsum(np.bincount(step, share)) - wanted).argmin()


def _join_strays(area: NDArray, parent: NDArray, neighbours: NDArray, weight: NDArray) -> NDArray:
    """Give blocks that are cut off from the body of their area to an area that they touch."""
    a, b = neighbours[:, area[neighbours[0]] == area[neighbours[1]]]
    piece = np.arange(len(area))
    while (piece[a] != piece[b]).any():
        np.minimum.at(piece, a, piece[b])
        piece = piece[piece]
    heft = np.bincount(piece, weight)[piece]
    heaviest = np.zeros(area.max() + 1)
    np.maximum.at(heaviest, area, heft)
    stray, area = heft < heaviest[area], area.copy()
    a, b = neighbours[:, parent[neighbours[0]] == parent[neighbours[1]]]
    while (edge := stray[a] & ~stray[b]).any():
        area[a[edge]] = area[b[edge]]
        stray[a[edge]] = False
    return area
