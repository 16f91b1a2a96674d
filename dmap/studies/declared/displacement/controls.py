"""Areas like the target that the operation did not touch. Only records from before it began are looked at."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from shapely.geometry.base import BaseGeometry

from analysis.displacement import unlikeness
from dmap.geobase import grid as grids
from dmap.geobase import shapes
from dmap.geobase.models import Area
from dmap.records import counting
from dmap.records.cells import Cells
from dmap.records.selection import Selection
from dmap.studies import places

MOST_SUGGESTED = 5
SUGGESTED = {f"suggested:{number}": number for number in range(1, MOST_SUGGESTED + 1)}
MOST_OUTSIDE = 0.2  # of a suggested area, beyond the jurisdiction


@dataclass(frozen=True)
class Control:
    name: str
    shape_m: BaseGeometry


def suggested(
    chosen: Selection, target_m: BaseGeometry, reach_m: BaseGeometry, early: Cells, before: Cells
) -> list[Control]:
    """The most alike first: in their counts over the earlier and the later half of the period before.

    `reach_m` is the target with its buffer.
    """
    if len(chosen.area) == 1 and not chosen.within:
        return _of_layer(Area.objects.get(id=chosen.areas()[0]), reach_m, early, before)
    return _shifted(target_m, reach_m, early, before)


def _of_layer(target: Area, reach_m: BaseGeometry, early: Cells, before: Cells) -> list[Control]:
    areas = shapes.read(Area.objects.filter(layer=target.layer), id=pl.Int32, name=pl.String, share_inside=pl.Float64)
    members = counting.memberships(target.layer)

    def counts(counted: Cells) -> np.ndarray:
        sums = counted.places.join(members, on="location").group_by("area").agg(pl.sum("drawn"))
        return areas["id"].replace_strict(sums["area"], sums["drawn"], default=0).to_numpy()

    halves = np.column_stack([counts(early), counts(before) - counts(early)])
    outlines = before.grid.local.shapes_to_metres(shapes.of(areas))
    is_free = ~shapely.intersects(reach_m, outlines) & (areas["share_inside"].to_numpy() >= 1 - MOST_OUTSIDE)
    order = np.argsort(unlikeness(halves, halves[areas["id"].index_of(target.id)]), kind="stable")
    best = order[(is_free & halves.any(axis=1))[order]][:MOST_SUGGESTED].tolist()
    return [Control(f"{target.layer.name} {areas['name'][row]}", grids.polygons(outlines[row])) for row in best]


def _shifted(target_m: BaseGeometry, reach_m: BaseGeometry, early: Cells, before: Cells) -> list[Control]:
    """The target's own outline, slid over the grid a cell at a time."""
    from scipy.signal import fftconvolve

    grid = before.grid
    ground = shapely.box(*shapely.total_bounds(grid.squares_m([0, grid.share_inside.size - 1])).tolist())
    target, reach = (grid.within(shape & ground).share_inside for shape in (target_m, reach_m))
    if not target.any():
        return []
    used = tuple(slice(at.min(), at.max() + 1) for at in np.nonzero(reach))
    target, reach = target[used], reach[used]

    def sums(values: np.ndarray, window: np.ndarray) -> np.ndarray:
        """Entry [r, c] has the window's last cell on the grid's cell [r, c]."""
        return fftconvolve(values, window[::-1, ::-1]).clip(0).round(3)

    first, whole = sums(early.counts, target), sums(before.counts, target)
    counts = np.stack([first, (whole - first).clip(0), sums(before.counts, reach - target)], axis=-1)
    home = np.array([part.stop - 1 for part in used])
    distance = unlikeness(counts, counts[*home])
    is_free = (sums(grid.share_inside, target) >= (1 - MOST_OUTSIDE) * target.sum()) & (whole >= 1)
    taken, found = np.zeros(grid.shape), list[Control]()
    taken[used] = reach
    is_free &= sums(taken, reach) == 0
    while is_free.any() and len(found) < MOST_SUGGESTED:
        best = np.array(np.unravel_index(np.where(is_free, distance, np.inf).argmin(), distance.shape))
        north, east = (best - home) * grid.cell_m
        shape = shapely.transform(target_m, lambda xy, step=(east, north): xy + step)  # type: ignore[misc]
        is_free &= sums(grid.within(shape & ground).share_inside, reach) == 0
        is_free[*best] = False
        if len(held := before.places.filter(places.inside(shape, before.places)).sort("drawn", "location")):
            busiest = held["location"][-1]
            found.append(Control(f"the same shape around {places.names([busiest])[busiest]}", shape))
    return found
