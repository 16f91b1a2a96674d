"""The algorithm. Each step answers, or passes the string on to the next."""

import re
from dataclasses import dataclass
from math import dist

from geocoding.choosing import MOST_CANDIDATES, ONE_PLACE_M, as_guessed, candidates, settle, written_key
from geocoding.corners import corners_of
from geocoding.house_numbers import Number, written
from geocoding.houses import exact_address, numbers_text, on_street
from geocoding.index import Index
from geocoding.names import place_name
from geocoding.parsing import Reading, is_mile_marker, is_no_place, without_leading_name
from geocoding.results import Match, Spot, unlocated
from geocoding.streets import Change, Guess, Tiers, is_numbered, is_sure
from geocoding.towns import Towns
from geocoding.words import STATES

ADJOINING_M = 150
# How well each method bears a street out. Any other method ranks between these.
_STANDING = {"exact": 0, "street_changed": 0, "renamed": 0, "nearest": 2}
_OFF_THE_CORNER = re.compile(r" (?:BETWEEN|BTWN|(?:[NSEW]|NORTH|SOUTH|EAST|WEST) OF) ")


@dataclass(frozen=True, slots=True)
class Knowledge:
    index: Index
    places: dict[str, list[Spot]]
    towns: Towns


def locate(known: Knowledge, reading: Reading, zip_code: str) -> Match:
    if known.index.hyphenated:
        reading = as_numbered(known.index, reading)
    for step in STEPS:
        if match := step(known, reading, zip_code):
            return match
    return not_found(known.index, reading)


def as_numbered(index: Index, reading: Reading) -> Reading:
    """On a street of hyphenated numbers, 37-12 is one house, and neither a range nor a unit."""
    number = reading.number
    tiers = _streets_of(index, reading) if number and number.hyphenated else ()
    if not number or not tiers or index.hyphenated.isdisjoint(guess.street for guess in tiers[0]):
        return reading
    house = Number(number.hyphenated, number.hyphenated, note=number.note)
    return reading._replace(number=house, unit=reading.where.unit or reading.suffix.unit)


