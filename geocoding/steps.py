"""The algorithm. Each step answers, or passes the string on to the next."""

from collections.abc import Callable
from itertools import combinations, product
from math import dist
from typing import NamedTuple

from geocoding.corners import CORNER_WAYS, corner_text
from geocoding.houses import BLOCK_WAYS, HOUSE_WAYS, exact_address, numbers_text
from geocoding.index import Index
from geocoding.names import place_name, street_name
from geocoding.parsing import Number, Reading, is_no_place
from geocoding.results import Match, Spot, unlocated
from geocoding.streets import DOUBTFUL, TOO_FAR, Change, Guess, Tiers
from geocoding.towns import Towns

ONE_PLACE_M = 200  # spots of one name within this distance are not a choice
MOST_CANDIDATES = 8


class Knowledge(NamedTuple):
    index: Index
    places: dict[str, list[Spot]]
    towns: Towns


def locate(known: Knowledge, reading: Reading, zip_code: str) -> Match:
    for step in STEPS:
        if match := step(known, reading, zip_code):
            return match
    return not_found(known, reading)


def out_of_town(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    town, state = reading.suffix.town, reading.suffix.state
    if not (town or state) or not known.towns.is_elsewhere(town, state) or place_name(town) in known.places:
        return None
    here = reading._replace(suffix=reading.suffix._replace(town="", state=""))
    namesakes = _exact_namesakes(known, here)
    key = written_key(reading)
    reason = f"{town or state} is not this town."
    return unlocated("out_of_town", reason, key and f"{key}, {town or state}", reading.unit, namesakes)


def numbered(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    """A house or a block, on the likeliest street that has the number."""
    number, index = reading.number, known.index
    if number is None:
        return None
    for guesses in _streets_of(index, reading):
        if guesses[0].cost >= TOO_FAR:
            break
        if spots := _on_streets(index, guesses, number, reading.unit):
            if len(spots) > 1:
                spots = _near_cross_street(known, reading, spots)
            return settle(spots, reading, zip_code)
        if guesses[0].cost <= Change.completed * 2:
            break  # the street as written exists; a number that it lacks is no reason to try another
    return None


def named_place(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    spots = known.places.get(place_name(reading.body)) if known.places else None
    return settle(spots, reading, zip_code) if spots else None


def intersection(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    spots = _corners(known.index, reading)
    return settle(spots, reading, zip_code) if spots else None


def not_found(known: Knowledge, reading: Reading) -> Match:
    index, where, number = known.index, reading.where, reading.number
    key = written_key(reading, index)
    if not key:
        reason = "It names no place." if is_no_place(reading) else "It is no address, intersection or known place."
        return unlocated("unreadable", reason)
    for text in (where.street, *where.crosses[: 0 if number else 1]):
        if not index.finder.find(text):
            return unlocated("no_street", f"No street is called {text}.", key, reading.unit)
    if number:
        guesses = tuple(guess for tier in _streets_of(index, reading) for guess in tier)[:MOST_CANDIDATES]
        others = tuple(spot.candidate() for spot in _on_streets(index, guesses, number, ""))[:MOST_CANDIDATES]
        reason = f"{where.street} has no {numbers_text(number).lower()}, nor any number near it."
        return unlocated("no_number", reason, key, reading.unit, others)
    if where.crosses:
        return unlocated("no_crossing", f"{where.street} and {where.crosses[0]} do not meet.", key, reading.unit)
    return unlocated("street_only", "It names a street but no number or cross street.", key, reading.unit)


STEPS: tuple[Callable[[Knowledge, Reading, str], Match | None], ...] = (
    out_of_town,
    numbered,
    named_place,
    intersection,
)


def settle(spots: list[Spot], reading: Reading, zip_code: str) -> Match:
    """The one spot, or the one that the ZIP code picks, or else an ambiguous answer that lists them."""
    spot, others, reason = spots[0], [], ""
    if len(spots) > 1:
        spots = _distinct(spots)
        in_zip = [spot for spot in spots if zip_code and spot.zip == zip_code]
        if len(spots) > 1 and len(in_zip) != 1:
            key = spot.key if all(other.key == spot.key for other in spots) else written_key(reading)
            candidates = tuple(spot.candidate() for spot in spots[:MOST_CANDIDATES])
            return unlocated("ambiguous", f"{len(spots)} places fit equally well.", key, reading.unit, candidates)
        if len(spots) > 1:
            spot, reason = in_zip[0], f"ZIP {zip_code} chose among {len(spots)} places."
            others = [other.candidate() for other in spots[:MOST_CANDIDATES] if other is not spot]
    note = reading.number.note if reading.number else ""
    reason = " ".join(filter(None, (note, spot.reason, reason))) or "Matched as written."
    label, key, x, y, precision, parcel, _, method, _, doubtful = spot
    return Match(x, y, method, precision, reason, key, reading.unit, parcel, label, doubtful, tuple(others))


def written_key(reading: Reading, index: Index | None = None) -> str:
    """The key of a string that has no point. Streets take the geobase's name where that is beyond doubt."""

    def street_key(text: str) -> str:
        tiers = index.finder.find(text) if index else ()
        if index and tiers and len(tiers[0]) == 1 and tiers[0][0].cost <= Change.dropped:
            return index.keys[tiers[0][0].street]
        return street_name(text).key

    where = reading.where
    if is_no_place(reading):
        return ""
    if reading.number:
        return f"{numbers_text(reading.number)} {street_key(where.street)}"
    if where.crosses:
        return corner_text(street_key(where.street), street_key(where.crosses[0]))
    is_street = street_name(where.street).type or (index and _is_sure(index.finder.find(where.street)))
    return street_key(where.street) if is_street else ""


def _is_sure(tiers: Tiers) -> bool:
    return bool(tiers) and tiers[0][0].cost <= Change.dropped


def _streets_of(index: Index, reading: Reading) -> Tiers:
    where = reading.where
    if where.crosses and _is_sure(whole := index.finder.find(where.whole)):
        return whole
    return index.finder.find(where.street)


def _on_streets(index: Index, guesses: tuple[Guess, ...], number: Number, unit: str) -> list[Spot]:
    """The spots from the surest way that gives any. A guessed name needs the number itself, not one near it."""
    ways = BLOCK_WAYS if number.is_block else HOUSE_WAYS if guesses[0].cost < DOUBTFUL else HOUSE_WAYS[:-1]
    for way in ways:
        spots = [
            _as_guessed(spot, guess) if guess.cost else spot
            for guess in guesses
            for spot in way(index, guess.street, number, unit)
        ]
        if spots:
            return spots
    return []


def _as_guessed(spot: Spot, *guesses: Guess) -> Spot:
    reason = " ".join(filter(None, (*(guess.reason for guess in guesses), spot.reason)))
    doubtful = spot.doubtful or any(guess.cost >= DOUBTFUL for guess in guesses)
    return spot._replace(
        reason=reason, doubtful=doubtful, method="street_changed" if spot.method == "exact" else spot.method
    )


def _corners(index: Index, reading: Reading) -> list[Spot]:
    """Where the first two streets that do meet, meet. Each street is evidence for the spelling of the other."""
    where = reading.where
    if not where.crosses:
        return []
    names = [where.street, *where.crosses[:2]]
    if reading.number and not reading.number.is_block:
        names.append(f"{reading.number.first} {where.street}")  # 8 MILE RD
    for one, other in combinations(names, 2):
        pairs = [
            (first.cost + second.cost, first, second)
            for ours, theirs in product(index.finder.find(one), index.finder.find(other))
            for first, second in product(ours, theirs)
        ]
        pairs.sort()
        for way in CORNER_WAYS:
            spots: list[Spot] = []
            limit = TOO_FAR + Change.dropped
            for cost, first, second in pairs:
                if cost > limit:
                    break
                if found := way(index, first.street, second.street):
                    spots += [_as_guessed(spot, first, second) for spot in found] if cost else found
                    limit = cost
            if spots:
                return spots
    return []


def _near_cross_street(known: Knowledge, reading: Reading, spots: list[Spot]) -> list[Spot]:
    corners = _corners(known.index, reading)
    near = [spot for spot in spots if any(dist(spot[2:4], corner[2:4]) <= 2 * ONE_PLACE_M for corner in corners)]
    return near or spots


def _distinct(spots: list[Spot]) -> list[Spot]:
    """Without repeats of one place. At a corner, N and S of the same street are one place."""
    kept: list[Spot] = []
    for spot in sorted(spots[: 8 * MOST_CANDIDATES], key=lambda spot: spot.key):
        if not any(
            dist(spot[2:4], other[2:4]) <= ONE_PLACE_M and (spot.key == other.key or spot.method == "intersection")
            for other in kept
        ):
            kept.append(spot)
    return kept


def _exact_namesakes(known: Knowledge, reading: Reading) -> tuple:
    tiers = known.index.finder.find(reading.where.street) if reading.number and not reading.number.is_block else ()
    if not reading.number or not _is_sure(tiers):
        return ()
    spots = [spot for guess in tiers[0] for spot in exact_address(known.index, guess.street, reading.number, "")]
    return tuple(spot.candidate() for spot in spots[:MOST_CANDIDATES])
