"""Which places are schools or playgrounds, and what is known of the land that each stands on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import shapely
from django.contrib.gis.geos import Polygon
from django.db.models import Q
from rapidfuzz import fuzz
from shapely.geometry.base import BaseGeometry

from dmap.agency.models import Agency
from dmap.agency.projection import Projection
from dmap.geobase import shapes
from dmap.geobase.models import Feature, Layer, Parcel, Place, Property, Street
from dmap.lookup import memory
from dmap.reports.subject import is_plot
from geocoding.names import place_name

LayerName = tuple[str, str]  # its kind and name
SEARCH_M = 1500  # beyond the limit: the point of a campus may lie this far from its nearest edge
TOUCHING_M = 1
KERB_M = 25  # a point in the street is no further than this from the parcel that it stands for
STREET_WIDTH_M = 30
TWIN_M = 150  # a point this near a boundary of the same name is that place again
LEAST_LIKENESS = 88  # of two names for one place
MOST_RINGS = 4  # of parcels that adjoin one another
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
_EDUCATION = re.compile(rf"school|\bedu|\bed\b|{_PLAY}", re.IGNORECASE)
_INSTITUTION = re.compile(r"college|universit|church|religio", re.IGNORECASE)


@dataclass(frozen=True)
class Plot:
    """A parcel, in metres."""

    id: str
    shape: BaseGeometry
    layer: LayerName
    owner: str = ""
    use: str = ""

    @property
    def said(self) -> str:
        return f"parcel {self.id}" + (f" ({self.use})" if self.use else "")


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
    land, matcher = _Land(local), memory.matcher(agency)
    found, totals, layers = [], dict.fromkeys(_LISTED, 0), set()
    located, unlocated = set(), []
    for row, (kind, is_listed) in _candidates():
        name, layer = row["name"] or f"Unnamed {kind}", row["layer"]
        totals[kind] += 1
        layers.add(layer)
        at = matcher.match(row.get("address") or "")
        if row.get("parcel") and (by_id := matcher.gazetteer.by_parcel(row["parcel"])).x is not None:
            at = by_id
        if row["wkb"]:
            one = Grounds(
                [name], kind, is_listed, row.get("address") or "", frozenset([layer]), land.metres(row["wkb"])
            )
        elif at.x is not None and at.y is not None:
            point = shapely.Point(*local.to_metres(*matcher.local.to_degrees(at.x, at.y)))
            one = Grounds([name], kind, is_listed, at.label, land.address_layers | {layer}, point)
            one = replace(one, is_estimated=at.precision != "address" or at.doubtful)
        else:
            unlocated += [name] if is_listed else []
            continue
        located.add(name)
        if one.shape.distance(shapely.Point(0, 0)) <= limit_m + SEARCH_M:
            own_parcel = "" if at.doubtful else at.parcel
            found.append(_on_land(one, own_parcel, land) if one.is_point else one)
    missing = sorted({name for name in unlocated if not _is_among(name, located)})
    return Found(_merged(found), totals, missing, layers)


def _candidates() -> Iterator[tuple[dict, tuple[str, bool]]]:
    names = {layer.id: (layer.kind, layer.name) for layer in Layer.objects.all()}
    text = dict.fromkeys(("name", "category", "address", "parcel"), pl.String)
    unlicensed = Place.objects.filter(
        Q(licence=None) | Q(licence="") | Q(category__icontains="school") | Q(layer__name__icontains="school")
    )
    for rows, columns in ((unlicensed, text), (Feature.objects.filter(layer__kind="context"), {"name": pl.String})):
        for row in shapes.read(rows, layer=pl.Int32, **columns).iter_rows(named=True):
            row["layer"] = names[row["layer"]]
            if kind := kind_of(row["layer"][1], row.get("category"), row["name"]):
                yield row, kind


class _Land:
    def __init__(self, local: Projection) -> None:
        self.local = local
        self.layers = {layer.id: (layer.kind, layer.name) for layer in Layer.objects.filter(kind__in=ADDRESS_KINDS)}
        self.address_layers = frozenset(self.layers.values())
        self.has_parcels = any(kind == "parcels" for kind, _ in self.address_layers)

    def metres(self, wkb: bytes) -> BaseGeometry:
        return self.local.shapes_to_metres(shapely.from_wkb(np.array([wkb], object)))[0]

    def around(self, shape: BaseGeometry, metres: float) -> list[Plot]:
        if not self.has_parcels:
            return []
        return [
            plot
            for plot in self.plots(Q(shape__bboverlaps=self._box(shape, metres)))
            if plot.shape.dwithin(shape, metres)
        ]

    def plots(self, condition: Q) -> list[Plot]:
        rows = shapes.read(Parcel.objects.filter(condition, shape__isnull=False), parcel=pl.String, layer=pl.Int32)
        drawn = shapes.of(rows)
        kept = np.array([is_plot(shape) for shape in drawn], bool)
        rows = rows.filter(pl.Series(kept))
        assessed = Property.objects.filter(parcel__in=rows["parcel"].to_list()).order_by("-id")
        known = {
            id_: (owner or "", use or "") for id_, owner, use in assessed.values_list("parcel", "owner", "land_use")
        }
        return [
            Plot(id_, shape, self.layers[layer], *known.get(id_, ()))
            for id_, layer, shape in zip(
                rows["parcel"], rows["layer"], self.local.shapes_to_metres(drawn[kept]), strict=True
            )
        ]

    def is_street(self, plot: Plot) -> bool:
        """Unassessed, and little more than the ground along a centreline."""
        if plot.owner or plot.use:
            return False
        lines = shapes.of(shapes.read(Street.objects.filter(shape__bboverlaps=self._box(plot.shape, 0))))
        inside = shapely.intersection(self.local.shapes_to_metres(lines), plot.shape.buffer(-TOUCHING_M))
        return shapely.length(inside).sum() * STREET_WIDTH_M > plot.shape.area

    def _box(self, shape: BaseGeometry, metres: float) -> Polygon:
        box = Polygon.from_bbox(self.local.shapes_to_degrees(np.array([shape.envelope.buffer(metres + 1)]))[0].bounds)
        box.srid = 4326
        return box


def _on_land(one: Grounds, own_parcel: str, land: _Land) -> Grounds:
    """The parcel under its point; failing that, the parcel of its address; failing that, the point itself."""
    close = [] if one.is_estimated else [plot for plot in land.around(one.shape, KERB_M) if not land.is_street(plot)]
    under = min(
        (plot for plot in close if plot.shape.intersects(one.shape)), key=lambda plot: plot.shape.area, default=None
    )
    of_address = (
        min(land.plots(Q(parcel=own_parcel)), key=lambda plot: plot.shape.distance(one.shape), default=None)
        if own_parcel
        else None
    )
    if not (chosen := under or of_address):
        return replace(
            one, basis="Only a point is known", layers=one.layers | {plot.layer for plot in close}, beside=close
        )
    other = of_address if of_address and of_address.id != chosen.id else None
    pieces = [
        plot.shape for plot in land.plots(Q(parcel=chosen.id)) if plot.shape.dwithin(chosen.shape, 2 * STREET_WIDTH_M)
    ]
    return replace(
        one,
        shape=shapely.union_all(pieces),
        basis=f"The {chosen.said} {'under its point' if under else 'of its address'}",
        layers=frozenset([chosen.layer]),
        rival=None if _EDUCATION.search(chosen.use) else other,
        beside=[*filter(None, [other]), *_adjoining(chosen, land)],
    )


def _adjoining(first: Plot, land: _Land) -> list[Plot]:
    """A school may stand on several parcels. No record says which, but the assessor's owner and land use hint at it."""

    def is_akin(plot: Plot) -> bool:
        if first.owner and plot.owner:
            return first.owner.casefold() == plot.owner.casefold() or bool(_EDUCATION.search(plot.use))
        return bool(_EDUCATION.search(plot.use) or (plot.use == first.use and _INSTITUTION.search(plot.use)))

    found, ring = {first.id: first}, [first]
    for _ in range(MOST_RINGS):
        touching = land.around(shapely.union_all([plot.shape for plot in ring]), TOUCHING_M)
        if not (ring := [plot for plot in touching if plot.id not in found and is_akin(plot)]):
            break
        found |= {plot.id: plot for plot in ring}
    return list(found.values())[1:]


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