def out_of_town(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    town, state, quadrant = reading.suffix.town, reading.suffix.state, reading.suffix.quadrant
    if quadrant and not (town or state or is_sure(_streets_of(known.index, reading), below=Change.dropped)):
        town, state = ("", quadrant) if quadrant in STATES else (quadrant, "")  # no street has it, so it is a code
    if not known.towns.is_elsewhere(town, state, bool(zip_code)) or place_name(town) in known.places:
        return None
    namesakes = _doors_as_written(known.index, reading)
    if namesakes and not town and not known.towns.states:
        return None  # two letters may be this state or a code for another town; a door of that address decides
    if any(zip_code and spot.zip == zip_code for spot in namesakes):
        return None  # the same door in the same ZIP code, so the name is a neighbourhood's or a post office's
    key = written_key(reading)
    reason = f"{town or state} is not a known name of this town."
    return unlocated("out_of_town", reason, key and f"{key}, {town or state}", reading.unit, candidates(namesakes))


def house_or_block(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    """On the likeliest street that has the number."""
    index = known.index
    tiers = _streets_of(index, reading) if reading.number else ()
    for guesses in tiers:
        if guesses is not tiers[0] and not _may_pass_over(index, tiers[0][0], guesses[0]):
            break
        if spots := _on_streets(index, guesses, reading):
            if guesses is not tiers[0]:
                passed = f"{index.labels[tiers[0][0].street]} has no such number."
                spots = [spot.with_reason(passed, doubtful=True) for spot in spots]
            if len(spots) == 1:
                return settle(spots, reading, zip_code)
            best, others = _best_borne_out(_near_cross_street(index, reading, spots), zip_code)
            return settle(best, reading, zip_code, others)
    return None


def named_place(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    if not known.places or (reading.number and is_sure(_streets_of(known.index, reading))):
        return None
    spots = known.places.get(place_name(reading.body))
    if not spots and not reading.number:
        spots = known.places.get(place_name(reading.where.whole))
    return settle(spots, reading, zip_code) if spots else None


def mile_marker(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    """A geobase says nothing of mileage, and the number must not pass for a house's."""
    if not is_mile_marker(reading) or corners_of(known.index, reading):
        return None
    if "." not in reading.body and is_sure(_streets_of(known.index, reading)) and reading.number:
        return None  # a street may be called EXIT RD
    return unlocated("mile_marker", "It names a mile marker or an exit, and no known place has that name.")


def intersection(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    spots = [as_guessed(spot, *guesses) for spot, guesses in corners_of(known.index, reading)]
    if spots and _OFF_THE_CORNER.search(reading.where.whole):
        spots = [spot.with_reason("The text puts it some way from this corner.", doubtful=True) for spot in spots]
    return settle(spots, reading, zip_code) if spots else None


def adjoining_namesake(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    """OAK PL lacks the number, but OAK ST has that very door, where the two streets join."""
    index, number = known.index, reading.number
    if not number or number.is_block:
        return None
    tiers = _streets_of(index, reading)
    if not is_sure(tiers) or is_numbered(index.finder.name_of(tiers[0][0].street)):
        return None
    spots = [
        as_guessed(spot, guess)
        for tier in tiers[1:]
        for guess in tier
        if guess.is_doubtful and guess.cost < Change.reversed
        for spot in exact_address(index, guess.street, number, reading.unit)
        if any(index.distance_to(written.street, spot.point) <= ADJOINING_M for written in tiers[0])
    ]
    return settle(spots, reading, zip_code) if spots else None


def place_in_text(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    """A known place beside a street that it stands on: "CITY HALL / OAK ST"."""
    if not known.places or len(reading.where.crosses) != 1:
        return None
    one, other = reading.where.street, reading.where.crosses[0]
    spots = [
        spot.with_reason(f"It lies by {known.index.labels[guess.street]}.", doubtful=True)
        for name, street in ((one, other), (other, one))
        if is_sure(tiers := known.index.finder.find(street))
        for spot in known.places.get(place_name(name), ())
        for guess in tiers[0]
        if known.index.distance_to(guess.street, spot.point) <= ADJOINING_M
    ]
    return settle(spots, reading, zip_code) if spots else None


def address_after_name(known: Knowledge, reading: Reading, zip_code: str) -> Match | None:
    """A door of the geobase after words that are not understood: "CORNER STORE 12 OAK ST"."""
    inner = without_leading_name(reading)
    spots = _doors_as_written(known.index, inner) if inner else []
    spots = [spot.with_reason("Ignored the words before the number.", doubtful=True) for spot in spots]
    return settle(spots, inner, zip_code) if inner and spots else None


STEPS = (
    out_of_town,
    named_place,
    mile_marker,
    house_or_block,
    intersection,
    adjoining_namesake,
    place_in_text,
    address_after_name,
)


def not_found(index: Index, reading: Reading) -> Match:
    where, number = reading.where, reading.number
    key = written_key(reading, index)
    if not key:
        reason = "It names no place." if is_no_place(reading) else "It is no address, intersection or known place."
        return unlocated("unreadable", reason)
    others: list[Spot] = []
    if number:
        guesses = [guess for tier in _streets_of(index, reading) for guess in tier][:MOST_CANDIDATES]
        others = [spot for guess in guesses for spot in on_street(index, guess.street, number, "")]
    for text in (where.street, *where.crosses[: 0 if number else 1]):
        if not is_sure(index.finder.find(text), below=Change.replaced):
            reason = f"No street is called {text}" + (", and none like it fits." if index.finder.find(text) else ".")
            return unlocated("no_street", reason, key, reading.unit, candidates(others))
    if number:
        wanted = numbers_text(number).lower() if number.is_block else f"number at or near {written(number.first)}"
        return unlocated("no_number", f"{where.street} has no {wanted}.", key, reading.unit, candidates(others))
    if where.crosses:
        return unlocated("no_crossing", f"{where.street} and {where.crosses[0]} do not meet.", key, reading.unit)
    return unlocated("street_only", "It names a street but no number or cross street.", key, reading.unit)


def _streets_of(index: Index, reading: Reading) -> Tiers:
    where = reading.where
    if where.crosses and is_sure(whole := index.finder.find(where.whole)):
        return whole
    return index.finder.find(where.street)


def _may_pass_over(index: Index, likeliest: Guess, other: Guess) -> bool:
    """Where the street as written exists, a number that it lacks is no reason to try another name or type."""
    if likeliest.cost >= Change.shortened:
        return True
    return other.cost < Change.shortened and not is_numbered(index.finder.name_of(other.street))


def _on_streets(index: Index, guesses: tuple[Guess, ...], reading: Reading) -> list[Spot]:
    """The more was guessed about the street, the more the number must bear it out."""
    assert reading.number
    spots = []
    for guess in guesses:
        if guess.cost >= Change.reversed:
            break
        found = on_street(index, guess.street, reading.number, reading.unit)
        if guess.cost:
            worst = 0 if guess.is_long_shot else 1 if guess.is_doubtful else 2
            found = [as_guessed(spot, guess) for spot in found if _STANDING.get(spot.method, 1) <= worst]
        spots += found
    return spots


def _best_borne_out(spots: list[Spot], zip_code: str) -> tuple[list[Spot], list[Spot]]:
    """A street that has the very door beats one that has only room for it, unless the ZIP code says otherwise."""

    def standing(spot: Spot) -> tuple[bool, int]:
        unequal = len({_STANDING.get(other.method, 1) for other in spots}) > 1
        return unequal and bool(zip_code) and spot.zip != zip_code, _STANDING.get(spot.method, 1)

    spots = spots[: 8 * MOST_CANDIDATES]
    top = min(map(standing, spots))
    best = [spot for spot in spots if standing(spot) == top]
    others = [spot for spot in spots if standing(spot) != top]
    if rival := next((spot for spot in others if spot.method != "nearest"), None):
        best = [spot.with_reason(f"{rival.label} is possible too.", doubtful=True) for spot in best]
    return best, others


def _near_cross_street(index: Index, reading: Reading, spots: list[Spot]) -> list[Spot]:
    corners = [corner.point for corner, _ in corners_of(index, reading)]
    near = [spot for spot in spots if any(dist(spot.point, corner) <= 2 * ONE_PLACE_M for corner in corners)]
    return near or spots


def _doors_as_written(index: Index, reading: Reading) -> list[Spot]:
    number = reading.number
    if not number or number.is_block or not (guesses := index.finder.as_written(reading.where.street)):
        return []
    return [
        as_guessed(spot, guess)
        for guess in guesses
        for spot in exact_address(index, guess.street, number, reading.unit)
    ]
