"""Square cells over the jurisdiction. Their edges lie on whole multiples of their size in the local projection, so the
same size gives the same cells whatever the records, and whenever it is asked for."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.agency.projection import METRES_IN, Floats, Projection
from dmap.errors import Refusal
from dmap.geobase import jurisdiction

MOST_CELLS = 1_000_000  # in the rectangle around the jurisdiction
SMALLEST_M, LARGEST_M = 10, 50_000
ROUND_SIZES = [step * 10**power for power in range(1, 6) for step in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)]


@dataclass(frozen=True, eq=False)
class Grid:
    """Arrays over it are indexed [row, column] from the south-west. A cell's number is its place when flattened."""

    cell_m: float
    west_m: float
    south_m: float
    share_inside: Floats  # of each cell, within the jurisdiction; 0 reads "no data"
    local: Projection

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.share_inside.shape
        return rows, columns

    @property
    def inside(self) -> NDArray[np.bool_]:
        return self.share_inside > 0

    def position(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Floats, Floats]:
        """Row and column with their fractions: the first cell's centre is at 0.5, 0.5."""
        return (np.asarray(y_m) - self.south_m) / self.cell_m, (np.asarray(x_m) - self.west_m) / self.cell_m

    def cell_of(self, x_m: ArrayLike, y_m: ArrayLike) -> NDArray[np.intp]:
        """Each point's cell; -1 if it is NaN, or in no cell that touches the jurisdiction."""
        (row, column), (rows, columns) = np.floor(self.position(x_m, y_m)), self.shape
        on_grid = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        cell = np.where(on_grid, row * columns + column, 0).astype(np.intp)
        return np.where(on_grid & (self.share_inside.flat[cell] > 0), cell, -1)

    def centres_m(self, cells: ArrayLike) -> tuple[Floats, Floats]:
        row, column = np.divmod(cells, self.shape[1])
        return self.west_m + (column + 0.5) * self.cell_m, self.south_m + (row + 0.5) * self.cell_m

    def centres(self, cells: ArrayLike) -> tuple[Floats, Floats]:
        """Longitude and latitude."""
        return self.local.to_degrees(*self.centres_m(cells))

    def squares_m(self, cells: ArrayLike) -> NDArray:
        row, column = np.divmod(cells, self.shape[1])
        x, y = (
            [start + (at + end) * self.cell_m for end in (0, 1)]
            for start, at in [(self.west_m, column), (self.south_m, row)]
        )
        return np.asarray(shapely.box(x[0], y[0], x[1], y[1]))

    def squares(self, cells: ArrayLike) -> NDArray:
        """As polygons in longitude and latitude."""
        return self.local.shapes_to_degrees(self.squares_m(cells))

    def within(self, part_m: BaseGeometry) -> "Grid":
        """The same cells, with this part of the jurisdiction in place of the whole."""
        in_cells = shapely.transform(polygons(part_m), lambda xy: (xy - [self.west_m, self.south_m]) / self.cell_m)
        return replace(self, share_inside=_shares(in_cells, *self.shape))


def of(cell_m: float, agency: Agency | None = None) -> Grid:
    """The grid of this cell size. Its arrays are shared, and cannot be written to."""
    agency = agency or Agency.current()
    local, ground = _ground(agency)
    if not SMALLEST_M <= cell_m <= LARGEST_M or _box_cells(ground, cell_m) > MOST_CELLS:
        smallest = next(size for size in _round_sizes_m(agency) if _box_cells(ground, size) <= MOST_CELLS)
        given, low, high = (projection.show_length(size, agency) for size in (cell_m, smallest, LARGEST_M))
        raise Refusal(f"Cells of {given} do not suit this jurisdiction. Give a size from {low} to {high}.")
    return _laid(local, ground, cell_m)


