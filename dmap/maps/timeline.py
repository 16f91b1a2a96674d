"""When the selected records happened: a histogram of dates, whose bars are the slider's steps, and the week's hours."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dmap import phrases
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.outputs.kinds import Axis, Chart, Grid, Series, numbers
from dmap.records import columns, counting, coverage, fields, weighing
from dmap.records.selection import NOUNS, Selection

DAY = timedelta(1)
LONGEST_DAYS = {"day": 62, "week": 742, "month": 5500}  # of a period that is shown in this unit
MARGIN = timedelta(400)  # of uncovered time, which is all that is shown on each side of the records


@dataclass(frozen=True)
class Steps:
    unit: str
    spans: list[coverage.Span]
    covered: coverage.Covered

    @classmethod
    def of(cls, selection: Selection, unit: str = "") -> "Steps":
        """Weeks are counted back from the last day, so that the latest is whole."""
        covered = coverage.of(selection)
        if not covered.first or not covered.through or not covered.overlaps:
            return cls(unit or "day", [], covered)
        first = max(selection.first or covered.first, max(covered.first, date.min + MARGIN) - MARGIN)
        last = min(selection.last or covered.through, min(covered.through, date.max - MARGIN) + MARGIN)
        days = max((last - first).days + 1, 743 * counting.has_months_only(selection.records))
        unit = unit or next((unit for unit, longest in LONGEST_DAYS.items() if days <= longest), "year")
        every = pl.date_range(first, last, eager=True)
        is_start = {
            "day": every.is_not_null(),
            "week": (last - every).dt.total_days() % 7 == 6,
            "month": every.dt.day() == 1,
            "year": every.dt.ordinal_day() == 1,
        }
        starts = every.filter(is_start[unit] | (every == first)).to_list()
        return cls(unit, list(zip(starts, [*(start - DAY for start in starts[1:]), last], strict=True)), covered)

    def sums(self, days: NDArray, weights: NDArray) -> NDArray:
        """By step. The days are in order, and counted from 1970."""
        edges = np.array([*(first for first, _ in self.spans), *(last + DAY for _, last in self.spans[-1:])], "M8[D]")
        return np.diff(np.r_[0, weights.cumsum()][np.searchsorted(days, edges.astype(np.int32))])

    def is_whole(self, first: date, last: date) -> bool:
        ends = {"month": (first.day, (last + DAY).day), "year": (first.month, first.day, (last + DAY).timetuple()[7])}
        is_full = set(ends.get(self.unit, [1])) == {1} and (self.unit != "week" or (last - first).days == 6)
        return is_full and self.covered.is_whole(first, last)

    def label(self, first: date) -> str:
        forms = {"month": f"{first:%b %Y}", "year": f"{first:%Y}"}
        return forms.get(self.unit, f"{first.day} {first:%b}")


def step_of(selection: Selection, day: date) -> Selection:
    for first, last in Steps.of(selection).spans:
        if first <= day <= last:
            return replace(selection, first=first, last=last)
    raise Refusal(f"The step {day} is outside the period, or the records do not cover it. Choose another.")


def busiest_step(selection: Selection, clearance: Clearance) -> Selection:
    """Its classes serve every step, so that a colour means the same all along the slider."""
    steps = Steps.of(selection)

    def sums() -> pl.DataFrame:
        rows, weights = counting.rows(selection, clearance)
        return pl.DataFrame({"sum": steps.sums(rows["day"], weights)})

    first, last = steps.spans[counting.cached(("steps", selection, clearance.restricted), sums)["sum"].arg_max() or 0]
    return replace(selection, first=first, last=last)


def said(span: coverage.Span) -> str:
    first, last = map(phrases.day, span)
    return first if first == last else f"{first} to {last}"


def dates(selection: Selection) -> str:
    return said((selection.first, selection.last)) if selection.first and selection.last else ""


def histogram(selection: Selection, clearance: Clearance, steps: Steps, among: NDArray | None) -> Chart:
    """`among` keeps only the records at these locations."""
    rows, weights = counting.rows(selection, clearance)
    weights = weights if among is None else weights * counting.among(rows["location"], among)
    sums, noun = steps.sums(rows["day"], weights), NOUNS[selection.records]
    is_whole = np.array([steps.is_whole(*span) for span in steps.spans], bool)
    is_covered = np.array([steps.covered.is_whole(*span) for span in steps.spans], bool)
    is_missing = ~is_covered & (sums == 0)
    partial = [said(span) for span, is_part in zip(steps.spans, ~is_whole & ~is_missing, strict=True) if is_part]
    notes = [f"Incomplete: {'; '.join(partial[:3])}{'; and others' * (len(partial) > 3)}."] if partial else []
    notes += ["Grey marks no data."] * bool(is_missing.any())
    if stray := round(weights.sum() - sums.sum()):
        notes.append(f"Left out: {stray:,} of the {noun}, dated outside the covered period.")
    series = Series(noun.capitalize(), numbers(np.where(is_missing, np.nan, sums)))
    labels = [steps.label(first) for first, _ in steps.spans]
    return Chart("dates", selection.describe(), labels, [series], f"{noun.capitalize()} by {steps.unit}", notes)


def _covered_weekdays(selection: Selection) -> NDArray:
    """From Monday, whether the records cover such a day of the period, if it has one."""
    covered, found = coverage.of(selection), np.zeros(7, bool)
    if covered.first and covered.through:
        first, last = max(covered.first, selection.first or date.min), min(covered.through, selection.last or date.max)
        days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
        for low, high in covered.gaps:
            days = days[(days < np.datetime64(low)) | (days > np.datetime64(high))]
        found[counting.weekday(days.astype(int))] = True
    if covered.overlaps and selection.first and selection.last:
        found |= (np.arange(7) - selection.first.weekday()) % 7 > (selection.last - selection.first).days
    return found


def week(selection: Selection, clearance: Clearance, among: NDArray | None) -> Grid:
    """All hours are counted, and the selection's own are marked."""
    is_spread, noun = isinstance(selection, weighing.Aoristic), NOUNS[selection.records]
    always = replace(selection, hours=(), weekdays=())
    rows = counting.in_columns(always, clearance, columns.TIMED if is_spread else columns.RECORD)
    rows = rows if among is None else rows.take(np.flatnonzero(counting.among(rows["location"], among)))
    if is_spread:
        sums, notes = weighing.over_the_week(rows), []
    else:
        hour = np.where(rows["hour"] < 0, 168, 24 * counting.weekday(rows["day"]) + rows["hour"])
        sums, (untimed,) = np.split(np.bincount(hour, rows["weight"], 169), [168])
        notes = [f"Left out: {untimed:,.0f} with no time of day."] if untimed else []
    marked = [
        (day - 1, hour)
        for day in selection.weekdays or range(1, 8)
        for hour in selection.hours or range(24)
        if selection != always
    ]
    has_data = np.repeat(_covered_weekdays(selection) | sums.reshape(7, 24).any(axis=1), 24)
    hours = [str(hour) for hour in range(24)]
    return Grid(
        "week",
        always.describe(),
        Axis("Day", fields.WEEKDAYS, "weekdays", fields.WEEKDAYS),
        Axis("Hour", hours, "hours", hours),
        [numbers(day) for day in np.where(has_data, sums.round(9) + 0.0, np.nan).reshape(7, 24)],
        f"{noun.capitalize()}, {'spread over their windows' if is_spread else 'by the hour in which they start'}",
        marked,
        notes,
    )
