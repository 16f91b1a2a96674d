"""The spellings of a date and of a time of day. A file has few distinct ones, so each is read once."""

import re
from datetime import date
from functools import lru_cache

import polars as pl

from dmap.imports.reading import cells

DAY_S = 86_400
UNKNOWN_TIME = r"(?i)^(?:[-?:x ]+|unk(?:nown)?|99:?99(?::?99)?|99|none)$"

_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_OF_EPOCH = 25_569  # 1970-01-01 as a spreadsheet counts days
_MONTH_NAMES = (  # how they begin in English, Spanish, French, German and Portuguese
    *("jan ene", "feb fev fév", "mar mär", "apr abr avr", "may mai", "jun juin"),
    *("jul juil", "aug ago aoû", "sep set", "oct okt out", "nov", "dec dic dez déc"),
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W*")
_CLOCK_PART = (
    r"(?i)(?:^|[ T_:])\d{1,2}(?::\d\d(?::\d\d)?(?:[.,]\d+)?| ?[AP]\.?M\b)[ A-Z.]*(?:[+-][\d:]{1,5})?(?: [A-Z]{1,4})?$"
)
_COMPACT_CLOCK_PART = r"(?:^\d{8}|\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4})((?:[ T]|\B)\d{4}(?:\d\d)?Z?)$"
_CLOCK = re.compile(
    r"(?i)(\d{1,2})(?:[:.h]?(\d\d)(?:[:.]?(\d\d))?)? ?(?:([AP])\.? ?M?\.?|HRS?|H)?"
    r" ?([A-Z]{1,4})? ?(?:([+-])(\d{1,2}):?(\d\d)?)?"
)
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0}
_LOCAL_ZONE = re.compile(r"[ECMPAH][SD]?T|AK[SD]T|BST|CES?T|A[ECW][SD]T")  # a label on the agency's own wall clock


def date_parts(text: str) -> list[str]:
    words = re.findall(r"\d+|[^\W\d_]+", _WEEKDAY.sub("", text.lower()))
    return [word for word in words if word not in ("st", "nd", "rd", "th", "of", "de", "at")]


@lru_cache(maxsize=2**16)
def parse_date(text: str, order: str, last_year: int) -> tuple[int, bool] | None:
    """Days since 1970, and whether only the month is given. A two-digit year is the latest up to `last_year`."""
    parts = date_parts(text)
    if len(parts) == 1 and len(digits := parts[0]) in (6, 8) and digits.isdigit():
        if len(digits) == 6:
            parts = [digits[:4], digits[4:]]
        elif digits[:2] in ("19", "20") and int(digits[4:6]) <= 12:
            parts = [digits[:4], digits[4:6], digits[6:]]
        else:
            parts = [digits[:2], digits[2:4], digits[4:]]
    numbers = [part for part in parts if part.isdecimal() and len(part) <= 4]
    words = [part for part in parts if not part.isdecimal()]
    if len(parts) not in (2, 3) or len(words) > 1 or len(numbers) + len(words) != len(parts):
        return None
    month_only = len(parts) == 2
    if words:
        month = str(_MONTHS.get(words[0][:4]) or _MONTHS.get(words[0][:3], 0))
        year, day = (numbers[0], "1") if month_only else numbers if len(numbers[0]) == 4 else numbers[::-1]
    elif month_only:
        year, month, day = *sorted(numbers, key=len, reverse=True), "1"
    elif len(numbers[0]) == 4 or (order == "ymd" and len(numbers[2]) < 4):
        year, month, day = numbers
    else:
        month, day, year = (numbers[1], numbers[0], numbers[2]) if order == "dmy" else numbers
    if len(year) == 2 and not (month_only and not words):
        year = str(last_year - (last_year - int(year)) % 100)
    try:
        parsed = date(int(year), int(month), int(day))
    except ValueError:
        return None
    return (parsed.toordinal() - _EPOCH, month_only) if 1700 <= parsed.year <= 2200 else None


