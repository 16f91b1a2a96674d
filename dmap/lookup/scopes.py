"""Which records belong to a place. History goes by key, unit and parcel; only "nearby" goes by distance."""

import math
from dataclasses import dataclass
from datetime import date

from django.contrib.gis.geos import Point, Polygon
from django.contrib.gis.measure import Distance
from django.db.models import Q

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.locations.models import Membership
from dmap.lookup import memory
from dmap.records.models import Record, Records

SHORTEST_DEGREE_M = 110_000


@dataclass(frozen=True)
class Scope:
    """Every field that is given must hold. With no key, parcel, centre or area, it holds nothing."""

    key: str = ""
    unit: str = ""
    parcels: tuple[str, ...] = ()
    centre: tuple[float, float] | None = None  # longitude, latitude
    radius_m: float = 0
    area: int | None = None
    without_key: str = ""
    without_parcels: tuple[str, ...] = ()
    first: date | None = None
    last: date | None = None  # included
    days: int | None = None  # the last days of each kind's data, and anything since
    ids: tuple[int, int] | None = None  # both included

    @property
    def is_nowhere(self) -> bool:
        return not (self.key or self.parcels or self.centre or self.area)

    def records(self, clearance: Clearance, agency: Agency) -> Records:
        records = Record.objects.visible_to(clearance)
        if self.is_nowhere:
            return records.none()
        given = {
            "local_date__gte": self.first,
            "local_date__lte": self.last,
            "id__range": self.ids,
            "location__key": self.key,
            "location__unit": self.unit,
        }
        records = records.filter(**{lookup: value for lookup, value in given.items() if value})
        if self.parcels:  # the second condition is that of the partial index
            records = records.filter(location__parcel__in=self.parcels).exclude(location__parcel="")
        if self.centre:
            records = records.filter(_within(self.centre, self.radius_m))
        if self.area:
            records = records.filter(location__in=Membership.objects.filter(area=self.area).values("location"))
        if self.without_key:
            records = records.exclude(location__key=self.without_key)
        if self.without_parcels:
            records = records.exclude(location__parcel__in=self.without_parcels)
        return records.filter(_recent(agency, self.days)) if self.days else records


def _within(centre: tuple[float, float], radius_m: float) -> Q:
    lon, lat = centre
    tall = radius_m / SHORTEST_DEGREE_M
    wide = tall / max(math.cos(math.radians(lat)), 0.01)
    box = Polygon.from_bbox((lon - wide, lat - tall, lon + wide, lat + tall))
    box.srid = 4326
    reach = (Point(lon, lat, srid=4326), Distance(m=radius_m), "spheroid")
    return Q(location__point__bboverlaps=box, location__point__distance_lte=reach)


def _recent(agency: Agency, days: int) -> Q:
    def since(kind: str) -> date:
        return memory.last_days(agency, "incidents" if kind == "supplements" else kind, days)[0]

    return Q(*(Q(kind=kind, local_date__gte=since(kind)) for kind in Record.Kind.values), _connector=Q.OR)
