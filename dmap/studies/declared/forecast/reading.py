"""Records and land use as a `History`. Nothing about residents is read here."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import ndimage

from analysis.forecast.history import Events, History, Lattice
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase import grid as grids
from dmap.geobase.grid import Grid
from dmap.geobase.models import Property
from dmap.records import categories, cells, counting
from dmap.records.coverage import DAY
from dmap.studies import places, recent
from dmap.studies.areas import points
from dmap.studies.declaration import Inputs
from dmap.studies.declared.forecast import timeline as timelines
from dmap.studies.declared.forecast.timeline import Timeline

USUAL_CELLS, FINEST_USUAL_M = 2500, 150
FEWEST_CELLS, MOST_CELLS, MOST_COUNTS, MOST_TESTED = 10, 40_000, 6_000_000, 500_000
FEWEST_RECORDS = 100  # before the holdout
NEVER_EMPTY = 40  # a series that has so many in a usual period does not have none by chance
LEADING = {
    "drug": ("Drugs",),
    "weapons": ("Weapon violation", "Shots fired"),
    "robbery": ("Robbery",),
    "assault": ("Aggravated assault", "Simple assault", "Unspecified assault"),
}
BACKGROUND = (  # and then everything else
    ("Burglary",),
    ("Theft", "Theft from vehicle"),
    ("Motor vehicle theft",),
    ("Vandalism",),
    ("Disturbance", "Noise", "Threats and harassment"),
    ("Alcohol", "Impaired driving", "Prostitution", "Trespass"),
    ("Fraud", "Stolen property", "Arson", "Homicide"),
)
# In a zoning code or a land use: residential, and then commercial.
USES = (
    r"(?i)^R[A-Z]{0,2}[- ]?\d|resid|family|\bfam|fm-res|apart|condo|duplex|dwelling|townho",
    r"(?i)^[A-Z]?[BC][- ]?\d|commerc|business|retail|office|store|shop|restaurant|tavern|hotel",
)


@dataclass(frozen=True)
class Read:
    history: History
    counted: cells.Cells  # what is forecast
    everything: cells.Cells  # of the indicators' kind, by which cells are named


def grid_of(inputs: Inputs, timeline: Timeline) -> Grid:
    grid, agency = places.grid_of(inputs, USUAL_CELLS, FINEST_USUAL_M), inputs.agency
    count = int(grid.inside.sum())
    most = min(MOST_CELLS, MOST_COUNTS // timeline.coming, MOST_TESTED // len(timeline.holdout))
    made = f"Cells of {projection.show_length(grid.cell_m, agency)} make {count:,}"
    if count > most:
        enough = projection.show_length(grids.rounded_m(1.2 * grid.cell_m * (count / most) ** 0.5, agency), agency)
        raise Refusal(
            f"The grid is too fine. {made}, and with these periods the limit is {most:,}. Give a cell of {enough} or "
            "more, or choose an area."
        )
    if count < FEWEST_CELLS:
        raise Refusal(f"{made}, and a forecast needs {FEWEST_CELLS}. Give a smaller cell, or a larger area.")
    return grid


def read(inputs: Inputs, timeline: Timeline, grid: Grid) -> Read:
    first, last = timeline.span(range(timeline.coming))
    lattice = Lattice(grid.share_inside, grid.cell_m, timeline.edges.astype(int))
    target = replace(inputs.selection, first=first, last=last)
    counted = cells.of(target, inputs.clearance, grid)
    events = _events(counted, counting.rows(target, inputs.clearance)[0])
    _check(events, counted, timeline)

    others = replace(timelines.leading_kind(target, inputs.values), first=first, last=last)
    everything = cells.of(others, inputs.clearance, grid)
    rows = counting.rows(others, inputs.clearance)[0]

    def of(*names: str) -> NDArray:
        return counting.among(rows["codeset"], replace(others, category=names).codesets(inputs.clearance) or [])

    categories.seeded()
    wanted = {name.lower(): (name,) for name in inputs.values["leading"]} or LEADING
    chosen = {name: of(*names) for name, names in wanted.items()}
    leading = {name: lattice.count(_events(everything, rows[mask])) for name, mask in chosen.items()}
    rest, background = ~np.any(list(chosen.values()), axis=0), {}
    for names in (*BACKGROUND, ()):
        mask = rest & of(*names) if names else rest
        background[f"background: {names}"], rest = lattice.count(_events(everything, rows[mask])), rest & ~mask
    # An indicator that is the very thing forecast would only repeat the cell's own count.
    own = lattice.count(events)[: timeline.holdout.start]
    leading = {name: counts for name, counts in leading.items() if not np.array_equal(counts[: len(own)], own)}
    return Read(History.of(lattice, events, leading, background, _land_use(grid)), counted, everything)


def _events(counted: cells.Cells, rows: NDArray) -> Events:
    """Those of these records that `counted` has placed."""
    locations = counted.places["location"].to_numpy()
    place_of = np.full(locations.max(initial=0) + 2, -1, np.int32)
    place_of[locations] = np.arange(len(locations))
    place = place_of.take(rows["location"], mode="clip")
    kept = (place >= 0) & (rows["weight"] > 0)
    row, column = counted.grid.position(counted.places["x"].to_numpy(), counted.places["y"].to_numpy())
    return Events(row, column, place[kept], rows["day"][kept], rows["weight"][kept])


def _check(events: Events, counted: cells.Cells, timeline: Timeline) -> None:
    totals = np.histogram(events.day, timeline.edges[:-1].astype(int), weights=events.count)[0]
    noun = recent.noun(counted.selection)
    if (known := int(totals[: timeline.holdout.start].sum())) < FEWEST_RECORDS:
        found = (
            f"Too little history: a forecast needs {FEWEST_RECORDS} located {noun} before its test, and has {known}."
        )
        raise Refusal(" ".join([found, *counted.notes(), "Choose more categories, or import earlier records."]))
    days = events.day.astype("M8[D]")
    if timeline.unit == "week" and np.mean(days == days.astype("M8[M]")) > 0.5:
        raise Refusal(f"Most of these {noun} are dated only to their month, so they cannot be forecast by week.")
    usual = ndimage.percentile_filter(totals, 75, size=25, mode="reflect")
    if len(empty := np.flatnonzero((totals == 0) & (usual >= NEVER_EMPTY))):
        period = int(empty[-1])
        what = (
            f"{timeline.said(period)} has none of these {noun} on the map, where about {usual[period]:,.0f} are usual"
        )
        raise timelines.gap(what, timeline.first(period + 1) - DAY)


def _land_use(grid: Grid) -> NDArray | None:
    """By zoning as published, or by land use where the zoning codes say nothing."""
    for column in ("zoning", "land_use"):
        codes = pl.Series(list(Property.objects.values_list(column, flat=True).distinct()), dtype=pl.String)
        if all(codes.str.contains(use).any() for use in USES):
            rows = points.of(Property.objects.exclude(**{column: None}), column).drop_nulls()
            cell = grid.cell_of(*grid.local.to_metres(rows["lon"].to_numpy(), rows["lat"].to_numpy()))
            kinds = [rows[column].str.contains(use).to_numpy() for use in (*USES, "")]
            tally = np.array([np.bincount(cell[kind & (cell >= 0)], minlength=grid.inside.size) for kind in kinds])
            return (tally[:2] / np.maximum(tally[2], 1))[:, grid.inside.ravel()]
    return None
