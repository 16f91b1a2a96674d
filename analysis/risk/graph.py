"""The neighbour graph, arranged once so that a matrix with its pattern can be factored thousands of times."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Indexes = NDArray[np.uint32]  # unsigned, so that compiled code need not look for negative ones
MOST_UPDATES = 20_000_000  # in one factoring; a map of 10,000 areas needs about half of this


class TooDense(ValueError):
    """The areas have far more neighbours than areas on a map can."""


class Pattern(NamedTuple):
    """Where L has entries below its diagonal in L D L', column by column."""

    starts: Indexes
    rows: Indexes
    targets: Indexes  # the entry that each pair of entries in a column updates, in the order of elimination
    edge_entries: Indexes
    edges: Indexes
    component: Indexes


@dataclass(frozen=True)
class Graph:
    order: NDArray[np.int64]  # the areas, as they are numbered in the pattern
    pattern: Pattern
    components: int


def arranged(areas: int, edges: NDArray) -> Graph:
    pairs = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]], axis=1), axis=0)
    order, later = _minimum_degree(areas, pairs)
    place = np.argsort(order)
    columns = [np.sort(place[list(others)]) for others in later]
    keys = np.concatenate([column * areas + rows for column, rows in enumerate(columns)])
    filled = np.concatenate([(rows[:, None] * areas + rows)[rows[:, None] < rows] for rows in columns])
    pairs = np.sort(place[pairs], axis=1)
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(areas, areas))
    components, component = connected_components(links, directed=False)
    parts = (
        np.cumsum([0, *map(len, columns)]),
        keys % areas,
        np.searchsorted(keys, filled),
        np.searchsorted(keys, pairs[:, 0] * areas + pairs[:, 1]),
        pairs,
        component,
    )
    return Graph(np.array(order), Pattern(*(np.ascontiguousarray(part, np.uint32) for part in parts)), components)


def _minimum_degree(areas: int, pairs: NDArray) -> tuple[list[int], list[set[int]]]:
    """An order of elimination that keeps the factor sparse, and each area's neighbours when its turn comes."""
    near: dict[int, set[int]] = {area: set() for area in range(areas)}
    for one, other in pairs.tolist():
        near[one].add(other)
        near[other].add(one)
    waiting = sorted((len(others), area) for area, others in near.items())
    order, later, updates = [], [], 0
    while waiting:
        degree, area = heapq.heappop(waiting)
        if area not in near or degree != len(near[area]):
            continue
        if (updates := updates + degree * (degree - 1) // 2) > MOST_UPDATES:
            raise TooDense
        others = near.pop(area)
        for other in others:
            near[other] |= others
            near[other] -= {area, other}
            heapq.heappush(waiting, (len(near[other]), other))
        order.append(area)
        later.append(others)
    return order, later
