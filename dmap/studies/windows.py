"""Stored records as time windows, under stated rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from analysis import aoristic
from analysis.aoristic import DAY_S, HOUR_S, MINUTE_S, WEEK_S, Clock, Windows
from dmap.records import columns
from dmap.records.models import Records

PEAK_HOURS = 4  # how many in a row are named as the busiest
HEAPS = {"midnight": 0, "noon": 12}
_UNITS = {"hour": "1h", "day": "1d", "month": "1mo"}
_PRECISIONS = ("minute", *_UNITS)
_STORED = np.dtype(
    [("start", "i8"), ("end", "i8"), *((name, "i4") for name in ("precision", "weight", "location", "codeset"))]
)
_SENT = (
    "start",
    """coalesce("end", '-infinity')""",
    f"CASE precision {' '.join(f'WHEN {name!r} THEN {at}' for at, name in enumerate(_PRECISIONS))} END",
    *("weight", "location_id", "codeset_id"),
)
# PostgreSQL sends an instant as microseconds since 2000, and -infinity as the least integer.
_YEAR_2000_S, _NO_END = 946_684_800, np.iinfo(np.int64).min
# Each rule's records, and what is done with them by default and under the R package's conventions.
RULES = {
    "no_end": ("No end time", "All at the start", None),
    "reversed": ("Ends before it starts", "All at the start", None),
    "minute_or_less": ("Window of a minute or less", "Spread over the window", "All at the start"),
    "week_or_more": ("Window of a week or more", "Spread over the window", "Spread evenly over the week"),
    "clock_change": ("Open when the clocks changed", "Spread over elapsed time", "Spread over clock time"),
    "hour_only": ("Start known to the hour", "Spread from that hour to its end, or to the window's", None),
    "day_only": ("Start known to the day", "Spread from that day's start to its end, or to the window's", None),
    "month_only": ("Start known to the month", "Spread from that month's start to its end, or to the window's", None),
    "taken_as_unknown": ("Midnight or noon taken as an unknown time", "Spread over that day", None),
    "retracted": ("Count of zero or less, such as a retraction", "Left out", None),
}


@dataclass(frozen=True)
class Timed:
    windows: Windows
    locations: pl.Series
    codesets: pl.Series
    is_untimed: np.ndarray  # the time of day is unknown
    has_window: np.ndarray  # it has a time of day, and an end more than a minute later
    touched: dict[str, int]  # records, by rule; one record may meet several
    heaps: dict[str, int]  # exact times piled up at midnight or noon, and taken as written


def read(records: Records, zone: ZoneInfo, unknown_at: Sequence[str] = ()) -> Timed:
    """`unknown_at` names the heaps whose times stand for "unknown"."""
    stored = columns.read(records, _STORED, *_SENT)
    rows = stored.take(np.flatnonzero(stored["weight"] > 0))
    has_end, start_s = rows["end"] != _NO_END, rows["start"] // 1_000_000 + _YEAR_2000_S
    end_s = np.where(has_end, rows["end"] // 1_000_000 + _YEAR_2000_S, start_s)
    times_s = np.r_[start_s, end_s] if len(rows) else np.zeros(1, int)
    clock = Clock.of(zone, int(times_s.min()) - DAY_S, int(times_s.max()) + 31 * DAY_S)
    known_to = {name: rows["precision"] == at for at, name in enumerate(_PRECISIONS)}
    length_s, local_s = end_s - start_s, clock.local(start_s)

    is_instant = (known_to["minute"] | known_to["hour"]) & (length_s <= MINUTE_S)
    of_day = local_s % DAY_S
    is_unknown = np.isin(of_day // HOUR_S, [HEAPS[name] for name in unknown_at])
    is_unknown &= is_instant & aoristic.is_on_the_hour(of_day)
    heaps = {name: aoristic.heaped(local_s[is_instant], hour) for name, hour in HEAPS.items() if name not in unknown_at}
    for precision, unit in _UNITS.items():
        whole = known_to[precision] & (length_s <= 0) & ~is_unknown | (is_unknown & (precision == "day"))
        start_s[whole], end_s[whole] = _whole(start_s[whole], unit, zone)

    windows = Windows.between(start_s, end_s, rows["weight"].astype(float), clock)
    is_exact = known_to["minute"] & ~is_unknown
    met = {
        "no_end": is_exact & ~has_end,
        "reversed": length_s < 0,
        "minute_or_less": is_exact & has_end & (length_s >= 0) & (length_s < 2 * MINUTE_S),
        "week_or_more": windows.length_s >= WEEK_S,
        "clock_change": clock.period(windows.start_s) != clock.period(windows.end_s - 1),
        **{f"{precision}_only": known_to[precision] for precision in _UNITS},
        "taken_as_unknown": is_unknown,
    }
    touched = {rule: int(mask.sum()) for rule, mask in met.items()} | {"retracted": len(stored) - len(rows)}
    is_untimed = known_to["day"] | known_to["month"] | is_unknown
    has_window, heaps = ~is_untimed & (length_s > MINUTE_S), {name: count for name, count in heaps.items() if count}
    locations, codesets = (pl.Series(name, rows[name].copy()) for name in ("location", "codeset"))
    return Timed(windows, locations, codesets, is_untimed, has_window, touched, heaps)


def cautions(timed: Timed, noun: str) -> Iterator[str]:
    """How the recorded times may mislead any study of them."""
    if not timed.is_untimed.all() and not timed.has_window.any():
        yield (
            f"These {noun} have no end times, so each counts at its one recorded time. If that is when it was found "
            "or reported, this shows the hours of reporting."
        )
    for name, count in timed.heaps.items():
        yield (
            f"{count:,} records are timed at exactly {name}, far more than at the hours either side. That often stands "
            f'for "unknown", and makes a false peak. To take them as unknown, tick {name.capitalize()} under '
            f"Method (unknown_at={name})."
        )
    if count := timed.touched["reversed"]:
        yield f"Records that end before they start are counted at their start: {count:,} of {len(timed.locations):,}."


def left_out(timed: Timed) -> list[str]:
    count = timed.touched["retracted"]
    return [f"Records left out for a count of zero or less, such as retractions: {count:,}."] * bool(count)


def _whole(utc_s: np.ndarray, unit: str, zone: ZoneInfo) -> tuple[np.ndarray, np.ndarray]:
    """The start and end of the local hour, day or month in which each instant lies."""
    if unit == "1h":
        return utc_s, utc_s + HOUR_S
    instants, each = np.unique(utc_s, return_inverse=True)
    days = pl.from_epoch(pl.Series(instants), "s").dt.replace_time_zone("UTC").dt.convert_time_zone(zone.key).dt.date()
    first = days.dt.truncate(unit)
    # zoneinfo gives the first instant of a day even where the clocks skip its midnight.
    start, end = (
        np.array([datetime.combine(day, time(), zone).timestamp() for day in edge], np.int64)[each]
        for edge in (first, first.dt.offset_by(unit))
    )
    return start, end
