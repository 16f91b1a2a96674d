"""When two names, each a list of standard words, may be one street's, and when they only look alike."""

import re

from rapidfuzz.distance import OSA

from geocoding.words import ROUTE_SYSTEMS, ROUTE_WORDS, TITLES, either

_ROUTE = re.compile(rf"((?:(?:{either(ROUTE_WORDS)}) ?)+)(\d+|(?<= )[A-Z]{{1,2}})")
LETTERS_PER_SLIP = 3


def forms_of_known(words: list[str]) -> set[str]:
    """DR ANNA B COLE JR is also written ANNA B COLE, ANNA COLE, ABC and COLE; US HWY 9 is also US 9 and ROUTE 9."""
    if route := _route(words):
        return {f"{route[0]} ROUTE {route[1]}", f"ANY ROUTE {route[1]}"}
    plain = _without_titles(words)
    is_surname = plain and len(plain[-1]) >= 4 and (len(words) >= 3 or len(plain) == 1)
    return {*_full_forms(plain), *_bare_forms(plain), " ".join(plain), plain[-1] if is_surname else ""} - {""}


def forms_of_written(words: list[str]) -> tuple[set[str], set[str]]:
    """The forms that may match a known name's short forms, and those that must be a known name as it stands.

    VIA DE LA VISTA and VIA DE LA VALLE share their initials, and are two streets.
    """
    if route := _route(words):
        system, number = route
        return {f"{system} ROUTE {number}", f" ROUTE {number}"} if system else {f"ANY ROUTE {number}"}, set()
    plain = _without_titles(words)
    middle_initials = " ".join([*plain[:1], *(word[0] for word in plain[1:-1]), *plain[1:][-1:]])
    return {"".join(words), middle_initials, *_full_forms(plain)}, _bare_forms(plain)


def _route(words: list[str]) -> tuple[str, str] | None:
    """The system, which may be blank, and the number or letter."""
    found = _ROUTE.fullmatch(" ".join(words))
    if not found:
        return None
    return next((ROUTE_SYSTEMS[word] for word in found[1].split() if word in ROUTE_SYSTEMS), ""), found[2]


def _without_titles(words: list[str]) -> list[str]:
    """Nothing for a name that cannot be shortened: one word, or one of a series such as AVENUE B or CALLE 5."""
    if len(words) < 2 or len(words[-1]) == 1 or any(word[0].isdigit() for word in words):
        return []
    return [word for word in words if word not in TITLES]


def _full_forms(plain: list[str]) -> set[str]:
    return {"".join(plain), "".join(word for word in plain if len(word) > 1)} - {""}


def _bare_forms(plain: list[str]) -> set[str]:
    return {"".join(word[0] for word in plain), plain[0] + plain[-1]} if len(plain) >= 3 else set()


def differ_in_a_word(ours: list[str], theirs: list[str]) -> bool:
    """AVENUE T is no slip for AVENUE N, nor CALLE DEL MAR for CALLE DEL SUR: shared words are no evidence."""
    if len(ours) != len(theirs) or len(ours) < 2:
        return False
    pairs = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    return len(pairs) == 1 and OSA.distance(*pairs[0]) * LETTERS_PER_SLIP > max(map(len, pairs[0]))


class NearNames:
    """Rules out most names at a glance, by their letters alone, before slips are counted in the rest."""

    def __init__(self, names: list[str]) -> None:
        import numpy as np

        self._names = np.array(names, object)
        self._letters = np.array([_letters_of(name) for name in names], np.uint64)
        self._count = np.bitwise_count

    def within(self, name: str, slips: int) -> list[str]:
        """In order, every name that is so few slips away, and some others. A slip adds one letter and drops one."""
        own = self._letters.dtype.type(_letters_of(name))
        added, dropped = self._count(self._letters & ~own), self._count(~self._letters & own)
        return self._names[(added <= slips) & (dropped <= slips)].tolist()


def _letters_of(name: str) -> int:
    """One bit for each letter that it has, and another if it has it twice. Signs may share bits with letters."""
    bits = 0
    for letter in name:
        bit = 1 << ord(letter) % 32
        bits |= bit << 32 if bits & bit else bit
    return bits
