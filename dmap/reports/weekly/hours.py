"""Peak hours. A record with a time window is shared evenly among the hours of that window."""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis import aoristic, changes
from analysis.periods import Period
from dmap import phrases
from dmap.outputs.kinds import Axis, Grid, numbers
from dmap.records import fields
from dmap.reports.weekly.blocks import Rows
from dmap.reports.weekly.scope import Scope, dates
from dmap.reports.weekly.tally import Cell
from dmap.studies import windows
from dmap.studies.windows import PEAK_HOURS

FEWEST = 10  # timed events, below which a peak says nothing
BLOCK_HOURS = 2
HEADINGS = ["Category", "Timed", f"Busiest {PEAK_HOURS} hours", "Their share", "Busiest day", "The peak is"]


@dataclass(frozen=True)
class Profile:
    cell: Cell
    week: NDArray  # by weekday and hour
    weight: NDArray  # of each record that has a time of day
    untimed: int

    @property
    def events(self) -> int:
        return int(self.weight.sum())

    @property
    def p_value(self) -> float:
        return aoristic.chance_of_unevenness(self.week.sum(axis=0), np.ones(24), self.weight)

    def peak(self) -> tuple[str, float]:
        first, most = aoristic.busiest_run(self.week.sum(axis=0), PEAK_HOURS)
        return phrases.hours(first, PEAK_HOURS), most / self.events


def profiles(scope: Scope, period: Period, cells: Sequence[Cell]) -> tuple[list[Profile], list[str]]:
    """The first cell is the total. A heap there at exactly midnight or noon is taken to mean an unknown time."""

    def read(cell: Cell, unknown_at: Sequence[str]) -> windows.Timed:
        records = scope.selection(period, cell.area, cell.category).visible_to(scope.clearance)
        return windows.read(records, scope.agency.zone, unknown_at)

    heaps = list(read(replace(cells[0], area=None), ()).heaps)
    made = []
    for cell in cells:
        timed = read(cell, heaps)
        spans = replace(timed.windows, weight=timed.windows.weight * ~timed.is_untimed)
        week = aoristic.spread(spans, aoristic.HOURS_OF_WEEK) if len(spans.weight) else np.zeros(168)
        untimed = int(timed.windows.weight[timed.is_untimed].sum())
        made.append(Profile(cell, week.reshape(7, 24), spans.weight[~timed.is_untimed], untimed))
        if cell is cells[0]:
            has_windows = timed.has_window.any()
    notes = [
        "A record with a time window is shared evenly among its hours."
        if has_windows
        else "These records have no time windows, so each counts at its one time, which may be when it was reported."
    ]
    if made[0].untimed:
        heaped = f" Exactly {' or '.join(heaps)} is taken to mean that, since far too many read so." if heaps else ""
        notes.append(f"Left out: {made[0].untimed:,} with no time of day.{heaped}")
    return made, notes


def table(made: Sequence[Profile], title: str = "", notes: Sequence[str] = ()) -> Rows:
    shown = [profile for profile in made if profile.events >= FEWEST]
    p_values = np.array([profile.p_value for profile in shown])
    [flags] = changes.beyond_chance([(p_values, np.zeros(len(shown)))])
    rows = [
        [
            profile.cell.label,
            f"{profile.events:,}",
            profile.peak()[0],
            f"{profile.peak()[1]:.0%}",
            calendar.day_name[int(profile.week.sum(axis=1).argmax())],
            "Beyond chance" if is_flagged else "Within chance",
        ]
        for profile, is_flagged in zip(shown, flags, strict=True)
    ]
    note = " ".join([f"An even spread would put {PEAK_HOURS / 24:.0%} in any {PEAK_HOURS} hours.", *notes])
    strong = [row for row, profile in enumerate(shown) if profile.cell.is_sum]
    return Rows(HEADINGS, rows, title, right=[1, 2, 3, 4, 5], strong=strong, notes=[note])


def grid(profile: Profile, scope: Scope, period: Period) -> Grid:
    blocks = profile.week.reshape(7, -1, BLOCK_HOURS).sum(axis=2).T
    return Grid(
        "hours",
        f"By day and hour, {dates(period)}",
        Axis("Hours", [f"{hour:02}–{hour + BLOCK_HOURS:02}" for hour in range(0, 24, BLOCK_HOURS)]),
        Axis("Day", fields.WEEKDAYS),
        [numbers(row.round()) for row in blocks],
        f"{scope.noun.capitalize()} in each {BLOCK_HOURS} hours, over {period.name}",
    )


def frame(made: Sequence[Profile]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "area": profile.cell.place,
            "category": profile.cell.label,
            "timed": profile.events,
            "untimed": profile.untimed,
        }
        | {f"{hour:02}:00": round(float(total), 2) for hour, total in enumerate(profile.week.sum(axis=0))}
        for profile in made
    )
