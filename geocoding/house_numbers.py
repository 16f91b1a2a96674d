"""Reads the number at the start of an address: a house, a range of houses or a block."""

import re
from typing import NamedTuple

from geocoding import words
from geocoding.words import PLAIN_TYPE, either

BLOCK_NUMBERS = 100
WIDEST_BUILDING = 60  # in house numbers; a wider range is a stretch of street
# Where 37-12 is one house, as in Queens and Hawaii, it is held as one number, above all plain ones.
HYPHENATED, _PER_FIRST_PART = 10**7, 10**4


class Number(NamedTuple):
    first: int
    last: int
    is_block: bool = False
    unit: str = ""
    note: str = ""
    hyphenated: int = 0  # the house that it is on a street of hyphenated numbers


def hyphenated(first: int, second: int) -> int:
    return HYPHENATED + first * _PER_FIRST_PART + second


def first_part(house: int) -> int:
    return (house - HYPHENATED) // _PER_FIRST_PART


def written(house: int) -> str:
    return str(house) if house < HYPHENATED else f"{first_part(house)}-{house % _PER_FIRST_PART:02}"


_BLOCK_WORD = r"(?:BLOCK|BLK|BLCK)S?\b(?: OF\b)?"
# In "27 ST & OAK", "2 ND AVE" and "27 AND OAK" the number is a street.
_STREET_FOLLOWS = rf"(?!(?:(?:{PLAIN_TYPE}) ?)?(?:[/&]|AND |AT |$)|(?:ND|TH)\b)"
# In "14 A OAK ST" and "14 A N 5TH ST" the letter belongs to the number; in "14 A ST" it is the street.
_LOOSE_LETTER = (
    rf"[A-DR](?= (?!(?:{either(words.TYPES)}|AND|APT|UNIT|REAR)\b)(?:\w{{3,}}|[NSEW] (?!(?:{PLAIN_TYPE})$)))"
)
PLAIN_NUMBER = re.compile(
    rf"(\d{{1,6}}) (?=[A-Z]|\d+(?:ST|ND|RD|TH) )(?!BLO?C?KS?\b|XX|TO |THRU |{_LOOSE_LETTER}){_STREET_FOLLOWS}"
)
_BLOCK = re.compile(rf"(?:(\d{{1,6}})(?: ?(?:-|TO) ?(\d{{1,6}}))?|UNIT)[ -]*{_BLOCK_WORD}[ -]*(?!(?:{PLAIN_TYPE})$)")
_MASKED = re.compile(rf"(\d{{0,5}}) ?(X{{2,3}}|(?<=\d)X)\b[ -]*(?:{_BLOCK_WORD})? ?")
_RANGE = re.compile(r"(\d{1,6})[A-Z]?(?: ?- ?| TO | THRU | ?& ?(?=\d+ [A-Z]+ ))(\d{1,6})[A-Z]? ")
_DATE = re.compile(rf"(?:(\d\d?)-({either(words.MONTHS)})|({either(words.MONTHS)})-(\d\d)) ")
_LETTERED = re.compile(
    r"#?(\d{1,6})(?:"
    r"[ -]([13]/[234])[A-Z]?|(\.5)"  # 14 1/2, 14.5
    r"|(?:-#?|#)([A-Z]{1,4}\d{0,3})"  # 14-A
    r"|(?!(?:ST|ND|RD|TH)(?:ST|AVE?|PL)?\b)([A-Z]{1,4}\d?)"  # 14A, but not 14TH
    rf"| ({_LOOSE_LETTER})| ?-|) {_STREET_FOLLOWS}"
)
_GRID = re.compile(rf"(?:[NSEW]\d{{1,3}} ?)?[NSEW](\d{{3,6}}) {_STREET_FOLLOWS}")  # N12W34567 OAK RD
_SPELLED = re.compile(rf"({either(words.CARDINALS)}) (?!MILE\b|{either(words.ORDINALS)}){_STREET_FOLLOWS}")
_LEAD_IN = re.compile(
    r"(?:(?:IN )?(?:THE )?(?:FRONT|REAR|AREA|CORNER|INTERSECTION|VICINITY) OF|IFO|I/F/O|ACROSS FROM|NEAR|BEHIND|AT) "
)


def read_number(body: str) -> tuple[Number | None, str]:
    if found := PLAIN_NUMBER.match(body):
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


def _range_end(first: int, ending: str) -> int:
    """411-5 ends at 415."""
    return int(str(first)[: -len(ending)] + ending)


def _two_numbers(found: re.Match[str]) -> Number:
    is_one = "-" in found[0] and len(found[1]) <= 3 and 2 <= len(found[2]) <= 4
    return _range(found)._replace(hyphenated=hyphenated(int(found[1]), int(found[2])) if is_one else 0)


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
    note = f"Read {found[0].strip()} as {first}-{second}, which a spreadsheet made a date."
    return Number(first, first, note=note, hyphenated=hyphenated(first, second))


def _lettered(found: re.Match[str]) -> Number:
    unit = next(filter(None, found.groups()[1:]), "")
    return Number(int(found[1]), int(found[1]), unit="1/2" if unit == ".5" else unit)


_NUMBER_FORMS = (
    (_BLOCK, _block),
    (_MASKED, _masked),
    (_RANGE, _two_numbers),
    (_DATE, _spreadsheet_date),
    (_LETTERED, _lettered),
    (_GRID, _lettered),
)
