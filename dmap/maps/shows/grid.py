"""Counts in the square cells of the jurisdiction's fixed grid."""

from functools import cached_property

import polars as pl
from numpy.typing import NDArray

from dmap.agency import projection
from dmap.geobase import grid as grids
from dmap.maps.shows.units import Tally, Units
from dmap.records import cells, frames
from dmap.records.selection import Selection

CELLS = 2000  # in the jurisdiction, unless a size is given


class Cells(Units):
    heading, plural, symbol = "Cell", "cells", "shade"

    @cached_property
    def grid(self) -> grids.Grid:
        return (
            grids.of(self.choice.cell_m)
            if self.choice.cell_m
            else frames.kept_here(("grid", frames.agency().units), lambda: grids.suited(CELLS, smallest_m=60))
        )

    def tally(self, selection: Selection) -> Tally:
        counted = cells.of(selection, self.choice.clearance, self.grid)
        rows = counted.places.group_by(unit="cell").agg(count=pl.sum("drawn"))
        return Tally(rows, counted.notes())

    def locations(self, unit: int) -> pl.Series:
        return cells.of(self.choice.selection, self.choice.clearance, self.grid).places.filter(cell=unit)["location"]

    def names(self, units: pl.Series) -> pl.Series:
        return "Cell " + units.cast(pl.String)

    def shapes(self, units: pl.Series) -> NDArray:
        return self.grid.squares(units.to_numpy())

    def method(self) -> list[str]:
        size = projection.show_length(self.grid.cell_m, frames.agency())
        return [
            f"Cells are {size} across{'' if self.choice.cell_m else ', chosen automatically'}. Those at zero are clear."
        ]
