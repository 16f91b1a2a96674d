"""The days that a study may compare or model."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from dmap import phrases
from dmap.errors import Refusal
from dmap.records import coverage, eras
from dmap.records.coverage import DAY, Span, State
from dmap.records.fields import months_before
from dmap.records.models import Coverage
from dmap.records.selection import NOUNS, Selection


def sound(selection: Selection, period: Span, like: date | None = None) -> list[Span]:
    """The runs of the period's days that are whole: covered, in no month with under half its usual records, and fed by
    as many sources as the day `like`, by default as most are. A feed that starts or stops is no change in crime.

    Where records are dated only by the month, no part of a month is whole.
    """
    sources = list(selection.sources())
    spans = [span for source in sources for span in coverage.spans_of(source)]
    days = np.arange(np.datetime64(period[0]), np.datetime64(period[1]) + 1)
    feeds = np.zeros(len(days), int)
    for first, last in spans:
        feeds += (days >= np.datetime64(first)) & (days <= np.datetime64(last))
    drops = Coverage.objects.filter(source__in=sources, kind=selection.records, state=State.DROP)
    feeds[np.isin(days.astype("M8[M]"), np.array(drops.values_list("month", flat=True), "M8[M]"))] = 0
    if is_by_month(selection):
        months = days.astype("M8[M]")
        feeds[np.isin(months, (days[[0, -1]] + [-1, 1]).astype("M8[M]"))] = 0
    if not feeds.any():
        return []
    usual = sum(first <= like <= last for first, last in spans) if like else np.bincount(feeds[feeds > 0]).argmax()
    edges = np.flatnonzero(np.diff(np.r_[0, (feeds == usual) & (feeds > 0), 0])).reshape(-1, 2)
    return [(days[start].item(), days[stop - 1].item()) for start, stop in edges]


def is_by_month(selection: Selection) -> bool:
    return eras.is_by_month(selection.records, selection.last or date.max)


def months_earlier(period: Span, months: int | None = None) -> Span:
    """Whole months, moved back by so many; by default, to just before themselves."""
    first, after = period[0], period[1] + DAY
    back = months or 12 * (after.year - first.year) + after.month - first.month
    return months_before(first, back), months_before(after, back) - DAY


def covered_part(selection: Selection) -> Span:
    """Its dates, cut to those that its sources have reached. The two must overlap."""
    covered = coverage.of(selection)
    assert covered.first and covered.through
    return max(selection.first or date.min, covered.first), min(selection.last or date.max, covered.through)


def none_selected(selection: Selection) -> Refusal:
    covered = coverage.of(selection)
    cause = "Widen the dates or the filters." if covered.overlaps else covered.notes[0]
    return Refusal(f"No {NOUNS[selection.records]} are selected ({selection.describe()}). {cause}")


def days_in(spans: Sequence[Span]) -> int:
    return sum((last - first).days + 1 for first, last in spans)


def ending(last: date, days: int) -> Span:
    return date.fromordinal(max(last.toordinal() - days + 1, 1)), last


def before(period: Span) -> Span:
    """As many days, just before it."""
    return ending(max(period[0], date.min + DAY) - DAY, days_in([period]))


def said(period: Span) -> str:
    return " to ".join(map(phrases.day, dict.fromkeys(period)))
