"""The ways to place a house number or a block on one street. Each gives every spot that fits."""

from bisect import bisect_left
from math import dist, hypot

from geocoding.house_numbers import BLOCK_NUMBERS, Number, hyphenated, written
from geocoding.index import BOTH_SIDES, Index, Moved, Point
from geocoding.results import Precision, Spot

REACH_NUMBERS = 100  # how far "nearest number" may reach, in numbers and in metres
REACH_M = 120
SURE_REACH_NUMBERS = 20
NEXT_DOOR_NUMBERS = 20
CONTRADICTS_M = 250
NEIGHBOURS_M = 300
USUAL_M_PER_NUMBER = 3

_MOVED = {
    Moved.no.value: "",
    Moved.to_frontage.value: "Placed towards the frontage of a large site.",
    Moved.to_street.value: "The address point lies far from its street, so the street's range was used.",
}


def on_street(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """The spots from the surest way that gives any."""
    # Clerks write 0 for a number that they do not know, and 37-12 may be no unit of 37 but a house far from it.
    needs_door = not number.first or (number.hyphenated and number.unit)
    for way in BLOCK_WAYS if number.is_block else (exact_address,) if needs_door else HOUSE_WAYS:
        if spots := way(index, street, number, unit):
            return spots
    return []


def exact_address(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    doors = index.doors(street, number.first, number.first)
    if not doors and number.last > number.first:
        doors = index.doors(street, number.last, number.last)
    return [at_door(index, street, door, unit) for door in doors] if doors else []


def at_door(index: Index, street: int, door: int, unit: str = "") -> Spot:
    x, y, parcel, moved = index.x[door], index.y[door], index.parcels[door], index.moved[door]
    if unit and not moved and (door, unit) in index.units:
        x, y, own_parcel = index.units[door, unit]
        parcel = own_parcel or parcel
    number = written(index.numbers[door])
    label, key = f"{number} {index.labels[street]}", f"{number} {index.keys[street]}"
    return Spot(label, key, x, y, Precision.address, parcel, index.zips[door], "exact", _MOVED[moved], False)


def hyphen_left_out(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """3712 for the door 37-12."""
    if street not in index.hyphenated or not 100 <= number.first < 10**5:
        return []
    house = hyphenated(*divmod(number.first, 100))
    spots = exact_address(index, street, Number(house, house), unit)
    return [spot.with_reason(f"Read {number.first} as {written(house)}.") for spot in spots]


def renamed_street(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """The door that stands where this street's range puts the number, under the street's other name."""
    if street not in index.twins:
        return []
    return [
        spot._replace(method="renamed", reason=f"This part of {index.labels[street]} is also {index.labels[twin]}.")
        for twin in index.twins[street]
        for spot in exact_address(index, twin, number, unit)
        if any(dist(spot.point, own.point) <= REACH_M for own in along_range(index, street, number, unit))
    ]


def along_range(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """Passed over if a door a few numbers away contradicts the range."""
    house = number.first
    reason = "Interpolated along the street's number range."
    spots = [
        _estimate(index, street, house, index.along(span, house, span.side), span.zip, "range", reason)
        for span in index.spans_over(street, house, house)
        if span.parity in (house % 2, BOTH_SIDES)
    ]
    if len(spots) == 1 and (doors := index.doors(street, house - 3, house + 3)):
        point = spots[0].point
        if all(dist(point, (index.x[door], index.y[door])) > CONTRADICTS_M for door in doors):
            return []
    return spots


def between_next_doors(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """Close neighbours beat a range, which often runs to 99 on a block whose last house is 40."""
    return _between(index, street, number.first, NEXT_DOOR_NUMBERS, REACH_M)


def between_neighbours(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    return _between(index, street, number.first, 2 * REACH_NUMBERS, NEIGHBOURS_M)


def _between(index: Index, street: int, house: int, reach: int, apart_m: float) -> list[Spot]:
    numbers, near = index.numbers, index.doors(street, house - reach, house + reach)
    if len(near) < 2:
        return []
    high = bisect_left(numbers, house, near.start, near.stop)
    low = high - 1
    while low in near and (house - numbers[low]) % 2:
        low -= 1
    while high in near and (house - numbers[high]) % 2:
        high += 1
    if low not in near or high not in near:
        return []
    dx, dy = index.x[high] - index.x[low], index.y[high] - index.y[low]
    if hypot(dx, dy) > apart_m or len(index.doors(street, numbers[low], numbers[low])) > 1:
        return []
    share = (house - numbers[low]) / (numbers[high] - numbers[low])
    point = (index.x[low] + share * dx, index.y[low] + share * dy)
    reason = f"No such number; placed between {written(numbers[low])} and {written(numbers[high])}."
    return [_estimate(index, street, house, point, index.zips[low], "between", reason)]


def nearest_number(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """The nearest number that a door or a range has, the same side first, if it is within reach."""
    house = number.first
    known: list[tuple[int, Point, str]] = [
        (index.numbers[door], (index.x[door], index.y[door]), index.zips[door])
        for door in index.doors(street, house - REACH_NUMBERS, house + REACH_NUMBERS)
    ]
    for span in index.spans_over(street, house - REACH_NUMBERS, house + REACH_NUMBERS):
        holds_it = span.low <= house <= span.high and span.parity in (house % 2, BOTH_SIDES)  # and was passed over
        if not holds_it:
            held = min(max(house, span.low), span.high)
            held += span.parity not in (held % 2, BOTH_SIDES)
            known.append((held, index.along(span, held, span.side), span.zip))
    if not known:
        return []
    other, point, zip_code = min(known, key=lambda one: abs(one[0] - house) + 4 * ((one[0] - house) % 2))
    if abs(other - house) * _metres_per_number(known) > REACH_M:
        return []
    spot = _estimate(
        index, street, house, point, zip_code, "nearest", f"No such number; placed at the nearest, {written(other)}."
    )
    return [spot._replace(doubtful=abs(other - house) > SURE_REACH_NUMBERS)]


def _metres_per_number(known: list[tuple[int, Point, str]]) -> float:
    (low, start, _), (high, end, _) = min(known), max(known)
    return max(dist(start, end) / (high - low), 1) if high - low >= 20 else USUAL_M_PER_NUMBER


def _estimate(index: Index, street: int, house: int, point: Point, zip_code: str, method: str, reason: str) -> Spot:
    label, key = f"{written(house)} {index.labels[street]}", f"{written(house)} {index.keys[street]}"
    return Spot(label, key, *point, Precision.interpolated, "", zip_code, method, reason)


def block_by_range(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """On the centreline, at the middle of the numbers that the block really has."""
    spans = index.spans_over(street, number.first, number.last)
    if not spans:
        return []
    low, high = max(number.first, min(s.low for s in spans)), min(number.last, max(s.high for s in spans))
    middle = (low + high) / 2
    misses = [max(span.low - middle, middle - span.high, 1) for span in spans]
    return [
        _block(index, street, number, index.along(span, min(max(middle, span.low), span.high), 0), span.zip)
        for span, miss in zip(spans, misses, strict=True)
        if miss == min(misses)
    ]


def block_by_doors(index: Index, street: int, number: Number, unit: str) -> list[Spot]:
    """The mean of the doors around the middle one, so that the point singles out no house."""
    doors = index.doors(street, number.first, number.last)
    if not doors:
        return []
    middle = index.numbers[doors[len(doors) // 2]]
    spots = []
    for centre in index.doors(street, middle, middle):
        at = (index.x[centre], index.y[centre])
        near = [door for door in doors if dist((index.x[door], index.y[door]), at) <= NEIGHBOURS_M]
        point = (sum(index.x[door] for door in near) / len(near), sum(index.y[door] for door in near) / len(near))
        spots.append(_block(index, street, number, point, index.zips[centre]))
    return spots


def _block(index: Index, street: int, number: Number, point: Point, zip_code: str) -> Spot:
    name = numbers_text(number)
    label, key = f"{name} {index.labels[street]}", f"{name} {index.keys[street]}"
    return Spot(label, key, *point, Precision.block, "", zip_code, "block", "Placed at the middle of the block.")


def numbers_text(number: Number) -> str:
    if not number.is_block:
        return written(number.first)
    ends_hundred = number.last + 1 == (number.first // BLOCK_NUMBERS + 1) * BLOCK_NUMBERS
    return f"{number.first} BLOCK" if ends_hundred else f"{number.first}-{number.last} BLOCK"


HOUSE_WAYS = (
    exact_address,
    hyphen_left_out,
    renamed_street,
    between_next_doors,
    along_range,
    between_neighbours,
    nearest_number,
)
BLOCK_WAYS = (block_by_range, block_by_doors)
