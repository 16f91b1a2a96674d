"""A map's description as a picture for print. Importing this module does not import matplotlib."""

import numpy as np

from dmap.outputs.basemap.view import View, to_world
from dmap.outputs.map_description import Bounds, Map

WIDTH, MARGIN, GUTTER, LEGEND_WIDTH = 1000, 28, 10, 190  # CSS pixels
DENSITY = 2
WORLD = (-170.0, -60.0, 170.0, 75.0)


def png(description: Map, density: int = DENSITY) -> bytes:
    """Title, base map, marks, legend, scale bar, north arrow and notes: 1,000 pixels wide for each of `density`."""
    from dmap.outputs.basemap import sheet

    return sheet.png(description, density)


def view_of(bounds: Bounds | None, panels: int = 1, has_legend: bool = True) -> View:
    """What a printed map of these bounds takes in: as tall as they need, within what suits a page."""
    width = (WIDTH - 2 * MARGIN - LEGEND_WIDTH * has_legend - GUTTER * (panels - 1)) // panels
    across, down = np.maximum(np.ptp(to_world(np.array(bounds or WORLD)), axis=0), 1e-9)
    return View.fitting(bounds or WORLD, width, round(np.clip(width * down / across, 480, 900)), deepest=18)
