"""Turns the spots that fit a string into one answer, or into an honest "ambiguous"."""

from collections.abc import Sequence
from math import dist

from geocoding.corners import corner_text
from geocoding.houses import numbers_text
from geocoding.index import Index
from geocoding.names import street_name
from geocoding.parsing import Reading, is_no_place
from geocoding.results import Candidate, Match, Spot, unlocated
from geocoding.streets import Guess, is_sure

ONE_PLACE_M = 200  # spots of one name within this distance are not a choice
MOST_CANDIDATES = 8
AS_WRITTEN = "Matched as written."


def settle(spots: list[Spot], reading: Reading, zip_code: str, runners_up: Sequence[Spot] = ()) -> Match:
    """The one spot, or the one that the ZIP code picks, or else an answer that lists them all."""
    if len(spots) > 1:
        spots = distinct(spots)
    if len(spots) > 1:
        in_zip = [spot for spot in spots if zip_code in spot.zip.split()]
        if len(in_zip) != 1:
            key = spots[0].key if len({spot.key for spot in spots}) == 1 else written_key(reading)
            reason = f"{len(spots)} places fit equally well."
            return unlocated("ambiguous", reason, key, reading.unit, candidates(in_zip or spots))
        runners_up = [spot for spot in (*spots, *runners_up) if spot is not in_zip[0]]
        spots = [in_zip[0].with_reason(f"ZIP {zip_code} chose among {len(spots)} places.")]
    spot = spots[0]
    if zip_code and spot.zip and zip_code[:3] != spot.zip[:3] and len(zip_code) == len(spot.zip):
        spot = spot.with_reason(f"ZIP {zip_code} is far from this one, {spot.zip}.", doubtful=True)
    if reading.number and reading.number.note:
        spot = spot.with_reason(reading.number.note)
    label, key, x, y, precision, parcel, _, method, reason, doubtful = spot
    others = candidates(runners_up) if runners_up else ()
    return Match(x, y, method, precision, reason or AS_WRITTEN, key, reading.unit, parcel, label, doubtful, others)


def candidates(spots: Sequence[Spot]) -> tuple[Candidate, ...]:
    return tuple(spot.candidate() for spot in spots[:MOST_CANDIDATES])


def distinct(spots: list[Spot]) -> list[Spot]:
    """Without repeats of one place. At a corner, the N and S halves of a street are one place."""
    kept: list[Spot] = []
    for spot in sorted(spots[: 8 * MOST_CANDIDATES], key=lambda spot: spot.key):
        same = (other for other in kept if spot.key == other.key or spot.method in ("intersection", "place"))
        if not any(dist(spot.point, other.point) <= ONE_PLACE_M for other in same):
            kept.append(spot)
    return kept


def as_guessed(spot: Spot, *guesses: Guess) -> Spot:
    """The spot, saying what was changed in the streets' names to reach it."""
    if not max(guesses).cost:
        return spot
    return spot._replace(
        method="street_changed" if spot.method == "exact" else spot.method,
        reason=" ".join(filter(None, (*(guess.reason for guess in guesses), spot.reason))),
        doubtful=spot.doubtful or any(guess.is_doubtful for guess in guesses),
    )


def written_key(reading: Reading, index: Index | None = None) -> str:
    """The key of a string that has no point. Streets take the geobase's name where that is beyond doubt."""

    def street_key(text: str) -> str:
        if index and is_sure(tiers := index.finder.find(text)) and len(tiers[0]) == 1:
            return index.keys[tiers[0][0].street]
        return street_name(text).key

    where = reading.where
    if is_no_place(reading) or reading.body.isdigit():
        return ""
    if reading.number:
        return f"{numbers_text(reading.number)} {street_key(where.street)}"
    if where.crosses:
        return corner_text(street_key(where.street), street_key(where.crosses[0]))
    is_street = street_name(where.street).type or (index and is_sure(index.finder.find(where.street)))
    return street_key(where.street) if is_street else ""
