"""From stored records to the fitted models, with a reason for whatever is left out or cannot be fitted."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from analysis import aoristic, design, iterated
from analysis.aoristic import DAY_S, Blocks, Floats, Ints, Windows
from analysis.logit import effects, fitting
from analysis.logit.effects import Effect
from analysis.logit.events import Events, is_known
from analysis.logit.fitting import Fit, NoEstimate
from dmap import bulk, phrases
from dmap.errors import Refusal
from dmap.geobase.models import Area
from dmap.records import counting
from dmap.records.selection import NOUNS
from dmap.studies import areas, windows
from dmap.studies.areas import AreaTable
from dmap.studies.declaration import Inputs
from dmap.studies.declared.time_logit import BLOCKS

LEVEL = 0.05
TIMES = {"all": "every window", "known": "known times"}
MOST_CELLS = 60_000_000  # windows that span blocks, times blocks: about half a gigabyte
MOST_COVARIANCES = 8_000_000  # areas times blocks squared: about as much again


@dataclass(frozen=True)
class Day:
    """Its equal blocks."""

    blocks: int
    first_hour: int

    @property
    def hours(self) -> int:
        return 24 // self.blocks

    @property
    def labels(self) -> list[str]:
        return [phrases.hours(self.first_hour + at * self.hours, self.hours) for at in range(self.blocks)]

    def block_of(self, hour: int) -> int:
        return (hour - self.first_hour) % 24 // self.hours

    def hourly(self, shares: Floats) -> Floats:
        """From midnight, each block's share split evenly among its hours."""
        return np.roll(shares.repeat(self.hours), self.first_hour) / self.hours


@dataclass(frozen=True)
class Model:
    times: str  # a key of TIMES
    fit: Fit
    constant: Fit
    effects: dict[str, Effect]  # by variable
    known: Floats  # the events whose time is known, by area and block

    @cached_property
    def statistics(self) -> dict[str, float | None]:
        fit, constant, has_known = self.fit, self.constant, self.known.any()
        overall = np.broadcast_to(constant.shares, fit.shares.shape)
        return {
            "events": round(fit.expected.sum()),
            "known_times": round(self.known.sum()),
            "areas": int(np.count_nonzero(fit.by_area)),
            "log_likelihood": fit.log_likelihood,
            "log_likelihood_constant": constant.log_likelihood,
            "mcfadden": 1 - fit.log_likelihood / constant.log_likelihood,
            "share_right": effects.share_right(self.known, fit.shares) if has_known else None,
            "share_right_constant": effects.share_right(self.known, overall) if has_known else None,
        }

    def matters(self, label: str) -> bool:
        return self.effects[label].p < LEVEL


@dataclass(frozen=True)
class Fitted:
    inputs: Inputs
    table: AreaTable  # the areas that are modelled
    day: Day
    timed: windows.Timed
    spans: Windows  # those in the areas that have a time of day
    model: Model
    other: Model | None  # the fit to the other choice of times, where there are windows and it can be made
    aoristic: Floats  # shares by hour
    iterated: iterated.Iterated | None

    @property
    def noun(self) -> str:
        return NOUNS[self.inputs.selection.records]

    @property
    def models(self) -> list[Model]:
        return [self.model, *filter(None, [self.other])]

    @property
    def linked(self) -> list[str]:
        """The variables that matter beyond chance, the one that moves the most events first."""
        moved = {label: abs(one.difference).sum() for label, one in self.model.effects.items()}
        return sorted(filter(self.model.matters, moved), key=lambda label: -moved[label])


def fit(inputs: Inputs) -> Fitted:
    values, noun = inputs.values, NOUNS[inputs.selection.records]
    inputs.progress(0.05, "Measuring the areas")
    table = areas.build(inputs, exposure="none").complete()
    inputs.progress(0.3, "Reading the records")
    timed = windows.read(inputs.selection.visible_to(inputs.clearance), inputs.agency.zone, values["unknown_at"])
    table, spans, area = _with_times(table, timed, values["times"], noun)
    table.check_variables()

    inputs.progress(0.5, "Fitting the model")
    day = Day(int(values["blocks"]), values["first_hour"] or 0)
    base, has_windows = day.block_of(day.first_hour if values["base"] is None else values["base"]), ~is_known(spans)
    if has_windows.sum() * day.blocks > MOST_CELLS:
        found = f"{has_windows.sum():,} windows in {day.blocks} blocks are past the limit of {MOST_CELLS:,}"
        raise Refusal(f"{found} windows times blocks. Choose fewer records or fewer blocks.")
    if len(table.names) * day.blocks**2 > MOST_COVARIANCES:
        raise Refusal(
            f"{len(table.names):,} areas are too many for {day.blocks} blocks. Choose larger areas or fewer blocks."
        )
    sample = _Sample(table, spans, area, noun)
    try:
        model, other = sample.model(values["times"], day, base), None
    except NoEstimate as failure:
        raise Refusal(sample.explain(failure, values["times"], day)) from None
    if has_windows.any():
        with suppress(NoEstimate, Refusal):
            other = sample.model("known" if values["times"] == "all" else "all", day, base)

    inputs.progress(0.7, "Comparing the profiles")
    plain = aoristic.spread(spans, Blocks(24, DAY_S)) / spans.weight.sum()
    can_iterate = has_windows.any() and len(area) >= iterated.ENOUGH_TO_ITERATE and not iterated.follow_routines(spans)
    sharpened = iterated.iterate(spans, 24, inputs.seed) if can_iterate else None
    return Fitted(inputs, table, day, timed, spans, model, other, plain, sharpened)


