"""Reads what follows the street: unit, town, state and ZIP code."""

import re
from functools import lru_cache
from typing import NamedTuple

from geocoding import words
from geocoding.house_numbers import PLAIN_NUMBER
from geocoding.words import NO_NAME, PLAIN_TYPE, either


class Suffix(NamedTuple):
    town: str = ""
    state: str = ""
    zip: str = ""
    unit: str = ""
    body: str = ""  # an address after a comma: "CITY HALL, 12 OAK ST"
    quadrant: str = ""  # "12 OAK ST, NW"


NO_SUFFIX = Suffix()
SIGN_JOIN = re.compile(r" ?[/&]+ ?")
_NAMED_UNIT = re.compile(
    rf"(?: (?:{either(words.UNIT_WORDS)}))? ?# ?| (?:{either(words.UNIT_WORDS)})\b[ -]*(?!(?:{PLAIN_TYPE})\b)"
)
_LAST_UNIT = re.compile(rf" ({either(words.PART_WORDS)}|\d+(?:ST|ND|RD|TH) (?:FL|FLR|FLOOR))$")
_BARE_UNIT = re.compile(rf"(\w+) ({PLAIN_TYPE})(?: [NSEW]{{1,2}})?( -? ?)([A-DF-MO-RT-VX-Z]|[A-Z]?-?\d{{1,4}}[A-Z]?)$")
_ZIP = re.compile(r"(?:^|(?<=[A-Z,]) ?)(\d{5})(?:-?\d{4})?$")
_NOT_TOWN = words.SCENE_WORDS | {"AND", "AT"}
_COUNTRY = re.compile(r"[ ,]+(?:USA|US|UNITED STATES)$")
_DIRECTION = f"(?:{either(words.DIRECTIONS)})"
# 450 S 300 E, 12 HWY 9
_ENDS_IN_NUMBERED = re.compile(rf".+ (?:{_DIRECTION}|HWY|{either(words.ROUTE_WORDS)}) \d+(?: {_DIRECTION})?")
_ENDS_IN_TYPE = re.compile(rf".+ (?:{PLAIN_TYPE})")
_TOWN_AFTER_TYPE = re.compile(
    rf"(?P<street>(?:(?P<name>.*\w) (?:{PLAIN_TYPE})(?: (?:BRG|BRDG|BRIDGE|EXT|EXTENSION))?(?: [NSEW]{{1,2}})?"
    r"|\d+ [NSEW] \d+ [NSEW])"
    rf"(?:(?: (?:{either(words.UNIT_WORDS)}) #?| ?# ?)(?:[A-Z]?\d[\w-]*|[A-Z]))?)"
    r" (?P<town>[A-Z]{2}[A-Z ]+)"
)


def cut_unit(text: str) -> tuple[str, str]:
    if "#" not in text and text.rpartition(" ")[2] in words.PLAIN_TYPES:
        return text, ""
    found = _LAST_UNIT.search(text)
    named = _NAMED_UNIT.search(text)
    if named and not (found and found.start() < named.start()) and text[: named.start()] not in words.DIRECTIONS:
        return text[: named.start()], text[named.end() :]
    if found and text[: found.start()] not in words.DIRECTIONS and text[found.start() - 1] not in "/&":
        return text[: found.start()], found[1]
    found = _BARE_UNIT.search(text)
    if found and found[1] not in NO_NAME and words.TYPES[found[2]] != "HWY":
        return text[: found.start(3)], found[4]
    return text, ""


