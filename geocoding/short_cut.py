"""Most strings are a number on a street seen before, which need not be read and weighed again.

The answers are those that the steps give; tests hold the two together.
"""

from bisect import bisect_left

from geocoding.choosing import AS_WRITTEN, as_guessed, settle
from geocoding.house_numbers import Number
from geocoding.houses import on_street
from geocoding.index import Index
from geocoding.parsing import Reading, read_after_number
from geocoding.results import Match, Precision
from geocoding.steps import Knowledge
from geocoding.streets import Guess, is_sure

_ADDRESS = Precision.address


class PlainStreet:
    """All that follows a house number, where that is one street of this town and can mean no other."""

    __slots__ = ("_end", "_guess", "_index", "_key", "_label", "_reading", "_start")

    def __init__(self, index: Index, guess: Guess, reading: Reading) -> None:
        self._index, self._guess, self._reading = index, guess, reading
        self._start, self._end = index.door_ranges[guess.street]
        self._label, self._key = index.labels[guess.street], index.keys[guess.street]

    def match(self, house: int, zip_code: str) -> Match | None:
        """None where there is more to weigh."""
        index, guess, reading = self._index, self._guess, self._reading
        zip_code, unit, numbers = zip_code or reading.suffix.zip, reading.unit, index.numbers
        door = bisect_left(numbers, house, self._start, self._end)
        if (
            door + 1 < self._end
            and numbers[door] == house < numbers[door + 1]
            and not (guess.cost or index.moved[door] or (unit and (door, unit) in index.units))
            and (not zip_code or zip_code == index.zips[door])
        ):
            x, y, key, label = index.x[door], index.y[door], f"{house} {self._key}", f"{house} {self._label}"
            return Match(x, y, "exact", _ADDRESS, AS_WRITTEN, key, unit, index.parcels[door], label)
        spots = on_street(index, guess.street, Number(house, house), unit)
        if len(spots) != 1:
            return None
        return settle([as_guessed(spots[0], guess)] if guess.cost else spots, reading, zip_code)


def plain_street(known: Knowledge, rest: str) -> PlainStreet | None:
    reading = read_after_number(rest, known.towns.names)
    if not reading or reading.where.crosses or reading.suffix.quadrant:
        return None
    if known.towns.is_elsewhere(reading.suffix.town, reading.suffix.state, has_zip=False):
        return None
    tiers = known.index.finder.find(reading.where.street)
    return PlainStreet(known.index, tiers[0][0], reading) if is_sure(tiers) and len(tiers[0]) == 1 else None
