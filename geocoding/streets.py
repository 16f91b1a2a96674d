"""Finds the streets that a written name may mean, likeliest first."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

import jellyfish
from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler

from geocoding.likeness import NearNames, differ_in_a_word, forms_of_known, forms_of_written
from geocoding.names import StreetName, compact, other_readings, split_street, standard_words, street_name, street_words
from geocoding.words import DIRECTIONS, KINDRED_TYPES, OPPOSITE, PLAIN_TYPES, TYPES

LOOSE_LIKENESS = 0.87
SHORTEST_PREFIX = 4
SURELY_CUT = 8  # a prefix this long was cut by a field's width; a shorter one may be another name
LONG_NAME = 13  # the same, where a type follows


class Change(IntEnum):
    """How far a street is from what was written. The changes to name, direction and type add up."""

    none = 0
    completed = 1
    dropped = 3
    shortened = 5
    replaced = 20
    respelled = 30
    loosely_respelled = 32
    barely_alike = 33
    reversed = 45


LONG_SHOT = Change.replaced + Change.completed  # for another direction, or words that may name another town


class Guess(NamedTuple):
    cost: int
    street: int
    reason: str

    @property
    def is_doubtful(self) -> bool:
        return self.cost >= Change.replaced

    @property
    def is_long_shot(self) -> bool:
        """Doubtful in one part of the name and changed in another too, except for a plain slip with parts left out."""
        is_slip = Change.respelled <= self.cost <= Change.loosely_respelled
        return self.cost > Change.replaced and not is_slip


Tiers = tuple[tuple[Guess, ...], ...]


def is_sure(tiers: Tiers, below: int = Change.shortened) -> bool:
    return bool(tiers) and tiers[0][0].cost < below


class StreetFinder:
    def __init__(self, labels: list[str], aliases: Iterable[tuple[str, int]]) -> None:
        self._labels = labels
        self._by_name: dict[str, list[tuple[StreetName, int, bool]]] = defaultdict(list)
        self._by_short_form: dict[str, set[str]] = defaultdict(set)
        self._by_sound: dict[str, set[str]] = defaultdict(set)
        self._words: dict[str, list[str]] = {}
        self._own = [self._add(label, street, is_alias=False) for street, label in enumerate(labels)]
        for alias, street in aliases:
            self._add(alias, street, is_alias=True)
        self._names = sorted(name for name in self._by_name if not is_numbered(name))
        self._near = NearNames(self._names)
        self.find = lru_cache(maxsize=1 << 15)(self._find)

    def _add(self, text: str, street: int, is_alias: bool) -> StreetName:
        direction, words, kind, quadrant = split_street(street_words(text))
        name = compact(words)
        known = StreetName(direction, name, kind, quadrant)
        self._by_name[name].append((known, street, is_alias))
        if not is_numbered(name):
            if (as_written := "".join(words)) != name:  # a slip or a cut inside MOUNT or THIRD hides the word
                self._by_name[as_written].append((known, street, is_alias))
            self._by_sound[jellyfish.metaphone(name)].add(name)
            self._words[as_written], self._words[name] = words, standard_words(words)
            for form in forms_of_known(self._words[name]):
                self._by_short_form[form].add(name)
        return known

    def name_of(self, street: int) -> str:
        return self._own[street].name

    def as_written(self, text: str) -> list[Guess]:
        """The likeliest streets of that very name, without the cost of a search for slips."""
        guesses = sorted(self._same_name(street_words(text)))
        return [guess for guess in guesses if guess.cost == guesses[0].cost < Change.shortened]

    def most_alike(self, text: str, streets: Sequence[int]) -> list[Guess]:
        """Those of a few streets whose name begins and runs much like the text."""
        written = street_name(text)
        if len(written.name) < 5 or not written.name.isalpha():
            return []
        names = [self._own[street].name for street in streets]
        alike = process.extract(written.name, names, scorer=JaroWinkler.similarity, score_cutoff=LOOSE_LIKENESS)
        return [
            Guess(Change.respelled, streets[position], self._read_as(streets[position]))
            for name, _, position in alike
            if name == alike[0][0]
            and (abs(len(name) - len(written.name)) <= 2 or written.name not in self._by_name)
            and _direction_cost(written, self._own[streets[position]]) < Change.replaced
        ]

    def _find(self, text: str) -> Tiers:
        """Guesses grouped by equal cost. The ways of matching are tried in turn until one is beyond doubt."""
        words = street_words(text)
        guesses: list[Guess] = []
        for way in (self._same_name, self._cut_short, self._without_last_words, self._other_name):
            guesses += way(words)
            if not all(guess.is_doubtful for guess in guesses):
                break
        best: dict[int, Guess] = {}
        for guess in sorted(guesses):
            best.setdefault(guess.street, guess)
        return tuple(tuple(tier) for _, tier in groupby(best.values(), key=lambda guess: guess.cost))

    def _same_name(self, words: list[str]) -> Iterator[Guess]:
        direction, name, kind, quadrant = split_street(words)
        written = StreetName(direction, compact(name), kind, quadrant)
        yield from self._named(written, written.name, Change.none)
        for reading in other_readings(words):
            yield from self._named(reading, reading.name, Change.completed)

    def _cut_short(self, words: list[str]) -> Iterator[Guess]:
        """The field ended inside the type: OAK STRE."""
        if len(words) > 1 and words[-1] not in TYPES:
            for kind in {kind for spelling, kind in TYPES.items() if spelling.startswith(words[-1])}:
                for guess in self._same_name([*words[:-1], kind]):
                    if guess.cost < Change.dropped:
                        yield Guess(guess.cost + Change.completed, guess.street, self._read_as(guess.street))

    def _without_last_words(self, words: list[str]) -> Iterator[Guess]:
        """A remark after the type: OAK ST PLAYGROUND. But SE or EXT there makes it another street."""
        for end in range(len(words) - 1, 1, -1):
            is_other_street = TYPES.get(words[end]) == "EXT" or all(word in DIRECTIONS for word in words[end:])
            is_other_street |= end == 2 and len(words[0]) == 1 and words[1].startswith("AV")  # E AVE J
            if words[end - 1] in PLAIN_TYPES and not words[end].isdigit() and not is_other_street:
                for cost, street, reason in self._same_name(words[:end]):
                    yield Guess(cost + LONG_SHOT, street, f"Ignored {' '.join(words[end:])}. {reason}".strip())

    def _other_name(self, words: list[str]) -> Iterator[Guess]:
        direction, name_words, kind, quadrant = split_street(words)
        name = compact(name_words)
        if is_numbered(name):
            return
        written = StreetName(direction, name, kind, quadrant)
        for other in self._shortened(standard_words(name_words)):
            yield from self._named(written, other, Change.shortened)
        was_cut = len(name) >= (LONG_NAME if kind else SURELY_CUT)
        for other in self._starting_with(name) or self._starting_with("".join(name_words)):
            yield from self._named(written, other, Change.shortened if was_cut else LONG_SHOT)
        for end in range(LONG_NAME, len(name)):  # it was the geobase that cut the name
            yield from self._named(written, name[:end], Change.replaced)
        for other, cost in self._spelled_like(name):
            if not differ_in_a_word(standard_words(name_words), self._words[other]):
                yield from self._named(written, other, cost)
        if not kind and len(name_words) > 1:  # the slip may be in the type
            for slipped in process.extract(name_words[-1], list(TYPES), scorer=OSA.distance, score_cutoff=1):
                retyped = StreetName(direction, compact(name_words[:-1]), TYPES[slipped[0]], quadrant)
                yield from self._named(retyped, retyped.name, Change.respelled)

    def _shortened(self, words: list[str]) -> set[str]:
        """Names that differ by titles, initials or given names, whichever of the two is the longer."""
        full, bare = forms_of_written(words)
        names = {name for form in full for name in self._by_short_form.get(form, ())}
        return names | {form for form in (full | bare) - {"".join(words)} if form in self._by_name}

    def _starting_with(self, name: str) -> list[str]:
        if len(name) < SHORTEST_PREFIX or name[-1].isdigit():
            return []
        start = bisect_left(self._names, name)
        return list(takewhile(lambda other: other.startswith(name), self._names[start : start + 20]))

    def _spelled_like(self, name: str) -> Iterator[tuple[str, int]]:
        """One slip in a short name and two in a long one, or one more if the names sound the same."""
        if len(name) < 3:
            return
        allowed = 1 if len(name) < 8 else 2
        sounds_same = self._by_sound.get(jellyfish.metaphone(name), ())
        cutoff = allowed + bool(sounds_same)
        names = self._near.within(name, cutoff)
        for other, slips, _ in process.extract(name, names, scorer=OSA.distance, score_cutoff=cutoff, limit=8):
            if (slips <= allowed or other in sounds_same) and re.findall(r"\d+", other) == re.findall(r"\d+", name):
                letters_per_slip = len(name) / max(slips, 1) - 2 * (
                    other[0] != name[0]
                )  # first letters are seldom wrong
                if letters_per_slip >= 6:
                    yield other, Change.respelled
                else:
                    yield other, Change.loosely_respelled if letters_per_slip >= 4 else Change.barely_alike

    def _named(self, written: StreetName, name: str, name_cost: int) -> Iterator[Guess]:
        for known, street, is_alias in self._by_name.get(name, ()):
            cost = name_cost + _direction_cost(written, known) + _type_cost(written, known)
            if is_alias:
                yield Guess(cost + Change.completed, street, f"That is another name for {self._labels[street]}.")
            elif cost == Change.dropped and written.direction and not known.direction:
                reason = f"Dropped the direction {written.direction}: the street is {self._labels[street]}."
                yield Guess(cost, street, reason)
            else:
                yield Guess(cost, street, self._read_as(street) if cost else "")

    def _read_as(self, street: int) -> str:
        return f"Read the street as {self._labels[street]}."


def is_numbered(name: str) -> bool:
    return name[:1].isdigit() and len(name) <= 6


def _direction_cost(written: StreetName, known: StreetName) -> int:
    if (written.direction, written.quadrant) == (known.direction, known.quadrant):
        return Change.none
    ours, theirs = {written.direction, written.quadrant} - {""}, {known.direction, known.quadrant} - {""}
    if 2 in (len(ours), len(theirs)) and is_numbered(known.name) and _are_swapped(written, known):
        return Change.reversed
    if ours <= theirs:
        return Change.completed
    if theirs <= ours:
        return Change.dropped
    crosswise = all(len(side) == 1 for side in ours | theirs) and not any(OPPOSITE[side] in theirs for side in ours)
    return LONG_SHOT if crosswise else Change.reversed


def _are_swapped(written: StreetName, known: StreetName) -> bool:
    """On a grid, W 300 S and S 300 W are two streets."""
    return written.direction == known.quadrant != "" or written.quadrant == known.direction != ""


def _type_cost(written: StreetName, known: StreetName) -> int:
    if written.type == known.type:
        return Change.none
    if not written.type or any(written.type in kin and known.type in kin for kin in KINDRED_TYPES):
        return Change.completed
    return Change.replaced if known.type else Change.dropped
