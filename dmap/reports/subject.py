"""The place that a report is about, and what every such report says of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Parcel
from dmap.locations.corrections import tidy
from dmap.locations.models import PRECISIONS
from dmap.lookup import finding, memory, sites
from dmap.lookup.sites import Site
from dmap.outputs import maps, pdf
from geocoding.choosing import AS_WRITTEN

ON_PARCEL_DEGREES = 0.0003  # about 30 m: an address point may stand at the kerb
THINNEST = 0.02  # a parcel's area over that of a circle with its perimeter; a street network has far less


@dataclass(frozen=True)
class Content:
    """A report, short of who made it and when."""

    summary: list[str]
    data_date: str
    blocks: list[pdf.Block]


@dataclass(frozen=True)
class Subject:
    site: Site
    read_as: str = ""  # how the typed text differs from the place that it was taken for
    is_doubtful: bool = False

    @property
    def label(self) -> str:
        return self.site.label + (f", unit {self.site.unit}" if self.site.unit else "")

    @property
    def how_located(self) -> str:
        said = [f"{PRECISIONS[self.site.precision]}.", self.site.reason, self.read_as]
        return " ".join(text for text in said if text and not (self.read_as and text == AS_WRITTEN))

    @property
    def doubts(self) -> list[str]:
        return [f"Check that this is the place. {self.read_as or self.site.reason}"] if self.is_doubtful else []

    @cached_property
    def parcel(self) -> BaseGeometry | None:
        """The outline of the address's own parcel, if its point bears that out."""
        if not self.site.point or self.site.precision not in ("address", "supplied", "place"):
            return None
        drawn = Parcel.objects.filter(parcel__in=self.site.parcels).values_list("shape", flat=True)
        outlines = shapely.from_wkb(np.array([bytes(shape.wkb) for shape in drawn if shape], object))
        own = [
            one for one in outlines if is_plot(one) and one.dwithin(shapely.Point(self.site.point), ON_PARCEL_DEGREES)
        ]
        return shapely.union_all(own) if own else None

    def mark(self) -> maps.Point:
        symbol = maps.PRECISION_KEYS[self.site.precision].symbol
        words = "The address" if self.site.precision in ("address", "supplied") else PRECISIONS[self.site.precision]
        return maps.Point(
            self.site.lon, self.site.lat, self.label, maps.Key(words, symbol, *maps.POINT_COLOURS[1]), radius=7
        )


def is_plot(shape: BaseGeometry) -> bool:
    """Some parcel layers also hold the street network, as polygons."""
    return bool(shape.area) and 4 * np.pi * shape.area / shape.length**2 >= THINNEST


def find(typed: str, key: str, unit: str, clearance: Clearance, agency: Agency) -> Subject:
    """By `key` and `unit`, as the address page knows it, or else by the text."""
    found = (
        sites.by_key(key, clearance, agency, unit=unit, text=typed) if key else sites.by_text(typed, clearance, agency)
    )
    if not found or (found[0].point is None and found[1].is_empty):
        raise Refusal(_not_found(typed or key, clearance, agency))
    site, matcher = found[0], memory.matcher(agency)
    asked, own = matcher.match(typed), matcher.match(site.label)
    is_changed = asked.key == site.key and asked.method != "exact" and tidy(typed) != site.label
    read_as = f'It was asked for as "{typed}". {asked.reason}'.strip() if is_changed else ""
    is_doubtful = any(
        match.key == site.key and (match.doubtful or match.method == "ambiguous") for match in (asked, own)
    )
    return Subject(site, read_as, is_doubtful)


def _not_found(typed: str, clearance: Clearance, agency: Agency) -> str:
    match = memory.matcher(agency).match(typed)
    near = [one.label for one in match.candidates] or [
        hit.label for hit in finding.suggest(typed, Clearance(clearance.restricted), agency)
    ]
    remedy = f"Did you mean: {'; '.join(near[:5])}?" if near else "Give a house number and street, or a place's name."
    return " ".join(filter(None, [f'"{typed}" is not one known place.', match.reason, remedy]))
