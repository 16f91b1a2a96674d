"""What really happened: each event's kind, lot and times. A day's events depend on the seed and that day alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dmap.demo.city.dice import Dice
from dmap.demo.city.grounds import EPOCH, Grounds
from dmap.demo.city.kinds import HOURS, KINDS, season, trait

TIMEZONE = "America/Denver"
DAYS = 1461
DAY_S = 86_400
KEYS_PER_DAY = 100_000  # an event's key is its day and serial number; odd serials are near repeats
NEAR_REPEAT_DAYS = 7
LONGEST_WINDOW_S = 4 * DAY_S
LEAD_DAYS = NEAR_REPEAT_DAYS + 6  # an event this much earlier can still be reported in the period
PHONED_IN = 0.93  # of the citizens' offence reports; the rest have no call
EXACTLY_KNOWN = 0.2  # of the kinds with windows
BATCH = 200_000


@dataclass(frozen=True)
class Events:
    grounds: Grounds
    first: date
    today: date  # the records stop as this day begins
    records: int

    @property
    def end_s(self) -> int:
        return (self.today - EPOCH).days * DAY_S

    def batches(self) -> Iterator[pl.DataFrame]:
        """Events by the time of their report. Times are seconds on the local clock since 1970."""
        start, end = (self.first - EPOCH).days, (self.today - EPOCH).days
        step = max(1, BATCH * DAYS // self.records)
        for day in range(start, end, step):
            stop = min(day + step, end)
            events = self._happen(np.arange(day - LEAD_DAYS, stop))
            yield events.filter(pl.col("reported").is_between(day * DAY_S, stop * DAY_S, "left")).sort(
                "reported", "key"
            )

    def _happen(self, days: NDArray) -> pl.DataFrame:
        seed, weekly = self.grounds.seed, np.array([HOURS[kind.hours] for kind in KINDS]).reshape(-1, 7, 24)
        weekday = (days + EPOCH.weekday()) % 7
        rates = self._daily_rates() * season(trait("summer"), days[:, None]) * 7 * weekly.sum(axis=2).T[weekday]
        counts = np.array([np.random.default_rng([seed, 2, d]).poisson(r) for d, r in zip(days, rates, strict=True)])
        row, kind = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(KINDS))
        serial = np.arange(len(row)) - np.searchsorted(row, row)
        day = days[row]
        dice = Dice(seed, day * KEYS_PER_DAY + 2 * serial)

        lot, at = np.zeros((2, len(day)), int)
        for index, each in enumerate(KINDS):
            rows = np.flatnonzero(kind == index)
            lot[rows] = self.grounds.choose(each.ground, dice[rows], day[rows])
            at[rows] = _time_of_day(dice[rows], weekly[index], day[rows])

        again = np.flatnonzero(dice.chance("near repeat", trait("near_repeats")[kind]))
        echo = Dice(seed, dice.keys[again] + 1)
        # A repeat falls on one of the next seven days by that weekday's share, which keeps the weekly profile exact.
        hour = np.zeros(len(again), int)
        for index in np.unique(kind[again]):
            rows = np.flatnonzero(kind[again] == index)
            hour[rows] = echo[rows].weighted("hour", weekly[index].ravel())
        later = day[again] + 1 + (hour // 24 - weekday[row[again]] - 1) % NEAR_REPEAT_DAYS
        return _report(
            Dice(seed, np.r_[dice.keys, echo.keys]),
            np.r_[kind, kind[again]],
            np.r_[lot, self.grounds.next_door(lot[again], echo)],
            np.r_[at, later * DAY_S + hour % 24 * 3600 + echo.below("second", 3600)],
        )

    def _daily_rates(self) -> NDArray:
        weight, reported = trait("weight"), trait("reported")
        calls = 1 - reported * (1 - PHONED_IN) * (trait("initiator") == "citizen")
        return weight * self.records / DAYS / (weight * (1 + trait("near_repeats")) * (calls + reported)).sum()


def _time_of_day(dice: Dice, week: NDArray, day: NDArray) -> NDArray:
    passed = np.cumsum(week, axis=1) / week.sum(axis=1, keepdims=True)
    hour = (dice.uniform("hour")[:, None] > passed[(day + EPOCH.weekday()) % 7, :-1]).sum(axis=1)
    return day * DAY_S + hour * 3600 + dice.below("second", 3600)


def _report(dice: Dice, kind: NDArray, lot: NDArray, at: NDArray) -> pl.DataFrame:
    """The true time lies anywhere in its window with equal chance, and the report follows the window's end."""
    mean_s = 3600 * trait("window_h")[kind] * ~dice.chance("known", EXACTLY_KNOWN)
    length = (dice.exponential("window", mean_s / 2) + dice.exponential("more", mean_s / 2)).clip(0, LONGEST_WINDOW_S)
    start = at - (length * dice.uniform("before")).astype(int)
    end = start + length.astype(int)
    # A victim remembers a window to the quarter hour.
    grain = np.where(length > 0, 900, 1)
    start, end = start // grain * grain, -(-end // grain) * grain
    citizen = trait("initiator")[kind] == "citizen"
    reported = end + (citizen * dice.exponential("delay", 600).clip(0, 7200)).astype(int)
    has_case = dice.chance("case", trait("reported")[kind])
    has_call = ~(has_case & citizen) | dice.chance("call", PHONED_IN)
    times = {"at": at, "start": start, "end": end, "reported": reported}
    return pl.DataFrame(
        {"key": dice.keys, "kind": kind, "lot": lot, "has_call": has_call, "has_case": has_case}
        | {name: on_the_clock(seconds) for name, seconds in times.items()}
    )


def on_the_clock(seconds: NDArray) -> NDArray:
    """Move times in the hour that is skipped on the second Sunday of March to 03:00, which keeps their order."""
    if not len(seconds):
        return seconds
    first, last = np.array([seconds.min(), seconds.max()], "datetime64[s]").astype("datetime64[Y]")
    march = np.arange(first, last + 1).astype("datetime64[M]") + 2
    for day in np.busday_offset(march, 1, roll="forward", weekmask="Sun").astype(int):
        three = day * DAY_S + 3 * 3600
        seconds = np.where((seconds >= three - 3600) & (seconds < three), three, seconds)
    return seconds
