"""The profile over equal parts of a day, a week or a range of dates."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
from django.db.models import Q

from analysis import aoristic, iterated
from analysis.aoristic import DAY_S, WEEK_S, Blocks, Windows
from dmap.errors import Refusal
from dmap.outputs.kinds import Chart, Series, Table, numbers
from dmap.records import coverage
from dmap.records.selection import NOUNS, Selection
from dmap.studies import periods, windows
from dmap.studies.declaration import Inputs

EPOCH = datetime(1970, 1, 1)
MOST_DAYS, PARTS_BEYOND = 366, 52  # a longer range is not charted day by day


def of_cycle(inputs: Inputs, spans: Windows) -> tuple[Chart, Table]:
    cycle = inputs.values["cycle"]
    span_s, usual = {"day": (DAY_S, 24), "week": (WEEK_S, 7)}[cycle]
    blocks = Blocks(inputs.values["blocks"] or usual, span_s)
    written = "%H:%M" if cycle == "day" else "%a %H:%M"
    frame = _frame(blocks, written, aoristic.spread(spans, blocks), spans.weight.sum())
    labels = [label.removesuffix(" 00:00") if blocks.count == 7 else label for label in frame["from"]]
    series, notes = [Series("Aoristic", numbers(100 * frame["probability"]))], []
    if inputs.values["estimate"] == "em":
        found = iterated.iterate(
            spans, blocks.count, inputs.seed, progress=lambda share: inputs.progress(0.6 + 0.3 * share, "Iterating")
        )
        frame = frame.with_columns(iterated=found.estimate, iterated_low=found.low, iterated_high=found.high)
        estimate, low, high = (numbers(100 * shares) for shares in (found.estimate, found.low, found.high))
        series.append(Series("Iterated estimate", estimate, "line", low, high))
        notes.append("The band holds 95% of estimates from resampled records. It shows chance, not a wrong assumption.")
    title, unit = f"Through the {cycle}", f"Per cent of {NOUNS[inputs.selection.records]}"
    return Chart("blocks", title, labels, series, unit, notes), Table("blocks", title, frame, notes)


def of_dates(inputs: Inputs, timed: windows.Timed, covered: coverage.Covered) -> tuple[Chart, Table]:
    selection = inputs.selection
    first, last = selection.first or covered.first, selection.last or covered.through
    if not first or not last or not covered.overlaps:
        raise Refusal(f"{covered.notes[0]} Choose dates that have data.")
    days = (last - first).days + 1
    count = inputs.values["blocks"] or (days if days <= MOST_DAYS else PARTS_BEYOND)
    blocks = Blocks(count, days * DAY_S, (first - EPOCH.date()).days * DAY_S, repeats=False)

    # A selection goes by the start of a window, so alone it would leave the first blocks short.
    parts = [timed.windows]
    if selection.first and first > date.min:
        earlier = replace(selection, first=None, last=first - timedelta(1)).visible_to(inputs.clearance)
        is_open = Q(end__gt=datetime.combine(first, time(), inputs.agency.zone))
        is_open |= Q(precision="month", local_date__gte=first.replace(day=1))
        parts.append(windows.read(earlier.filter(is_open), inputs.agency.zone).windows)
    if inputs.values["conventions"] == "ratcliffe":
        parts = [part.as_ratcliffe(repeats=False) for part in parts]
    sums = np.sum([aoristic.spread(part, blocks) for part in parts], axis=0)
    events = sum(part.weight.sum() for part in parts)

    noun, notes = NOUNS[selection.records], []
    if carried := events - timed.windows.weight.sum():
        notes.append(f"It takes in {carried:,.0f} {noun} whose windows opened before {first} and were still open.")
    known = np.isin(np.arange(days) + blocks.origin_s // DAY_S, covered_days(selection, covered))
    by_block = [known[block * days // count : -(-(block + 1) * days // count)] for block in range(count)]
    is_empty, is_whole = (np.array([test(part) for part in by_block]) for test in (lambda part: not part.any(), all))
    sums[is_empty] = np.nan
    if (outside := round(events - np.nansum(sums), 1)) > 0:
        notes.append(f"Outside these dates or in parts with no data: {outside:,.10g} of {events:,.0f} {noun}.")
    if is_empty.any():
        notes.append("Grey parts have no data.")
    frame = _frame(blocks, "%Y-%m-%dT%H:%M", sums, events).with_columns(complete=is_whole)
    if short := [start[:10] for start in frame["from"].filter(~is_empty & ~is_whole)]:
        notes.append(f"The parts from {', '.join(short)} lack data for some days, so do not compare them.")
    labels = frame["from"].str.head(10) if count <= days else frame["from"].str.replace("T", " ")
    title = "Through the dates"
    chart = Chart("blocks", title, labels.to_list(), [Series("Aoristic sum", numbers(sums))], noun.capitalize(), notes)
    return chart, Table("blocks", title, frame, notes)


def covered_days(selection: Selection, covered: coverage.Covered) -> np.ndarray:
    """The selected period's days that have data, counted from 1970."""
    if not covered.overlaps:
        return np.zeros(0, int)
    first, last = periods.covered_part(selection)
    days = (first + timedelta(step) for step in range((last - first).days + 1))
    return np.array([(day - EPOCH.date()).days for day in days if covered.is_whole(day, day)], int)


def _frame(blocks: Blocks, written: str, sums: np.ndarray, events: float) -> pl.DataFrame:
    seconds = blocks.origin_s + np.arange(blocks.count + 1) * blocks.span_s // blocks.count
    edges = pl.Series(seconds * 1000).cast(pl.Datetime("ms")).dt.strftime(written)
    frame = {"block": range(1, blocks.count + 1), "from": edges[:-1], "to": edges[1:], "sum": sums}
    return pl.DataFrame(frame | {"probability": sums / events})
