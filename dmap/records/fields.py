"""The form fields of a Selection. Each takes a key repeated, and those with fixed words take a comma list too."""

import calendar
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib.gis.geos import GEOSGeometry

from dmap.records import drawn

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MOST_VALUES = 200


class Day(forms.DateField):
    """ISO only: 03/04 would mean different days to different agencies."""

    default_error_messages = {"invalid": "Write the date as YYYY-MM-DD."}

    def __init__(self, **options: Any) -> None:
        widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")
        defaults: dict[str, Any] = {"required": False, "input_formats": ["%Y-%m-%d"], "widget": widget}
        super().__init__(**defaults | options)


class Last(forms.RegexField):
    """So many days, weeks, months or years up to the period's end, such as 28d; the year to date; or all dates."""

    def __init__(self) -> None:
        refusal = '"%(value)s" is not a length of time. Write it as 28d, 12w, 6m, 1y, ytd or all.'
        pattern = re.compile(r"^([1-9][0-9]{0,3}[dwmy]|ytd|all)$")
        super().__init__(pattern, required=False, strip=True, error_messages={"invalid": refusal})

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).lower()


def first_day(length: str, last: date) -> date | None:
    """The day on which a `Last` begins, if it ends on this one."""
    if length in ("all", "ytd"):
        return date(last.year, 1, 1) if length == "ytd" else None
    count, unit = int(length[:-1]), length[-1]
    try:
        if unit in "dw":
            return last - timedelta(count * (7 if unit == "w" else 1) - 1)
        months = count * (12 if unit == "y" else 1)
        if (last + timedelta(1)).day == 1:  # whole months, whatever their lengths
            return months_before(last + timedelta(1), months)
        return months_before(last, months) + timedelta(1)
    except (OverflowError, ValueError):
        raise forms.ValidationError(f"{length} up to {last} runs off the calendar. Give a shorter time.") from None


def months_before(day: date, months: int) -> date:
    """The same day of that month, or its last."""
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


class Texts(forms.Field):
    widget = forms.SelectMultiple

    def __init__(self, *, required: bool = False, **options: Any) -> None:
        super().__init__(required=required, **options)

    def to_python(self, value: Any) -> tuple:
        texts = [text.strip() for text in ([value] if isinstance(value, str) else value or [])]
        if len(texts) > MOST_VALUES or any(len(text) > 500 or "\0" in text for text in texts):
            raise forms.ValidationError(f"Give at most {MOST_VALUES} values, each plain text of under 500 characters.")
        if sum(text.count(",") for text in texts) > 2 * MOST_VALUES:  # each part of a comma list may cost a query
            raise forms.ValidationError(f"Give at most {MOST_VALUES} values, counting those between commas.")
        return tuple(dict.fromkeys(filter(None, texts)))

    def words(self, value: Any) -> list[str]:
        return [word.strip().lower() for text in Texts.to_python(self, value) for word in text.split(",") if word]


class Choices(Texts):
    def __init__(self, allowed: Sequence[str]) -> None:
        super().__init__(widget=forms.SelectMultiple(choices=[(word, word) for word in allowed]))
        self.allowed = allowed

    def to_python(self, value: Any) -> tuple[str, ...]:
        for word in self.words(value):
            if word not in self.allowed:
                raise forms.ValidationError(f'"{word}" is not one of: {", ".join(self.allowed)}.')
        return tuple(word for word in self.allowed if word in self.words(value))


class Hours(Texts):
    """`22-2` is 22:00 up to 02:00: intervals are half-open, and wrap at midnight."""

    def to_python(self, value: Any) -> tuple[int, ...]:
        hours: set[int] = set()
        for word in self.words(value):
            ends = [int(end) if end.isdecimal() else -1 for end in word.split("-")]
            if len(ends) > 2 or not 0 <= ends[0] < 24 or not 0 <= ends[-1] <= 24:
                raise forms.ValidationError(f'"{word}" is not an hour from 0 to 23, or a span such as 22-2.')
            length = 1 if len(ends) == 1 else (ends[1] - ends[0] - 1) % 24 + 1
            hours.update((ends[0] + step) % 24 for step in range(length))
        return tuple(sorted(hours))


class Weekdays(Texts):
    """`Fri-Sun` includes both."""

    def to_python(self, value: Any) -> tuple[int, ...]:
        names = [name.lower() for name in WEEKDAYS]
        days: set[int] = set()
        for word in self.words(value):
            ends = [end.strip()[:3] for end in word.split("-")]
            if len(ends) > 2 or not set(ends) <= set(names):
                raise forms.ValidationError(f'"{word}" is not a weekday such as Mon, or a span such as Fri-Sun.')
            first, last = names.index(ends[0]), names.index(ends[-1])
            days.update((first + step) % 7 + 1 for step in range((last - first) % 7 + 1))
        return tuple(sorted(days))


def runs(values: Sequence[int], cycle: range) -> list[tuple[int, int]]:
    """The first and last of each unbroken run of hours or weekdays, going round the cycle."""

    def beside(value: int, step: int) -> int:
        return cycle[(cycle.index(value) + step) % len(cycle)]

    found = []
    for first in (value for value in values if beside(value, -1) not in values):
        last = first
        while beside(last, 1) in values:
            last = beside(last, 1)
        found.append((first, last))
    return found or [(cycle[0], cycle[-1])] * bool(values)


def polygon(within: str) -> GEOSGeometry:
    return GEOSGeometry(memoryview(drawn.shape(within).wkb), srid=4326)
