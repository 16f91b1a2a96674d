"""Where two streets meet. Each street is evidence for how the other is spelled."""

from collections.abc import Iterator
from itertools import combinations, groupby, product
from math import dist

from geocoding.index import Index, Meeting, Point
from geocoding.parsing import Reading
from geocoding.results import Precision, Spot
from geocoding.streets import Change, Guess, is_sure

ONE_CORNER_M = 120  # a divided road or an offset junction meets a street several times within this
TOUCHING_M = 1
SURE_GAP_M = 40
CORNER_DOORS_M = 100
MOST_GUESSES = 12
MOST_CHANGE = Change.replaced + Change.respelled - 1  # both streets together

Pair = tuple[Guess, Guess]


def corner_text(one: str, other: str) -> str:
    return f"{one} & {other}" if one <= other else f"{other} & {one}"


def corners_of(index: Index, reading: Reading) -> list[tuple[Spot, Pair]]:
    """The corners of the first two named streets that do meet, with the guesses that led to each."""
    where = reading.where
    if not where.crosses:
        return []
    ours, theirs = index.finder.find(where.street), index.finder.find(where.crosses[0])
    if ours and theirs and len(ours[0]) == len(theirs[0]) == 1 and not ours[0][0].cost + theirs[0][0].cost:
        pair = ours[0][0], theirs[0][0]  # as written, as most are
        if spots := by_centrelines(index, pair[0].street, pair[1].street):
            return [(spot, pair) for spot in spots]
    names = [where.street, *where.crosses[:2]]
    if reading.number and not reading.number.is_block:
        names.append(f"{reading.number.first} {where.street}")  # 8 MILE RD
    for one, other in combinations(names, 2):
        for pairs in (_as_found, _among_cross_streets):
            if corners := _cheapest(index, sorted(pairs(index, one, other), key=_cost)):
                return corners
    return []


def _cost(pair: Pair) -> int:
    return pair[0].cost + pair[1].cost


def _as_found(index: Index, one: str, other: str) -> Iterator[Pair]:
    ours, theirs = ([guess for tier in index.finder.find(text) for guess in tier] for text in (one, other))
    return product(ours[:MOST_GUESSES], theirs[:MOST_GUESSES])


def _among_cross_streets(index: Index, one: str, other: str) -> Iterator[Pair]:
    """Few streets cross a given one, so among them a looser likeness is enough."""
    for sure, unsure in ((one, other), (other, one)):
        if is_sure(tiers := index.finder.find(sure)):
            for guess in tiers[0]:
                for alike in index.finder.most_alike(unsure, index.cross_streets.get(guess.street, ())):
                    yield guess, alike


def _cheapest(index: Index, pairs: list[Pair]) -> list[tuple[Spot, Pair]]:
    """Of the pairs that meet, those least changed; and of those, the ones that meet beyond doubt, if any do."""
    for cost, group in groupby(pairs, key=_cost):
        if cost > MOST_CHANGE:
            break
        equals = [pair for pair in group if not (pair[0].is_doubtful and pair[1].is_doubtful)]
        for way in CORNER_WAYS:
            corners = [(spot, pair) for pair in equals for spot in way(index, pair[0].street, pair[1].street)]
            corners = [(spot, pair) for spot, pair in corners if not (spot.doubtful and _cost(pair) > Change.replaced)]
            if corners:
                return [corner for corner in corners if not corner[0].reason] or corners
    return []


def by_centrelines(index: Index, one: int, other: int) -> list[Spot]:
    meetings = index.crossings.get((one, other) if one < other else (other, one))
    if not meetings:
        return []
    gap_m = meetings[0].gap  # the smallest; where the lines do meet, a near miss elsewhere is no corner
    reason = "" if gap_m < TOUCHING_M else "The two streets come close without meeting."
    as_close = [meeting for meeting in meetings if meeting.gap < (2 * gap_m if reason else TOUCHING_M)]
    return [
        _corner(index, one, other, point, zip_code, reason, gap_m > SURE_GAP_M)
        for point, zip_code in _junctions(as_close)
    ]


def _junctions(meetings: list[Meeting]) -> list[tuple[Point, str]]:
    if len(meetings) == 1:
        return [(meetings[0][:2], meetings[0].zip)]
    groups: list[list[Meeting]] = []
    for meeting in meetings:
        group = next((group for group in groups if dist(group[0][:2], meeting[:2]) <= ONE_CORNER_M), None)
        if group:
            group.append(meeting)
        else:
            groups.append([meeting])
    return [((sum(m.x for m in g) / len(g), sum(m.y for m in g) / len(g)), g[0].zip) for g in groups]


def by_other_name(index: Index, one: int, other: int) -> list[Spot]:
    """A renamed street keeps its old name in the centrelines on blocks that have no address."""
    return [
        _corner(index, one, other, spot.point, spot.zip, f"Found as {spot.label}.", True)
        for kept, renamed in ((one, other), (other, one))
        for former in index.former_names.get(renamed, ())
        for spot in by_centrelines(index, kept, former)
    ]


def by_doors(index: Index, one: int, other: int) -> list[Spot]:
    """For a street with no centreline: between the two streets' closest doors."""
    if one == other or (index.has_line[one] and index.has_line[other]):
        return []
    reason = "Placed between the two streets' closest addresses."
    return [
        _corner(index, one, other, (x, y), zip_code, reason, gap_m > CORNER_DOORS_M / 2)
        for x, y, gap_m, zip_code in index.closest_doors(one, other, CORNER_DOORS_M)
    ]


def _corner(index: Index, one: int, other: int, point: Point, zip_code: str, reason: str, doubtful: bool) -> Spot:
    label = corner_text(index.labels[one], index.labels[other])
    key = corner_text(index.keys[one], index.keys[other])
    return Spot(label, key, *point, Precision.intersection, "", zip_code, "intersection", reason, doubtful)


CORNER_WAYS = (by_centrelines, by_other_name, by_doors)
