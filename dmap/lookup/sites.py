"""The place that a key or a typed text stands for."""

import math
import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Any
from urllib.parse import urlencode

import shapely
from django.db.models import Max, QuerySet
from django.urls import reverse

from dmap import rows
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase import jurisdiction
from dmap.locations.models import Location
from dmap.lookup import history, memory
from dmap.lookup.models import Caution
from dmap.lookup.scopes import Scope
from dmap.records.models import Record
from geocoding import Match

EDGE_DEGREES = 0.0005  # about 50 m: the far side of a boundary street still has records
REACH_DEGREES = 5
BLOCK_NUMBERS = 100


@dataclass(frozen=True)
class Site:
    """A building, block, intersection or named place."""

    key: str
    label: str
    unit: str = ""
    lon: float | None = None
    lat: float | None = None
    precision: str = "none"
    reason: str = ""
    parcels: tuple[str, ...] = ()

    @property
    def point(self) -> tuple[float, float] | None:
        return None if self.lon is None or self.lat is None else (self.lon, self.lat)

    @property
    def link(self) -> str:
        return link(self.key, unit=self.unit)

    @property
    def query(self) -> str:
        return self.link.partition("?")[2]

    @property
    def building(self) -> Scope:
        return Scope(key=self.key)

    @property
    def this_unit(self) -> Scope:
        return Scope(key=self.key, unit=self.unit)

    @property
    def rest_of_parcel(self) -> Scope:
        return Scope(parcels=self.parcels, without_key=self.key)

    def nearby(self, radius_m: float, days: int | None = None) -> Scope:
        return Scope(
            centre=self.point, radius_m=radius_m, days=days, without_key=self.key, without_parcels=self.parcels
        )


@dataclass(frozen=True)
class Block:
    link: str
    last_alert: date | None  # the day of its latest violent or weapons record


def link(key: str, **more: str) -> str:
    return f"{reverse('lookup:address')}?{urlencode({'key': key} | {name: v for name, v in more.items() if v})}"


def by_text(text: str, clearance: Clearance, agency: Agency) -> tuple[Site, history.History] | None:
    """The one place that a text means, with its building's history. None if it is ambiguous or unknown."""
    match = memory.matcher(agency).match(text)
    if not match.key or match.method in ("ambiguous", "street_only"):
        return None
    site, known = by_key(match.key, clearance, agency, unit=match.unit, text=text)
    is_known = match.x is not None or not known.is_empty or Caution.objects.filter(key=match.key).exists()
    return (site, known) if is_known else None


def by_key(
    key: str, clearance: Clearance, agency: Agency, *, unit: str = "", text: str = ""
) -> tuple[Site, history.History]:
    """A place and its building's history. `text` is tried where the geobase does not know the key by itself.

    What only records know of the place, such as its point, comes from those that this clearance may see.
    """
    known = history.of(Scope(key=key), clearance, agency)
    site = Site(key, key, unit, parcels=known.parcels)
    match = _match(key, text, agency)
    if match and match.x is not None and match.y is not None:
        (lon,), (lat,) = memory.matcher(agency).local.to_degrees([match.x], [match.y])
        parcels = tuple(sorted({*known.parcels, match.parcel} - {""}))
        site = Site(key, match.label, unit, float(lon), float(lat), match.precision, match.reason, parcels)
    elif match:
        site = replace(site, reason=match.reason)
    if known.places and (site.point is None or site.precision == "interpolated"):
        used = Location.objects.defer("point").get(id=known.places[0].location)
        if used.lon is not None:
            site = Site(
                key, used.label or site.label, unit, used.lon, used.lat, used.precision, used.reason, site.parcels
            )
    return site, known


def _match(key: str, text: str, agency: Agency) -> Match | None:
    matcher = memory.matcher(agency)
    word, _, rest = key.partition(" ")
    tried = [matcher.match(rest if word in ("PIN", "PLACE") else key), matcher.gazetteer.geocode(key)]
    tried += [matcher.gazetteer.by_parcel(rest)] if word == "PARCEL" else []
    tried += [matcher.match(text)] if text else []
    return min((match for match in tried if match.key == key), key=lambda match: match.x is None, default=None)


def block_of(site: Site, agency: Agency) -> str:
    """The key of the block that a house is on. Records that name only the block are never the house's own."""
    if not (found := re.fullmatch(r"(\d{1,6}) (?!BLOCK )([^&]+)", site.key)):
        return ""
    first = int(found[1]) // BLOCK_NUMBERS * BLOCK_NUMBERS
    return memory.matcher(agency).gazetteer.geocode(f"{first} BLOCK {found[2]}").key


def block_records(site: Site, clearance: Clearance, agency: Agency) -> Block | None:
    """None unless some records name only the block that this house is on."""
    key = block_of(site, agency)
    latest = dict(_latest(clearance, key=key) if key else [])
    codes = memory.described(agency, set(latest))
    alerts = [day for codeset, day in latest.items() if codes[codeset].groups & history.ALERT_GROUPS]
    return Block(link(key), max(alerts, default=None)) if latest else None


@rows.compiled
def _latest(clearance: Clearance) -> QuerySet[Record, Any]:
    there = Record.objects.visible_to(clearance).filter(location__key=rows.slot("key"))
    return there.values_list("codeset").annotate(day=Max("local_date"))


@memory.until_changed("geobase_revision")
def _outline(agency: Agency) -> shapely.Geometry | None:
    return jurisdiction.current()


def is_outside(site: Site, agency: Agency) -> bool:
    outline = _outline(agency)
    return bool(outline and site.point and shapely.distance(outline, shapely.Point(site.point)) > EDGE_DEGREES)


def is_in_reach(site: Site, agency: Agency) -> bool:
    """Whether the local projection can measure there. It cannot on the far side of the world."""
    if site.point is None or agency.centre_lon is None or agency.centre_lat is None:
        return False
    return math.dist(site.point, (agency.centre_lon, agency.centre_lat)) < REACH_DEGREES
