"""Kernel density, or its change. All periods share one grid, one bandwidth and one set of contours."""

import numpy as np

from analysis import classes
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase import grid as grids
from dmap.maps import chance, timeline
from dmap.maps.choices import Choice
from dmap.maps.shows import Drawn
from dmap.outputs import maps
from dmap.records import cells, frames

CELLS, MOST_CELLS = 45_000, 300_000  # in the jurisdiction: as a rule, and for a narrow bandwidth
WIDEST_M = 10_000


def draw(choice: Choice) -> Drawn:
    agency = frames.agency()
    grid = frames.kept_here(("density grid", agency.units), lambda: grids.suited(CELLS, smallest_m=20, agency=agency))
    if choice.bandwidth_m is not None and choice.bandwidth_m < grid.cell_m:
        grid = grids.suited(MOST_CELLS, agency=agency)
    if choice.bandwidth_m is not None and not grid.cell_m - 1e-6 <= choice.bandwidth_m <= WIDEST_M:
        low, high = (projection.show_length(length, agency) for length in (grid.cell_m, WIDEST_M))
        raise Refusal(f"That bandwidth does not suit this jurisdiction. Give one from {low} to {high}.")
    counted = [cells.of(period, choice.clearance, grid) for period in choice.periods]
    held = choice.whole and cells.of(timeline.busiest_step(choice.whole, choice.clearance), choice.clearance, grid)
    bandwidth_m = choice.bandwidth_m or cells.automatic_bandwidth_m(held or counted[-1], agency)
    factor, area = cells.per_area(agency)
    surfaces, unit = [factor * one.per_km2(bandwidth_m) for one in counted], f"{choice.noun} per {area}"
    if choice.measure == "change":
        held, unit = None, f"change in {unit}"
        surfaces = [(surfaces[1] - surfaces[0]) * (not chance.obstacle(choice))]
    breaks = choice.breaks or classes.contour_levels(factor * held.per_km2(bandwidth_m) if held else np.array(surfaces))
    panels = [maps.surface("density", "", grid, one, unit=unit.capitalize(), breaks=breaks) for one in surfaces]
    method = [cells.bandwidth_note(bandwidth_m, agency, automatic=not choice.bandwidth_m)]
    return Drawn(panels, [one.notes() for one in counted], method, follows_view=False)