@lru_cache(maxsize=1 << 12)
def read_suffix(tail: str) -> Suffix:
    """What follows the first comma."""
    tail, zip_code = _cut_zip(_COUNTRY.sub("", f" {tail}").strip(" ,"))
    pieces = [piece.strip(" -") for piece in tail.split(",") if piece.strip(" -")]
    town = state = unit = body = quadrant = ""
    if pieces and pieces[0].replace(" ", "") in words.QUADRANTS:
        quadrant = pieces.pop(0).replace(" ", "")
    if len(pieces) > 1 and pieces[-1].replace(" ", "") in words.STATES:  # alone, WASHINGTON is as likely a town
        state = words.STATES[pieces.pop().replace(" ", "")]
    elif pieces:
        before, _, last = pieces[-1].rpartition(" ")
        if len(last) <= 4 and last in words.STATES and not before[:1].isdigit():  # not the CT of 12 OAK CT
            pieces[-1], state = before, words.STATES[last]
    for piece in filter(None, pieces):
        is_before_state = state and piece is pieces[-1] and piece.replace(" ", "").isalpha()  # FEDERAL WAY, WA
        is_street = _ENDS_IN_TYPE.fullmatch(piece) and not is_before_state
        if not body and (is_street or PLAIN_NUMBER.match(piece) or SIGN_JOIN.search(piece)):
            body = piece
        elif len(piece) == 1 or re.search(r"[\d#]", piece) or _is_scene(piece.split()):
            unit = unit or cut_unit(f"X {piece}")[1] or piece
        elif not (town and piece.endswith((" COUNTY", " PARISH"))):
            town = piece
    return Suffix(town, state, zip_code, unit, body, quadrant)


def _is_scene(piece: list[str]) -> bool:
    """UPPER and UPPER LEVEL are; UPPER DARBY is a town."""
    return not words.SCENE_WORDS.isdisjoint(piece[len(piece) > 1 and piece[0] in words.ALSO_START_TOWNS :])


def _cut_zip(text: str) -> tuple[str, str]:
    found = _ZIP.search(text) if text[-4:].isdigit() else None
    return (text[: found.start()].strip(" ,"), found[1]) if found else (text, "")


def join_body(before: str, after: str) -> str:
    if before.isdigit():
        return f"{before} {after}"
    if PLAIN_NUMBER.match(before) or _ENDS_IN_TYPE.fullmatch(before):
        return before if PLAIN_NUMBER.match(after) else f"{before} & {after}"
    return after


def cut_town(body: str, suffix: Suffix, towns: tuple[str, ...]) -> tuple[str, Suffix]:
    """A town with no comma before it: "12 OAK ST SPRINGFIELD, IL", "12 OAK ST SPRINGFIELD IL 62701"."""
    if not suffix.zip and body[-4:].isdigit() and "#" not in body[-7:]:
        body, zip_code = _cut_zip(body)
        suffix = suffix._replace(zip=zip_code)
    before, _, last = body.rpartition(" ")
    if not suffix.state and last in words.STATES:
        is_code = len(last) == 2 and last not in words.TYPES and last not in words.DIRECTIONS
        if (is_code and _any_town(before)) or _home_town(before, towns):
            body, suffix = before, suffix._replace(state=words.STATES[last])
    found = ((suffix.state or suffix.zip) and _any_town(body)) or _home_town(body, towns)
    return (found[0], suffix._replace(town=found[1])) if found else (body, suffix)


def _home_town(text: str, towns: tuple[str, ...]) -> tuple[str, str] | None:
    for town in towns:
        if text.endswith(f" {town}"):
            before = text[: -len(town) - 1]
            is_typed = _ENDS_IN_TYPE.fullmatch(before.rstrip("NSEW").strip())
            if _ends_in_name(before) or is_typed or _ENDS_IN_NUMBERED.fullmatch(before):
                return before, town
    return None


def _any_town(text: str) -> tuple[str, str] | None:
    """The words after a street's type, unless they are more of the address."""
    found = _TOWN_AFTER_TYPE.fullmatch(text)
    if not found or (found["name"] and not _ends_in_name(found["name"])):
        return None
    town = found["town"].split()
    if all(word in words.TYPES or word in words.DIRECTIONS for word in town) or _NOT_TOWN.intersection(town):
        return None
    return found["street"], found["town"]


def _ends_in_name(text: str) -> bool:
    """False for "100", "100 N" and "OAK &", after which comes the street, whatever it is called."""
    last = text.rpartition(" ")[2]
    return any(letter.isalpha() for letter in last) and last not in NO_NAME
