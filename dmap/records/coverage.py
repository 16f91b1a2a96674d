"""Which days a source really covers, since no data is not zero."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum

import numpy as np
import polars as pl
from django.db.models import Count, QuerySet, Sum
from numpy.typing import NDArray

from dmap import bulk, phrases
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.records import frames, seen, volume
from dmap.records.models import Coverage, DayCount, Record, Source
from dmap.records.selection import Selection

Span = tuple[date, date]  # both days included
DAY = timedelta(1)
QUARTER, YEAR = timedelta(91), timedelta(365)
REPORTED_SHARE = 0.9  # of a day's records, which must have had time to be reported
LONGEST_LAG_DAYS = 60  # later reports are too few and too late to wait for
MOST_NOTES = 3  # of each sort


class State(StrEnum):
    WHOLE = "whole"
    PARTIAL = "partial"  # some of its days are not covered
    DROP = "drop"  # under half of the months around it
    GAP = "gap"  # none of its days is covered, though earlier and later ones are
    STRAY = "stray"  # outside the covered period: late reports, mistyped dates, or a feed that has faded


@dataclass(frozen=True)
class Covered:
    """How a selection's period stands against its sources."""

    first: date | None
    through: date | None
    overlaps: bool  # if not, the answer is "no data"
    notes: list[str]
    gaps: list[Span] = field(default_factory=list)  # all that lie between `first` and `through`

    def is_whole(self, first: date, last: date) -> bool:
        """Whether every one of these days is covered, so that they may be compared or modelled."""
        inside = self.first is not None and self.through is not None and self.first <= first and last <= self.through
        return inside and not any(low <= last and high >= first for low, high in self.gaps)


def of(selection: Selection) -> Covered:
    asked = ("coverage", selection.records, selection.source, selection.first, selection.last)
    return frames.kept_here(asked, lambda: _of(selection))


def _of(selection: Selection) -> Covered:
    sources = {source: spans for source in selection.sources_now() if (spans := spans_of(source))}
    if not sources:
        return Covered(None, None, False, [f"No data: no {selection.records} have been imported."])
    spans = sorted(span for listed in sources.values() for span in listed)
    first, through, gaps = spans[0][0], max(last for _, last in spans), _between(spans)
    begin, end = selection.first or first, selection.last or through
    overlaps = any(low <= end and high >= begin for low, high in spans)
    notes = [f"Data is complete through {phrases.day(through)}."]
    if not overlaps:
        notes.insert(0, f"No data for this period: the records run from {phrases.day(first)}.")
    if overlaps and begin < first:
        notes.append(f"There is no data before {phrases.day(first)}.")
    if overlaps and end > through:
        notes.append("Later days are incomplete.")
    met = [gap for gap in gaps if gap[0] <= end and gap[1] >= begin]
    notes += [f"There is no data {said_span(gap)}." for gap in met[-MOST_NOTES:]]
    if len(met) > MOST_NOTES:
        notes.append(f"Earlier gaps in this period: {len(met) - MOST_NOTES}.")
    if overlaps:
        notes += _behind(sources, selection.records, begin, min(end, through))
        notes += _drops(list(sources), selection.records, begin, end)
    return Covered(first, through, overlaps, notes, gaps)


def spans_of(source: Source) -> list[Span]:
    """The runs of days that a source covers."""
    first, through = source.covered_from, source.complete_through
    if not first or not through:
        return []
    gaps = [(date.fromisoformat(low), date.fromisoformat(high)) for low, high in source.gaps]
    starts, ends = [first, *(high + DAY for _, high in gaps)], [*(low - DAY for low, _ in gaps), through]
    return [(start, min(end, through)) for start, end in zip(starts, ends, strict=True) if start <= through]


def gaps_of(source: Source) -> list[Span]:
    return _between(spans_of(source))


def _between(spans: list[Span]) -> list[Span]:
    """The runs of days that lie between sorted spans and in none of them."""
    gaps, reached = [], None
    for first, last in spans:
        if reached and first > reached + DAY:
            gaps.append((reached + DAY, first - DAY))
        reached = max(reached or last, last)
    return gaps


