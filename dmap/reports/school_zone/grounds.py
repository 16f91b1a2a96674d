"""Which places are schools or playgrounds, and what is known of the land that each stands on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
import shapely
from rapidfuzz import fuzz
from shapely.geometry.base import BaseGeometry

from dmap.agency.models import Agency
from dmap.agency.projection import Projection
from dmap.geobase import shapes
from dmap.geobase.models import Feature, Layer, Place
from dmap.lookup import memory
from dmap.reports.school_zone.land import STREET_WIDTH_M, Land, LayerName, Plot
from geocoding.names import place_name

SEARCH_M = 1500  # beyond the limit: the point of a campus may lie this far from its nearest edge
KERB_M = 25  # a point in the street is no further than this from the parcel that it stands for
TWIN_M = 150  # a point this near a boundary of the same name is that place again
LEAST_LIKENESS = 88  # of two names for one place
ADDRESS_KINDS = ("addresses", "properties", "parcels")

_PLAY = r"play ?(gr?ound|field|area|lot)s?|tot ?lots?"
_LISTED = {
    "playground": re.compile(rf"\b({_PLAY})\b"),
    "school": re.compile(r"\b((pre)?schools?|kindergartens?|elementary|k ?12)\b(?! (district|zone|bus|board|admin))"),
}
_NAMED = {
    "playground": _LISTED["playground"],
    "school": re.compile(r"\b((pre)?school|academy|elementary|kindergarten)( temp)?$"),
}


@dataclass(frozen=True)
class Grounds:
    """One school or playground, or several that share their land. Shapes are in metres."""

    names: list[str]
    kind: str
    is_listed: bool  # as such, by its layer or category; otherwise only its name suggests it
    address: str
    layers: frozenset[LayerName]  # that its shapes come from
    shape: BaseGeometry  # its boundary, or a point where none is known
    basis: str = "Its own outline"
    is_estimated: bool = False  # a point that was estimated along a street
    rival: Plot | None = None  # the parcel of its address, where its point is on another and may be misplaced
    beside: list[Plot] = field(default_factory=list)  # parcels that may be its land too

    @property
    def is_point(self) -> bool:
        return not self.shape.area


@dataclass(frozen=True)
class Found:
    grounds: list[Grounds]  # near the address
    totals: dict[str, int]  # listed anywhere, by kind
    unlocated: list[str]
    layers: set[LayerName]  # those that hold any


def kind_of(layer: str, category: str | None, name: str | None) -> tuple[str, bool] | None:
    """School or playground, and whether the agency lists it as one."""
    for patterns, text, is_listed in ((_LISTED, category, True), (_LISTED, layer, True), (_NAMED, name, False)):
        words = " ".join(re.findall(r"[^\W_]+", (text or "").lower()))
        if kind := next((kind for kind, pattern in patterns.items() if pattern.search(words)), None):
            return kind, is_listed
    return None


def near(local: Projection, limit_m: float, agency: Agency) -> Found:
    """`local` is centred on the address."""
    land, matcher = Land(local, limit_m + SEARCH_M), memory.matcher(agency)
    address_layers = frozenset(Layer.objects.filter(kind__in=ADDRESS_KINDS).values_list("kind", "name"))
    rows, found, located, unlocated = list(_candidates()), [], set(), set()
    for row in sorted(rows, key=lambda row: not row["wkb"]):  # of two entries for a place, the first prevails
        name, at = row["name"] or f"Unnamed {row['kind']}", matcher.match(row.get("address") or "")
        if row.get("parcel") and (by_id := matcher.gazetteer.by_parcel(row["parcel"])).x is not None:
            at = by_id
        if row["wkb"]:
            shape, layers = (
                local.shape_to_metres(shapely.from_wkb(row["wkb"])),
                frozenset([row["layer"]]),
            )
        elif at.x is not None and at.y is not None:
            shape, layers = (
                shapely.Point(np.array(local.to_metres(*matcher.local.to_degrees(at.x, at.y)))),
                address_layers,
            )
        else:
            unlocated |= {name} if row["is_listed"] else set()
            continue
        located.add(name)
        if shape.distance(shapely.Point(0, 0)) <= limit_m + SEARCH_M:
            one = Grounds([name], row["kind"], row["is_listed"], row.get("address") or "", layers, shape)
            one = replace(one, is_estimated=not row["wkb"] and (at.precision != "address" or at.doubtful))
            found.append(
                _on_land(one, bool(row["wkb"]), "" if at.doubtful else at.parcel, land) if one.is_point else one
            )
    totals = {kind: sum(row["kind"] == kind for row in rows) for kind in _LISTED}
    missing = sorted(name for name in unlocated if not _is_among(name, located))
    return Found(_merged(found), totals, missing, {row["layer"] for row in rows})


def _candidates() -> Iterator[dict[str, Any]]:
    """A name alone makes no school of a licensed place, or of a second entry for one that is listed."""
    layers = {layer.id: (layer.kind, layer.name) for layer in Layer.objects.all()}
    places = shapes.read(
        Place.objects.all(),
        layer=pl.Int32,
        **dict.fromkeys(("name", "category", "address", "parcel", "licence"), pl.String),
    )
    features = shapes.read(Feature.objects.filter(layer__kind="context"), layer=pl.Int32, name=pl.String)
    rows: list[dict[str, Any]] = [
        row | {"layer": layers[row["layer"]], "kind": kind[0], "is_listed": kind[1]}
        for row in (*places.iter_rows(named=True), *features.iter_rows(named=True))
        if (kind := kind_of(layers[row["layer"]][1], row.get("category"), row["name"]))
    ]
    listed = {place_name((row["name"] or "").upper()) for row in rows if row["is_listed"]}
    for row in rows:
        is_repeat = "address" in row and place_name((row["name"] or "").upper()) in listed
        if row["is_listed"] or not (row.get("licence") or is_repeat):
            yield row


def _on_land(one: Grounds, has_own_point: bool, own_parcel: str, land: Land) -> Grounds:
    """The parcel under its point; failing that, the parcel of its address; failing that, the point itself."""
    close = [] if one.is_estimated else [plot for plot in land.around(one.shape, KERB_M) if not land.is_street(plot)]
    of_address = min(land.numbered(own_parcel), key=lambda plot: plot.shape.distance(one.shape), default=None)
    holding = [plot for plot in close if plot.shape.intersects(one.shape) and (has_own_point or not of_address)]
    under = min(holding, key=lambda plot: plot.shape.area, default=None)
    if not (chosen := under or of_address):
        layers = one.layers | {plot.layer for plot in close}
        return replace(one, basis="Only a point is known", layers=layers, beside=close)
    other = of_address if of_address and of_address.id != chosen.id else None
    pieces = [plot.shape for plot in land.numbered(chosen.id) if plot.shape.dwithin(chosen.shape, 2 * STREET_WIDTH_M)]
    return replace(
        one,
        shape=shapely.union_all(pieces),
        basis=f"The {chosen.said} {'under its point' if under else 'of its address'}",
        layers=frozenset([chosen.layer]),
        rival=None if chosen.is_educational else other,
        beside=[*filter(None, [other]), *land.adjoining(chosen)],
    )


def _merged(found: list[Grounds]) -> list[Grounds]:
    """Those on the same land are measured once, and a place that two layers list is named once."""
    merged: dict[tuple[str, bytes], Grounds] = {}
    for one in sorted(found, key=lambda one: (one.is_point, not one.is_listed, one.rival is not None)):
        close = (
            known for known in merged.values() if known.kind == one.kind and known.shape.dwithin(one.shape, TWIN_M)
        )
        if one.is_point and any(_is_among(one.names[0], known.names) for known in close if not known.is_point):
            continue
        first = merged.setdefault((one.kind, one.shape.wkb), one)
        if one.is_listed == first.is_listed and not _is_among(one.names[0], first.names):
            first.names.append(one.names[0])
    return list(merged.values())


def _is_among(name: str, names: Iterable[str]) -> bool:
    """Lists differ in spelling and abbreviation, but "King School" is not "King Open School"."""
    return any(fuzz.ratio(place_name(name.upper()), place_name(other.upper())) >= LEAST_LIKENESS for other in names)
