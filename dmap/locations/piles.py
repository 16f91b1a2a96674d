"""The places that people have marked as a station or a default point, for hot spots and forecasts to leave out."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from django.contrib.gis.geos import Point
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from dmap import bulk
from dmap.locations.models import Location, Pile

_POINT_KEY = re.compile(r"@(-?\d{1,3}\.\d{7}),(-?\d{1,2}\.\d{7})")


@dataclass(frozen=True)
class Marked:
    locations: NDArray  # ids, sorted

    @staticmethod
    def sentence(left_out: int, noun: str = "records") -> str:
        """What to print once `left_out` records at these locations have been dropped; nothing if there were none."""
        if not left_out:
            return ""
        return f"Left out: {left_out:,} of the {noun}, at places marked as a police station or a default point."


def marked() -> Marked:
    """Marking raises the data revision, so a result that used this may be cached like any other."""
    ids = locations_at(*Pile.objects.values_list("key", flat=True)).values_list("id")
    return Marked(np.sort(bulk.read(ids, {"id": pl.Int32})["id"].to_numpy()))


def point_key(lon: float, lat: float) -> str:
    """The key of a pile that is one supplied coordinate, whatever its addresses."""
    return f"@{lon:.7f},{lat:.7f}"


def locations_at(*keys: str) -> QuerySet[Location]:
    chosen = Q(key__in=[key for key in keys if key])
    for found in filter(None, map(_POINT_KEY.fullmatch, keys)):
        chosen |= Q(method="supplied", point__dwithin=(Point(float(found[1]), float(found[2]), srid=4326), 1e-8))
    return Location.objects.filter(chosen)
