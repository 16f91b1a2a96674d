"""What the base map shows, in world coordinates, held in memory for one edition of the geobase."""

import re
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl
import shapely
from django.contrib.gis.db.models import PointField
from django.contrib.gis.geos import Polygon
from django.db.models import FloatField, Func, QuerySet, Value

from dmap import bulk
from dmap.geobase import shapes
from dmap.geobase.models import Address, Area, Feature, Jurisdiction, Layer, Parcel, Place, Property, Street
from dmap.outputs.basemap import streets
from dmap.outputs.basemap.view import View, metres_per_unit, to_degrees, to_world

# What a context layer's name suggests; the first that fits holds.
THEMES = {
    "other": r"watershed|water ?main|parking",
    "green": r"park|green|forest|wood|garden|cemeter|golf|recreation|open ?space|playground|reserve",
    "water": r"water|river|lake|hydro|stream|creek|pond|canal|harbou?r|\b(ocean|sea|bay)s?\b|coast|reservoir",
    "rail": r"\brail|\btrain|\btram|subway|\bmetro\b|transit",
    "road": r"road|street|highway|freeway|motorway|expressway|interstate",
    "building": r"building|footprint|structure",
}
LONGEST_NAME = 48


class Things:
    """Shapes with names, found by view."""

    def __init__(self, given: np.ndarray, names: np.ndarray | None = None) -> None:
        self.shapes = given
        self.names = np.full(len(given), "") if names is None else names
        self._tree = shapely.STRtree(given)

    @classmethod
    def read(cls, rows: QuerySet[Any], name: str = "name") -> "Things":
        frame = shapes.read(rows.filter(shape__isnull=False), **{name: pl.String})
        given = shapely.make_valid(shapely.transform(shapes.of(frame), to_world))
        return cls(given, np.array([readable(text or "") for text in frame[name]], object))

    def __len__(self) -> int:
        return len(self.shapes)

    def near(self, view: View, margin: float = 0) -> np.ndarray:
        return np.sort(self._tree.query(shapely.box(*view.box(margin))))

    def cut(self, view: View, margin: float = 8) -> np.ndarray:
        """The shapes in the view's pixels, cut off beyond the reach of the widest line."""
        near = shapely.intersection(self.shapes[self.near(view, margin)], shapely.box(*view.box(margin)))
        return shapely.transform(near, view.pixels)


class Scene:
    """Each part is read when first drawn."""

    @cached_property
    def jurisdiction(self) -> Things:
        return Things.read(Jurisdiction.objects.all(), "origin")

    @cached_property
    def streets(self) -> dict[int, Things]:
        """By rank, lowest first."""
        read = Things.read(Street.objects.all())
        is_area = shapely.get_dimensions(read.shapes) == 2
        segments, owner = shapely.get_parts(read.shapes[~is_area], return_index=True)
        is_line = (shapely.get_type_id(segments) == shapely.GeometryType.LINESTRING) & (shapely.length(segments) > 0)
        if not is_line.any():
            return {}
        lines, names = streets.joined(segments[is_line], read.names[~is_area][owner[is_line]])
        metres = metres_per_unit(float(np.median(shapely.bounds(lines)[:, 1])))
        ranks = streets.ranks(shapely.transform(lines, lambda world: world * metres), names)
        return {rank: Things(lines[ranks == rank], names[ranks == rank]) for rank in range(streets.MAJOR + 1)}

    @cached_property
    def context(self) -> dict[str, Things]:
        """By theme."""
        layers = Layer.objects.filter(kind="context")
        return {
            theme: Things.read(Feature.objects.filter(layer__in=[one for one in layers if theme_of(one.name) == theme]))
            for theme in THEMES
        }

    @cached_property
    def places(self) -> Things:
        return Things.read(Place.objects.all())

    @cached_property
    def areas(self) -> Things:
        return Things.read(Area.objects.filter(share_inside__gt=0))

    @cached_property
    def neighbourhoods(self) -> Things:
        return Things.read(Area.objects.filter(layer__name__iregex="neighbou?rhood", share_inside__gt=0))

    @cached_property
    def has_parcels(self) -> bool:
        return Parcel.objects.filter(shape__isnull=False).exists()

    def parcels(self, view: View) -> Things:
        """From the database's index, since a city has too many to hold."""
        corners = to_degrees(np.array(view.box(4)))
        box = Polygon.from_bbox((*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()))
        box.srid = 4326
        return Things.read(Parcel.objects.filter(shape__bboverlaps=box).annotate(blank=Value("")), "blank")

    @cached_property
    def _doors(self) -> pl.DataFrame:
        """Each house number, from the first layer that has any."""
        for model in (Address, Parcel, Property):
            rows = model.objects.filter(shape__isnull=False, address__isnull=False)
            frame = _numbered_points(rows)
            if len(frame):
                break
        world = to_world(frame.select("lon", "lat").to_numpy())
        return pl.DataFrame({"x": world[:, 0], "y": world[:, 1], "number": frame["number"]}).sort("x", "y", "number")

    def doors(self, view: View, margin: float = 0) -> tuple[np.ndarray, pl.Series]:
        """The pixels and the numbers of the houses in view."""
        left, top, right, bottom = view.box(margin)
        first, last = np.searchsorted(self._doors["x"].to_numpy(), [left, right])
        inside = self._doors[int(first) : int(last)].filter(pl.col("y").is_between(top, bottom))
        return view.pixels(inside.select("x", "y").to_numpy()), inside["number"]


def _numbered_points(rows: QuerySet[Any]) -> pl.DataFrame:
    point = Func("shape", function="ST_PointOnSurface", output_field=PointField())
    lon, lat = (Func(point, function=axis, output_field=FloatField()) for axis in ("ST_X", "ST_Y"))
    frame = bulk.read(
        rows.values_list("address", lon, lat), {"address": pl.String, "lon": pl.Float64, "lat": pl.Float64}
    )
    number = pl.col("address").str.extract(r"^\s*(\d{1,7})(?:[A-Za-z]?\s|-)")
    return frame.select("lon", "lat", number=number.fill_null("")).drop_nulls().unique()


@lru_cache(maxsize=1)
def of(edition: str) -> Scene:
    return Scene()


def theme_of(layer_name: str) -> str:
    words = re.sub(r"[_-]", " ", layer_name.lower())
    return next((theme for theme, pattern in THEMES.items() if re.search(pattern, words)), "other")


@lru_cache(maxsize=4096)
def readable(name: str) -> str:
    """W 58TH ST reads as W 58th St. A name that has small letters is left as its owner wrote it."""
    name = " ".join(name.split())
    if name.isupper():
        name = re.sub(r"[\w']+", lambda word: _capitalised(word[0]), name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _capitalised(word: str) -> str:
    if word in ("NE", "NW", "SE", "SW", "US", "II", "III"):
        return word
    return re.sub(r"^(Mc|O')\w", lambda start: start[1] + start[0][-1].upper(), word.capitalize())
