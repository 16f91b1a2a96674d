"""Which areas are neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BANK_M = 10  # a barrier is widened by this, so that a line has a width and a border drawn along a bank lies in it
STRANDED_SHARE = 0.05  # of an area's land: a smaller piece across a barrier is a strip of the far bank


@dataclass(frozen=True, eq=False)
class Graph:
    """Areas are numbered from 0. An island is an area with no neighbour; it is never given one."""

    size: int
    edges: NDArray[np.int64]  # a row for each pair, the lower number first, sorted

    @classmethod
    def of(cls, size: int, pairs: ArrayLike) -> "Graph":
        """From pairs in any order. Repeats count once, and no area is its own neighbour."""
        low, high = np.sort(np.asarray(pairs, np.int64).reshape(-1, 2), axis=1).T
        return cls(size, np.column_stack(np.divmod(np.unique((low * size + high)[low != high]), max(size, 1))))

    @classmethod
    def of_lattice(cls, rows: int, columns: int) -> "Graph":
        """Rook neighbours, numbered row by row."""
        cell = np.arange(rows * columns).reshape(rows, columns)
        across, down = np.dstack([cell[:, :-1], cell[:, 1:]]), np.dstack([cell[:-1], cell[1:]])
        return cls.of(cell.size, np.vstack([across.reshape(-1, 2), down.reshape(-1, 2)]))

    @cached_property
    def degree(self) -> NDArray[np.int64]:
        return np.bincount(self.edges.ravel(), minlength=self.size)

    @property
    def islands(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.degree == 0)

    @cached_property
    def matrix(self) -> "csr_array":
        """Symmetric, of ones. Area i's neighbours are `indices[indptr[i]:indptr[i + 1]]`."""
        from scipy.sparse import csr_array

        rows, columns = np.vstack([self.edges, self.edges[:, ::-1]]).T
        return csr_array((np.ones(len(rows)), (rows, columns)), shape=(self.size, self.size))

    def components(self) -> NDArray:
        """For each area, the number of the connected group that it is in. An island is a group of its own."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.matrix, directed=False)[1]

    def among(self, kept: NDArray[np.bool_]) -> "Graph":
        """Only these areas, numbered afresh."""
        return Graph(int(kept.sum()), (np.cumsum(kept) - 1)[self.disconnecting(~kept).edges])

    def disconnecting(self, areas: NDArray[np.bool_]) -> "Graph":
        """The same areas, with these made islands."""
        return Graph(self.size, self.edges[~areas[self.edges].any(axis=1)])


def touching(shapes_m: NDArray, snap_m: float, corners: bool) -> Graph:
    """Areas that come within `snap_m` along a border (rook), or with `corners` anywhere (queen)."""
    pairs = shapely.STRtree(shapes_m).query(shapes_m, "dwithin", snap_m).T
    near = Graph.of(len(shapes_m), pairs)
    if corners:
        return near
    # Widened by s, two corners overlap by about 4 s², and a border of length L by at least s L.
    widened = shapely.buffer(shapes_m, snap_m, quad_segs=2)
    overlap = shapely.area(shapely.intersection(*widened[near.edges.T]))
    return Graph(near.size, near.edges[overlap > 10 * snap_m**2])


def within(shapes_m: NDArray, radius_m: float, most_pairs: int) -> Graph | None:
    """Areas whose centres are this close; None if they make more pairs than allowed."""
    from scipy.spatial import KDTree

    tree = KDTree(shapely.get_coordinates(shapely.centroid(shapes_m)))
    if tree.count_neighbors(tree, radius_m) > 2 * most_pairs + tree.n:
        return None
    return Graph.of(tree.n, tree.query_pairs(radius_m, output_type="ndarray"))


def dry_land(shapes_m: NDArray, barriers_m: NDArray) -> NDArray:
    """The areas with the barriers taken out, so that those which met only across one no longer touch."""
    widened = shapely.buffer(barriers_m, BANK_M, quad_segs=2)
    areas, barriers = shapely.STRtree(widened).query(shapes_m, "intersects")
    land = shapes_m.copy()
    for area in np.unique(areas):
        barrier = shapely.union_all(widened[barriers[areas == area]])
        pieces = shapely.get_parts(shapely.difference(shapes_m[area], barrier))
        sizes = shapely.area(pieces)
        stranded = (sizes < STRANDED_SHARE * sizes.sum()) & shapely.dwithin(pieces, barrier, 0.01)
        land[area] = shapely.union_all(pieces[~stranded])
    return land


def not_crossing(graph: Graph, shapes_m: NDArray, barriers_m: NDArray) -> Graph:
    """Without the links whose straight line from centre to centre meets a barrier."""
    lines = np.asarray(shapely.linestrings(shapely.get_coordinates(shapely.centroid(shapes_m))[graph.edges]))
    return Graph(graph.size, np.delete(graph.edges, shapely.STRtree(barriers_m).query(lines, "intersects")[0], axis=0))