def _behind(sources: dict[Source, list[Span]], kind: str, begin: date, end: date) -> list[str]:
    """A feed that has stopped beside one that goes on would pass for a fall in crime."""
    leading = max(sources.values(), key=lambda spans: spans[-1][1])
    return [
        f"{seen.source_said(source, kind)} has no data after {phrases.day(spans[-1][1])}."
        for source, spans in sources.items()
        if max(leading[0][0] + QUARTER, max(begin, date.min + YEAR) - YEAR) <= spans[-1][1] < end
    ][:MOST_NOTES]


def _drops(sources: list[Source], kind: str, begin: date, end: date) -> list[str]:
    drops = Coverage.objects.filter(source__in=sources, kind=kind, state=State.DROP)
    months = drops.filter(month__range=(begin.replace(day=1), end)).order_by("-month").values_list("month", flat=True)
    return [f"{month:%b %Y} has under half the usual number of records." for month in months.distinct()[:MOST_NOTES]]


def said_span(span: Span) -> str:
    first, last = map(phrases.day, span)
    return f"on {first}" if first == last else f"from {first} to {last}"


def refresh(source: Source, today: date, changed: Collection[date] | None = None) -> None:
    """Measure a source again, after its records have changed on these days, or on any."""
    _count_again(source, changed)
    days = _days(source)
    spans = _measure(source, days, today)
    first, through = (spans[0][0], spans[-1][1]) if spans else (None, None)
    before, stated = source.proposed_through, source.stated_through
    # An admin's date holds while the records stay as they were, or only come nearer to it.
    if through != before and not (through and before and stated and before < through <= stated):
        source.stated_through = None
    source.covered_from, source.proposed_through = first, through
    source.gaps = [[low.isoformat(), high.isoformat()] for low, high in _between(spans)]
    source.save()
    _store_months(source, days)


def state_through(source: Source, day: date | None, today: date) -> None:
    """Take an admin's word for the complete-through date, or with None go back to the proposed one."""
    if not source.covered_from:
        raise Refusal(f"{source.name} has no records yet. Import a file first.")
    if day and not source.covered_from <= day <= max(today, source.covered_from):
        first = phrases.day(source.covered_from)
        raise Refusal(f"{phrases.day(day)} is outside the records. Give a date from {first} to today.")
    source.stated_through = day
    source.save(update_fields=["stated_through"])
    _store_months(source, _days(source))


def _count_again(source: Source, days: Collection[date] | None) -> None:
    counts, records = DayCount.objects.filter(source=source), Record.objects.filter(source=source)
    if days is not None:
        if not days:
            return
        counts, records = counts.filter(day__in=days), records.filter(kind__in=Record.Kind.values, local_date__in=days)
    counts.delete()
    chosen, parameters = records.values_list("kind", "local_date", "reported").query.sql_with_params()
    bulk.execute(
        f"INSERT INTO {DayCount._meta.db_table} (source_id, kind, day, lag, records) "
        f"SELECT %s, kind, local_date, CASE WHEN lag BETWEEN 0 AND {LONGEST_LAG_DAYS} THEN lag END, count(*) "
        f"FROM (SELECT *, (reported AT TIME ZONE %s)::date - local_date AS lag FROM ({chosen}) AS chosen) AS record "
        "GROUP BY 2, 3, 4",
        [source.id, Agency.current().timezone, *parameters],
    )


def _days(source: Source) -> pl.DataFrame:
    counted = DayCount.objects.filter(source=source).values_list("kind", "day").annotate(Sum("records"))
    return bulk.read(counted, {"kind": pl.String, "day": pl.Date, "records": pl.Int64})


def _measure(source: Source, days: pl.DataFrame, today: date) -> list[Span]:
    if days.is_empty():
        return []
    records = Record.objects.filter(source=source)
    past = days.filter(pl.col("day") <= today)
    days = days if past.is_empty() else past
    by_month = _is_dated_by_month(records, days)
    if by_month:
        month = pl.date_ranges(pl.col("day").dt.month_start(), pl.col("day").dt.month_end())
        days = days.select(day=month, records=pl.col("records") / month.list.len()).explode("day")
    origin = days.select(pl.min("day")).item()
    daily = np.bincount((days["day"] - origin).dt.total_days(), days["records"])
    spans = [(origin + first * DAY, origin + last * DAY) for first, last in volume.working_runs(daily)]
    first, through = spans[0][0], min(spans[-1][1], today - DAY)
    if not by_month:
        first += DAY * _is_part_of_a_day(records, first, opens=True)
        through = min(through - DAY * _is_part_of_a_day(records, through), _reported_through(source, through, today))
    whole = [(max(low, first), min(high, through)) for low, high in spans if max(low, first) <= min(high, through)]
    return whole or spans[:1]


