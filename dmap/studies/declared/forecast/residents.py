"""Who lives in the flagged cells, beside the whole jurisdiction. None of it enters a forecast."""

import re

import numpy as np
import polars as pl
import shapely
from django.db.models import F
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from dmap.geobase import grid as grids
from dmap.geobase import shapes
from dmap.geobase.grid import Grid
from dmap.geobase.models import Area, Attributes
from dmap.outputs.kinds import Table

MOST_FIGURES = 60
_NOT_A_COUNT = re.compile(r"(?i)%|pct|percent|per cent|rate|share|prop|median|mean|average|index|income|ratio")


def table(grid: Grid, ground_m: BaseGeometry, flagged: dict[str, NDArray]) -> Table | None:
    """From the finest layer that has a population, in its latest year. `flagged` holds cell numbers."""
    peopled = Attributes.objects.filter(population__gt=0)
    layers = set(peopled.values_list("layer__name", flat=True))
    if not layers:
        return None
    layer = max(
        sorted(layers), key=lambda name: Area.objects.filter(layer__name__iexact=name, share_inside__gt=0).count()
    )
    people: dict[str, float] = {}
    figures: dict[str, dict] = {}
    for row in Attributes.objects.filter(layer__name=layer).order_by(F("year").asc(nulls_first=True)):
        figures[row.name] = figures.get(row.name, {}) | row.values
        people |= {row.name: row.population} if row.population else {}
    areas = shapes.read(Area.objects.filter(layer__name__iexact=layer, name__in=people), name=pl.String)
    if areas.is_empty():
        return None
    outlines = shapely.make_valid(grid.local.shapes_to_metres(shapes.of(areas)))
    population = np.array([people[name] for name in areas["name"]])
    parts = {
        name: grids.polygons(shapely.union_all(grid.squares_m(cells)) & ground_m)
        for name, cells in flagged.items()
        if len(cells)
    }
    living = {
        name: population * shapely.area(shapely.intersection(outlines, part)) / np.maximum(shapely.area(outlines), 1)
        for name, part in (parts | {"whole_area": ground_m}).items()
    }
    rows: list[dict[str, object]] = []
    for figure in list(dict.fromkeys(key for values in figures.values() for key in values))[:MOST_FIGURES]:
        values = np.array([figures[name].get(figure) for name in areas["name"]], float)
        known = np.isfinite(values)
        if not known.any() or np.array_equal(values[known], population[known]):
            continue
        if (
            not _NOT_A_COUNT.search(figure)
            and (values[known] % 1 == 0).all()
            and np.mean(values[known] <= population[known]) > 0.9
        ):
            figure, values = f"{figure}, per 100 residents", 100 * values / population
        rows.append({"figure": figure} | {name: _mean(values[known], number[known]) for name, number in living.items()})
    counts = ", ".join(f"{name.replace('_', ' ')} {number.sum():,.0f}" for name, number in living.items())
    notes = [
        f"Residents: {counts}.",
        f"From {layer}, taking residents to be spread evenly over each. None of this is an input to a forecast.",
    ]
    return Table("residents", "Who lives in the flagged cells", pl.DataFrame(rows, ["figure", *living]), notes)


def _mean(values: NDArray, residents: NDArray) -> float:
    return float(values @ residents / residents.sum()) if residents.sum() else np.nan
