"""Street names: one standard form for all the ways of writing each."""

import re
import unicodedata
from typing import NamedTuple

from geocoding.words import CARDINALS, DIRECTIONS, NAME_WORDS, ORDINALS, PLAIN_TYPES, TENS, TRAVEL_WORDS, TYPES

_TIDY = re.compile(r"[A-Z0-9 ,/#&-]*")
_DROPPED = re.compile(r"['`´‘’\u0300-\u036f]")
_BLANKED = re.compile(r"[^\w,/#&.-]+|_|(?<!\d)\.|\.(?!\d)")
_SIGNS = str.maketrans(
    {"\\": "/", "⁄": "/", "|": "/", "@": " AT ", "+": "&", "–": "-", "—": "-", ";": ",", ":": " ", "\n": ","}
)
_REMARK = re.compile(r"\([^()]*\)")
_NUMERAL = re.compile(r"(\d{1,4})(?:ST|ND|RD|TH|D)?")
_RUN_TOGETHER = re.compile(r"\b([NSEW]?)(\d+(?:ST|ND|RD|TH))(ST|AVE?|PL)?\b")
_GRID_LINE = re.compile(r"\b(\d+0)([NSEW])$")
_PARTED = re.compile(r"(?<=\d) (?=(?:ND|TH)\b|(?:ST|RD) (?:ST|AV|PL))")
_LETTER_FOR_ZERO = re.compile(r"(?<=\d)O(?=TH\b)")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W_]+|&")


def clean(text: str) -> str:
    """Upper case, single spaces, no accents, and only the signs that mean something in an address."""
    text = text.upper()
    if not _TIDY.fullmatch(text):
        text = unicodedata.normalize("NFKD", _DROPPED.sub("", text).replace("½", " 1/2")).upper()
        text = _REMARK.sub(" ", text.replace("&AMP;", "&")).strip() or text
        text = _BLANKED.sub(" ", _DROPPED.sub("", text).translate(_SIGNS))
    return " ".join(text.split())


class StreetName(NamedTuple):
    direction: str
    name: str  # without spaces, so that MC KINLEY is MCKINLEY
    type: str
    quadrant: str  # a direction written last

    @property
    def key(self) -> str:
        return " ".join(filter(None, self))


def street_words(text: str) -> list[str]:
    """The words of a cleaned name, with N41STST, 2 ND and 300E set right."""
    if _DIGIT.search(text):
        text = _RUN_TOGETHER.sub(r"\1 \2 \3", _PARTED.sub("", _LETTER_FOR_ZERO.sub("0", text)))
        text = _GRID_LINE.sub(r"\1 \2", text) if text[-2:-1] == "0" else text
    return [word for word in _WORD.findall(text) if word not in TRAVEL_WORDS]


def split_street(words: list[str]) -> tuple[str, list[str], str, str]:
    """Direction, name, type and quadrant. A word is one of the others only if a name is left: NORTH AVE, AVENUE N."""
    direction = kind = quadrant = ""
    if len(words) > 1 and words[-1] in DIRECTIONS and not _only_prefixes(words[:-1]):
        words, quadrant = words[:-1], DIRECTIONS[words[-1]]
    if len(words) > 1 and words[-1] in TYPES and (words[-1] in PLAIN_TYPES or not _only_prefixes(words[:-1])):
        words, kind = words[:-1], TYPES[words[-1]]
        if not quadrant and len(words) > 1 and words[-1] in DIRECTIONS and words[-2].isdigit():  # 300 EAST ST
            words, quadrant = words[:-1], DIRECTIONS[words[-1]]
    if len(words) > 1 and words[0] in DIRECTIONS:
        words, direction = words[1:], DIRECTIONS[words[0]]
    return direction, words, kind, quadrant


def _only_prefixes(words: list[str]) -> bool:
    if len(words) == 2:
        return len(words[0]) == 1 and words[0] in DIRECTIONS and words[1] == "AVENUE"
    return len(words) == 1 and (words[0] in DIRECTIONS or words[0] in PLAIN_TYPES)


def standard_words(words: list[str]) -> list[str]:
    """One spelling for each word of a name: SECOND, 2 and 02ND are 2ND; SAINT is ST."""
    if len(words) == 1 and (numeral := _NUMERAL.fullmatch(words[0])):
        return [_ordinal(int(numeral[1]))]
    if len(words) == 2 and words[0] in TENS and words[1] in ORDINALS:
        return [_ordinal(TENS[words[0]] + ORDINALS[words[1]])]
    if len(words) == 2 and words[1] == "MILE" and words[0] in CARDINALS:
        return [str(CARDINALS[words[0]]), "MILE"]
    words = [_ordinal(ORDINALS[word]) if word in ORDINALS else NAME_WORDS.get(word, word) for word in words]
    if len(words) == 2 and (numeral := _NUMERAL.fullmatch(words[1])):  # BEACH 116TH is BEACH 116
        return [words[0], numeral[1]]
    return words


def _ordinal(number: int) -> str:
    ending = "TH" if 11 <= number % 100 <= 13 else {1: "ST", 2: "ND", 3: "RD"}.get(number % 10, "TH")
    return f"{number}{ending}"


def compact(words: list[str]) -> str:
    return "".join(standard_words(words))


def street_name(text: str) -> StreetName:
    direction, words, kind, quadrant = split_street(street_words(text))
    return StreetName(direction, compact(words), kind, quadrant)


def other_readings(words: list[str]) -> list[StreetName]:
    """The same words with a type or direction taken as part of the name: GREEN PARK (RD), WEST LAWN for WESTLAWN."""
    direction, name, kind, quadrant = split_street(words)
    start = bool(direction)
    readings = []
    if kind:
        readings.append(StreetName(direction, compact(words[start : start + len(name) + 1]), "", quadrant))
    if direction:
        readings.append(StreetName("", compact(words[: len(name) + 1]), kind, quadrant))
    if quadrant and not kind:
        readings.append(StreetName(direction, compact(words[start:]), "", ""))
    if len(words) > 2:  # N W is two words where it was written N.W.
        if direction and (joined := _quadrant(*words[:2])):
            readings.append(street_name(" ".join([joined, *words[2:]])))
        if quadrant and (joined := _quadrant(*words[-2:])):
            readings.append(street_name(" ".join([*words[:-2], joined])))
    return readings


def _quadrant(first: str, second: str) -> str:
    return DIRECTIONS.get(first + second, "") if first in DIRECTIONS and second in DIRECTIONS else ""


def place_name(text: str) -> str:
    """The form in which the names of places and towns are compared."""
    return "".join(NAME_WORDS.get(word, word) for word in _WORD.findall(text) if word != "THE")