def _is_dated_by_month(records: QuerySet[Record], days: pl.DataFrame) -> bool:
    firsts = days.filter(pl.col("day").dt.day() == 1)
    if firsts["records"].sum() < 0.9 * int(days["records"].sum()):
        return False
    return firsts["day"].n_unique() >= 6 or records.filter(precision=Record.Precision.MONTH).exists()


def _is_part_of_a_day(records: QuerySet[Record], day: date, opens: bool = False) -> bool:
    """Whether the extract ends, or opens, in the middle of this day."""
    fortnight = (day, day + 14 * DAY) if opens else (day - 14 * DAY, day)
    timed = records.filter(kind__in=Record.Kind.values, local_date__range=fortnight, local_hour__isnull=False)
    hours = np.zeros((15, 24))
    for other, hour, count in timed.values_list("local_date", "local_hour").annotate(records=Count("*")):
        hours[abs((other - day).days), hour] = count
    hours = hours[:, ::-1] if opens else hours
    others = hours[1:][hours[1:].any(axis=1)]
    return bool(others.sum() >= volume.ENOUGH) and volume.is_cut_short(hours[0], others.mean(axis=0))


def _reported_through(source: Source, through: date, today: date) -> date:
    """The last day whose records had time to be reported before the extract was made."""
    recent = DayCount.objects.filter(source=source, day__gt=through - YEAR, lag__isnull=False)
    columns = {"day": pl.Date, "lag": pl.Int64, "records": pl.Int64}
    reports = bulk.read(recent.values_list(*columns), columns)
    reports = reports.with_columns(reported=pl.col("day") + pl.duration(days="lag")).filter(pl.col("reported") <= today)
    if reports["records"].sum() < volume.ENOUGH:
        return through
    lag = np.quantile(reports["lag"], REPORTED_SHARE, weights=reports["records"], method="inverted_cdf")
    return max(reports.select(pl.max("reported")).item(), through) - int(lag) * DAY


def _store_months(source: Source, days: pl.DataFrame) -> None:
    Coverage.objects.filter(source=source).delete()
    if spans := spans_of(source):
        Coverage.objects.bulk_create(
            Coverage(source=source, kind=kind, month=month, records=records, state=state)
            for (kind,), of_kind in days.group_by("kind")
            for month, records, state in _months(of_kind, spans)
        )


def _months(days: pl.DataFrame, spans: list[Span]) -> list[tuple[date, int, State]]:
    counts = dict(days.group_by(pl.col("day").dt.month_start()).agg(pl.sum("records")).iter_rows())
    covered = pl.concat(pl.date_range(first, last, eager=True) for first, last in spans)
    covered_days = dict(covered.dt.month_start().value_counts().iter_rows())
    months = pl.date_range(spans[0][0].replace(day=1), spans[-1][1], "1mo", eager=True)
    states = dict.fromkeys(counts, State.STRAY)
    for month, length in zip(months, months.dt.month_end().dt.day(), strict=True):
        states[month] = {0: State.GAP, length: State.WHOLE}.get(covered_days.get(month, 0), State.PARTIAL)
    whole = [month for month in months if states[month] == State.WHOLE]
    rates: NDArray = np.array([counts.get(month, 0) / covered_days[month] for month in whole])
    for index, month in enumerate(whole):
        expected = np.median(rates[max(index - 6, 0) : index + 7]) * covered_days[month]
        if expected >= 50 and counts.get(month, 0) < expected / 2:  # chance halves 50 once in 30,000 months
            states[month] = State.DROP
    return [(month, counts.get(month, 0), state) for month, state in states.items()]