def suited(most_inside: int, smallest_m: float = SMALLEST_M, agency: Agency | None = None) -> Grid:
    """The finest grid of a round size, in the agency's units, with at most about this many cells inside."""
    agency = agency or Agency.current()
    ground = _ground(agency)[1]
    fitting = (
        size
        for size in _round_sizes_m(agency)
        if size >= smallest_m and ground.area / size**2 <= most_inside and _box_cells(ground, size) <= MOST_CELLS
    )
    return of(next(fitting, LARGEST_M), agency)


def rounded_m(metres: float, agency: Agency) -> float:
    """The nearest length that is a round figure in the agency's units."""
    return min(_round_sizes_m(agency), key=lambda size: abs(size - metres))


def ground_m(agency: Agency) -> BaseGeometry:
    """The jurisdiction, in the local projection."""
    return _ground(agency)[1]


def polygons(shape: BaseGeometry) -> BaseGeometry:
    """Repaired, and without the lines and points that an intersection can leave."""
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape, method="structure", keep_collapsed=False)))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def _round_sizes_m(agency: Agency) -> list[float]:
    unit_m = METRES_IN[projection.unit_of(agency)]
    return [size * unit_m for size in ROUND_SIZES if SMALLEST_M <= size * unit_m <= LARGEST_M]


def _ground(agency: Agency) -> tuple[Projection, BaseGeometry]:
    if (shape := jurisdiction.current()) is None:
        raise Refusal("There is no jurisdiction to lay a grid over. Import a boundary, a geobase or located records.")
    local = projection.local(agency)
    return local, _projected(local, shape.wkb)


@lru_cache(2)
def _projected(local: Projection, wkb: bytes) -> BaseGeometry:
    return polygons(local.shape_to_metres(shapely.from_wkb(wkb)))


def _edges(ground: BaseGeometry, cell_m: float) -> tuple[NDArray, NDArray]:
    """The south-west corner, in cells from the projection's centre, and the numbers of columns and rows."""
    low, high = np.floor(np.reshape(ground.bounds, (2, 2)) / cell_m).astype(int)
    return low, high - low + 1


def _box_cells(ground: BaseGeometry, cell_m: float) -> int:
    return int(_edges(ground, cell_m)[1].prod())


@lru_cache(8)
def _laid(local: Projection, ground: BaseGeometry, cell_m: float) -> Grid:
    corner, (columns, rows) = _edges(ground, cell_m)
    share = _shares(shapely.transform(ground, lambda points: points / cell_m - corner), rows, columns)
    share.flags.writeable = False
    return Grid(cell_m, float(corner[0] * cell_m), float(corner[1] * cell_m), share, local)


def _shares(shape: BaseGeometry, rows: int, columns: int) -> Floats:
    """Of each unit square, the share inside a shape that lies within them all."""
    # The area west of an edge, summed around a ring, is the ring's area (Green's theorem); so too within each cell.
    start, end = _pieces(shape)
    middle, rise = (start + end) / 2, end[:, 1] - start[:, 1]
    column, row = np.floor(middle).clip(0, [columns - 1, rows - 1]).astype(np.intp).T
    whole, part = (
        np.bincount(row * columns + column, amount, rows * columns).reshape(rows, columns)
        for amount in (rise, rise * (middle[:, 0] - column))
    )
    return (np.cumsum(whole[:, ::-1], axis=1)[:, ::-1] - whole + part).round(6).clip(0, 1) + 0.0


def _pieces(shape: BaseGeometry) -> tuple[Floats, Floats]:
    """The shape's edges, with the inside on their left, cut wherever x or y is a whole number."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    points, ring = shapely.get_coordinates(shapely.segmentize(rings, 0.9), return_index=True)
    start, end = points[:-1][ring[:-1] == ring[1:]], points[1:][ring[:-1] == ring[1:]]
    crosses, step = np.floor(start) != np.floor(end), end - start
    cuts = np.divide(np.floor(np.maximum(start, end)) - start, step, out=np.ones_like(step), where=crosses)
    stops = [start, *(start + step * cut[:, None] for cut in np.sort(cuts, axis=1).T), end]
    return np.concatenate(stops[:-1]), np.concatenate(stops[1:])