@lru_cache(maxsize=2**14)
def parse_clock(text: str) -> tuple[int, int | None] | None:
    """Seconds since midnight, and the seconds ahead of UTC if the text gives them. 24:00 is the next midnight."""
    match = _CLOCK.fullmatch(text.lstrip(" T_:"))
    if not match:
        return None
    hour, minute, second = (int(part or 0) for part in match.group(1, 2, 3))
    half, zone, sign = (match[4] or "").upper(), (match[5] or "").upper(), match[6]
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "P")
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 59 or seconds > DAY_S or (half == "A" and hour > 12):
        return None
    if sign:
        return seconds, int(sign + "1") * (int(match[7]) * 3600 + int(match[8] or 0) * 60)
    if zone and zone not in _ZONE_HOURS and not _LOCAL_ZONE.fullmatch(zone):
        return None
    return seconds, _ZONE_HOURS.get(zone)


def split(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's date text and time text."""
    clock = values.str.extract(_CLOCK_PART, 0)
    compact = clock.is_null() & (values.str.len_bytes() > 10)
    if compact.any():
        clock = clock.scatter(compact.arg_true(), values.filter(compact).str.extract(_COMPACT_CLOCK_PART, 1))
    return values.str.strip_suffix(clock.fill_null("")), clock


def clocks(values: pl.Series) -> pl.DataFrame:
    """`second` and `offset` of each time text; null where it is not one."""
    # Without their seconds, the texts of a file come to a few thousand at most.
    at = values.str.find(r"\d:\d\d:[0-5]\d") + 1
    seconds = values.str.slice(at + 4, 2).cast(pl.Int64, strict=False).fill_null(0)
    if at.count():
        rest = values.str.slice(at + 6).str.strip_chars_start(".,0123456789")
        values = (values.str.head(at + 3) + rest).fill_null(values)
    distinct = values.drop_nulls().unique()
    parsed = [parse_clock(text) or (None, None) for text in distinct.to_list()]
    frame = _spread(values, distinct, parsed, {"second": pl.Int64, "offset": pl.Int64})
    return frame.with_columns(second=frame["second"] + seconds)


def stamps(values: pl.Series, order: str, last_year: int) -> pl.DataFrame:
    """`day`, `month_only`, `second` and `offset` of each date, with or without a time; no `day` if it is bad."""
    date_text, clock_text = split(values)
    counted = values.str.contains(r"^(?:\d{5}(?:[.,]\d+)?|1\d{9}(?:\d{3})?(?:\.0)?|9\d{8}(?:\d{3})?)$").fill_null(False)
    date_text = cells.label(date_text).set(counted, None)
    distinct = date_text.drop_nulls().unique()
    parsed = [parse_date(text, order, last_year) or (None, None) for text in distinct.to_list()]
    frame = _spread(date_text, distinct, parsed, {"day": pl.Int64, "month_only": pl.Boolean}).hstack(clocks(clock_text))
    frame = frame.with_columns(day=pl.when(pl.col("second").is_not_null() | clock_text.is_null()).then("day"))
    return _with_counted(frame, cells.number(values.set(~counted, None))) if counted.any() else frame


def _with_counted(frame: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    """Dates as numbers: a spreadsheet's days, or the seconds or milliseconds since 1970 that web services give."""
    number = pl.lit(numbers)
    is_serial = number < 100_000
    since_1970 = pl.when(number > 1e11).then(number // 1000).otherwise(number)
    seconds = pl.when(is_serial).then((number - _SERIAL_OF_EPOCH) * DAY_S).otherwise(since_1970).round().cast(pl.Int64)
    return frame.with_columns(
        day=pl.coalesce(seconds // DAY_S, "day"),
        month_only=pl.col("month_only").fill_null(False),
        second=pl.coalesce(seconds % DAY_S, "second"),
        offset=pl.when(~is_serial).then(0).otherwise("offset"),
    )


def _spread(values: pl.Series, distinct: pl.Series, parsed: list, schema: dict) -> pl.DataFrame:
    found = pl.DataFrame(parsed, schema=schema, orient="row")
    at = values.cast(pl.Enum(distinct)).to_physical()
    return pl.DataFrame([column.gather(at) for column in found])
