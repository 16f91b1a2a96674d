"""The counts behind a pack's comparisons: each category in the city and in each area, judged together."""

from dataclasses import dataclass

import numpy as np

from analysis import periods
from analysis.periods import Compared, History, Period
from dmap.geobase.models import Area
from dmap.records import categories, daily, eras
from dmap.records.models import Category
from dmap.reports.weekly.scope import MOST_DISTRICTS, Scope, area_name

HEADED = ("violent", "property")  # the groups whose categories are listed under them
SHOWN_DAYS = 2 * 366  # a category with no record in this long has no row


@dataclass(frozen=True)
class Cell:
    row: int  # in the tally's arrays
    area: Area | None  # none: the city
    category: str  # as a Selection takes it; empty for all
    label: str
    is_sum: bool
    is_under_sum: bool

    @property
    def place(self) -> str:
        return area_name(self.area) if self.area else "City"


@dataclass(frozen=True)
class Tally:
    scope: Scope
    cells: list[Cell]
    history: History
    compared: list[Compared]  # 7 days, 28 days, the year to date

    def within(self, area: Area | None) -> list[Cell]:
        return [cell for cell in self.cells if cell.area == area]

    def totals(self) -> list[Cell]:
        return [cell for cell in self.cells if not cell.category]

    def commonest(self, period: Period) -> list[Cell]:
        """The city's categories that have a record in the period, largest first."""
        counts = self.history.count(period)
        cells = [cell for cell in self.within(None) if not cell.is_sum and counts[cell.row] > 0]
        return sorted(cells, key=lambda cell: -counts[cell.row])


def of(scope: Scope, areas: list[Area]) -> Tally:
    """Where there are very many areas, each has only its total."""
    rows = _rows(scope)
    everything = Period("", scope.era.first, scope.ending)
    selection, names = scope.selection(everything), list(rows)[1:]
    if len(areas) <= MOST_DISTRICTS:
        counts = list(daily.by_day(selection, scope.clearance, names, areas))
    else:
        [city] = daily.by_day(selection, scope.clearance, names, [])
        counts = [city, *daily.by_day(selection, scope.clearance, [], areas)[1:]]
    cells: list[Cell] = []
    series = []
    for area, its_counts in zip([None, *areas], counts, strict=True):
        for (category, row), by_day in zip(rows.items(), its_counts, strict=False):
            if not category or by_day[-SHOWN_DAYS:].any():
                cells.append(Cell(len(cells), area, category, *row))
                series.append(by_day)
    history = History(np.array(series), scope.era.labels, scope.ending, eras.thins_out(scope.records, scope.ending))
    return Tally(scope, cells, history, periods.compare(history, np.array([bool(cell.area) for cell in cells])))


def _rows(scope: Scope) -> dict[str, tuple[str, bool, bool]]:
    """Each category and group in the table's order, with the last three fields of its cells."""
    groups, names = categories.choices(scope.clearance, scope.selection(scope.week).sources())
    in_groups = dict(Category.objects.values_list("name", "groups"))
    rows = {"": (f"All {scope.noun}", True, False)}
    for group in HEADED:
        if group in groups:
            rows[group] = (f"All {group}", True, False)
            rows |= {name: (name, False, True) for name in names if group in in_groups[name]}
    others = [group for group in groups if group not in (*HEADED, "restricted", *map(str.lower, names))]
    rows |= {name: (name, False, False) for name in names if name not in rows}
    return rows | {
        group: (f"All involving {group}" if group != "domestic" else "All domestic", True, False) for group in others
    }
