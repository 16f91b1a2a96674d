"""Whether two periods can be compared, and which areas changed between them beyond chance, by the pack's test."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from analysis import changes, periods
from dmap.geobase.models import Area
from dmap.maps.choices import Choice
from dmap.records import counting, coverage, daily, eras, frames
from dmap.records.selection import Selection

BEYOND, WITHIN, LATE = "beyond chance", "within chance", "may be late reports"
MOST_WITH_HISTORY = 2000  # areas; more are judged against one another
FEWEST_DAYS = 28  # of history
MOST_LISTED = 12


def obstacle(choice: Choice) -> str:
    """Why a difference between its two periods would pass for a change in crime; empty if nothing does."""
    return frames.once(("obstacle", choice.selection, choice.other), lambda: _obstacle(choice))


def _obstacle(choice: Choice) -> str:
    spans, covered = _spans(choice), coverage.of(choice.selection)
    if not all(covered.is_whole(*span) for span in spans):
        return "The records do not cover every day of both periods"
    in_whole_months = all(first.day == 1 == (last + timedelta(1)).day for first, last in spans)
    if not in_whole_months and eras.is_by_month(choice.selection.records, spans[-1][1]):
        return f"These {choice.noun} are dated only by the month, and the periods are not whole months"
    labels = np.concatenate([_eras(choice).between(*span) for span in spans])
    if (labels == eras.NO_DATA).any():
        return "A month in these periods has under half the usual number of records"
    return "The same sources do not cover all of both periods" if np.ptp(labels) else ""


def _spans(choice: Choice) -> list[coverage.Span]:
    """The earlier first."""
    return sorted((period.first, period.last) for period in choice.periods if period.first and period.last)


def _eras(choice: Choice) -> eras.Eras:
    """From long before both periods, since only a long overlap shows that two sources run side by side."""
    (first, _), (_, last) = _spans(choice)
    first = date.fromordinal(max(first.toordinal() - changes.HISTORY_DAYS, 1))
    asked = (choice.selection.records, first, last, choice.selection.source)
    return frames.once(("eras", asked), lambda: eras.of_sources(*asked))


def may_be_short(choice: Choice) -> bool:
    """Whether the later period may still lack reports, so that a fall says nothing."""
    first, last = _spans(choice)[-1]
    kind, is_brief = choice.selection.records, (last - first).days + 1 < periods.WHOLE_AFTER_DAYS
    return is_brief and frames.once(("thins out", kind, last), lambda: eras.thins_out(kind, last))


def is_tested(choice: Choice) -> bool:
    """Periods that overlap share records, and so are not two counts."""
    if not choice.layer or not choice.other or obstacle(choice):
        return False
    earlier, later = _spans(choice)
    return earlier[1] < later[0]


def judged(rows: pl.DataFrame, choice: Choice) -> pl.DataFrame:
    """These rows of areas, with the columns `chance` and `p_value`. Those with no `change` have neither."""
    assert choice.other and choice.other.first and choice.selection.first
    known = rows.filter(pl.col("change").is_not_null())
    count, compared = (known[name].cast(pl.Float64).to_numpy() for name in ("count", "compared"))
    dispersion = _dispersion(choice, known["unit"]) or changes.among_cells(count, compared)
    contrast = changes.contrast(count, compared, _days(choice.other) / _days(choice.selection), dispersion)
    (flagged,) = changes.beyond_chance([(contrast.p_value, contrast.least_p_value)])
    fell = count < compared if choice.other.first < choice.selection.first else count > compared
    said = np.select([fell & may_be_short(choice), flagged & (count != compared)], [LATE, BEYOND], WITHIN)
    verdicts = known.select("unit", chance=pl.Series(said.tolist(), dtype=pl.String), p_value=contrast.p_value)
    return rows.join(verdicts, on="unit", how="left", maintain_order="left")


def _days(period: Selection) -> int:
    """Ninety days hold 12 Fridays or 13."""
    days = np.arange(np.datetime64(period.first), np.datetime64(period.last) + 1).astype(int)
    return max(int(np.isin(counting.weekday(days) + 1, period.weekdays or range(1, 8)).sum()), 1)


def _dispersion(choice: Choice, units: pl.Series) -> changes.Dispersion | None:
    """From the two years before the later period; None where there is no such past to go by."""
    first, last = _spans(choice)[-1]
    era = _eras(choice)
    begin, end = date.fromordinal(max(first.toordinal() - changes.HISTORY_DAYS, 1)), first - timedelta(1)
    labels = era.between(begin, end)
    is_too_short = (labels != eras.NO_DATA).sum() < FEWEST_DAYS
    if is_too_short or not 0 < len(units) <= MOST_WITH_HISTORY or eras.is_by_month(choice.selection.records, last):
        return None
    past = replace(Selection(**vars(choice.selection)), first=begin, last=end)  # by their starts, so counts are whole
    days, ids = min(max((last - first).days + 1, 7), 28), units.sort().to_list()

    def measure() -> pl.DataFrame:
        areas = [Area(id=unit, layer=choice.layer) for unit in ids]
        found = changes.dispersion(daily.by_day(past, choice.clearance, [], areas)[1:, 0], labels, days)
        return pl.DataFrame({"unit": ids, "ratio": found.ratio, "degrees": float(found.degrees)})

    measured = counting.cached(("dispersion", past, days, ids, choice.clearance.restricted), measure)
    ratio = units.replace_strict(measured["unit"], measured["ratio"]).to_numpy()
    return changes.Dispersion(ratio, measured["degrees"][0])


def note(rows: pl.DataFrame) -> str:
    """Of `judged` rows that have a `name`."""
    beyond = rows.filter(chance=BEYOND).sort("p_value", "name")
    if beyond.is_empty():
        return "No area changed beyond chance."
    listed = [f"{name} ({change:+,.0f})" for name, change in beyond.head(MOST_LISTED).select("name", "change").rows()]
    more = f", and {len(beyond) - len(listed):,} more in the table" * (len(beyond) > len(listed))
    return f"Changed beyond chance: {', '.join(listed)}{more}. No other area did."
