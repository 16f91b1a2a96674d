"""Hot spots: where records gather, how that has changed, and which cells stand out beyond chance."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from analysis import hotspots
from analysis.hotspots import Trend
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase.grid import Grid
from dmap.outputs.kinds import Findings, Output, Result, Table
from dmap.records import cells
from dmap.records.coverage import Span
from dmap.studies import periods, places, recent
from dmap.studies.declaration import Inputs, Study
from dmap.studies.declared.hotspots import pictures, spots
from dmap.studies.forms import Choice, Length

FINEST_M, USUAL_CELLS, MOST_CELLS = 150, 30_000, 150_000
REACH_CELLS, WIDEST_REACH_CELLS = 1.5, 10
YEAR = timedelta(weeks=52)


class Form(recent.RecentForm):
    default_days = 91
    advanced = ("cell", "radius", "bandwidth")

    compare = Choice(
        {"previous": "The period before", "year": "A year earlier", "none": "Nothing"}, label="Compare with"
    )
    cell = places.CELL
    radius = Length(label="Neighbours within", help_text="Between centres. Blank: the eight cells around.")
    bandwidth = Length(label="Smoothing", help_text="The density's bandwidth. Blank: chosen from the records.")


def compute(inputs: Inputs) -> Result:
    selection, values, agency = inputs.selection, inputs.values, inputs.agency
    inputs.progress(0.05, "Counting the records")
    grid, reach = _grid(inputs)
    now = cells.of(selection, inputs.clearance, grid)
    if not now.counted:
        raise recent.too_few(now, 1)
    earlier, cautions = _earlier(inputs)
    before = cells.of(selection, inputs.clearance, grid, [earlier]) if earlier else None

    inputs.progress(0.5, "Testing each cell")
    scores = hotspots.gi_star(now.counts, grid.share_inside, reach)
    trend = np.where(scores.hot, Trend.HOT, Trend.NONE)
    if before:
        trend = hotspots.trends(now.counts, before.counts, grid.share_inside, reach)
    found = spots.listed(trend, scores, reach, now, before)

    inputs.progress(0.7, "Smoothing")
    bandwidth = values["bandwidth"] or _bandwidth(now, inputs)
    smoothed = pictures.Surfaces.of(now, before, bandwidth, inputs)
    size, apart = (projection.show_length(length, agency) for length in (grid.cell_m, reach * grid.cell_m))
    method = (
        f"Cells are {size} wide{'' if values['cell'] else ', chosen automatically'}. Each is tested with its "
        f"neighbours within {apart} (Gi*); at most 1 in 20 of those marked is expected to be chance."
    )
    smoothing = cells.bandwidth_note(bandwidth, agency, not values["bandwidth"])
    outputs: list[Output] = [
        pictures.hot_spots(trend, found, now, earlier, inputs, [method, *now.coarse_notes()]),
        *smoothed.maps(earlier, inputs, smoothing),
        spots.table(found),
        _cells(now, before, scores, trend, smoothed),
    ]
    figures = {
        "counted": now.counted,
        "counted_before": before and before.counted,
        "period": [str(day) for day in recent.period(selection)],
        "period_before": earlier and [str(day) for day in earlier],
        "cell_m": grid.cell_m,
        "radius_m": reach * grid.cell_m,
        "bandwidth_m": bandwidth,
        "cells": int(grid.inside.sum()),
        "hot_cells": int(scores.hot.sum()),
        "hot_spots": found.filter(pl.col("is_hot")).height,
        **{f"{spots.WORDS[kind]}_cells": int((trend == kind).sum()) for kind in spots.TRENDS},
    }
    says = [*spots.sentences(found, trend, scores, now, earlier, inputs), method, smoothing]
    left_out = [*recent.others(inputs), *now.notes(), *now.coarse_notes()]
    cautions += spots.cautions(found) + (now.unlike(before) if before else [])
    return Result(Findings(says, cautions, left_out, figures), outputs)


def _grid(inputs: Inputs) -> tuple[Grid, float]:
    """With an area or a shape selected, cells are compared with that alone: all of it would stand out from the rest."""
    values, grid = inputs.values, places.grid_of(inputs, USUAL_CELLS, FINEST_M)
    if (count := grid.inside.sum()) > MOST_CELLS:
        raise Refusal(f"That makes {count:,} cells, and the limit is {MOST_CELLS:,}. Give a larger cell or an area.")
    reach = values["radius"] / grid.cell_m if values["radius"] else REACH_CELLS
    if reach > WIDEST_REACH_CELLS:
        raise Refusal(f"The radius may be at most {WIDEST_REACH_CELLS} cells. Give a smaller one, or a larger cell.")
    return grid, reach


def _earlier(inputs: Inputs) -> tuple[Span | None, list[str]]:
    """The period to compare with, or why there is none."""
    selection, how = inputs.selection, inputs.values["compare"]
    period, cannot = recent.period(selection), "so no hot spot is called new, persistent or cooling"
    is_by_month = periods.is_by_month(selection)
    if periods.sound(selection, period) != [period]:
        if is_by_month:
            return None, [
                f"These records are dated only by the month, and these are not all whole months with data, {cannot}."
            ]
        return None, [f"The data for {periods.said(period)} is not complete, {cannot}."]
    if how == "none":
        return None, []
    if how == "year" and period[1] - YEAR >= period[0]:
        raise Refusal("A period of over 52 weeks overlaps the one a year earlier. Set compare to previous.")
    if is_by_month:
        earlier = periods.months_earlier(period, 12 if how == "year" else None)
    else:
        earlier = (period[0] - YEAR, period[1] - YEAR) if how == "year" else periods.before(period)
    if periods.sound(selection, earlier, like=period[1]) != [earlier]:
        return None, [f"There is no complete data for {periods.said(earlier)} to compare with, {cannot}."]
    return earlier, []


def _bandwidth(now: cells.Cells, inputs: Inputs) -> float:
    return cells.automatic_bandwidth_m(replace(now, grid=pictures.finer(now.grid, inputs)), inputs.agency)


def _cells(
    now: cells.Cells,
    before: cells.Cells | None,
    scores: hotspots.GiStar,
    trend: np.ndarray,
    smoothed: pictures.Surfaces,
) -> Table:
    grid = now.grid
    inside = np.flatnonzero(grid.inside)
    (row, column), (lon, lat) = np.divmod(inside, grid.shape[1]), grid.centres(inside)
    density, earlier = smoothed.at(grid, inside)
    by_cell = {
        "share_inside": grid.share_inside,
        "count": now.counts,
        "nearby": np.nan_to_num(scores.nearby).astype(int),
        **{name: getattr(scores, name) for name in ("z", "p", "q", "hot")},
        **({"count_before": before.counts} if before else {}),
    }
    frame = pl.DataFrame(
        {"row": row, "column": column, "lon": lon.round(6), "lat": lat.round(6)}
        | {name: values.flat[inside] for name, values in by_cell.items()}
        | {"status": pl.Series(trend.flat[inside]).replace_strict(spots.WORDS)}
        | {"density": density}
        | ({"density_before": earlier, "density_change": density - earlier} if earlier is not None else {})
    )
    frame = frame.with_columns(pl.col("z", "p", "q", "^density.*$").round_sig_figs(7))
    return Table("cells", "Every cell", frame, [f"Density is per {smoothed.unit}."], on_page=False)


STUDY = Study(
    name="hotspots",
    title="Hot spots",
    purpose=(
        "Where calls or incidents gather beyond chance, and which of those places are new, lasting or cooling. With no "
        "dates it takes the last 13 weeks of complete data."
    ),
    form=Form,
    compute=compute,
    place=1,
    open_tables=("hot_spots",),
)
