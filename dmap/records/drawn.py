"""The shape that a Selection's `within` stands for: a polygon, a radius around a point, or a corridor along a line."""

import hashlib
import re

import numpy as np
import shapely
from django.core.cache import cache
from django.db.models import Q
from rapidfuzz import fuzz, process, utils
from shapely.geometry.base import BaseGeometry

from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.geobase.models import Street

LONGEST_M = 50_000
LONGEST_LINE = 5  # degrees
MOST_CROSSINGS = 100  # mending a shape takes far longer with each: 5,000 take seconds
_NEAR = re.compile(r"(\d[\d.]*\s*[a-z]+)\s+of\s+(.+)", re.IGNORECASE | re.DOTALL)
_WKT = re.compile(r"(POINT|LINESTRING)\s*[Z(]", re.IGNORECASE)


def shape(text: str) -> BaseGeometry:
    """In longitude and latitude."""
    if not (near := _NEAR.fullmatch(text)):
        return shapely.make_valid(_read(text, ("POLYGON", "MULTIPOLYGON")))
    metres, agency = projection.parse_length(near[1]), Agency.current()
    if not 1 <= metres <= LONGEST_M:
        raise Refusal(f'"{near[1]}" is not a distance from 1 m to {LONGEST_M // 1000} km.')
    key = f"drawn:{agency.revisions}:{hashlib.sha256(text.encode()).hexdigest()}"
    if (found := cache.get(key)) is None:
        centre = _read(near[2], ("POINT", "LINESTRING")) if _WKT.match(near[2]) else _street(near[2])
        local = projection.local(agency)
        (projected,) = local.shapes_to_metres(np.array([shapely.segmentize(centre, 0.01)]))
        if not np.abs(shapely.get_coordinates(projected)).max() < 2e6:
            raise Refusal("The drawn shape is far from the jurisdiction. Give longitude first, and then latitude.")
        # With 128 sides, a circle falls short of its radius by at most 0.03%.
        (found,) = local.shapes_to_degrees(np.array([projected.buffer(metres, quad_segs=32)]))
        cache.set(key, found, 86400)
    return found


def said(text: str) -> str:
    if not (near := _NEAR.fullmatch(text)):
        return "inside a drawn shape"
    kind = _WKT.match(near[2])
    what = near[2] if not kind else "a point" if kind[1].upper() == "POINT" else "a drawn line"
    return f"within {re.sub(r'(?i)([0-9])([a-z])', lambda unit: f'{unit[1]} {unit[2]}', near[1])} of {what}"


def _read(wkt: str, kinds: tuple[str, ...]) -> BaseGeometry:
    is_flat = wkt.upper().startswith(kinds)  # a collection could nest without end
    given = shapely.from_wkt(wkt, on_invalid="ignore") if is_flat else None
    if given is None or given.is_empty or not (np.abs(shapely.get_coordinates(given)) <= 180).all():
        raise Refusal(
            "The drawn shape is not a polygon. Give it as WKT, in longitude and latitude, or give a distance: "
            '"500ft of POINT(-87.9 43.0)", "200ft of LINESTRING(...)" or "200ft of MAIN ST".'
        )
    if given.length > LONGEST_LINE and "POINT" in kinds:
        raise Refusal(f"The drawn line is over {LONGEST_LINE} degrees long. Draw it within the jurisdiction.")
    if _is_tangled(given):
        raise Refusal(f"The drawn shape crosses itself over {MOST_CROSSINGS} times. Draw a simpler one.")
    return shapely.force_2d(given)


def _is_tangled(given: BaseGeometry) -> bool:
    is_area = shapely.get_dimensions(given) == 2
    if given.is_valid if is_area else given.is_simple:
        return False
    lines = shapely.get_rings(shapely.get_parts(given)) if is_area else given
    corners, line = shapely.get_coordinates(lines, return_index=True)
    is_side = (line[:-1] == line[1:]) & (corners[:-1] != corners[1:]).any(axis=1)
    sides = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)[is_side])
    tree, meetings = shapely.STRtree(sides), 0
    for side in sides:
        meetings += max(len(tree.query(side, "intersects")) - 3, 0)  # itself and its two neighbours
        if meetings > 2 * MOST_CROSSINGS:
            return True
    return False


def _street(name: str) -> BaseGeometry:
    name = " ".join(name.split())
    segments = shapes.of(shapes.read(Street.objects.filter(Q(name__iexact=name) | Q(alias__iexact=name))))
    if not len(segments):
        nearest = ", ".join(street_names(name, 5))
        remedy = f"The nearest names are: {nearest}." if nearest else "Import streets, or draw a line."
        raise Refusal(f'No street is named "{name}". {remedy}')
    return shapely.GeometryCollection(list(segments))


def street_names(like: str, most: int) -> list[str]:
    """As the street layer writes them, the most alike first."""
    names = list(Street.objects.exclude(name=None).order_by("name").values_list("name", flat=True).distinct())
    alike = process.extract(like[:100], names, scorer=fuzz.ratio, processor=utils.default_process, limit=most)
    holding = sorted((str(name) for name in names if like.casefold() in str(name).casefold()), key=len)
    return list(dict.fromkeys([*holding, *(str(name) for name, _, _ in alike)]))[:most]
