"""What the geobase says of a place: its assessor's rows, the businesses there, and the addresses around a point."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from django.contrib.gis.geos import Point
from django.core.cache import cache
from django.db.models import Q, Sum, Value
from django.db.models.functions import Upper
from numpy.typing import NDArray

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.geobase import shapes
from dmap.geobase.models import Address, Parcel, Place, Property
from dmap.locations import gazetteer
from dmap.locations.models import Location
from dmap.lookup import memory
from dmap.lookup.history import Tally
from dmap.lookup.sites import Site
from dmap.records.models import Record
from geocoding import Match

MOST_PROPERTIES = 10
HOLDINGS_PAGE = 20
HOLDINGS_CACHE_S = 86400
NEAREST = 6
FARTHEST_M = 300


@dataclass(frozen=True)
class Holding:
    property: Property
    key: str  # empty if its address cannot be read
    calls: Tally  # from citizens
    incidents: Tally


class Ties:
    """Row ids by address key."""

    def __init__(self, agency: Agency) -> None:
        self._revision, self._known = agency.geobase_revision, gazetteer.current(agency)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        known, places = self._known, defaultdict(list)
        for id_, name, address, parcel in Place.objects.values_list("id", "name", "address", "parcel"):
            at, named = known.geocode(address), known.geocode(name)
            keys = [at.key if at.method != "street_only" else "", known.by_parcel(parcel).key if parcel else ""]
            # A name alone may be shared by a chain, so it ties only a place that gives nothing better.
            if key := next(filter(None, keys), named.key if named.precision == "place" else ""):
                places[key].append(id_)
        return dict(places)

    @cached_property
    def properties(self) -> dict[str, list[int]]:
        """Only those that their address's parcel does not already lead to. This takes seconds, so it is shared."""
        stamp, kept = cache.get("tied-properties", (None, None))
        if stamp == self._revision:
            return kept
        properties, columns = defaultdict(list), {"id": pl.Int32, "address": pl.String, "parcel": pl.String}
        for id_, address, parcel in bulk.read(Property.objects.values_list(*columns), columns).iter_rows():
            if (at := self._known.geocode(address)).key and at.parcel != parcel:
                properties[at.key].append(id_)
        cache.set("tied-properties", (self._revision, dict(properties)), None)
        return dict(properties)


@memory.until_changed("geobase_revision")
def ties(agency: Agency) -> Ties:
    return Ties(agency)


def places_at(site: Site, agency: Agency) -> list[Place]:
    """Bars, schools and other named places, with any licence and nuisance flag."""
    ids = ties(agency).places.get(site.key)
    return list(Place.objects.filter(id__in=ids).defer("shape").order_by("name")) if ids else []


def properties_at(site: Site, agency: Agency) -> tuple[list[Property], int]:
    """The first of the assessor's rows, those of the site's unit leading, and how many there are."""
    rows = Property.objects.filter(Q(parcel__in=site.parcels) | Q(id__in=ties(agency).properties.get(site.key, [])))
    found = list(rows.defer("shape").order_by("address", "parcel"))
    if site.unit:
        found.sort(key=lambda row: match_of(row, agency).unit != site.unit)
    return found[:MOST_PROPERTIES], len(found)


def match_of(row: Property, agency: Agency) -> Match:
    matcher = memory.matcher(agency)
    at = matcher.match(row.address or "")
    if at.x is not None or not row.parcel:
        return at
    by_parcel = matcher.gazetteer.by_parcel(row.parcel)
    return at if by_parcel.x is None and at.key and at.method != "street_only" else by_parcel


def holdings(
    owner: str, clearance: Clearance, agency: Agency, *, apart_from: list[Property] | None = None, page: int = 1
) -> tuple[list[Holding], int]:
    """A page of the properties whose owner's name is written the same, the busiest first, and how many there are."""
    name = f"holdings:{clearance.restricted}:{hashlib.sha256(owner.upper().encode()).hexdigest()}"
    stamp, ranked = cache.get(name, (None, None))
    if stamp != agency.revisions:
        ranked = _ranked(owner, clearance, agency)
        cache.set(name, (agency.revisions, ranked), HOLDINGS_CACHE_S)
    left_out = {row.id for row in apart_from or []}
    ranked = [line for line in ranked if line[0] not in left_out]
    shown = ranked[(page - 1) * HOLDINGS_PAGE : page * HOLDINGS_PAGE]
    rows = Property.objects.defer("shape").in_bulk([line[0] for line in shown])
    return [Holding(rows[id_], *rest) for id_, *rest in shown if id_ in rows], len(ranked)


def _ranked(owner: str, clearance: Clearance, agency: Agency) -> list[tuple[int, str, Tally, Tally]]:
    """Each property's id, key, citizen calls and incidents."""
    rows = Property.objects.alias(name=Upper("owner")).filter(name=Upper(Value(owner))).only("address", "parcel")
    keys = {row.id: match_of(row, agency).key for row in rows.order_by("address", "id")}
    places = dict(Location.objects.filter(key__in=set(keys.values()) - {""}).values_list("id", "key"))
    counts: dict[tuple[str, str], NDArray] = defaultdict(lambda: np.zeros(len(Tally._fields), int))
    for kind in ("calls", "incidents"):
        year = memory.last_days(agency, kind)
        periods = (Q(), Q(local_date__range=year), Q(local_date__gt=year[1]))
        sums = {name: Sum("weight", filter=when, default=0) for name, when in zip(Tally._fields, periods, strict=True)}
        records = Record.objects.visible_to(clearance).filter(kind=kind, location__in=list(places))
        found = list(records.values_list("location", "codeset").annotate(**sums))
        codes = memory.described(agency, {line[1] for line in found})
        for location, codeset, *totals in found:
            if kind == "incidents" or codes[codeset].initiator == "citizen":
                counts[places[location], kind] += totals
    lines = [
        (id_, key, Tally(*counts[key, "calls"].tolist()), Tally(*counts[key, "incidents"].tolist()))
        for id_, key in keys.items()
    ]
    return sorted(lines, key=lambda line: (-line[2].year, -line[3].year))


@memory.until_changed("geobase_revision")
def _doors(agency: Agency) -> tuple[pl.Series, NDArray, NDArray]:
    doors = pl.concat(
        shapes.read(model.objects.filter(address__isnull=False, shape__isnull=False), address=pl.String)
        for model in (Address, Property)
    )
    return doors["address"], *projection.local(agency).to_metres(*shapely.get_coordinates(shapes.of(doors)).T)


def addresses_near(lon: float, lat: float, agency: Agency) -> list[tuple[Match, float]]:
    """The geobase's nearest addresses, each with its distance in metres. The parcel under the point comes first."""
    matcher, (addresses, xs, ys) = memory.matcher(agency), _doors(agency)
    (x,), (y,) = matcher.local.to_metres([lon], [lat])
    under = Parcel.objects.filter(shape__intersects=Point(lon, lat, srid=4326), parcel__isnull=False)
    parcels = under.values_list("parcel", flat=True)[:NEAREST]
    found = [(matcher.gazetteer.by_parcel(parcel), 0.0) for parcel in parcels if parcel]
    distances = np.hypot(xs - x, ys - y)
    near = np.flatnonzero(distances <= FARTHEST_M)
    for door in near[np.argsort(distances[near], kind="stable")][:500].tolist():
        found.append((matcher.match(addresses[door]), float(distances[door])))
    distinct: dict[str, tuple[Match, float]] = {}
    for match, distance in found:
        if match.x is not None:
            distinct.setdefault(match.key, (match, distance))
    return list(distinct.values())[:NEAREST]
