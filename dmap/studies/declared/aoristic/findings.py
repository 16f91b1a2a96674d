"""What the profile says, in plain words, and when not to trust it."""

import calendar
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from analysis import aoristic, iterated
from analysis.aoristic import DAY_S, HOUR_S, MINUTE_S
from dmap import phrases
from dmap.outputs.kinds import Findings
from dmap.records.selection import NOUNS
from dmap.studies import windows
from dmap.studies.declaration import Inputs
from dmap.studies.windows import PEAK_HOURS, Timed

LONG_S = 8 * HOUR_S
CHANCE = 0.05


def of(inputs: Inputs, timed: Timed, week: np.ndarray, covered_days: np.ndarray, blocks: pl.DataFrame) -> Findings:
    """`week` holds the sums by weekday and hour, and `covered_days` the period's days that have data."""
    selection, weight, noun = inputs.selection, timed.windows.weight, NOUNS[inputs.selection.records]
    events, hours = int(weight.sum()), week.sum(axis=0)
    figures = {"records": len(weight), "events": events, "rules": timed.touched, "heaps": timed.heaps}
    says = []

    if timed.is_untimed.all():
        says.append(f"None of these {events:,} {noun} has a time of day, so nothing can be said about hours.")
    else:
        first, most = aoristic.busiest_run(hours, PEAK_HOURS)
        chance = None if selection.hours else aoristic.chance_of_unevenness(hours, np.ones(24), weight)
        says.append(
            f"The busiest {PEAK_HOURS} hours are {phrases.hours(first, PEAK_HOURS)}, with {most / events:.0%} of the "
            f"{events:,} {noun}; an even spread would give {PEAK_HOURS / 24:.0%}.{_verdict(chance, 'hours')}"
        )
        figures |= {"busiest_hours_from": first, "busiest_hours_share": most / events, "hours_p_value": chance}

    weekdays = np.bincount((covered_days - aoristic.A_MONDAY_S // DAY_S) % 7, minlength=7)
    # A daily average is taken over the days that have data, and so only of the records that start on them.
    counted = weight * np.isin(timed.windows.clock.local(timed.windows.start_s) // DAY_S, covered_days)
    if selection.weekdays:
        weekdays = weekdays * np.isin(np.arange(1, 8), selection.weekdays)
    if timed.touched["month_only"] == len(weight):
        says.append("They are dated only to the month, so nothing can be said about weekdays either.")
    elif np.count_nonzero(weekdays) > 1 and counted.any():
        days = aoristic.spread(replace(timed.windows, weight=counted), aoristic.Blocks(7, aoristic.WEEK_S))
        rates = np.divide(days, weekdays, out=np.full(7, np.nan), where=weekdays > 0)
        chance = aoristic.chance_of_unevenness(days, weekdays, counted)
        high, low = int(np.nanargmax(rates)), int(np.nanargmin(rates))
        says.append(
            f"{calendar.day_name[high]} is the busiest day, with {_rate(rates[high])} on average, and "
            f"{calendar.day_name[low]} the quietest, with {_rate(rates[low])}.{_verdict(chance, 'days')}"
        )
        figures |= {"busiest_weekday": calendar.day_abbr[high], "weekdays_p_value": chance}

    if len(spread_s := timed.windows.length_s[timed.has_window]):
        median_s = float(np.median(spread_s))
        says.append(
            f"There is a time window on {len(spread_s):,} of the {len(weight):,} records, typically of "
            f"{_length(median_s)}. Each of those is shared evenly among the hours of its window."
        )
        figures["median_window_hours"] = median_s / HOUR_S
    if "iterated" in blocks.columns:
        peak = blocks.sort("iterated").row(-1, named=True)
        says.append(
            f"The iterated estimate peaks from {peak['from']} to {peak['to']}, with {peak['iterated']:.1%} (likely "
            f"{peak['iterated_low']:.1%} to {peak['iterated_high']:.1%}), "
            f"where the plain one has {peak['probability']:.1%}. The two profiles place "
            f"{abs(blocks['iterated'] - blocks['probability']).sum() / 2:.0%} of the {noun} differently."
        )

    return Findings(says, list(_cautions(inputs, timed, weekdays)), windows.left_out(timed), figures)


def _cautions(inputs: Inputs, timed: Timed, weekdays: np.ndarray) -> Iterator[str]:
    spans, noun = timed.windows, NOUNS[inputs.selection.records]
    records, untimed = len(spans.weight), int(timed.is_untimed.sum())
    yield from windows.cautions(timed, noun)
    if 0 < untimed < records:
        yield f"Records with no time of day are spread over whole days: {untimed:,} of {records:,}."
    long_share = spans.weight[spans.length_s >= LONG_S].sum() / spans.weight.sum()
    if long_share >= 1 / 3 and untimed < records:
        yield (
            f"{long_share:.0%} of the windows last {LONG_S // HOUR_S} hours or more. They flatten the profile towards "
            "an even one, so the real peaks are probably sharper than these."
        )
    if inputs.selection.hours or inputs.selection.weekdays:
        yield "The selection keeps only windows that start at certain hours or on certain days, which shapes the chart."
    elif weekdays.max() > 1.1 * weekdays.min():
        yield "The period has more of some weekdays than of others, which the chart shows. Choose whole weeks."
    if inputs.values["estimate"] == "em":
        yield from _on_iterating(spans)


def _on_iterating(spans: aoristic.Windows) -> Iterator[str]:
    if iterated.follow_routines(spans):
        yield (
            "Do not trust the iterated estimate here. The windows open or close at set hours, as when people leave for "
            "work or go to bed, and that can make it much worse than the plain profile."
        )
    else:
        yield (
            "The iterated estimate assumes that a window says nothing about the time except that it lies inside. "
            "It misleads where windows follow people's routines."
        )
    if len(spans.weight) < iterated.ENOUGH_TO_ITERATE:
        yield f"With under {iterated.ENOUGH_TO_ITERATE:,} records it is unsteady, so prefer the plain profile."


def _verdict(chance: float | None, of: str) -> str:
    if chance is None:
        return ""
    return f" The differences between {of} {'are beyond chance' if chance < CHANCE else 'could be chance'}."


def _rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}" if rate >= 1 else f"{rate:.2g}"


def _length(seconds: float) -> str:
    if seconds < 2 * HOUR_S:
        return f"{seconds / MINUTE_S:.0f} minutes"
    return f"{seconds / HOUR_S:.0f} hours" if seconds < 2 * DAY_S else f"{seconds / DAY_S:.0f} days"
