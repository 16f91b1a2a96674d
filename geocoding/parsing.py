"""Takes a string apart into number, street, cross streets, unit and town. It knows no geobase."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from geocoding import words
from geocoding.names import clean, street_name

LONGEST_TEXT = 300
BLOCK_NUMBERS = 100
WIDEST_BUILDING = 60  # in house numbers; a wider range is a stretch of street


class Number(NamedTuple):
    first: int
    last: int
    is_block: bool = False
    unit: str = ""
    note: str = ""


class Where(NamedTuple):
    """All that follows the number."""

    whole: str  # street and cross streets as written, since a name may hold AND or AT
    street: str
    crosses: tuple[str, ...]
    unit: str


class Suffix(NamedTuple):
    town: str = ""
    state: str = ""
    zip: str = ""
    unit: str = ""
    body: str = ""  # an address after a comma: "CITY HALL, 12 OAK ST"


class Reading(NamedTuple):
    body: str  # without town, state and ZIP
    number: Number | None
    where: Where
    suffix: Suffix
    unit: str


def _any(spellings: Iterable[str]) -> str:
    return "|".join(sorted(spellings, key=len, reverse=True))


_TYPE = _any(words.PLAIN_TYPES)
_BLOCK_WORD = r"(?:BLOCK|BLK|BLCK)S?\b(?: OF\b)?"
# In "27 ST & OAK", "2 ND AVE" and "27 AND OAK" the number is a street.
_STREET_FOLLOWS = rf"(?!(?:(?:{_TYPE}) ?)?(?:[/&]|AND |AT |$)|(?:ND|TH)\b)"
# In "14 A OAK ST" and "14 A N 5TH ST" the letter belongs to the number; in "14 A ST" it is the street.
_LOOSE_LETTER = rf"[A-DR](?= (?!(?:{_any(words.TYPES)}|AND|APT|UNIT|REAR)\b)(?:\w{{3,}}|[NSEW] (?!(?:{_TYPE})$)))"
_PLAIN = re.compile(
    rf"(\d{{1,6}}) (?=[A-Z]|\d+(?:ST|ND|RD|TH) )(?!BLO?C?KS?\b|XX|TO |THRU |{_LOOSE_LETTER}){_STREET_FOLLOWS}"
)
_BLOCK = re.compile(rf"(?:(\d{{1,6}})(?: ?(?:-|TO) ?(\d{{1,6}}))?|UNIT)[ -]*{_BLOCK_WORD}[ -]*(?!(?:{_TYPE})$)")
_MASKED = re.compile(rf"(\d{{0,5}}) ?(X{{2,3}}|(?<=\d)X)\b[ -]*(?:{_BLOCK_WORD})? ?")
_RANGE = re.compile(r"(\d{1,6})[A-Z]?(?: ?- ?| TO | THRU | ?& ?(?=\d+ [A-Z]+ ))(\d{1,6})[A-Z]? ")
_DATE = re.compile(rf"(?:(\d\d?)-({_any(words.MONTHS)})|({_any(words.MONTHS)})-(\d\d)) ")
_LETTERED = re.compile(
    r"#?(\d{1,6})(?:[ -]([13]/[234])[A-Z]?|(\.5)|-([A-Z]{1,4}\d{0,3})|(?!(?:ST|ND|RD|TH)(?:ST|AVE?|PL)?\b)([A-Z]{1,4}\d?)"
    rf"| ({_LOOSE_LETTER})| ?-|) {_STREET_FOLLOWS}"
)
_GRID = re.compile(rf"(?:[NSEW]\d{{1,3}} ?)?[NSEW](\d{{3,6}}) {_STREET_FOLLOWS}")  # N95W16727 OAK RD
_SPELLED = re.compile(rf"({_any(words.CARDINALS)}) (?!MILE\b|{_any(words.ORDINALS)}){_STREET_FOLLOWS}")
_LEAD_IN = re.compile(
    r"(?:(?:IN )?(?:THE )?(?:FRONT|REAR|AREA|CORNER|INTERSECTION|VICINITY) OF|IFO|I/F/O|ACROSS FROM|NEAR|BEHIND|AT) "
)

_NAMED_UNIT = re.compile(
    rf"(?: (?:{_any(words.UNIT_WORDS)}))? ?# ?| (?:{_any(words.UNIT_WORDS)})\b[ -]*(?!(?:{_TYPE})\b)"
)
_LAST_UNIT = re.compile(rf" ({_any(words.PART_WORDS)}|\d+(?:ST|ND|RD|TH) (?:FL|FLR|FLOOR))$")
_BARE_UNIT = re.compile(rf"(\w+) ({_TYPE})(?: [NSEW]{{1,2}})?( -? ?)([A-DF-MO-RT-VX-Z]|[A-Z]?-?\d{{1,4}}[A-Z]?)$")
_AFTER_NAME = re.compile(r"[A-Z]{2}[ /-]+(?=\d{1,6}[A-Z]? \w)")
_SIGN_JOIN = re.compile(r" ?[/&]+ ?")
_WORD_JOIN = re.compile(r" (?:AND|AT|NEAR|BETWEEN|BTWN|(?:[NSEW]|NORTH|SOUTH|EAST|WEST) OF) ")
_ZIP = re.compile(r"(?:^|(?<=[A-Z,]) ?)(\d{5})(?:-?\d{4})?$")
_COUNTRY = re.compile(r"[ ,]+(?:USA|US|UNITED STATES)$")
_ENDS_IN_TYPE = re.compile(rf".+ (?:{_TYPE})")
_TOWN_AFTER_TYPE = re.compile(rf"(.*\w (?:{_TYPE})(?: [NSEW]{{1,2}})?) ([A-Z]{{2}}[A-Z ]+)")
_NO_NAME = {"AND", "AT", "OF", "BLOCK", *words.DIRECTIONS, *words.ROUTE_WORDS}  # cannot end a street's name
_NO_SUFFIX = Suffix()
NOTHING = Reading("", None, Where("", "", (), ""), _NO_SUFFIX, "")


def read(text: str, towns: tuple[str, ...] = ()) -> Reading:
    """`towns` are cleaned names of this town, which are recognised at the end of a string without a comma too."""
    if len(text) > LONGEST_TEXT:
        text = text.strip()
        if len(text) > LONGEST_TEXT:
            return NOTHING
    digits, _, rest = text.partition(" ")
    if len(digits) <= 6 and digits.isdecimal() and (shared := _read_after_number(rest, towns)):
        house = int(digits)
        body, _, where, suffix, unit = shared
        return Reading(digits + body[1:], Number(house, house), where, suffix, unit)
    return _read(text, towns)


@lru_cache(maxsize=1 << 15)
def _read_after_number(rest: str, towns: tuple[str, ...]) -> Reading | None:
    """All the houses of a street read alike, so the street is read once. None if the number is not a plain one."""
    reading = _read(f"1 {rest}", towns)
    is_plain = reading.number == Number(1, 1) and _PLAIN.match(reading.body) and _PLAIN.match(f"1 {rest}".upper())
    return reading if is_plain else None


def _read(text: str, towns: tuple[str, ...]) -> Reading:
    body, _, tail = clean(text).partition(",")
    suffix = _read_suffix(tail) if tail else _NO_SUFFIX
    if suffix.body:
        body = _join_body(body.strip(), suffix.body)
    if not suffix.town:
        body, suffix = _cut_town(body.strip(), suffix, towns)
    body = body.strip(" -/&")
    number, rest = _read_number(body)
    where = _read_where(rest)
    unit = where.unit or suffix.unit
    if number and number.unit:
        unit = f"{number.unit} {unit}".strip()
    return Reading(body, number, where, suffix, unit)


def _read_number(body: str) -> tuple[Number | None, str]:
    if found := _PLAIN.match(body):
        first = int(found[1])
        return Number(first, first), body[found.end() :]
    if found := _LEAD_IN.match(body):
        body = body[found.end() :]
    if body[:1].isalpha() and (found := _SPELLED.match(body)):
        first = words.CARDINALS[found[1]]
        return Number(first, first), body[found.end() :]
    for pattern, understand in _NUMBER_FORMS:
        if found := pattern.match(body):
            return understand(found), body[found.end() :]
    return None, body


def _block(found: re.Match[str]) -> Number:
    first = int(found[1] or 0)
    last = _range_end(first, found[2]) if found[2] else first
    if last <= first or (last == first + BLOCK_NUMBERS and first % BLOCK_NUMBERS == 0):
        last = first - first % BLOCK_NUMBERS + BLOCK_NUMBERS - 1
    return Number(first, last, is_block=True)


def _masked(found: re.Match[str]) -> Number:
    size = 10 ** len(found[2])
    first = int(found[1] or 0) * size
    return Number(first, first + size - 1, is_block=True)


def _range_end(first: int, written: str) -> int:
    """411-5 ends at 415."""
    return int(str(first)[: -len(written)] + written)


def _range(found: re.Match[str]) -> Number:
    first = int(found[1])
    last = _range_end(first, found[2])
    if last > first and (last - first) % 2 == 0 and last - first <= WIDEST_BUILDING:
        return Number(first, last)
    if last - first > WIDEST_BUILDING and len(found[2]) >= len(str(first)):
        return _block(found)
    return Number(first, first, unit=found[2])


def _spreadsheet_date(found: re.Match[str]) -> Number:
    """A spreadsheet shows 11-13 as 13-Nov, and 11-45 as Nov-45."""
    first, second = words.MONTHS[found[2] or found[3]], int(found[1] or found[4])
    return Number(first, first, note=f"Read {found[0].strip()} as {first}-{second}, which a spreadsheet made a date.")


def _lettered(found: re.Match[str]) -> Number:
    unit = next(filter(None, found.groups()[1:]), "")
    return Number(int(found[1]), int(found[1]), unit="1/2" if unit == ".5" else unit)


_NUMBER_FORMS = (
    (_BLOCK, _block),
    (_MASKED, _masked),
    (_RANGE, _range),
    (_DATE, _spreadsheet_date),
    (_LETTERED, _lettered),
    (_GRID, _lettered),
)


def _read_where(text: str) -> Where:
    whole, unit = _cut_unit(text)
    parts = _SIGN_JOIN.split(whole)
    if len(parts) == 1:
        parts = _WORD_JOIN.split(whole)
    street, *crosses = [part for part in parts if part.strip(" -")] or [""]
    return Where(whole, street, tuple(crosses), unit)


def _cut_unit(text: str) -> tuple[str, str]:
    found = _LAST_UNIT.search(text)
    named = _NAMED_UNIT.search(text)
    if named and not (found and found.start() < named.start()) and text[: named.start()] not in words.DIRECTIONS:
        return text[: named.start()], text[named.end() :]
    if found and text[: found.start()] not in words.DIRECTIONS and text[found.start() - 1] not in "/&":
        return text[: found.start()], found[1]
    found = _BARE_UNIT.search(text)
    if found and found[1] not in _NO_NAME and words.TYPES[found[2]] != "HWY":
        return text[: found.start(3)], found[4]
    return text, ""


@lru_cache(maxsize=1 << 12)
def _read_suffix(tail: str) -> Suffix:
    """What follows the first comma."""
    tail, zip_code = _cut_zip(_COUNTRY.sub("", f" {tail}").strip(" ,"))
    pieces = [piece.strip(" -") for piece in tail.split(",") if piece.strip(" -")]
    town = state = unit = body = ""
    if len(pieces) > 1 and pieces[-1].replace(" ", "") in words.STATES:  # alone, WASHINGTON is as likely a town
        state = words.STATES[pieces.pop().replace(" ", "")]
    elif pieces:
        before, _, last = pieces[-1].rpartition(" ")
        if len(last) <= 4 and last in words.STATES and not before[:1].isdigit():  # not the CT of 12 OAK CT
            pieces[-1], state = before, words.STATES[last]
    for piece in filter(None, pieces):
        if not body and (_ENDS_IN_TYPE.fullmatch(piece) or _PLAIN.match(piece) or _SIGN_JOIN.search(piece)):
            body = piece
        elif len(piece) == 1 or re.search(r"[\d#]", piece) or not words.SCENE_WORDS.isdisjoint(piece.split()):
            unit = unit or _cut_unit(f"X {piece}")[1] or piece
        else:
            town = piece
    return Suffix(town, state, zip_code, unit, body)


def _cut_zip(text: str) -> tuple[str, str]:
    found = _ZIP.search(text) if text[-4:].isdigit() else None
    return (text[: found.start()].strip(" ,"), found[1]) if found else (text, "")


def _join_body(before: str, after: str) -> str:
    if before.isdigit():
        return f"{before} {after}"
    if _PLAIN.match(before) or _ENDS_IN_TYPE.fullmatch(before):
        return before if _PLAIN.match(after) else f"{before} & {after}"
    return after


def _cut_town(body: str, suffix: Suffix, towns: tuple[str, ...]) -> tuple[str, Suffix]:
    """A town with no comma before it: "12 OAK ST SPRINGFIELD, IL", "12 OAK ST SPRINGFIELD IL 62701"."""
    if not suffix.zip and body[-4:].isdigit() and "#" not in body[-7:]:
        body, zip_code = _cut_zip(body)
        suffix = suffix._replace(zip=zip_code)
    before, _, last = body.rpartition(" ")
    if not suffix.state and last in words.STATES:
        follows_town = _TOWN_AFTER_TYPE.fullmatch(before) and last not in words.TYPES and last not in words.DIRECTIONS
        if (follows_town and len(last) == 2) or (before.endswith(towns) and _names_street(before.rpartition(" ")[0])):
            body, suffix = before, suffix._replace(state=words.STATES[last])
    if body.endswith(towns):
        for town in towns:
            if body.endswith(f" {town}") and _names_street(before := body[: -len(town) - 1]):
                return before, suffix._replace(town=town)
    if (suffix.state or suffix.zip) and (found := _TOWN_AFTER_TYPE.fullmatch(body)):
        town = found[2].split()
        if words.SCENE_WORDS.isdisjoint(town) and not {"AND", "AT", "EXT", *words.PLAIN_TYPES} & set(town[1:] or town):
            return found[1], suffix._replace(town=found[2])
    return body, suffix


def _names_street(text: str) -> bool:
    """False for what is left of "100 N" or "OAK &" when the street shares the town's name."""
    last = text.rpartition(" ")[2]
    return any(c.isalpha() for c in last) and last not in _NO_NAME


def without_leading_name(reading: Reading) -> Reading | None:
    """The address in "CORNER STORE 12 OAK ST"."""
    found = None if reading.number else _AFTER_NAME.search(reading.body)
    inner = _read(reading.body[found.end() :], ()) if found else NOTHING
    return inner._replace(suffix=reading.suffix) if inner.number else None


def is_no_place(reading: Reading) -> bool:
    name = street_name(reading.where.street).name
    return not name or name in words.NO_PLACE or re.sub(r"\W", "", reading.body) in words.NO_PLACE


def forget() -> None:
    """Empty the caches, so that a timing starts cold."""
    _read_after_number.cache_clear()
    _read_suffix.cache_clear()
