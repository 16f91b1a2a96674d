"""When it happens: each record spread over its time window."""

from dataclasses import replace

import numpy as np
import polars as pl
from django import forms

from analysis import aoristic
from analysis.aoristic import DAY_S, HOUR_S, HOURS_OF_WEEK, MINUTE_S, WEEK_S
from dmap.errors import Refusal
from dmap.outputs.kinds import Chart, Output, Result, Series, Table, numbers
from dmap.records import coverage, fields
from dmap.records.selection import NOUNS
from dmap.studies import periods, windows
from dmap.studies.declaration import Inputs, Picker, Study
from dmap.studies.declared.aoristic import blocks, findings, groups, where
from dmap.studies.forms import AreaLayer, Choice, StudyForm, Ticks

LENGTHS = {  # each band by the shortest window in it
    0: "Exact time or no end",
    MINUTE_S + 1: "Under 1 h",
    HOUR_S: "1 to under 4 h",
    4 * HOUR_S: "4 to under 8 h",
    8 * HOUR_S: "8 to under 12 h",
    12 * HOUR_S: "12 to under 24 h",
    DAY_S: "1 to under 7 days",
    WEEK_S: "7 days or more",
}


class Form(StudyForm, where.BlockForm):
    advanced = ("conventions", "unknown_at", "estimate")

    layer = AreaLayer(label="Map by")
    cycle = Choice({"day": "The day", "week": "The week", "dates": "The range of dates"}, label="Chart the parts of")
    blocks = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=1000,
        label="Number of equal parts",
        help_text="Blank: the hours of a day, or the days of a week or range.",
    )
    conventions = Choice(
        {"exact": "Exact", "ratcliffe": "As in R's aoristic"},
        help_text="The R package rounds to minutes and ignores changes of the clocks.",
    )
    estimate = Choice(
        {"plain": "Plain", "em": "Plain and iterated"},
        help_text="Sharpens a profile that long windows flatten, but can mislead.",
    )
    unknown_at = Ticks(list(windows.HEAPS), "Take these exact times as unknown")

    def clean(self) -> None:
        super().clean()
        if not self.errors and self.cleaned_data["estimate"] == "em" and self.cleaned_data["cycle"] != "day":
            self.add_error("estimate", "The iterated estimate is made for the parts of the day. Set cycle to day.")


def compute(inputs: Inputs) -> Result:
    selection, values = inputs.selection, inputs.values
    inputs.progress(0.05, "Reading the records")
    covered = coverage.of(selection)
    records = selection.visible_to(inputs.clearance)
    if not records.filter(weight__gt=0).exists():
        raise periods.none_selected(selection)
    timed = windows.read(records, inputs.agency.zone, values["unknown_at"])

    if values["estimate"] == "em" and timed.is_untimed.all():
        raise Refusal("None of these records has a time of day, so there is nothing to iterate. Set estimate to plain.")
    inputs.progress(0.5, "Spreading each record over its window")
    as_package = values["conventions"] == "ratcliffe"
    spans = timed.windows.as_ratcliffe() if as_package else timed.windows
    week, events = aoristic.spread(spans, HOURS_OF_WEEK), spans.weight.sum()
    hours = pl.DataFrame({"weekday": np.repeat(fields.WEEKDAYS, 24), "hour": np.tile(np.arange(24), 7), "sum": week})
    hour_of_week = Table("hour_of_week", "Hour of the week", hours.with_columns(probability=week / events))
    by_area = where.by_area(spans, timed.locations, values["layer"], selection, covered) if values["layer"] else None
    pictures = where.pictures(hour_of_week, by_area, values, NOUNS[selection.records])
    parts = blocks.of_dates(inputs, timed, covered) if values["cycle"] == "dates" else blocks.of_cycle(inputs, spans)
    compared = groups.of(inputs, timed, spans, by_area)
    outputs = [*pictures, hour_of_week, *parts, *compared.outputs, *_lengths(timed), _rules(timed, as_package)]
    if by_area:
        outputs.append(by_area.table)
    said = findings.of(inputs, timed, week.reshape(7, 24), blocks.covered_days(selection, covered), parts[1].frame)
    return Result(replace(said, says=[*said.says, *compared.says]), outputs)


def _lengths(timed: windows.Timed) -> list[Output]:
    band = np.searchsorted(list(LENGTHS), timed.windows.length_s, side="right") - 1
    band[timed.is_untimed] = len(LENGTHS)
    events = np.bincount(band, timed.windows.weight, len(LENGTHS) + 1)
    names = [*LENGTHS.values(), "No time of day"]
    frame = pl.DataFrame({"window": names, "events": events.astype(int), "share": events / events.sum()})
    short = ["Exact", "<1h", "<4h", "<8h", "<12h", "<24h", "<7d", "7d+", "Date"]
    note = "Each bar starts where the one before it ends. Exact: an exact time or no end. Date: no time of day."
    title = "How long the windows are"
    series = [Series("Per cent", numbers(100 * frame["share"]))]
    chart = Chart("window_lengths", title, short, series, "Per cent of the total", [note])
    table = Table("window_lengths", title, frame)
    return [chart, table] if timed.has_window.any() else [table]


def _rules(timed: windows.Timed, as_package: bool) -> Table:
    rows = [
        (meaning, timed.touched[rule], package if as_package and package else exact)
        for rule, (meaning, exact, package) in windows.RULES.items()
    ]
    frame = pl.DataFrame(rows, ["rule", "records", "treatment"], orient="row")
    return Table("rules", "Special cases, and what was done with them", frame, ["One record may meet several rules."])


STUDY = Study(
    name="aoristic",
    title="When it happens",
    purpose=(
        "The busiest hours and days, and where they are busiest. A burglary that happened some time between 08:00 and "
        "17:00 is shared among those nine hours (aoristic analysis)."
    ),
    form=Form,
    compute=compute,
    place=3,
    picker=Picker(
        where.BlockForm,
        where.redraw,
        pictures=("hour_of_week", "block_map"),
        hint="To map another time, click a cell of the chart, drag across several, or type it here.",
    ),
)
