"""From one or more columns to instants in UTC, each with its precision."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, Self
from zoneinfo import ZoneInfo

import polars as pl

from dmap.imports.reading import cells, clock
from dmap.imports.reading.clock import DAY_S
from dmap.imports.reading.layout import Context, Layout

_HOUR_NAME = re.compile(r"hour|(?<![a-z])hr(?![a-z])|hr$|hora$", re.I)
_PART_NAMES = (r"year|yr|a[nñ]i?o", r"mon|mes|mo$", r"day|d[ií]a|dy$")
_THROUGH = " (?:-|to) "
_IN_YEAR = r"^(?:(?:{0})[-/.]\d\d?[-/.]\d|(?:(?:\d\d?|\pL+),?[-/. ]){{2}}(?:{0})\b)"
# Databases write their first or last day for "none", and put a time that has no date on their day zero.
_STAND_IN = _IN_YEAR.format("0000|0001|1753|1899|1900|2999|9999") + r"|^(?:18991230|19000101|99991231|2958465)\b"
_DAY_ZERO = _IN_YEAR.format("1899|1900")
_ENOUGH = 10  # cells that all read midnight, before that is taken to mean "no time"


@dataclass(frozen=True)
class Calendar:
    """What is needed, besides the cells, to read a date."""

    timezone: str
    order: str
    times: str | None
    today: date

    @classmethod
    def of(cls, layout: Layout, context: Context) -> Self:
        today = context.today or datetime.now(ZoneInfo(context.timezone)).date()
        return cls(context.timezone, layout.date_order or context.date_order, layout.times, today)

    def stamps(self, values: pl.Series) -> pl.DataFrame:
        return clock.stamps(values, self.order, self.today.year + 1)

    def plain_dates(self, values: pl.Series) -> pl.Series:
        """Past dates such as a birth or a sale, whose time of day does not matter."""
        return clock.stamps(values, self.order, self.today.year)["day"].cast(pl.Int32).cast(pl.Date)


def has_windows(sample: pl.Series) -> bool:
    """Whether cells hold both ends of a window: "2/20/2024 22:30 - 2/21/2024 06:00", or "2/21/2024 09:20 - 09:30"."""
    return cells.share(sample, rf"\d\D+\w+\D+\d.*{_THROUGH}\d") > 0.05


def window_start(values: pl.Series) -> pl.Series:
    return values.str.replace(rf"{_THROUGH}.*", "")


def is_stand_in(values: pl.Series) -> pl.Series:
    return values.str.contains(_STAND_IN).fill_null(False)


def real_dates(sample: pl.Series) -> pl.Series:
    """The cells that do not stand for "no date"; none, if the column is of times alone."""
    return sample.clear() if _is_of_times_alone(sample) else sample.filter(~is_stand_in(sample))


def _is_of_times_alone(sample: pl.Series) -> bool:
    """Whether most cells that say anything are like "1899-12-30 22:00"."""
    on_day_zero = sample.filter(sample.str.contains(_DAY_ZERO))
    if on_day_zero.is_empty():
        return False
    timed = clock.clocks(clock.split(on_day_zero)[1])["second"] > 0
    return int(timed.sum()) > sample.filter(~is_stand_in(sample)).count()


def date_share(sample: pl.Series) -> float:
    """The part of a column's filled cells that are dates in either order."""
    filled = sample.drop_nulls()
    filled = window_start(filled.gather_every(len(filled) // 100 + 1))
    if not len(filled) or cells.share(filled, r"\d") < 0.5:
        return 0.0
    either = clock.stamps(filled, "mdy", 2100)["day"].fill_null(clock.stamps(filled, "dmy", 2100)["day"])
    return either.count() / len(filled)


def _digits(values: pl.Series) -> pl.Series:
    """A year or a time that was formatted as a number: "2,018", "1 730", "930.0"."""
    grouped = values.str.contains(r"^[12][,. ]\d{3}$")
    return cells.label(cells.mend(values, grouped, lambda v: v.str.replace(r"\D", "")))


def clock_style(sample: pl.Series) -> str | None:
    """How a column gives the time of day: "clock", "hour", "hhmm", "hhmmss", "fraction", or None if it does not."""
    filled = _digits(sample.drop_nulls())
    filled = filled.filter(~filled.str.contains(clock.UNKNOWN_TIME))
    numbers = cells.number(filled)
    if cells.share(filled, r"^\d{1,6}$") > 0.8:
        if cells.share(filled, r"^\d{5,6}$") > 0.3:
            return "hhmmss"
        is_small = cells.share(filled, r"^(?:[01]?\d|2[0-4])$") > 0.95
        return "hour" if is_small and (_HOUR_NAME.search(sample.name) or len(filled) >= 30) else "hhmm"
    if len(filled) and numbers.is_between(0, 1).sum() > 0.8 * len(filled):
        return "fraction"
    if cells.share(filled, r"(?i)\d:\d\d|\d ?[AP]\.?M|^\d{1,4}$|^\d\d?[.h]\d\d$") > 0.5:
        return "clock"
    return None


class Moment:
    """One field's columns: a date or its year, month and day, then perhaps a time or its hour, minute and second."""

    def __init__(self, columns: Sequence[str], sample: pl.DataFrame, calendar: Calendar, is_end: bool = False) -> None:
        self.calendar, self.is_end = calendar, is_end
        self.dates, self.clocks = _arrange(list(columns), sample)
        self.style = clock_style(sample[self.clocks[0]]) if self.clocks else None
        self.has_windows = len(self.dates) == 1 and has_windows(sample[self.dates[0]])
        self.is_date_only = False
        if self.dates:
            stamps = calendar.stamps(self._date_text(sample.to_dict())).drop_nulls(["day", "second"])
            at_midnight = (stamps["second"] == 0) | (self._local_s(stamps) % DAY_S == 0)
            self.is_date_only = stamps.height >= _ENOUGH and bool(at_midnight.all())

    def read(self, text: Mapping[str, pl.Series], on_day: pl.Series | None = None) -> pl.DataFrame:
        """`wall` and `at`, the seconds since 1970 on the local clock and in UTC; `precision`; and what went wrong.

        `on_day` gives the days for times that come without a date.
        """
        frame = self.written(text, on_day)
        day, second = pl.col("day"), pl.col("second")
        frame = frame.with_columns(wall=day * DAY_S + second.fill_null(0))
        stamped = frame["offset"].is_not_null()
        if stamped.any():
            frame = frame.with_columns(wall=self._local_s(frame), at=pl.col("wall") - pl.col("offset"))
        early = to_utc(frame["wall"], self.calendar.timezone, "earliest")
        late = to_utc(frame["wall"], self.calendar.timezone, "latest")
        skipped = early.is_null() & frame["wall"].is_not_null()
        if skipped.any():  # read with the offset that held before the clocks went forward
            before = frame["wall"].filter(skipped) - DAY_S
            early = early.scatter(skipped.arg_true(), to_utc(before, self.calendar.timezone, "latest") + DAY_S)
        coarse = "hour" if self.style == "hour" and len(self.clocks) == 1 else "minute"
        return frame.select(
            "wall",
            "bad_date",
            "bad_time",
            "borrowed_day",
            at=frame["at"].fill_null(early) if stamped.any() else early,
            later=pl.when(~stamped & (late != early)).then(late),
            skipped=skipped & frame["second"].is_not_null(),
            precision=pl.when(day.is_null())
            .then(None)
            .when("month_only")
            .then(pl.lit("month"))
            .when(second.is_null())
            .then(pl.lit("day"))
            .otherwise(pl.lit(coarse)),
        )

    def written(self, text: Mapping[str, pl.Series], on_day: pl.Series | None = None) -> pl.DataFrame:
        """`day`, `second` and `offset` as the cells give them. Only a known time of day has an offset."""
        second, offset = pl.col("second"), pl.col("offset")
        date_text = self._date_text(text)
        frame = self.calendar.stamps(date_text).with_columns(bad_time=False, borrowed_day=False)
        frame = frame.with_columns(bad_date=pl.col("day").is_null() & date_text.is_not_null())
        if self.is_date_only or self.clocks:
            # A date alone is often exported as a midnight, in UTC or local time; its day is the one meant.
            local = pl.lit(self._local_s(frame))
            is_dummy = (second == 0) | (local % DAY_S == 0)
            frame = frame.with_columns(
                day=pl.when(second != 0).then(local // DAY_S).otherwise("day"),
                second=pl.when(~is_dummy).then(local % DAY_S),
                offset=pl.lit(None, pl.Int64),
            )
        if self.clocks:
            clock_text = self._clock_text(text)
            given = clock.clocks(clock_text)
            frame = frame.with_columns(
                second=pl.coalesce(given["second"], second),
                offset=given["offset"],
                bad_time=given["second"].is_null() & clock_text.is_not_null(),
            )
        if on_day is not None:
            is_time_alone = date_text.is_null() | date_text.str.contains(r"^\d\d?:\d\d")
            undated = is_time_alone & frame["second"].is_not_null()
            frame = frame.with_columns(
                day=pl.when(undated).then(on_day).otherwise("day"),
                bad_date=pl.col("bad_date") & ~undated,
                borrowed_day=undated,
            )
        if self.calendar.times == "local":
            return frame.with_columns(offset=pl.lit(None, pl.Int64))
        if self.calendar.times == "utc":
            return frame.with_columns(offset=pl.when(second.is_not_null()).then(offset.fill_null(0)))
        return frame

    def says_none(self, text: Mapping[str, pl.Series]) -> pl.Series:
        return is_stand_in(self._date_text(text))

    def _local_s(self, frame: pl.DataFrame) -> pl.Series:
        wall = frame["day"] * DAY_S + frame["second"].fill_null(0)
        return to_local(wall - frame["offset"], self.calendar.timezone).fill_null(wall)

    def _date_text(self, text: Mapping[str, pl.Series]) -> pl.Series:
        if not self.dates:
            return text[self.clocks[0]].clear(len(text[self.clocks[0]]))
        if self.has_windows:
            whole = text[self.dates[0]]
            return whole.str.extract(rf"{_THROUGH}(.*)") if self.is_end else window_start(whole)
        if len(self.dates) == 1:
            return text[self.dates[0]]
        year, *rest = (_digits(text[column]) for column in self.dates)
        year = year.str.replace(r"^(\d\d)$", "20$1")
        return pl.select(pl.concat_str(year, *rest, separator="-")).to_series()

    def _clock_text(self, text: Mapping[str, pl.Series]) -> pl.Series:
        first, *rest = (text[column] for column in self.clocks)
        first = first.set(first.str.contains(clock.UNKNOWN_TIME).fill_null(False), None)
        if self.style == "fraction":
            seconds = (cells.number(first) * DAY_S).round().cast(pl.Int64, strict=False)
            parts = [part.cast(pl.String).str.zfill(2) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60)]
            return (parts[0] + ":" + parts[1] + ":" + parts[2]).fill_null(first)
        first = cells.mend(_digits(first), first.str.len_bytes() > 11, lambda v: clock.split(v)[1].fill_null(v))
        if self.style != "hour" and not any(cells.share(part, r"^\d") for part in rest):
            digits = 6 if self.style == "hhmmss" else 4
            first = cells.mend(first, first.str.contains(r"^\d+$"), lambda v: v.str.zfill(digits))
        for part in rest:
            first += (":" + cells.label(part).str.zfill(2)).str.replace(r"^:(\D)", " $1").fill_null("")
        return first


def _arrange(columns: list[str], sample: pl.DataFrame) -> tuple[list[str], list[str]]:
    """Tell the columns that hold the date from those that hold the time."""
    dated = [c for c in columns if date_share(real_dates(sample[c])) >= 0.5]
    if dated and not (len(columns) == 1 and cells.share(sample[dated[0]], r"^\d{5,6}$") and _is_time_name(dated[0])):
        return dated[:1], [column for column in columns if column != dated[0]]
    named = [next((c for c in columns if re.search(part, c, re.I)), None) for part in _PART_NAMES]
    if named[0] and named[1]:
        dates = [column for column in named if column]
        return dates, [column for column in columns if column not in dates]
    if len(columns) >= 3 and cells.share(sample[columns[0]], r"^\d{4}$") > 0.5:
        return columns[:3], columns[3:]
    first = sample[columns[0]]
    has_dates = cells.share(first, _IN_YEAR.format(r"\d{4}")) > 0.5 and not _is_of_times_alone(first)
    return ([], columns) if clock_style(first) and not has_dates else (columns[:1], columns[1:])


def _is_time_name(column: str) -> bool:
    return "time" in column.lower() and "date" not in column.lower()


def to_utc(wall_s: pl.Series, timezone: str, pick: Literal["earliest", "latest"] = "earliest") -> pl.Series:
    """Null where the clocks skipped that time."""

    def exactly(seconds: pl.Series) -> pl.Series:
        local = (seconds * 1000).cast(pl.Datetime("ms"))
        return local.dt.replace_time_zone(timezone, ambiguous=pick, non_existent="null").dt.epoch("s")

    # One look-up serves a whole day, unless the clocks change on it.
    day = wall_s // DAY_S * DAY_S
    days = day.drop_nulls().unique()
    first, last = (exactly(days + second) - days - second for second in (0, DAY_S - 1))
    utc = wall_s + day.replace_strict(
        days, first.set(first.ne_missing(last), None), default=None, return_dtype=pl.Int64
    )
    changing = utc.is_null() & wall_s.is_not_null()
    return utc.scatter(changing.arg_true(), exactly(wall_s.filter(changing)))


def to_local(utc_s: pl.Series, timezone: str) -> pl.Series:
    return instants(utc_s).dt.convert_time_zone(timezone).dt.replace_time_zone(None).dt.epoch("s")


def instants(utc_s: pl.Series) -> pl.Series:
    return (utc_s * 1_000_000).cast(pl.Datetime("us", "UTC"))
