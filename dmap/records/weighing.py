"""Hours and weekdays as weights: a record counts by the share of its window that lies in them (Ratcliffe 2000)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django import forms
from django.http import QueryDict
from numpy.typing import NDArray

from analysis import aoristic
from analysis.aoristic import A_MONDAY_S, HOUR_S, WEEK_S, Blocks, Clock, Windows
from dmap.agency.models import Agency
from dmap.records.selection import Selection, SelectionForm


@dataclass(frozen=True)
class Aoristic(Selection):
    """The counter and the export weigh by it. To all else it is the Selection that goes by each record's start."""

    def query(self) -> QueryDict:
        query = super().query()
        query["weigh"] = "aoristic"
        return query

    def describe(self) -> str:
        return super().describe() + (", weighted aoristically" if self.hours or self.weekdays else "")

    def at_any_time(self) -> Selection:
        return Selection(**vars(replace(self, hours=(), weekdays=())))

    def shares(self, rows: NDArray) -> NDArray:
        """Of the elapsed time of each row's window. The rows are `columns.TIMED`."""
        days, hours = np.array(self.weekdays or range(1, 8)) - 1, np.array(self.hours or range(24))
        chosen = np.zeros(168, np.int64)
        chosen[24 * days[:, None] + hours] = 1
        before, spans = np.r_[0, chosen.cumsum()] * HOUR_S, windows(rows)

        def on_the_clock(local_s: NDArray) -> NDArray:
            weeks, into_s = np.divmod(local_s - A_MONDAY_S, WEEK_S)
            return weeks * before[-1] + before[into_s // HOUR_S] + chosen[into_s // HOUR_S] * (into_s % HOUR_S)

        # A change of the clocks skips or repeats an hour, and all later sums are moved by what that hour held.
        clock = spans.clock
        jumps = on_the_clock(clock.changes_s + clock.offsets_s[:-1]) - on_the_clock(clock.local(clock.changes_s))
        moved = np.r_[0, jumps.cumsum()]
        start, end = (on_the_clock(clock.local(at)) + moved[clock.period(at)] for at in (spans.start_s, spans.end_s))
        return (end - start) / spans.length_s


def is_weighed(selection: Selection) -> bool:
    return isinstance(selection, Aoristic) and bool(selection.hours or selection.weekdays)


def windows(rows: NDArray) -> Windows:
    agency = Agency.current()
    # Mistyped years lie beyond these, and keep the nearest offset.
    times_s = np.r_[rows["start"], rows["end"]].clip(0, 2**32) if len(rows) else np.zeros(1, int)
    clock = Clock.of(agency.zone, int(times_s.min()), int(times_s.max())) if agency.timezone else aoristic.STEADY
    return Windows.between(rows["start"], rows["end"], rows["weight"].astype(float), clock)


def over_the_week(rows: NDArray) -> NDArray:
    """The sum for each of its 168 hours, from Monday."""
    return aoristic.spread(windows(rows), Blocks(168, WEEK_S))


class WeighingForm(SelectionForm):
    weigh = forms.ChoiceField(choices=[("start", "start"), ("aoristic", "aoristic")], required=False)

    def selection(self) -> Selection:
        plain: dict[str, Any] = vars(super().selection())
        return Aoristic(**plain) if self.cleaned_data["weigh"] == "aoristic" else Selection(**plain)
