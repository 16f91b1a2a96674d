"""The form fields of a Selection. Each takes a key repeated, and those with fixed words take a comma list too."""

from collections.abc import Sequence
from typing import Any

import shapely
from django import forms
from django.contrib.gis.geos import GEOSGeometry

from dmap.errors import Refusal

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MOST_VALUES = 200


class Day(forms.DateField):
    """ISO only: 03/04 would mean different days to different agencies."""

    default_error_messages = {"invalid": "Write the date as YYYY-MM-DD."}

    def __init__(self, **options: Any) -> None:
        widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")
        super().__init__(**{"required": False, "input_formats": ["%Y-%m-%d"], "widget": widget} | options)


class Texts(forms.Field):
    widget = forms.SelectMultiple

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False} | options)

    def to_python(self, value: Any) -> tuple:
        texts = [text.strip() for text in ([value] if isinstance(value, str) else value or [])]
        if len(texts) > MOST_VALUES or any(len(text) > 500 or "\0" in text for text in texts):
            raise forms.ValidationError(f"Give at most {MOST_VALUES} values, each plain text of under 500 characters.")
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


def polygon(wkt: str) -> GEOSGeometry:
    is_flat = wkt.upper().startswith(("POLYGON", "MULTIPOLYGON"))  # a collection could nest without end
    shape = shapely.from_wkt(wkt, on_invalid="ignore") if is_flat else None
    if shape is None or shape.is_empty or not all(abs(edge) <= 180 for edge in shape.bounds):
        raise Refusal("The drawn shape is not a polygon. Give it as WKT, in longitude and latitude.")
    return GEOSGeometry(memoryview(shapely.make_valid(shapely.force_2d(shape)).wkb), srid=4326)
