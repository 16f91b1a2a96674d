"""The parcels around an address, in metres from it."""

import re
from dataclasses import dataclass

import polars as pl
import shapely
from django.contrib.gis.geos import Polygon
from shapely.geometry.base import BaseGeometry

from dmap.agency.projection import Projection
from dmap.geobase import shapes
from dmap.geobase.models import Layer, Parcel, Property, Street
from dmap.reports.subject import is_plot

LayerName = tuple[str, str]  # its kind and name
TOUCHING_M = 1
STREET_WIDTH_M = 30
MOST_RINGS = 4  # of parcels that adjoin one another
_EDUCATION = re.compile(r"school|\bedu|\bed\b|playg", re.IGNORECASE)
_INSTITUTION = re.compile(r"college|universit|church|religio", re.IGNORECASE)


@dataclass(frozen=True)
class Plot:
    id: str
    shape: BaseGeometry
    layer: LayerName
    owner: str = ""
    use: str = ""

    @property
    def said(self) -> str:
        return f"parcel {self.id}" + (f" ({self.use})" if self.use else "")

    @property
    def is_educational(self) -> bool:
        return bool(_EDUCATION.search(self.use))

    def may_share_a_school_with(self, other: "Plot") -> bool:
        """No record says which parcels a school stands on, but the assessor's owner and land use hint at it."""
        if self.owner and other.owner:
            return other.is_educational or self.owner.casefold() == other.owner.casefold()
        return other.is_educational or (self.use == other.use and bool(_INSTITUTION.search(self.use)))


class Land:
    def __init__(self, local: Projection, reach_m: float) -> None:
        self.local = local
        layers = {layer.id: (layer.kind, layer.name) for layer in Layer.objects.filter(kind="parcels")}
        parcels = Parcel.objects.filter(shape__bboverlaps=self._box(shapely.Point(0, 0).buffer(reach_m)))
        rows = shapes.read(parcels, parcel=pl.String, layer=pl.Int32)
        assessed = Property.objects.filter(parcel__in=parcels.values("parcel")).order_by("-id")
        known = {
            id_: (owner or "", use or "") for id_, owner, use in assessed.values_list("parcel", "owner", "land_use")
        }
        outlines = local.shapes_to_metres(shapes.of(rows))
        self._tree, self._rows = shapely.STRtree(outlines), rows.select("parcel", "layer").rows()
        self._layers, self._known = layers, known

    def around(self, shape: BaseGeometry, metres: float) -> list[Plot]:
        return self._plots(sorted(self._tree.query(shape, "dwithin", metres)))

    def numbered(self, parcel: str) -> list[Plot]:
        """A parcel may be drawn in several pieces."""
        return self._plots([at for at, (id_, _) in enumerate(self._rows) if id_ == parcel])

    def adjoining(self, first: Plot) -> list[Plot]:
        """Those that touch it, or one another, and may belong to the same school."""
        found, ring = {first.id: first}, [first]
        for _ in range(MOST_RINGS):
            touching = self.around(shapely.union_all([plot.shape for plot in ring]), TOUCHING_M)
            if not (
                ring := [plot for plot in touching if plot.id not in found and first.may_share_a_school_with(plot)]
            ):
                break
            found |= {plot.id: plot for plot in ring}
        return list(found.values())[1:]

    def is_street(self, plot: Plot) -> bool:
        """Unassessed, and little more than the ground along a centreline."""
        if plot.owner or plot.use:
            return False
        lines = shapes.of(shapes.read(Street.objects.filter(shape__bboverlaps=self._box(plot.shape))))
        inside = shapely.intersection(self.local.shapes_to_metres(lines), plot.shape.buffer(-TOUCHING_M))
        return shapely.length(inside).sum() * STREET_WIDTH_M > plot.shape.area

    def _plots(self, places: list[int]) -> list[Plot]:
        chosen = ((*self._rows[at], self._tree.geometries[at]) for at in places)
        return [
            Plot(id_, shape, self._layers[layer], *self._known.get(id_, ()))
            for id_, layer, shape in chosen
            if is_plot(shape)
        ]

    def _box(self, shape: BaseGeometry) -> Polygon:
        box = Polygon.from_bbox(self.local.shape_to_degrees(shape.envelope).bounds)
        box.srid = 4326
        return box
