"""Where two streets meet."""

from math import dist

from geocoding.index import Index
from geocoding.results import Precision, Spot

ONE_CORNER_M = 120  # a divided road or an offset junction meets a street several times within this
CORNER_DOORS_M = 70


def corner_text(one: str, other: str) -> str:
    return f"{one} & {other}" if one <= other else f"{other} & {one}"


def by_centrelines(index: Index, one: int, other: int) -> list[Spot]:
    meetings = index.crossings.get((one, other) if one < other else (other, one))
    if not meetings:
        return []
    if meetings[0][2] < 1:  # sorted by gap; where the lines do meet, a near miss elsewhere is no corner
        meetings = [meeting for meeting in meetings if meeting[2] < 1]
    groups: list[list[tuple[float, float, float, str]]] = []
    for meeting in meetings:
        for group in groups:
            if dist(group[0][:2], meeting[:2]) <= ONE_CORNER_M:
                group.append(meeting)
                break
        else:
            groups.append([meeting])
    reason = "" if meetings[0][2] < 1 else "The two streets come close without meeting."
    spots = []
    for group in groups:
        xs, ys, _, zips = zip(*group, strict=True)
        spots.append(_corner(index, one, other, sum(xs) / len(xs), sum(ys) / len(ys), zips[0], reason))
    return spots


def by_doors(index: Index, one: int, other: int) -> list[Spot]:
    """For a street with no centreline: between the two streets' closest doors."""
    if one == other or (index.has_line(one) and index.has_line(other)):
        return []
    return [
        _corner(index, one, other, x, y, index.zips[door], "Placed between the two streets' closest addresses.")
        for door, x, y in index.closest_doors(one, other, CORNER_DOORS_M)
    ]


def _corner(index: Index, one: int, other: int, x: float, y: float, zip_code: str, reason: str) -> Spot:
    label = corner_text(index.labels[one], index.labels[other])
    key = corner_text(index.keys[one], index.keys[other])
    return Spot(label, key, x, y, Precision.intersection, "", zip_code, "intersection", reason)


CORNER_WAYS = (by_centrelines, by_doors)
