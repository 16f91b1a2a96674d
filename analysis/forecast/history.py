"""Events counted by period and cell: all that a forecast may learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse, special

YEAR_DAYS = 365.25
MONTH_DAYS = YEAR_DAYS / 12
SPILL_M = 90  # about a block: an event this near to a cell's edge says something of the cell beyond
LATE = 0.3  # the share of a period that counts as its last days


@dataclass(frozen=True)
class Events:
    """Places lie at a row and a column with their fractions, in a cell that is inside. Days count from 1970."""

    row: NDArray
    column: NDArray
    place: NDArray  # of each event, as an index into `row` and `column`
    day: NDArray
    count: NDArray


@dataclass(frozen=True, eq=False)
class Lattice:
    """The cells and the periods. Arrays over it are [period, cell], and hold only the cells that are inside."""

    share_inside: NDArray  # [row, column]
    cell_m: float
    edges: NDArray  # the first day of each past period, of the period to forecast, and of the one after

    @property
    def periods(self) -> int:
        """Those that are past."""
        return len(self.edges) - 2

    @property
    def period_days(self) -> float:
        return 7.0 if self.edges[1] - self.edges[0] == 7 else MONTH_DAYS

    def periods_in(self, months: float) -> int:
        return round(months * MONTH_DAYS / self.period_days)

    @property
    def middles(self) -> NDArray:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @cached_property
    def inside(self) -> NDArray:
        return self.share_inside > 0

    @cached_property
    def area(self) -> NDArray:
        return self.share_inside[self.inside]

    def on_grid(self, values: NDArray) -> NDArray:
        """[..., cell] as [..., row, column], with zeros outside."""
        grid = np.zeros((*values.shape[:-1], *self.inside.shape), values.dtype)
        grid[..., self.inside] = values
        return grid

    def next_door(self, values: NDArray) -> NDArray:
        """The sum over each cell's eight neighbours."""
        return (values @ self._neighbours).astype(values.dtype)

    @cached_property
    def _numbers(self) -> NDArray:
        """Of the cells, on the grid with one more cell on every side; -1 outside."""
        return np.pad(self.on_grid(np.arange(1, len(self.area) + 1)), 1) - 1

    @cached_property
    def _neighbours(self) -> sparse.csr_array:
        row, column = np.nonzero(self.inside)
        steps = [step for step in product(range(3), repeat=2) if step != (1, 1)]
        other = np.array([self._numbers[row + up, column + right] for up, right in steps])
        pairs = np.nonzero(other >= 0)[1], other[other >= 0]
        return sparse.csr_array((np.ones(len(pairs[0])), pairs), (len(row), len(row)))

    @cached_property
    def _used(self) -> tuple[tuple[int, ...], tuple[int, ...], NDArray]:
        """The rows and the columns that have a cell inside, and `inside` on those alone.

        One beat's cells, or a town's two distant parts, would otherwise cost as much as the whole grid around them.
        """
        rows, columns = (np.flatnonzero(self.inside.any(axis=axis)) for axis in (1, 0))
        return tuple(rows.tolist()), tuple(columns.tolist()), self.inside[np.ix_(rows, columns)]

    def smoothed(self, values: NDArray, sigma_cells: float) -> NDArray:
        rows, columns, inside = self._used
        grid = np.zeros(inside.shape, values.dtype)
        grid[inside] = values
        return (_bell(rows, sigma_cells) @ grid @ _bell(columns, sigma_cells))[inside]

    def count(self, events: Events, spill_m: float = 0) -> NDArray:
        """Events outside the past periods are ignored. With `spill_m`, each is shared with the cells around it."""
        period = np.searchsorted(self.edges, events.day, "right") - 1
        past = (period >= 0) & (period < self.periods)
        by_place = sparse.csr_array(
            (events.count[past].astype(np.float32), (period[past], events.place[past])), (self.periods, len(events.row))
        )
        return (by_place @ self._cells_of(events, spill_m / self.cell_m)).toarray()

    def _cells_of(self, events: Events, sigma_cells: float) -> sparse.csr_array:
        shares = sparse.csr_array((len(events.row), len(self.area)), dtype=np.float32)
        for up, right in product((-1, 0, 1) if sigma_cells else (0,), repeat=2):
            cell = self._numbers[events.row.astype(int) + 1 + up, events.column.astype(int) + 1 + right]
            share = np.ones(len(cell), np.float32)
            for at, step in ((events.row, up), (events.column, right)) if sigma_cells else ():
                share *= special.ndtr((step + 1 - at % 1) / sigma_cells) - special.ndtr((step - at % 1) / sigma_cells)
            shares += sparse.csr_array((share[cell >= 0], (np.flatnonzero(cell >= 0), cell[cell >= 0])), shares.shape)
        return shares


@lru_cache(8)
def _bell(places: tuple[int, ...], sigma: float) -> NDArray:
    """Gaussian smoothing along one axis as a matrix, which on a city's grid is several times quicker than a filter."""
    impulses = np.equal.outer(places, np.arange(places[-1] + 1)).astype(np.float32)
    return np.ascontiguousarray(ndimage.gaussian_filter1d(impulses, sigma, mode="constant", truncate=3)[:, places])


@dataclass(frozen=True, eq=False)
class History:
    lattice: Lattice
    counts: NDArray  # of what is forecast
    occasions: NDArray  # its distinct places and days: five victims of one shooting are one sign of the next
    spilt: NDArray  # the occasions, shared with the cells that they lie near
    late: NDArray  # the same, in each period's last days
    leading: Mapping[str, NDArray]  # the leading indicators, which every method takes
    background: Mapping[str, NDArray] = field(default_factory=dict)  # other records, which show where people are
    land_use: NDArray | None = None  # [share residential or commercial, cell]

    @classmethod
    def of(
        cls,
        lattice: Lattice,
        target: Events,
        leading: Mapping[str, NDArray],
        background: Mapping[str, NDArray] | None = None,
        land_use: NDArray | None = None,
    ) -> "History":
        day, place = np.divmod(np.unique(target.day.astype(np.int64) * len(target.row) + target.place), len(target.row))
        once = Events(target.row, target.column, place, day, np.ones(len(day)))
        through = np.interp(day + 0.5, lattice.edges, np.arange(len(lattice.edges))) % 1
        late = Events(target.row, target.column, place, day, through > 1 - LATE)
        own = lattice.count(target), lattice.count(once), lattice.count(once, SPILL_M), lattice.count(late, SPILL_M)
        return cls(lattice, *own, leading, background or {}, land_use)

    def long_mean(self, period: int) -> NDArray:
        """Of the 36 months before this period, or of as many as there are."""
        return self.counts[max(period - self.lattice.periods_in(36), 0) : period].mean(axis=0, dtype=float)
