"""A Selection's records on the grid, for density, hot spots and forecasts, with an account of those left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis import density
from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.geobase import grid as grids
from dmap.geobase.grid import Grid
from dmap.locations import piles
from dmap.records import columns, counting, frames
from dmap.records.coverage import Span
from dmap.records.selection import NOUNS, Selection

NARROWEST_M = 45  # an automatic bandwidth is never finer than an address can be placed
FEWEST_TO_COMPARE = 100
COARSE = ("block", "intersection")  # one point stands for many addresses


@dataclass(frozen=True)
class Cells:
    """`counted` is `totals.total + totals.retracted - totals.unlocated - piled - outside`."""

    grid: Grid
    places: pl.DataFrame  # those counted: location, drawn, lon, lat, precision, x and y in metres, cell
    selection: Selection
    totals: counting.Totals
    piled: int  # at places marked as a station or a default point
    outside: int  # in no cell that touches the jurisdiction

    @property
    def counted(self) -> int:
        return int(self.places["drawn"].sum())

    @property
    def counts(self) -> NDArray[np.int64]:
        """By row and column. Where `grid.inside` is false there is no data."""
        cell, drawn = self.places["cell"].to_numpy(), self.places["drawn"].to_numpy()
        return np.bincount(cell, drawn, self.grid.share_inside.size).astype(np.int64).reshape(self.grid.shape)

    def per_km2(self, bandwidth_m: float) -> NDArray[np.float64]:
        """Kernel density by row and column; NaN outside the jurisdiction. It needs a bandwidth of a cell or more."""
        x, y, drawn = (self.places[name].to_numpy() for name in ("x", "y", "drawn"))
        (row, column), (tall, wide) = self.grid.position(x, y), self.grid.shape
        on = (row >= 0) & (row < tall) & (column >= 0) & (column < wide)  # a finer grid may have been put in
        surface = density.per_km2(row[on], column[on], drawn[on], self.grid.shape, self.grid.cell_m, bandwidth_m)
        return np.where(self.grid.inside, surface, np.nan)

    def notes(self) -> list[str]:
        """Sentences on what was left out and why."""
        noun = NOUNS[self.selection.records]
        said = counting.left_out_notes(self.selection, self.totals)
        if self.piled:
            said.append(piles.Marked.sentence(self.piled, noun))
        if self.outside:
            said.append(f"Left out: {self.outside:,} of the {noun}, outside the jurisdiction.")
        return said

    def unlike(self, earlier: "Cells") -> list[str]:
        return unlike(earlier.totals, self.totals)

    def coarse_notes(self) -> list[str]:
        """A sentence on the records that are counted at a block's or an intersection's one point, if there are any."""
        coarse = int(self.places.filter(pl.col("precision").is_in(COARSE))["drawn"].sum())
        said = "Known only to a block or an intersection, and counted at its one point"
        return [f"{said}: {coarse:,} of the {NOUNS[self.selection.records]}."] if coarse else []


def unlike(earlier: counting.Totals, later: counting.Totals) -> list[str]:
    """A caution if far more of one period's records could be mapped than of the other's."""
    totals = [each.total + each.retracted for each in (earlier, later)]
    if min(totals) < FEWEST_TO_COMPARE:
        return []
    then, now = (each.unlocated / total for each, total in zip((earlier, later), totals, strict=True))
    said = f"{then:.0%} of the earlier period's records could not be located, and {now:.0%} of the later one's."
    return [f"{said} That alone changes the counts on the map."] * (abs(now - then) > 0.1)


def of(selection: Selection, clearance: Clearance, grid: Grid, spans: Sequence[Span] = ()) -> Cells:
    """With `spans`, those days in place of the selection's. Whether they are covered is the caller's to ask."""
    parts = [replace(selection, first=first, last=last) for first, last in spans] or [selection]
    counts = pl.concat(counting.by_location(part, clearance) for part in parts)
    if len(parts) > 1:
        by_location = counts.group_by("location").agg(pl.sum("count", "drawn"), pl.first("lon", "lat", "precision"))
        counts = by_location.sort("location")
    located = counts.filter(pl.col("lon").is_not_null(), pl.col("drawn") > 0).drop("count")
    x, y = (column.to_numpy() for column in columns.places(located["location"].to_numpy(), ("x", "y")))
    cell, drawn = grid.cell_of(x, y), located["drawn"].to_numpy()
    is_piled = np.isin(located["location"].to_numpy(), frames.kept_here("piles", piles.marked).locations)
    places = located.with_columns(x=x, y=y, cell=cell).filter(~is_piled & (cell >= 0))
    piled, outside = int(drawn[is_piled].sum()), int(drawn[~is_piled & (cell < 0)].sum())
    return Cells(grid, places, selection, counting.Totals.of(counts), piled, outside)


def of_citizens(selection: Selection) -> tuple[Selection, list[str]]:
    """Calls narrowed to those from the public, unless the selection says who initiated; and a sentence if it was."""
    if selection.records != "calls" or selection.initiator:
        return selection, []
    said = "Only calls from the public are counted: officer-initiated and administrative calls show where officers go."
    return replace(selection, initiator=("citizen",)), [said]


def automatic_bandwidth_m(counted: Cells, agency: Agency) -> float:
    """Silverman's rule, as a round length, and no less than a cell."""
    x, y, drawn = (counted.places[name].to_numpy() for name in ("x", "y", "drawn"))
    ruled = max(density.automatic_bandwidth_m(x, y, drawn), NARROWEST_M)
    return max(grids.rounded_m(ruled, agency), counted.grid.cell_m)


def bandwidth_note(bandwidth_m: float, agency: Agency, automatic: bool) -> str:
    how = ", chosen automatically" if automatic else ""
    length = projection.show_length(bandwidth_m, agency)
    return f"Smoothed with a bandwidth of {length}{how}. Density reads low along the edge of the jurisdiction."


def per_area(agency: Agency) -> tuple[float, str]:
    """What to multiply a density per square kilometre by, and the name of the agency's unit of area."""
    if agency.units == Agency.Units.FEET:
        return (projection.METRES_IN["mi"] / 1000) ** 2, "square mile"
    return 1.0, "square kilometre"
