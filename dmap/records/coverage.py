"""Which days a source really covers, since no data is not zero."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

import numpy as np
import polars as pl
from django.db.models import Count
from numpy.typing import NDArray

from dmap import bulk
from dmap.records.models import Coverage, Record, Source
from dmap.records.selection import Selection

ENOUGH = 100  # records in a window: a third fewer is then over three standard errors from chance
FULL_SHARE = 0.7  # of the usual volume, above which a window counts as complete
USUAL_WINDOWS = 13  # how many windows before it set the usual volume


class State(StrEnum):
    WHOLE = "whole"
    PARTIAL = "partial"  # coverage begins or ends within it
    DROP = "drop"  # under half of the months around it
    GAP = "gap"  # nothing, where something was to be expected
    STRAY = "stray"  # outside the covered period: late reports, or mistyped dates


@dataclass(frozen=True)
class Covered:
    """How a selection's period stands against its sources."""

    first: date | None
    through: date | None
    overlaps: bool  # if not, the answer is "no data"
    notes: list[str]


def of(selection: Selection) -> Covered:
    spans = sorted(
        (source.covered_from, source.complete_through, source.id)
        for source in selection.sources()
        if source.covered_from and source.complete_through
    )
    if not spans:
        return Covered(None, None, False, [f"No data: no {selection.records} have been imported."])
    first, through = spans[0][0], max(last for _, last, _ in spans)
    begin, end = selection.first or first, selection.last or through
    gaps = [(low, high) for low, high in _gaps(spans, selection.records) if low <= end and high >= begin]
    overlaps = begin <= through and end >= first and not any(low <= begin and end <= high for low, high in gaps)
    notes = [f"Data is complete through {_said(through)}."]
    if not overlaps:
        notes.insert(0, f"No data for this period: the records run from {_said(first)}.")
    elif begin < first:
        notes.append(f"There is no data before {_said(first)}.")
    elif end > through:
        notes.append("Later days are incomplete.")
    notes += [f"There is no data from {_said(low)} to {_said(high)}." for low, high in gaps[:5]]
    return Covered(first, through, overlaps, notes)


def _gaps(spans: list[tuple[date, date, int]], kind: str) -> list[tuple[date, date]]:
    """Runs of days, between the first and the last covered, that no source covers."""
    origin = spans[0][0].toordinal()
    sources = np.zeros(max(last for _, last, _ in spans).toordinal() - origin + 1, int)
    for first, last, _ in spans:
        sources[first.toordinal() - origin : last.toordinal() - origin + 1] += 1
    empty = Coverage.objects.filter(source__in=[span[2] for span in spans], kind=kind, state=State.GAP)
    for month in empty.values_list("month", flat=True):
        sources[max(month.toordinal() - origin, 0) : _next_month(month).toordinal() - origin] -= 1
    edges = np.flatnonzero(np.diff(np.r_[False, sources <= 0, False])).reshape(-1, 2) + origin
    return [(date.fromordinal(low), date.fromordinal(high - 1)) for low, high in edges.tolist()]


def _said(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _next_month(month: date) -> date:
    return (month + timedelta(31)).replace(day=1)


def refresh(source: Source, today: date) -> None:
    """Measure a source again, after its records have changed."""
    counted = Record.objects.filter(source=source).values_list("kind", "local_date").annotate(Count("*"))
    days = bulk.read(counted, {"kind": pl.String, "day": pl.Date, "records": pl.Int64})
    past = days.filter(pl.col("day") <= today)
    past = days if past.is_empty() else past
    first = through = None
    if not past.is_empty():
        origin = past.select(pl.min("day")).item()
        offsets = (past["day"] - origin).dt.total_days().to_numpy()
        first, through = (origin + timedelta(day) for day in covered_span(np.bincount(offsets, past["records"])))
    if through != source.proposed_through:
        source.stated_through = None
    source.covered_from, source.proposed_through = first, through
    source.save()
    Coverage.objects.filter(source=source).delete()
    if first and through:
        for (kind,), of_kind in days.group_by("kind"):
            months = _months(of_kind, first, through)
            Coverage.objects.bulk_create(Coverage(source=source, kind=kind, **month) for month in months)


def covered_span(daily: NDArray) -> tuple[int, int]:
    """The first and last day on which the feed runs at its usual volume, as indexes into its daily counts."""
    return len(daily) - 1 - _last_full_day(daily[::-1]), _last_full_day(daily)


def _last_full_day(daily: NDArray) -> int:
    last = len(daily) - 1
    if daily.sum() < 3 * ENOUGH:
        return last
    # The rate on the days where the middle half of the records lie, which stray dates cannot move.
    low, high = np.searchsorted(daily.cumsum(), daily.sum() * np.array([0.25, 0.75]))
    rate = daily[low : high + 1].mean()
    width = 7 * int(np.ceil(ENOUGH / rate / 7))
    windows = np.convolve(daily, np.ones(width))[: len(daily)]  # each ends on its day
    for day in np.flatnonzero(daily)[::-1]:
        before = windows[max(day - width, 0) :: -width][:USUAL_WINDOWS]
        before = before[before > 0]
        usual = max(np.median(before) if len(before) else 0, min(rate * width, daily.sum()) / 10)
        # Where a day has enough records to tell, it must look whole too: extracts are often cut in the morning.
        day_is_whole = usual / width < ENOUGH / 4 or daily[day] >= usual / width / 2
        if windows[day] >= FULL_SHARE * usual and day_is_whole:
            return int(day)
    return last


def _months(days: pl.DataFrame, first: date, through: date) -> list[dict]:
    counts = dict(days.group_by(pl.col("day").dt.month_start()).agg(pl.sum("records")).iter_rows())
    covered = pl.date_range(first.replace(day=1), through, "1mo", eager=True).to_list()
    states = dict.fromkeys(counts, State.STRAY)
    for index, month in enumerate(covered):
        around = [counts[other] for other in covered[max(index - 6, 0) : index + 7] if other in counts]
        usual, records = np.median(around or list(counts.values())), counts.get(month, 0)
        if month < first or _next_month(month) > through + timedelta(1):
            states[month] = State.PARTIAL
        elif usual >= ENOUGH / 5 and records < usual / 2:
            states[month] = State.DROP if records > usual / 20 else State.GAP
        else:
            states[month] = State.WHOLE
    return [{"month": month, "records": counts.get(month, 0), "state": state} for month, state in states.items()]
