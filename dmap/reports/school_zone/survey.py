"""Every school and playground that may be within the limit of one address."""

import re
from dataclasses import dataclass

import shapely

from dmap.agency.models import Agency
from dmap.agency.projection import Projection
from dmap.errors import Refusal
from dmap.geobase import jurisdiction
from dmap.lookup import sites
from dmap.reports.school_zone import datums, grounds, measuring
from dmap.reports.school_zone.datums import Provenance
from dmap.reports.school_zone.measuring import Measure, Position
from dmap.reports.subject import Subject

MOVED = re.compile("frontage|range was used")  # in the geocoder's reason, where it has moved an address's own point
# The kinds of layer that a point of each precision may have come from.
_DRAWN_FROM = {
    "address": grounds.ADDRESS_KINDS,
    "place": ("places", *grounds.ADDRESS_KINDS),
    "supplied": ("calls", "incidents"),
}


@dataclass(frozen=True)
class Survey:
    subject: Subject
    limit_m: float
    local: Projection  # centred on the address, so that a length in it is the length on the ellipsoid
    position: Position
    measures: list[Measure]  # nearest first: all that may be within the limit, and the nearest one beyond it
    found: grounds.Found
    layers: list[Provenance]  # all that the measures rest on
    leaves_jurisdiction: bool


def of(subject: Subject, limit_m: float, agency: Agency) -> Survey:
    site = subject.site
    if not site.point or not sites.is_in_reach(site, agency):
        raise Refusal(
            f"{subject.label} has no point on the map to measure from. An analyst can pin it under Geocoding."
        )
    local, known = Projection(*site.point), datums.provenance(*site.point)
    found = grounds.near(local, limit_m, agency)
    if not found.layers:
        raise Refusal(
            "No schools or playgrounds are loaded. An admin can import them as places, in a layer named schools."
        )
    position = _position(subject, local)
    kinds = _DRAWN_FROM.get(site.precision, ("streets", *grounds.ADDRESS_KINDS))
    own = {name for name, layer in known.items() if name[0] in kinds and layer.datums}
    own |= {name for name in known if name[0] == "parcels" and subject.parcel}
    measures = [
        measuring.measure(
            position, one, limit_m, datums.error_m(known[name] for name in own | one.layers if name in known)
        )
        for one in found.grounds
    ]
    measures.sort(key=lambda one: (one.metres, one.grounds.names))
    beyond = next((one for one in measures if one.least_m > limit_m and one.grounds.is_listed), None)
    measures = [one for one in measures if one.least_m <= limit_m or one is beyond]
    used = own | found.layers | {name for one in measures for name in one.grounds.layers}
    outline = jurisdiction.current()
    circle = local.shape_to_degrees(measuring.ORIGIN.buffer(limit_m))
    layers = [known[name] for name in sorted(used) if name in known]
    return Survey(
        subject, limit_m, local, position, measures, found, layers, bool(outline and not outline.covers(circle))
    )


def _position(subject: Subject, local: Projection) -> Position:
    site = subject.site
    if subject.is_doubtful or site.precision not in measuring.POSITION_M:
        return Position(measuring.ORIGIN, measuring.ESTIMATED_M, is_usable=False)
    if subject.parcel:
        return Position(shapely.union(local.shape_to_metres(subject.parcel), measuring.ORIGIN), 0)
    is_moved = site.precision == "address" and MOVED.search(site.reason)
    return Position(measuring.ORIGIN, measuring.ESTIMATED_M if is_moved else measuring.POSITION_M[site.precision])
