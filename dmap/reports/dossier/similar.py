"""The places that an address is compared with, and their counts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from django.db.models import Sum
from numpy.typing import NDArray

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase import jurisdiction
from dmap.geobase.models import Place, Property
from dmap.locations.models import Pile
from dmap.lookup import memory, premises
from dmap.lookup.sites import EDGE_DEGREES, Site
from dmap.records.selection import Selection
from geocoding import Match

FEWEST = 5


@dataclass(frozen=True)
class Peers:
    chosen_as: str  # completes "other addresses ..."
    keys: list[str]
    left_out: int  # with no house address in the jurisdiction, or marked as a station or a default point

    def counts(self, selection: Selection, clearance: Clearance) -> NDArray:
        """One for each key, with a zero where nothing is recorded."""
        records = selection.visible_to(clearance).filter(location__key__in=self.keys)
        sums = dict(records.values_list("location__key").annotate(total=Sum("weight")))
        return np.array([sums.get(key, 0) for key in self.keys])


def find(site: Site, places: list[Place], properties: list[Property], agency: Agency) -> Peers | None:
    """The first likeness that enough other addresses share."""
    for chosen_as, matches in _likenesses(places, properties, agency):
        if len((peers := _peers(chosen_as, matches, site, agency)).keys) >= FEWEST:
            return peers
    return None


def _likenesses(
    places: list[Place], properties: list[Property], agency: Agency
) -> Iterator[tuple[str, Iterable[Match]]]:
    """The closest first. A licence column holds a type at some agencies, and at others a number that nobody shares."""
    matcher = memory.matcher(agency)

    def at(**same: object) -> Iterator[Match]:
        return (
            matcher.match(address or "") for address in Place.objects.filter(**same).values_list("address", flat=True)
        )

    def of_its_kind(place: Place) -> tuple[str, Iterable[Match]]:
        kind = f'listed as "{place.category}"' if place.category else "listed"
        return f'{kind} in the layer "{place.layer.name}"', at(layer=place.layer, category=place.category)

    for place in places:
        if place.licence:
            yield f'with the licence type "{place.licence}"', at(licence__iexact=place.licence)
            yield of_its_kind(place)
    for use, _ in Counter(row.land_use for row in properties if row.land_use).most_common(1):
        rows = Property.objects.filter(land_use=use).only("address", "parcel")
        yield f'with the assessor\'s land use "{use}"', (premises.match_of(row, agency) for row in rows)
    yield from map(of_its_kind, places)


def _peers(chosen_as: str, matches: Iterable[Match], site: Site, agency: Agency) -> Peers:
    """A place whose records cannot be found, or are another agency's, would pass for a quiet one."""
    others = list(
        {match.key or number: match for number, match in enumerate(matches) if match.key != site.key}.values()
    )
    piles = set(Pile.objects.values_list("key", flat=True))
    houses = [
        match
        for match in others
        if match.precision in ("address", "interpolated")
        and not match.doubtful
        and match.key[:1].isdigit()
        and match.key not in piles
    ]
    if houses and (outline := jurisdiction.current()):
        shapely.prepare(outline)
        lon, lat = memory.matcher(agency).local.to_degrees(*np.array([(one.x, one.y) for one in houses]).T)
        inside = np.asarray(shapely.dwithin(outline, shapely.points(lon, lat), EDGE_DEGREES))
        houses = [match for match, is_inside in zip(houses, inside, strict=True) if is_inside]
    return Peers(chosen_as, [match.key for match in houses], len(others) - len(houses))
