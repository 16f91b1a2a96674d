"""Completes what is being typed."""

from bisect import bisect_left
from collections.abc import Iterator

from rapidfuzz import process
from rapidfuzz.distance import OSA

from geocoding.corners import by_centrelines
from geocoding.house_numbers import Number
from geocoding.houses import at_door, exact_address, on_street
from geocoding.index import Index
from geocoding.names import compact, place_name, split_street, street_words
from geocoding.parsing import Reading
from geocoding.results import Spot
from geocoding.streets import Change
from geocoding.words import DIRECTIONS, ORDINALS

MOST_STREETS = 150


class Suggester:
    def __init__(self, index: Index, places: dict[str, list[Spot]]) -> None:
        self._index = index
        self._places = places
        self._place_names = sorted(places)
        # Each street under every word of its label, so that typing may start at any of them.
        self._starts = sorted(
            ("".join(words[skipped:]), skipped, street)
            for street, words in enumerate(map(street_words, index.labels))
            for skipped in range(max(len(words) - 1, 1))
        )
        self._texts = [start[0] for start in self._starts]
        self._directions = [split_street(street_words(label))[0] for label in index.labels]
        self._undirected = [
            (text, street) for text, skipped, street in self._starts if skipped or not self._directions[street]
        ]

    def spots(self, reading: Reading) -> Iterator[Spot]:
        """Likeliest first. The caller stops when it has enough."""
        where, number = reading.where, reading.number
        if number:
            yield from self._houses(number, self._streets(where.street))
        yield from self._named(reading.body)
        if not number:
            streets = self._streets(where.street)
            if where.crosses:
                yield from self._corners(streets, self._streets(where.crosses[0]))
            else:
                yield from self._some_of(streets)

    def _streets(self, text: str) -> list[int]:
        tiers = self._index.finder.find(text)
        words = street_words(text)
        direction = DIRECTIONS.get(words[0], "") if len(words) > 1 else ""
        begun = self._begun("".join(words))
        if not begun:
            rest = words[bool(direction) :]
            begun = (
                self._begun(compact(rest))
                or self._begun(_spelled_ordinal(rest))
                or self._begun_with_slip("".join(rest))
            )
            begun.sort(key=lambda street: self._directions[street] != direction)
        sure = [guess.street for tier in tiers for guess in tier if guess.cost < Change.shortened]
        return list(dict.fromkeys(sure + begun + [guess.street for tier in tiers for guess in tier]))[:MOST_STREETS]

    def _begun(self, typed: str) -> list[int]:
        if not typed:
            return []
        found = self._starts[bisect_left(self._texts, typed) : bisect_left(self._texts, typed + "\uffff")]
        return [street for _, _, street in sorted(found[: 4 * MOST_STREETS], key=lambda start: start[1] > 1)]

    def _begun_with_slip(self, typed: str) -> list[int]:
        """`typed` has no direction, and is not compared with one: WALMART is no slip for W ALMA ST."""
        if len(typed) < 4 or typed[0].isdigit():
            return []
        heads = [text[: len(typed)] for text, _ in self._undirected]
        found = process.extract(typed, heads, scorer=OSA.distance, score_cutoff=_most_slips(typed), limit=30)
        return [self._undirected[position][1] for _, _, position in found]

    def _houses(self, number: Number, streets: list[int]) -> Iterator[Spot]:
        if not number.is_block:
            for street in streets:
                yield from exact_address(self._index, street, number, "")
        for street in streets[:20]:
            yield from on_street(self._index, street, number, "")

    def _corners(self, streets: list[int], crosses: list[int]) -> Iterator[Spot]:
        for street in streets[:20]:
            for cross in crosses:
                yield from by_centrelines(self._index, street, cross)

    def _some_of(self, streets: list[int]) -> Iterator[Spot]:
        """With no number yet, each street's first addresses, in turn."""
        for nth in range(8):
            for street in streets[:20]:
                start, end = self._index.door_ranges[street]
                if start + nth < end:
                    yield at_door(self._index, street, start + nth)
                elif start == end and nth < len(spans := self._index.spans_over(street, 0, 10**6)):
                    first = spans[nth].low // 100 * 100
                    yield from self._houses(Number(first, first + 99, is_block=True), [street])

    def _named(self, text: str) -> Iterator[Spot]:
        typed = place_name(text)
        if len(typed) < 2:
            return
        names = [name for name in self._place_names if typed in name]
        for name in sorted(names, key=lambda name: (not name.startswith(typed), len(name))):
            if len(typed) >= 4 or name.startswith(typed):
                yield from self._places[name]
        if not names and len(typed) >= 6:
            for name, _, _ in process.extract(
                typed, self._place_names, scorer=OSA.distance, score_cutoff=_most_slips(typed)
            ):
                yield from self._places[name]


def _most_slips(typed: str) -> int:
    return 1 + (len(typed) > 7)


def _spelled_ordinal(words: list[str]) -> str:
    """SECO is the start of 2ND."""
    whole = [word for word in ORDINALS if len(words) == 1 and len(words[0]) >= 3 and word.startswith(words[0])]
    return compact(whole[:1])
