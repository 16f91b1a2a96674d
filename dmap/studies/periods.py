"""The days that a study may compare or model."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from dmap.records import coverage
from dmap.records.coverage import DAY, Span, State
from dmap.records.models import Coverage
from dmap.records.selection import Selection


def sound(selection: Selection, period: Span, like: date | None = None) -> list[Span]:
    """The runs of the period's days that are whole: covered, in no month with under half its usual records, and fed by
    as many sources as the day `like`, by default as most are. A feed that starts or stops is no change in crime.
    """
    sources = list(selection.sources())
    spans = [span for source in sources for span in coverage.spans_of(source)]
    days = np.arange(np.datetime64(period[0]), np.datetime64(period[1]) + 1)
    feeds = np.zeros(len(days), int)
    for first, last in spans:
        feeds += (days >= np.datetime64(first)) & (days <= np.datetime64(last))
    drops = Coverage.objects.filter(source__in=sources, kind=selection.records, state=State.DROP)
    feeds[np.isin(days.astype("M8[M]"), np.array(drops.values_list("month", flat=True), "M8[M]"))] = 0
    if not feeds.any():
        return []
    usual = sum(first <= like <= last for first, last in spans) if like else np.bincount(feeds[feeds > 0]).argmax()
    edges = np.flatnonzero(np.diff(np.r_[0, (feeds == usual) & (feeds > 0), 0])).reshape(-1, 2)
    return [(days[start].item(), days[stop - 1].item()) for start, stop in edges]


def days_in(spans: Sequence[Span]) -> int:
    return sum((last - first).days + 1 for first, last in spans)


def ending(last: date, days: int) -> Span:
    return date.fromordinal(max(last.toordinal() - days + 1, 1)), last


def before(period: Span) -> Span:
    """As many days, just before it."""
    return ending(max(period[0], date.min + DAY) - DAY, days_in([period]))


def said(period: Span) -> str:
    return " to ".join(map(said_day, dict.fromkeys(period)))


def said_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
