"""The distance from an address to a school's land, the least and the most that it could be, and what follows."""

import math
from dataclasses import dataclass
from enum import StrEnum

import shapely
from shapely.geometry.base import BaseGeometry

from dmap.agency.projection import METRES_IN
from dmap.reports.school_zone.grounds import Grounds
from dmap.reports.school_zone.land import Plot

# Allowances. They are rules of this report, which states them, and not measurements.
FOOT = METRES_IN["ft"]
DRAWING_M = 10 * FOOT  # a parcel map is no survey
OFF_PROPERTY_M = 100 * FOOT  # a school's point may lie in the street, or next door
GROUNDS_M = 1000 * FOOT  # unmapped grounds may reach this far from their point
ESTIMATED_M = 500 * FOOT  # see docs/reports.md
POSITION_M = {
    "address": 50 * FOOT,
    "supplied": 100 * FOOT,
    "intersection": 100 * FOOT,
    "place": 200 * FOOT,
    "interpolated": ESTIMATED_M,
}
ORIGIN = shapely.Point(0, 0)


class Verdict(StrEnum):
    WITHIN = "Within"
    OUTSIDE = "Outside"
    UNDECIDED = "No conclusion"


@dataclass(frozen=True)
class Position:
    """The address, whose point is the origin. It lies in `shape`, give or take `error_m`."""

    shape: BaseGeometry
    error_m: float
    is_usable: bool = True  # if not, nothing is concluded however far the distance is from the limit


@dataclass(frozen=True)
class Measure:
    grounds: Grounds
    metres: float  # from the address's point to the nearest point of the boundary; 0 inside it
    least_m: float
    most_m: float
    verdict: Verdict
    nearer: tuple[Plot, float] | None  # land that may be the school's too, if it is nearer


def measure(position: Position, grounds: Grounds, limit_m: float, datum_error_m: float) -> Measure:
    metres = grounds.shape.distance(ORIGIN)
    edges = shapely.segmentize(position.shape, 1)
    corners = [ORIGIN, *shapely.points(shapely.get_coordinates(edges))]  # type: ignore[misc]
    either = [grounds.shape, *([grounds.rival.shape] if grounds.rival else [])]
    least, most = (
        position.shape.distance(grounds.shape),
        max(shapely.distance(corners, shape).max() for shape in either),
    )
    if grounds.is_point:
        off = ESTIMATED_M if grounds.is_estimated else OFF_PROPERTY_M
        least, most = least - GROUNDS_M, most + off
    least = min([least, *(position.shape.distance(plot.shape) for plot in grounds.beside)])
    error = position.error_m + DRAWING_M + (datum_error_m if math.isfinite(datum_error_m) else 0)
    least, most = max(least - error, 0), most + error
    verdict = Verdict.WITHIN if most <= limit_m else Verdict.OUTSIDE if least > limit_m else Verdict.UNDECIDED
    if not (position.is_usable and math.isfinite(datum_error_m)):
        verdict = Verdict.UNDECIDED
    nearer = min(
        ((plot, plot.shape.distance(ORIGIN)) for plot in grounds.beside), key=lambda pair: pair[1], default=None
    )
    return Measure(grounds, metres, least, float(most), verdict, nearer if nearer and nearer[1] < metres else None)
