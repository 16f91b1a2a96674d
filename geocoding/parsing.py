"""Takes a string apart into number, street, cross streets, unit and town. It knows no geobase."""

import re
from functools import lru_cache
from typing import NamedTuple

from geocoding import words
from geocoding.house_numbers import PLAIN_NUMBER, Number, read_number
from geocoding.names import clean, street_name
from geocoding.suffixes import NO_SUFFIX, SIGN_JOIN, Suffix, cut_town, cut_unit, join_body, read_suffix

LONGEST_TEXT = 300


class Where(NamedTuple):
    """All that follows the number."""

    whole: str  # street and cross streets as written, since a name may hold AND or AT
    street: str
    crosses: tuple[str, ...]
    unit: str


class Reading(NamedTuple):
    body: str  # without town, state and ZIP
    number: Number | None
    where: Where
    suffix: Suffix
    unit: str


_AFTER_NAME = re.compile(r"([A-Z]{2,})[ /-]+(?=\d{1,6}[A-Z]? \w)")
# The number after one of these is no house's.
_OWN_A_NUMBER = words.ROUTE_WORDS.union(words.UNIT_WORDS, ("HWY", "RT", "RTE", "IH", "INTERSTATE", "BOX", "RR", "POLE"))
_MARKER = r"(?:MM|MP|MILE ?MARKER|MILE ?POST|EXIT)"
_MILE_MARKER = re.compile(rf"\b(?:{_MARKER}|(?<!\d )MILE)[ #-]*\d|^\d[\d.]* ?{_MARKER}\b")
_WORD_JOIN = re.compile(r" (?:AND|AT|NEAR|BETWEEN|BTWN|(?:[NSEW]|NORTH|SOUTH|EAST|WEST) OF) ")
NOTHING = Reading("", None, Where("", "", (), ""), NO_SUFFIX, "")


def read(text: str, towns: tuple[str, ...] = ()) -> Reading:
    """`towns` are cleaned names of this town, which are recognised at the end of a string without a comma too."""
    if len(text) > LONGEST_TEXT:
        text = text.strip()
        if len(text) > LONGEST_TEXT:
            return NOTHING
    body, _, tail = clean(text).partition(",")
    suffix = read_suffix(tail) if tail else NO_SUFFIX
    if suffix.body:
        body = join_body(body.strip(), suffix.body)
    if suffix.quadrant:
        body = f"{body.strip()} {suffix.quadrant}"
    if not suffix.town:
        body, suffix = cut_town(body.strip(), suffix, towns)
    body = body.strip(" -/&")
    number, rest = read_number(body)
    where = _read_where(rest)
    unit = where.unit or suffix.unit
    if number and number.unit:
        unit = f"{number.unit} {unit}".strip()
    return Reading(body, number, where, suffix, unit)


def read_after_number(rest: str, towns: tuple[str, ...]) -> Reading | None:
    """The reading of "1 " + rest, if any other plain house number before it would be read alike."""
    text = f"1 {rest}"
    if not PLAIN_NUMBER.match(text.upper()):
        return None
    reading = read(text, towns)
    return reading if reading.number == Number(1, 1) and PLAIN_NUMBER.match(reading.body) else None


@lru_cache(maxsize=1 << 15)
def _read_where(text: str) -> Where:
    whole, unit = cut_unit(text)
    parts = SIGN_JOIN.split(whole)
    if len(parts) == 1:
        parts = _WORD_JOIN.split(whole)
    street, *crosses = [part for part in parts if part.strip(" -")] or [""]
    return Where(whole, street, tuple(crosses), unit)


def without_leading_name(reading: Reading) -> Reading | None:
    """The address in "CORNER STORE 12 OAK ST"."""
    found = None if reading.number else _AFTER_NAME.search(reading.body)
    inner = read(reading.body[found.end() :], ()) if found and found[1] not in _OWN_A_NUMBER else NOTHING
    return inner._replace(suffix=reading.suffix) if inner.number else None


def _is_route(street: str) -> bool:
    name = street_name(street)
    return name.type in ("HWY", "FWY", "EXPY", "TPKE") or (name.name[-1:].isdigit() and name.name[0].isalpha())


def is_mile_marker(reading: Reading) -> bool:
    """I-35 MM 120, EXIT 14 I-35 and 14.5 HWY 7."""
    body = reading.body
    if reading.number and body.startswith(f"{reading.number.first}."):
        return _is_route(reading.where.street)
    return ("M" in body or "X" in body) and bool(_MILE_MARKER.search(body))


def is_no_place(reading: Reading) -> bool:
    name = street_name(reading.where.street).name
    return not name or name in words.NO_PLACE or re.sub(r"\W", "", reading.body) in words.NO_PLACE


def forget() -> None:
    """Empty the caches, so that a timing starts cold."""
    _read_where.cache_clear()
    read_suffix.cache_clear()
