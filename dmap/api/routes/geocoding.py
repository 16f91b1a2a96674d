from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from ninja import Query
from pydantic import ConfigDict, Field

from dmap.agency.models import Agency
from dmap.api.gate import Call
from dmap.api.routing import Shape, route
from dmap.locations.store import LONGEST_TEXT
from dmap.lookup import memory
from dmap.review import tables
from geocoding import Candidate, Match

MOST_ADDRESSES = 1000
LONGEST_ZIP = 20


class Address(Shape):
    model_config = ConfigDict(extra="forbid")

    address: str = Field(max_length=LONGEST_TEXT, examples=["100 MAIN ST"])
    zip: str = Field("", max_length=LONGEST_ZIP)


class Addresses(Shape):
    model_config = ConfigDict(extra="forbid")

    addresses: list[Address] = Field(max_length=MOST_ADDRESSES)


class Point(Shape):
    lon: float | None
    lat: float | None
    match: str = Field(description="How precise the point is; `none` when there is no point.")
    matched_address: str
    key: str = Field(description="What an address's history goes by.")


class Geocoded(Point):
    address: str = Field(description="As it was given.")
    unit: str
    method: str
    reason: str
    doubtful: bool
    candidates: list[Point] = Field(description="The runners-up or, when the method is `ambiguous`, the equal options.")


class AllGeocoded(Shape):
    located: int
    unlocated: int
    results: list[Geocoded]


@route("GET /geocode", "geocode", Geocoded)
def geocode(
    request: Call,
    address: Annotated[str, Query(max_length=LONGEST_TEXT)],
    zip: Annotated[str, Query(max_length=LONGEST_ZIP)] = "",
) -> dict[str, Any]:
    """Locate one address, intersection, block or named place.

    One that cannot be located is no error: it has no point, and a reason.
    """
    return _geocoded([Address(address=address, zip=zip)])[0]


@route("POST /geocode", "geocode", AllGeocoded)
def geocode_batch(request: Call, body: Addresses) -> dict[str, Any]:
    """Locate up to 1,000 addresses.

    There is one result for each, in order.
    """
    request.typed = f"{len(body.addresses)} addresses: {'; '.join(one.address for one in body.addresses)}"
    results = _geocoded(body.addresses)
    located = sum(one["lon"] is not None for one in results)
    return {"located": located, "unlocated": len(results) - located, "results": results}


def _geocoded(asked: Sequence[Address]) -> list[dict[str, Any]]:
    tables.require_geobase()
    matcher = memory.matcher(Agency.current())
    matches = [matcher.match(one.address, one.zip) for one in asked]
    every: list[Match | Candidate] = [*matches, *(one for match in matches for one in match.candidates)]
    located = [one for one in every if one.x is not None]
    degrees = matcher.local.to_degrees(*np.array([(one.x, one.y) for one in located]).reshape(-1, 2).T)
    points = dict(zip(map(id, located), np.column_stack(degrees).round(7).tolist(), strict=True))

    def point(one: Match | Candidate) -> dict[str, Any]:
        lon, lat = points.get(id(one), (None, None))
        return {"lon": lon, "lat": lat, "match": one.precision, "matched_address": one.label, "key": one.key}

    return [
        match._asdict() | point(match) | {"address": one.address, "candidates": list(map(point, match.candidates))}
        for one, match in zip(asked, matches, strict=True)
    ]
