"""The whole periods that a forecast may learn from, those that it is tested on, and the one that it is for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmap import phrases
from dmap.errors import Refusal
from dmap.phrases import counted
from dmap.records import coverage
from dmap.records.coverage import DAY, Span
from dmap.records.selection import Selection
from dmap.studies import periods

LEAST_TRAINING, LEAST_HOLDOUT = 24, 3  # periods
USUAL_HOLDOUT = {"month": 12, "week": 26}
MOST_TRAINING = {"month": 120, "week": 312}
MOST_PERIODS = {"month": 240, "week": 624}


@dataclass(frozen=True)
class Timeline:
    unit: str
    edges: NDArray  # as `Lattice.edges`, in datetime64 days
    holdout: range
    cautions: list[str]

    @property
    def coming(self) -> int:
        return len(self.edges) - 2

    def first(self, period: int) -> date:
        return self.edges[period].item()

    def span(self, chosen: range) -> Span:
        return self.first(chosen.start), self.first(chosen.stop) - DAY

    def label(self, period: int) -> str:
        """For tables: 2018-01, or a week's Monday."""
        return str(self.first(period))[: 7 if self.unit == "month" else 10]

    def said(self, period: int) -> str:
        day = self.first(period)
        return f"{day:%B %Y}" if self.unit == "month" else f"the week of {phrases.day(day)}"

    def count(self, number: int) -> str:
        return counted(number, self.unit)


def leading_kind(selection: Selection, values: Mapping[str, Any]) -> Selection:
    """The records that indicators come from: on the same ground, of any category, and only those from the public."""
    kind = selection.records if values["leading_from"] == "same" else values["leading_from"]
    source = selection.source if kind == selection.records else ()
    initiator = ("citizen",) if kind == "calls" else ()
    return Selection(kind, area=selection.area, within=selection.within, source=source, initiator=initiator)


def of(selection: Selection, values: Mapping[str, Any]) -> Timeline:
    unit, indicators = values["period"], leading_kind(selection, values)
    kinds = [
        selection,
        *[replace(indicators, first=selection.first, last=selection.last)] * (indicators.records != selection.records),
    ]
    sound = [_sound(kind) for kind in kinds]
    first, last = max(spans[0][0] for spans in sound), min(spans[-1][1] for spans in sound)
    edges = _edges(first, last, unit)
    holdout = _holdout(edges[:-1], unit, values["holdout"], (first, last), bool(selection.first))
    skipped = max(holdout.start - MOST_TRAINING[unit], 0)
    edges, holdout = edges[skipped:], range(holdout.start - skipped, holdout.stop - skipped)
    timeline = Timeline(unit, edges, holdout, [])
    if timeline.coming > MOST_PERIODS[unit]:
        raise Refusal(
            f"That takes {timeline.coming} {unit}s, and the limit is {MOST_PERIODS[unit]}. Give a later holdout."
        )
    for kind, spans in zip(kinds, sound, strict=True):
        _refuse_gaps(kind, spans, timeline)
    if values["holdout"] and values["holdout"][1] >= timeline.first(timeline.coming + 1) - DAY:
        timeline.cautions.append(
            f"The test ends with {timeline.said(holdout[-1])}, the last {unit} with complete data."
        )
    through = coverage.of(selection).through
    if not selection.last and through and through >= timeline.first(timeline.coming + 1):
        timeline.cautions.append(
            f"The history ends on {phrases.day(last)}. After that a source is missing, new or far below its usual "
            "volume. To forecast a later period, choose one source, or start the history after the change."
        )
    return timeline


def suited_unit(selection: Selection) -> str:
    """Months, unless the history is long enough only in weeks."""
    spans = _sound(selection)
    months, weeks = (len(_edges(spans[0][0], spans[-1][1], unit)) - 2 for unit in ("month", "week"))
    return "week" if months < LEAST_TRAINING + LEAST_HOLDOUT <= weeks else "month"


def is_live(selection: Selection, timeline: Timeline) -> bool:
    """Whether the period to come has yet to be complete in the data, so that nobody can have tuned to it."""
    through = coverage.of(selection).through
    return not through or through < timeline.first(timeline.coming + 1) - DAY


def _sound(selection: Selection) -> list[Span]:
    covered = coverage.of(selection)
    if covered.overlaps and (spans := periods.sound(selection, periods.covered_part(selection))):
        return spans
    raise Refusal(" ".join([f"There are no complete {selection.records} to forecast from.", *covered.notes]))


def _edges(first: date, last: date, unit: str) -> NDArray:
    """The starts of the whole periods within these days, and of the two that follow."""
    start, after = np.datetime64(first), np.datetime64(last) + 1
    if unit == "month":
        return np.arange((start - 1).astype("M8[M]") + 1, after.astype("M8[M]") + 2).astype("M8[D]")
    return np.arange(start + -first.weekday() % 7, after + 8, 7)


def _holdout(edges: NDArray, unit: str, asked: Span | None, data: Span, has_start: bool) -> range:
    whole = max(len(edges) - 1, 0)
    has = f"The complete data runs from {periods.said(data)}" if data[0] <= data[1] else "The records share no dates"
    more = "clear the date that it starts from" if has_start else "import earlier records"
    if asked is None:
        if whole < LEAST_TRAINING + LEAST_HOLDOUT:
            instead = ", or forecast by week" * (unit == "month" and whole >= 7)
            raise Refusal(
                f"Too little history: a forecast needs {LEAST_TRAINING + LEAST_HOLDOUT} whole {unit}s, "
                f"and has {whole}. {has}. {more.capitalize()}{instead}."
            )
        return range(max(whole - USUAL_HOLDOUT[unit], LEAST_TRAINING), whole)
    start, stop = (
        min(int(np.searchsorted(edges, day)), whole) for day in (np.datetime64(asked[0]), np.datetime64(asked[1]) + 1)
    )
    if start == stop:
        raise Refusal(f"No whole {unit} with data starts within the holdout, {periods.said(asked)}. {has}.")
    if start < LEAST_TRAINING:
        raise Refusal(
            f"Too little history: a forecast needs {LEAST_TRAINING} whole {unit}s before the holdout, and has {start}. "
            f"{has}. Give a later holdout, or {more}."
        )
    return range(start, stop)


def _refuse_gaps(selection: Selection, spans: list[Span], timeline: Timeline) -> None:
    first, last = timeline.span(range(timeline.coming))
    gaps = [(one[1] + DAY, other[0] - DAY) for one, other in pairwise(spans)]
    if gaps := [gap for gap in gaps if gap[1] >= first and gap[0] <= last]:
        raise gap(f"the {selection.records} are missing or incomplete {coverage.said_span(gaps[-1])}", gaps[-1][1])


def gap(what: str, last: date) -> Refusal:
    return Refusal(
        f"There is a gap in the data: {what}. A forecast would take that for a quiet time. Import the missing records, "
        f"or start the history after the gap (from={last + DAY})."
    )
