"""An operation's periods, zones and counts."""

import math
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from analysis import displacement
from analysis.displacement import Counts, Effect, Verdict
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase import grid as grids
from dmap.records import cells, counting, coverage
from dmap.records.cells import Cells
from dmap.records.coverage import DAY, Span
from dmap.studies import periods, places
from dmap.studies.declaration import Inputs

FEWEST_DAYS = 7
CELLS, FINEST_M = 150_000, 25
MOST_STEPS = 14  # in either period, for the chart and the dispersion


@dataclass(frozen=True)
class Period:
    spans: list[Span]  # its days that have complete data
    asked: Span
    cells: Cells  # of the whole jurisdiction

    @property
    def days(self) -> int:
        return periods.days_in(self.spans)

    @property
    def ends(self) -> Span:
        return self.spans[0][0], self.spans[-1][1]


@dataclass(frozen=True)
class Weighed:
    """The target and its buffer against one control."""

    control: Counts
    control_buffer: Counts | None
    target: Effect
    buffer: Effect | None

    @property
    def net(self) -> Effect:
        return self.target + self.buffer if self.buffer else self.target

    @property
    def verdict(self) -> Verdict:
        return displacement.verdict(self.target, self.buffer)


class Evaluation:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, chosen, agency = inputs, inputs.selection, inputs.agency
        self.everywhere = replace(chosen, area=(), within="")
        self.grid = grids.suited(CELLS, FINEST_M, agency)
        self.ground_m, self.target_m = grids.ground_m(agency), places.selected_m(chosen) or Polygon()
        if not (self.target_m & self.ground_m).area:
            raise Refusal("The target lies outside the jurisdiction, where there is no data. Give longitude first.")
        usual_m = projection.usual_m(agency, feet=1320, metres=400)
        self.width_m: float = usual_m if inputs.values["buffer"] is None else inputs.values["buffer"]
        self.reach_m = self.target_m.buffer(self.width_m)
        self.before, self.after = self._periods()
        self.scale = self.after.days / self.before.days

        whole = replace(chosen, first=self.before.ends[0], last=self.after.ends[1])
        both = [
            self.before.cells.places.rename({"drawn": "before"}),
            self.after.cells.places.rename({"drawn": "after"}),
        ]
        sums = pl.concat(both, how="diagonal").group_by("location").agg(pl.sum(*Counts._fields), pl.first("x", "y"))
        # The target is counted as any map or table would count it, which settles the points on a beat's border.
        is_target = pl.col("location").is_in(counting.by_location(whole, inputs.clearance)["location"].implode())
        is_near = places.inside(self.reach_m, sums) & bool(self.width_m)
        zone = pl.when(is_target).then(0).when(is_near).then(1).otherwise(2)
        self.places = sums.with_columns(zone=zone)  # 0 is the target, 1 the buffer and 2 the rest
        self.target, self.buffer, self.rest = (_sums(self.places.filter(zone=zone)) for zone in range(3))
        self.starts, self.steps = self._steps()
        known = self.steps[:, (self.starts < np.datetime64(chosen.first)) & ~np.isnan(self.steps[0])]
        self.dispersion = [displacement.dispersion(known[zone], known[2]) for zone in range(2)]

    def against_rest(self) -> Weighed:
        """With too little elsewhere to show a trend, the periods' lengths stand in for one."""
        zones = zip((self.target, self.buffer), self.dispersion, strict=True)
        target, buffer = (
            displacement.against_trend(zone, self.rest, spread)
            if self.has_trend
            else displacement.against_like(zone, Counts(0, 0), self.scale, spread)
            for zone, spread in zones
        )
        return Weighed(self.rest, None, target, buffer if self.width_m else None)

    @property
    def has_trend(self) -> bool:
        return min(self.rest) >= 10

    def against(self, control_m: BaseGeometry) -> Weighed:
        """What lies in the operation's own target or buffer counts in no control."""
        rest = self.places.filter(zone=2)
        is_inside = places.inside(control_m, rest)
        control = _sums(rest.filter(is_inside))
        target = displacement.against_like(self.target, control, self.scale, self.dispersion[0])
        if not self.width_m:
            return Weighed(control, None, target, None)
        ring = _sums(rest.filter(places.inside(control_m.buffer(self.width_m), rest) & ~is_inside))
        return Weighed(
            control, ring, target, displacement.against_like(self.buffer, ring, self.scale, self.dispersion[1])
        )

    def early(self) -> Cells:
        """The first half of the period before."""
        middle = self.before.ends[0] + (self.before.ends[1] - self.before.ends[0]) / 2
        return self.counted([(first, min(last, middle)) for first, last in self.before.spans if first <= middle])

    def counted(self, spans: list[Span]) -> Cells:
        return cells.of(self.everywhere, self.inputs.clearance, self.grid, spans)

    def _periods(self) -> tuple[Period, Period]:
        chosen, values, covered = self.inputs.selection, self.inputs.values, coverage.of(self.everywhere)
        assert chosen.first
        asked = chosen.first, chosen.last or max(covered.through or chosen.first, chosen.first)
        after = self._period(asked, "from the operation's first day")
        last = values["before_to"] or chosen.first - DAY
        days = periods.days_in([(chosen.first, after.ends[1])])
        first = periods.ending(last, days)[0]
        first = values["before_from"] or (first.replace(day=1) if periods.is_by_month(chosen) else first)
        return self._period((first, last), "before it", like=after.ends[0]), after

    def _period(self, asked: Span, when: str, like: date | None = None) -> Period:
        spans = periods.sound(self.everywhere, asked, like)
        if (days := periods.days_in(spans)) < FEWEST_DAYS:
            name = self.inputs.values["operation"]
            raise Refusal(
                f"{f'{name} is recorded, but it' if name else 'The operation'} cannot be evaluated. That takes "
                f"{FEWEST_DAYS} days of complete data {when}, and {periods.said(asked)} has {days}. "
                + " ".join(coverage.of(replace(self.everywhere, first=asked[0], last=asked[1])).notes)
            )
        return Period(spans, asked, self.counted(spans))

    def _steps(self) -> tuple[NDArray, NDArray]:
        """The first days of steps of whole weeks that meet at the operation's start, and each zone's count in each.

        A step is NaN unless all its days are in one of the two periods.
        """
        start, first, last = self.after.asked[0], self.before.ends[0], self.after.ends[1]
        length = 7 * math.ceil(max(self.before.days, self.after.days) / (7 * MOST_STEPS))
        steps = np.arange(-((start - first).days // length), ((last - start).days + 1) // length + 1)
        edges = np.datetime64(start) + length * steps
        rows, weight = counting.rows(replace(self.everywhere, first=first, last=last), self.inputs.clearance)
        zone = pl.Series(rows["location"]).replace_strict(self.places["location"], self.places["zone"], default=3)
        step = np.searchsorted(edges.astype(int), rows["day"], "right")
        counts = (
            np.bincount(4 * step + zone.to_numpy(), weight.clip(0), 4 * (len(edges) + 1)).reshape(-1, 4)[1:-1, :3].T
        )
        starts = edges[:-1]
        spans = np.array([*self.before.spans, *self.after.spans], "M8[D]")
        is_whole = ((starts[:, None] >= spans[:, 0]) & (starts[:, None] + length - 1 <= spans[:, 1])).any(axis=1)
        return starts, np.where(is_whole, counts, np.nan)


def _sums(rows: pl.DataFrame) -> Counts:
    return Counts(*(int(rows[name].sum()) for name in Counts._fields))
