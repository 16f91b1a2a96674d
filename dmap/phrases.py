"""Dates, counts and lists as they are written for people."""

from collections.abc import Sequence
from datetime import date

INVENTED = "Demo: this city and everything in it are invented."


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def hours(first_hour: int, count: int) -> str:
    """Such as "22:00 to 02:00"."""
    return f"{first_hour % 24:02}:00 to {(first_hour + count - 1) % 24 + 1:02}:00"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], word: str = "and", most: int | None = None) -> str:
    """Such as "a, b and c", or "a, b and 3 more"."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if most and len(items) > most else items
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def some(names: Sequence[str], most: int = 8) -> str:
    """Names that may hold an "and" of their own, such as "a, b, c"; of a long list, the first few."""
    return listed(names, most=most) if len(names) > most else ", ".join(names)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]
