"""Which area of each layer a location counts in."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap import bulk
from dmap.agency import projection
from dmap.geobase import shapes
from dmap.geobase.models import Area, Layer
from dmap.locations.models import Location, Membership

REACH_M = 15  # a street on the edge of the city has its centre line just outside every area
AGREEMENT = 0.8
EVIDENCE = 5000
PLACED = {"id": pl.Int32, "zone": pl.String, "lon": pl.Float64, "lat": pl.Float64}


def plain_name(column: str) -> pl.Expr:
    """District 04 is district 4."""
    return pl.col(column).str.to_uppercase().str.replace(r"^0+\B", "")


class AreaLayer:
    def __init__(self, layer: Layer) -> None:
        self.id = layer.id
        self.local = projection.local()
        # Smallest first: where areas overlap or touch, the first one takes the location.
        self._areas = shapes.read(
            Area.objects.filter(layer=layer), id=pl.Int32, name=pl.String, square_metres=pl.Float64
        )
        self._areas = self._areas.sort("square_metres", "name")
        self._shapes = self.local.shapes_to_metres(shapes.of(self._areas))
        shapely.prepare(self._shapes)

    def holding(self, x: NDArray, y: NDArray) -> pl.Series:
        """The id of the area at each point, in metres."""
        found = np.full(len(x), -1)
        by_x = np.argsort(x)
        sorted_x = x[by_x]
        for index, (west, south, east, north) in enumerate(shapely.bounds(self._shapes)):
            near = by_x[np.searchsorted(sorted_x, west) : np.searchsorted(sorted_x, east, "right")]
            near = near[(y[near] >= south) & (y[near] <= north) & (found[near] < 0)]
            found[near[shapely.intersects_xy(self._shapes[index], x[near], y[near])]] = index
        if len(missed := np.flatnonzero((found < 0) & np.isfinite(x))):
            points = np.asarray(shapely.points(x[missed], y[missed]))
            area, point = shapely.STRtree(points).query(self._shapes, "dwithin", REACH_M)
            found[missed[point[::-1]]] = area[::-1]
        return self._areas["id"].gather(pl.Series(found).set(pl.Series(found < 0), None))

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return dict(self._areas.select(plain_name("name"), "id").iter_rows())

    def named(self, frame: pl.DataFrame) -> pl.Series:
        """The id of the area that each row's `zone` names."""
        ids = plain_name("zone").replace_strict(self._by_name, default=None, return_dtype=pl.Int32)
        return frame.select(ids).to_series()

    def is_named_by_zones(self, evidence: pl.DataFrame) -> bool:
        """Beat 3 is not district 3, so a source's zone is believed only if located rows bear it out."""
        actual = self.holding(*self.local.to_metres(evidence["lon"], evidence["lat"]))
        agree = (self.named(evidence) == actual).drop_nulls()
        return agree.is_empty() or agree.sum() >= AGREEMENT * len(agree)


class Areas:
    """Every area layer, ready for a set of locations with the columns of `PLACED`."""

    def __init__(self, layers: Iterable[Layer] | None = None) -> None:
        self.layers = [AreaLayer(layer) for layer in layers or Layer.objects.filter(kind="areas")]
        self._well_named: list[AreaLayer] | None = None

    def named_by_zones(self, new: Callable[[], pl.DataFrame]) -> list[AreaLayer]:
        """`new` gives the locations at hand, should they be needed as evidence."""
        if self._well_named is not None:
            return self._well_named
        columns = {name: PLACED[name] for name in ("zone", "lon", "lat")}
        stored = Location.objects.exclude(zone="").exclude(lon=None).order_by("digest").values_list(*columns)
        fresh = new().select(*columns).filter(pl.col("zone") != "").drop_nulls()
        evidence = pl.concat([bulk.read(stored[:EVIDENCE], columns), fresh.gather_every(len(fresh) // EVIDENCE + 1)])
        named = [layer for layer in self.layers if layer.is_named_by_zones(evidence)]
        self._well_named = named if evidence.height >= EVIDENCE / 2 else None
        return named

    def add_memberships(self, frame: pl.DataFrame) -> None:
        if not self.layers or frame.is_empty():
            return
        x, y = self.layers[0].local.to_metres(frame["lon"], frame["lat"])
        unlocated = frame["lon"].is_null()
        by_zone = self.named_by_zones(lambda: frame) if (unlocated & (frame["zone"] != "")).any() else []
        for layer in self.layers:
            area = layer.holding(x, y)
            if layer in by_zone:
                area = layer.named(frame).zip_with(unlocated, area)
            rows = pl.DataFrame({"layer_id": layer.id, "location_id": frame["id"], "area_id": area})
            bulk.write(Membership, rows.drop_nulls())


def reassign(layer: Layer) -> None:
    """Put all of history into the areas of a new or changed layer."""
    forget(layer)
    Areas([layer]).add_memberships(bulk.read(Location.objects.order_by("id").values_list(*PLACED), PLACED))
    bulk.execute(f"ANALYZE {Membership._meta.db_table}")


def forget(layer: Layer) -> None:
    Membership.objects.filter(layer=layer).delete()