def _with_times(table: AreaTable, timed: windows.Timed, times: str, noun: str) -> tuple[AreaTable, Windows, Ints]:
    """The areas that have a record to fit, their windows that have a time of day, and the area of each."""
    assert table.layer
    stored = Area.objects.filter(layer=table.layer).values_list("id", "name")
    rows = bulk.read(stored, {"area": pl.Int32, "name": pl.String})
    rows = rows.join(pl.DataFrame({"name": table.names}).with_row_index("row"), on="name")
    members = counting.memberships(table.layer).join(rows, on="area")
    area = counting.of_locations(members["location", "row"], timed.locations).to_numpy().astype(np.int64)

    has_time = ~timed.is_untimed
    is_used = has_time & is_known(timed.windows) if times == "known" else has_time
    if not has_time[area >= 0].any():
        raise Refusal(f"None of the {noun} in these areas has a time of day, so nothing can be said about hours.")
    if not is_used[area >= 0].any():
        raise Refusal(
            f"None of the {noun} in these areas starts and ends in one hour. Fit to every window (times=all)."
        )
    is_kept = np.bincount(area[is_used & (area >= 0)], minlength=len(table.names)) > 0
    table = table.without(~is_kept, "No record with a known time" if times == "known" else "No timed record")
    area = np.r_[np.where(is_kept, is_kept.cumsum() - 1, -1), -1][area]

    weight = timed.windows.weight * (area >= 0)
    unused = {"with no time of day": ~has_time, "whose window is not within one hour": has_time & ~is_used}
    left_out = [
        f"{noun.capitalize()} {why}: {weight[which].sum():,.0f} left out."
        for why, which in unused.items()
        if weight[which].any()
    ]
    table = replace(table, left_out=[*table.left_out, *left_out, *windows.left_out(timed)])
    return table, timed.windows.among(has_time & (area >= 0)), area[has_time & (area >= 0)]


@dataclass(frozen=True)
class _Sample:
    table: AreaTable
    spans: Windows
    area: Ints
    noun: str

    def events(self, times: str, day: Day) -> Events:
        chosen = is_known(self.spans) | (times == "all")
        return Events.of(self.spans.among(chosen), self.area[chosen], len(self.table.names), day.blocks, day.first_hour)

    def model(self, times: str, day: Day, base: int) -> Model:
        events, x = self.events(times, day), self.table.x[:, 0]
        self.table.without(events.by_area == 0, "No record with a known time").check_variables()
        count, needed = events.by_area.sum(), (day.blocks - 1) * design.with_ones(x).shape[1]
        if count <= needed:
            raise Refusal(
                f"There are too many variables for the records: {x.shape[1]} in {day.blocks} blocks make {needed} "
                f"coefficients, for {count:,.0f} {self.noun}. Choose fewer variables, fewer blocks or more records."
            )
        found = fitting.fit(events, x, base)
        by_variable = {label: effects.effect(found, x, at) for at, label in enumerate(self.table.variables)}
        return Model(times, found, fitting.constant_only(events), by_variable, self.events("known", day).counts)

    def explain(self, failure: NoEstimate, times: str, day: Day) -> str:
        hours = "" if failure.block is None else day.labels[failure.block]
        events = self.events(times, day)
        if failure.block is None:
            cause = "The windows are too long, or too much alike, to tell some blocks of the day apart."
        elif events.reaching[failure.block] and not events.counts[:, failure.block].any():
            cause = f"The block from {hours} may be empty: every window that reaches it fits other hours as well."
        elif failure.variable is not None:
            cause = (
                f'"{list(self.table.variables)[failure.variable]}", alone or with other variables, separates the areas '
                f"that have {self.noun} from {hours} from those that have none, so its coefficient has no finite value."
            )
        else:
            which = self.noun + " with a known time" * (times == "known")
            cause = f"The block from {hours} is empty: none of the {which} falls in it."
        for count in sorted((count for count in BLOCKS if count < day.blocks), reverse=True):
            with suppress(NoEstimate):
                fitting.fit(self.events(times, replace(day, blocks=count)), self.table.x[:, 0])
                return (
                    f"{cause} Select more records, or divide the day into {count} blocks (blocks={count}), which fits."
                )
        return f"{cause} Select more records{', or leave it out' * (failure.variable is not None)}."
