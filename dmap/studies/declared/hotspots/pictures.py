"""The maps of hot cells, of density and of its change."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis import classes
from analysis.hotspots import Trend
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase import grid as grids
from dmap.geobase.grid import Grid
from dmap.outputs import maps
from dmap.outputs.map_keys import INK
from dmap.outputs.maps import Key, Map
from dmap.records import cells
from dmap.records.cells import Cells
from dmap.records.coverage import Span
from dmap.records.selection import NOUNS
from dmap.studies import periods, places, recent
from dmap.studies.declaration import Inputs

NUMBERED = 10  # hot spots, and half as many each of the new and the cooling beyond those
WIDEST_BANDWIDTH_M = 10_000
KEYS = {
    Trend.NEW: Key("New", "area", "#a21caf", "#f0a6f7"),
    Trend.PERSISTENT: Key("Hot in both periods", "area", "#dd5a33", "#e2703f"),
    Trend.HOT: Key("Hot now; change within chance", "area", "#f9c878", "#f5d58a"),
    Trend.COOLING: Key("Cooling", "area", "#3574b3", "#5b9bd5"),
    Trend.WAS_HOT: Key("Was hot; change within chance", "area", "#cfdcea", "#3b4c63"),
}
ONLY_HOT = {Trend.HOT: replace(KEYS[Trend.PERSISTENT], label="Hot spot")}


def hot_spots(
    trend: NDArray, found: pl.DataFrame, now: Cells, earlier: Span | None, inputs: Inputs, notes: list[str]
) -> Map:
    keys = KEYS if earlier else ONLY_HOT
    kinds = np.select([trend == kind for kind in keys], list(range(len(keys))), -1)
    title = f"Hot spots, against {periods.said(earlier)}" if earlier else "Hot spots"
    shaded = maps.cell_kinds("hot_spots", title, now.grid, kinds, list(keys.values()), notes=notes)
    is_news = pl.col("status").is_in(["new", "cooling"]) & (pl.int_range(pl.len()).over("status") < NUMBERED // 2)
    numbers = [
        maps.Point(
            *(row["lon"], row["lat"], f"Around {row['around']}", Key("Number in the table", "circle", *INK)),
            text=str(row["number"]),
            value=f"{row['count']:,}, {row['status']}",
        )
        for row in found.filter((pl.col("number") <= NUMBERED) | is_news).reverse().to_dicts()
    ]
    return places.outlined(shaded.under(maps.points("numbers", "Numbers", numbers)), inputs.selection)


def finer(grid: Grid, inputs: Inputs) -> Grid:
    """The grid for density: thirds of a cell where that is within the limit, so that the centres still meet."""
    with suppress(Refusal):
        return grids.of(grid.cell_m / 3, inputs.agency)
    return grid


@dataclass(frozen=True)
class Surfaces:
    grid: Grid
    now: NDArray
    before: NDArray | None
    unit: str

    @classmethod
    def of(cls, now: Cells, before: Cells | None, bandwidth_m: float, inputs: Inputs) -> "Surfaces":
        fine, (factor, unit) = finer(now.grid, inputs), cells.per_area(inputs.agency)
        if not fine.cell_m <= bandwidth_m <= max(WIDEST_BANDWIDTH_M, fine.cell_m):
            low, high = (projection.show_length(end, inputs.agency) for end in (fine.cell_m + 0.5, WIDEST_BANDWIDTH_M))
            raise Refusal(f"With cells of this size, give a bandwidth from {low} to {high}.")
        late, *early = (factor * replace(one, grid=fine).per_km2(bandwidth_m) for one in (now, before) if one)
        return cls(fine, late, next(iter(early), None), unit)

    def at(self, coarse: Grid, chosen: NDArray) -> tuple[NDArray, NDArray | None]:
        """Both periods' densities at the centres of these cells."""
        cell = self.grid.cell_of(*coarse.centres_m(chosen))
        late, *early = (
            np.where(cell < 0, np.nan, one.flat[cell]) for one in (self.now, self.before) if one is not None
        )
        return late, next(iter(early), None)

    def maps(self, earlier: Span | None, inputs: Inputs, note: str) -> list[Map]:
        unit = f"{NOUNS[inputs.selection.records].capitalize()} per {self.unit}"
        period = periods.said(recent.period(inputs.selection))

        def drawn(name: str, title: str, values: NDArray, breaks: tuple | None, *notes: str) -> Map:
            surface = maps.surface(name, title, self.grid, values, unit=unit, notes=notes, breaks=breaks)
            return places.outlined(surface, inputs.selection)

        if self.before is None or not earlier:
            return [drawn("density", f"Density, {period}", self.now, None, note)]
        shared = classes.contour_levels(np.stack([self.now, self.before])[:, self.grid.inside])
        untested = "This shows every difference, chance included. The map of hot spots shows which are beyond chance."
        then = periods.said(earlier)
        return [
            drawn("density_change", f"Change in density, against {then}", self.now - self.before, None, untested, note),
            drawn("density_before", f"Density before, {then}", self.before, shared, note),
            drawn("density", f"Density, {period}", self.now, shared, note),
        ]
