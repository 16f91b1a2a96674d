"""A first guess at what a source's code means, from its wording. An admin has the last word."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from dmap.records import vocabulary

_VIOLENT, _PROPERTY = ("violent",), ("property",)
CATEGORIES: dict[str, tuple[str, ...]] = {
    "Homicide": _VIOLENT,
    "Sexual assault": ("violent", "restricted"),
    "Human trafficking": ("violent", "restricted"),
    **dict.fromkeys(("Robbery", "Aggravated assault", "Simple assault", "Unspecified assault", "Kidnapping"), _VIOLENT),
    **dict.fromkeys(("Burglary", "Theft", "Theft from vehicle", "Motor vehicle theft", "Stolen property"), _PROPERTY),
    **dict.fromkeys(("Arson", "Vandalism", "Fraud"), _PROPERTY),
    "Drugs": ("drugs",),
    "Weapon violation": ("weapons",),
    "Shots fired": ("weapons",),
    "Domestic dispute": ("domestic",),
    "Other sex crime": ("restricted",),
    "Juvenile case": ("restricted",),
    **dict.fromkeys(("Threats and harassment", "Prostitution", "Gambling", "Alcohol", "Impaired driving"), ()),
    **dict.fromkeys(("Trespass", "Disturbance", "Noise", "Warrants and court orders", "Obstruction"), ()),
    **dict.fromkeys(("Traffic", "Traffic stop", "Traffic crash", "Parking", "Alarm", "Suspicious activity"), ()),
    **dict.fromkeys(("Medical", "Welfare check", "Missing person", "Animal", "Fire or hazard", "Lost and found"), ()),
    **dict.fromkeys(("Assistance", "Patrol", "Person stop", "Investigation", "Administrative", "Other"), ()),
}
_LONGEST = 400  # characters that are read for the category; restriction reads them all
_RUN_TOGETHER = re.compile(
    r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=\d)(?=[A-Za-z]{4})|(?<=[A-Za-z]{3})(?=\d)"
)
_SUBSECTION = re.compile(r"\(\w\)")
_SAME_WORD = [(word, re.compile(spellings)) for word, spellings in vocabulary.SPELLINGS.items()]


@dataclass(frozen=True)
class Suggestion:
    category: str
    groups: list[str]  # beside the category's
    initiator: str


def suggest(text: str, is_call: bool) -> Suggestion:
    words = _words(text)
    coded = _by_nibrs_code(words)
    category = _by_wording(words[:_LONGEST], is_call) or coded or "Other"
    # Digits alone say nothing for sure: 220 is burglary in NIBRS, and a sexual assault in California's penal code.
    readable = (coded and not words.isdigit()) or _is_readable(words[:_LONGEST], is_call)
    # An agency's own codes may look like NIBRS's, as in "11B Burglary of a business".
    coded_restricted = coded and "restricted" in CATEGORIES[coded] and "property" not in CATEGORIES[category]
    applies = {
        "weapons": _finds(vocabulary.ARMED, words) and not _finds(vocabulary.UNARMED, words),
        "domestic": _finds(vocabulary.DOMESTIC, words) and category != "Animal",
    }
    groups = [group for group, holds in applies.items() if holds and group not in CATEGORIES[category]]
    # On the code itself, so that moving it to another category lifts no restriction.
    if _finds(vocabulary.SENSITIVE, words) or "restricted" in CATEGORIES[category] or coded_restricted or not readable:
        groups.append("restricted")
    return Suggestion(category, groups, _initiator(category, words) if is_call else "citizen")


def _by_nibrs_code(words: str) -> str | None:
    """A code with a letter may have wording after it. A number that has is more likely a statute."""
    code = words.removeprefix("NIBRS ").partition(" ")[0]
    return vocabulary.NIBRS.get(words if code.isdigit() else code)


def _is_readable(words: str, is_call: bool) -> bool:
    if re.search(r"\d", words):  # in "261 in progress" the number carries all the meaning
        words = _compiled(vocabulary.FILLER).sub("", words)
    return bool(_finds(vocabulary.A_WORD, words) or _by_wording(words, is_call))


def _words(text: str) -> str:
    """Upper-case words with single spaces between, each abbreviation written in its one standard way."""
    text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    text = _SUBSECTION.sub(" ", _RUN_TOGETHER.sub(" ", text)).upper()
    words = " ".join(map(_standard, re.findall(r"[A-Z0-9]+", text)))
    return re.sub(vocabulary.NOT_ABOUT_A_CHILD, "", words).strip()


@lru_cache(20_000)
def _standard(word: str) -> str:
    return next((standard for standard, spellings in _SAME_WORD if spellings.fullmatch(word)), word)


def _finds(pattern: str, words: str) -> re.Match[str] | None:
    return _compiled(pattern).search(words)


@lru_cache(None)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern.replace('~', '[A-Z]*')})\b")


def _by_wording(words: str, is_call: bool) -> str | None:
    for category, pattern in vocabulary.DECISIVE:
        if _finds(pattern, words):
            return category
    found = [(match.start(), name) for name, pattern in vocabulary.LEADING if (match := _finds(pattern, words))]
    if found:
        return _narrowed(min(found, key=lambda place: place[0])[1], words)
    rules = (vocabulary.DUTIES if is_call else ()) + vocabulary.WEAK
    return next((category for category, pattern in rules if _finds(pattern, words)), None)


def _narrowed(category: str, words: str) -> str:
    kinds = vocabulary.NARROWER.get(category, ())
    return next((narrower for narrower, pattern in kinds if _finds(pattern, words)), category)


def _initiator(category: str, words: str) -> str:
    """A citizen, when in doubt: the other calls are left out of hot spots."""
    if category == "Administrative":
        return "administrative"
    by_officer = category in ("Patrol", "Traffic stop", "Person stop") or _finds(vocabulary.BY_OFFICER, words)
    return "officer" if by_officer else "citizen"
