"""The records around a point, as a list of places and a map."""

from dataclasses import dataclass

import numpy as np
import shapely

from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.locations.models import Location
from dmap.lookup import sites
from dmap.lookup.history import Counted, History
from dmap.outputs import maps

HERE = maps.Key("Here", "ring", "#1b2230", "#e4e8ef")
_ALERT_COLOURS = maps.POINT_COLOURS[1]


@dataclass(frozen=True)
class Neighbour:
    location: Location
    counted: Counted
    distance: str

    @property
    def label(self) -> str:
        return self.location.label or self.location.key or self.location.address or "A point with no address"

    @property
    def link(self) -> str:
        return sites.link(self.location.key) if self.location.key else ""


def neighbours(centre: tuple[float, float], known: History, agency: Agency) -> list[Neighbour]:
    """The busiest first."""
    counted = [place for place in known.places if place.calls or place.incidents or place.alerts]
    rows = Location.objects.only("label", "key", "address", "lon", "lat", "precision")
    by_id = rows.in_bulk([place.location for place in counted])
    locations = [by_id[place.location] for place in counted]
    lons, lats = zip(centre, *((location.lon, location.lat) for location in locations), strict=True)
    x, y = projection.local(agency).to_metres(lons, lats)
    distances = (projection.show_length(metres, agency) for metres in np.hypot(x - x[0], y - y[0])[1:])
    return [Neighbour(*row) for row in zip(locations, counted, distances, strict=True)]


def map_of(centre: tuple[float, float], radius_m: float, around: list[Neighbour], agency: Agency) -> maps.Map:
    local = projection.local(agency)
    (x,), (y,) = local.to_metres([centre[0]], [centre[1]])
    (circle,) = local.shapes_to_degrees(np.array([shapely.Point(x, y).buffer(radius_m)]))
    points = [maps.Point(*centre, "Here", HERE, radius=9), *map(_point, reversed(around))]
    drawn = maps.points("nearby", "Records nearby", points, order=[HERE])
    return drawn.with_outline(f"Within {projection.show_length(radius_m, agency)}", circle)


def _point(one: Neighbour) -> maps.Point:
    """Colour tells of violence; shape tells how exact the place is."""
    calls, incidents, alerts = one.counted[1:]
    is_rough = one.location.precision in ("block", "intersection")
    label = ("Violent or weapons" if alerts else "Other records") + (", block or corner" if is_rough else "")
    key = maps.Key(label, "square" if is_rough else "circle", *(_ALERT_COLOURS if alerts else maps.POINT_COLOURS[0]))
    value = f"citizen calls {calls:,}, incidents {incidents:,}" + (f", violent or weapons {alerts:,}" if alerts else "")
    radius = min(4 + max(calls + incidents, 0) ** 0.5, 12)
    return maps.Point(one.location.lon, one.location.lat, one.label, key, radius=radius, link=one.link, value=value)
