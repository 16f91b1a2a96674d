"""The places that an address is compared with, and their counts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
import shapely
from django.db.models import Sum
from numpy.typing import NDArray

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.geobase import jurisdiction
from dmap.geobase.models import Place, Property
from dmap.locations.models import Pile
from dmap.lookup import memory, premises
from dmap.lookup.sites import EDGE_DEGREES, Site
from dmap.records import frames
from dmap.records.selection import Selection
from geocoding import Match

FEWEST = 5
MOST_ASKED_FOR = 5000  # for more, as for every house in a city, it is quicker to count all addresses


@dataclass(frozen=True)
class Peers:
    chosen_as: str  # completes "other addresses ..."
    keys: pl.Series
    left_out: int  # with no house address in the jurisdiction, or marked as a station or a default point

    def counts(self, selection: Selection, clearance: Clearance) -> NDArray:
        """One for each key, with a zero where nothing is recorded."""
        records = selection.visible_to(clearance)
        if len(self.keys) <= MOST_ASKED_FOR:
            records = records.filter(location__key__in=self.keys.to_list())
        summed = records.values_list("location__key").annotate(total=Sum("weight"))
        sums = bulk.read(summed, {"key": pl.String, "total": pl.Int64})
        return (
            self.keys.to_frame()
            .join(sums, on="key", how="left", maintain_order="left")["total"]
            .fill_null(0)
            .to_numpy()
        )


def find(site: Site, places: list[Place], properties: list[Property], agency: Agency) -> Peers | None:
    """The first likeness that enough other addresses share."""
    piles = pl.Series(list(Pile.objects.values_list("key", flat=True)), dtype=pl.String)
    for chosen_as, matches in _likenesses(places, properties, agency):
        alike = frames.cached(("similar places", chosen_as), partial(_addresses, matches, agency))
        others = alike.filter(pl.col("key") != site.key)
        keys = others.filter("is_house", ~pl.col("key").is_in(piles.implode()))["key"]
        if len(keys) >= FEWEST:
            return Peers(chosen_as, keys, len(others) - len(keys))
    return None


def _likenesses(
    places: list[Place], properties: list[Property], agency: Agency
) -> Iterator[tuple[str, Iterable[Match]]]:
    """The closest first. A licence column holds a type at some agencies, and at others a number that nobody shares."""
    matcher = memory.matcher(agency)

    def at(**same: object) -> Iterator[Match]:
        for address in Place.objects.filter(**same).values_list("address", flat=True):
            yield matcher.match(address or "")

    def used_as(use: str) -> Iterator[Match]:
        for row in Property.objects.filter(land_use=use).values_list("address", "parcel", named=True):
            yield premises.match_of(row, agency)  # type: ignore[arg-type]  # a model instance takes longer to make

    def of_its_kind(place: Place) -> tuple[str, Iterable[Match]]:
        kind = f'listed as "{place.category}"' if place.category else "listed"
        return f'{kind} in the layer "{place.layer.name}"', at(layer=place.layer, category=place.category)

    for place in places:
        if place.licence:
            yield f'with the licence type "{place.licence}"', at(licence__iexact=place.licence)
            yield of_its_kind(place)
    for use, _ in Counter(row.land_use for row in properties if row.land_use).most_common(1):
        yield f'with the assessor\'s land use "{use}"', used_as(use)
    yield from map(of_its_kind, places)


def _addresses(matches: Iterable[Match], agency: Agency) -> pl.DataFrame:
    """Each `key`, and whether it `is_house`: a sure address in the jurisdiction.

    A place whose records cannot be found, or are another agency's, would pass for a quiet one.
    """
    found = {
        one.key or number: (one.key, one.x, one.y, one.precision in ("address", "interpolated") and not one.doubtful)
        for number, one in enumerate(matches)
    }
    schema = {"key": pl.String, "x": pl.Float64, "y": pl.Float64, "is_house": pl.Boolean}
    rows = pl.DataFrame(list(found.values()), schema, orient="row")
    is_house = (rows["is_house"] & rows["key"].str.contains(r"^\d")).to_numpy(writable=True)
    if is_house.any() and (outline := jurisdiction.current()):
        shapely.prepare(outline)
        lon, lat = memory.matcher(agency).local.to_degrees(*rows["x", "y"].to_numpy()[is_house].T)
        is_inside = shapely.intersects_xy(outline, lon, lat)
        edge = shapely.points(lon[~is_inside], lat[~is_inside])
        is_inside[~is_inside] = shapely.dwithin(outline, edge, EDGE_DEGREES)
        is_house[is_house] = is_inside
    return rows.select("key", is_house=is_house)
