"""The look of the base map: quiet greys, so that only the data has strong colour."""

import threading
from collections.abc import Iterable

import numpy as np
import shapely
from django.core.cache import cache
from matplotlib.path import Path
from numpy.typing import NDArray

from dmap.outputs.basemap import names, scene, streets
from dmap.outputs.basemap.canvas import Canvas, disc, line_path, parts, polygon_path, rectangle, stamps
from dmap.outputs.basemap.scene import Scene
from dmap.outputs.basemap.view import TILE, View

# matplotlib's fonts and a scene's lazy parts are for one thread at a time.
LOCK = threading.RLock()
# Names are placed for a whole block of tiles at once and never cross its edge, so neighbouring tiles always agree.
BLOCK = 4 * TILE
BLEED = 18  # pixels drawn around a tile: Agg drops a line whose middle is off the canvas, however wide it is
PARCELS_ZOOM = 16.5
NAMES_S = 30 * 86400

_COLOURS = {  # light, dark
    "outside": ("#e9ebee", "#14181f"),
    "land": ("#f4f4f1", "#1d222b"),
    "boundary": ("#a9adc0", "#596178"),
    "other": ("#e9e9e6", "#232933"),
    "other_edge": ("#d9dad8", "#303845"),
    "green": ("#d9e9d3", "#1e2f2a"),
    "water": ("#bcd6e6", "#15293d"),
    "building": ("#e4e3df", "#282e39"),
    "grounds": ("#efe9db", "#2a2a2e"),
    "parcel": ("#e0e0dc", "#2b323d"),
    "rail": ("#c6c8cc", "#414957"),
    "thin_street": ("#dedfdd", "#2a313c"),
    "street": ("#ffffff", "#2e3642"),
    "casing": ("#dedfdd", "#1d222b"),
    "major": ("#ffffff", "#3d4655"),
    "major_casing": ("#cbcdd0", "#171b22"),
    "halo": ("#fbfbfa", "#1d222b"),
    "street_name": ("#4d5563", "#b4bdcb"),
    "minor_name": ("#646c79", "#98a2b2"),
    "district": ("#687086", "#8f99ad"),
    "place": ("#7a6644", "#bcab8a"),
    "green_name": ("#47703f", "#7fae8b"),
    "water_name": ("#39648a", "#7aa5cc"),
    "number": ("#737a85", "#858f9f"),
}
PALETTES = {
    style: {name: pair[side] for name, pair in _COLOURS.items()} for side, style in enumerate(("light", "dark"))
}
_ZOOMS = (10, 12, 13, 14, 15, 16, 17, 18, 19)
_WIDTHS = {
    streets.MINOR: (0, 0.4, 0.6, 1.0, 2.4, 4.5, 8, 13, 22),
    streets.SECONDARY: (0.3, 0.8, 1.6, 2.6, 4.0, 6.5, 10, 15, 25),
    streets.MAJOR: (0.9, 1.8, 2.6, 3.8, 5.5, 8.5, 13, 19, 30),
}


def tile(edition: str, style: str, density: int, zoom: float, x: int, y: int) -> bytes:
    scheme, _, names_only = style.partition("-")
    size, palette = TILE + 2 * BLEED, PALETTES[scheme]
    view = View(zoom, x * TILE - BLEED, y * TILE - BLEED, size, size)
    canvas = Canvas(size, size, density, None if names_only else palette["outside"])
    corner = np.array([x * TILE % BLOCK, y * TILE % BLOCK]) - BLEED
    with LOCK:
        if names_only:
            street_traces(canvas, scene.of(edition), view, palette)
        else:
            ground(canvas, scene.of(edition), view, palette)
        placed, boxes = _block(edition, zoom, x * TILE // BLOCK, y * TILE // BLOCK)
        touching = (boxes[:, 1] > corner).all(axis=1) & (boxes[:, 0] < corner + size).all(axis=1)
        write(canvas, (placed[index] for index in np.flatnonzero(touching)), palette, corner)
    return canvas.png(effort=3, trim=BLEED)


def _block(edition: str, zoom: float, x: int, y: int) -> tuple[list[names.Name], NDArray]:
    """Its names, each with a box around it. Placing them costs several tiles, so all processes share the result."""
    key = f"names:{edition}:{zoom}:{x}:{y}"
    if (found := cache.get(key)) is None:
        placed = names.place(scene.of(edition), View(zoom, x * BLOCK, y * BLOCK, BLOCK, BLOCK))
        boxes = np.reshape([name.curve[0] + [[-name.reach()], [name.reach()]] for name in placed], (-1, 2, 2))
        cache.set(key, found := (placed, boxes), NAMES_S)
    return found


def write(canvas: Canvas, placed: Iterable[names.Name], palette: dict[str, str], corner: NDArray | int = 0) -> None:
    for name in placed:
        vertices, codes = name.outline()
        path = Path(vertices - corner, codes)
        if name.ink != "number":
            canvas.draw(path, line=palette["halo"], width=2.3, opacity=0.9)
        canvas.draw(path, palette[name.ink])


def ground(canvas: Canvas, of: Scene, view: View, palette: dict[str, str]) -> None:
    """Everything but the names, on a canvas of the colour "outside"."""

    def draw(shapes: NDArray, fill: str = "", edge: str = "", line: str = "", width: float = 0.8) -> None:
        canvas.draw(polygon_path(parts(shapes, 2)), palette.get(fill), palette.get(edge), width)
        if line:
            canvas.draw(line_path(parts(shapes, 1)), line=palette[line], width=width)

    context = {theme: things.cut(view) for theme, things in of.context.items()}
    jurisdiction, zoom = of.jurisdiction.cut(view), view.zoom
    draw(jurisdiction, "land")
    draw(context["other"], "other", "other_edge", "other_edge")
    draw(context["green"], "green", line="green", width=1.5)
    if zoom >= 14:
        draw(of.places.cut(view), "grounds")
        draw(context["building"], "building")
    if of.has_parcels and zoom >= (PARCELS_ZOOM if of.streets else 15):
        draw(of.parcels(view).cut(view), edge="parcel")
    elif not of.streets:
        _doors(canvas, of, view, palette)
    draw(context["water"], "water", line="water", width=float(np.interp(zoom, [11, 18], [0.8, 4])))
    if not of.streets:
        draw(of.areas.cut(view), edge="rail")
    draw(context["rail"], "other", line="rail", width=float(np.interp(zoom, [11, 18], [0.6, 2])))
    draw(context["road"], "street")
    _streets(canvas, of, view, palette, parts(context["road"], 1))
    if zoom >= 15:
        spots = np.concatenate([parts(shapes, 0) for shapes in context.values()])
        canvas.draw(stamps(shapely.get_coordinates(spots), disc(2)), palette["rail"])
    draw(jurisdiction, edge="boundary", width=1.1)


def _streets(canvas: Canvas, of: Scene, view: View, palette: dict[str, str], roads: NDArray) -> None:
    """Every casing goes under every street, so that crossings are open."""
    lines = {rank: parts(things.cut(view), 1) for rank, things in of.streets.items()}
    lines[streets.MINOR] = np.concatenate([lines.get(streets.MINOR, roads[:0]), roads])
    wide = []
    for rank, of_rank in lines.items():
        width = float(np.interp(view.zoom, _ZOOMS, _WIDTHS[rank]))
        if width >= 1.5:
            wide.append((line_path(of_rank), width, rank == streets.MAJOR))
        elif width:
            canvas.draw(
                line_path(of_rank), line=palette["rail" if rank == streets.MAJOR else "thin_street"], width=width
            )
    for path, width, is_major in wide:
        canvas.draw(path, line=palette["major_casing" if is_major else "casing"], width=width + 1.4)
    for path, width, is_major in wide:
        canvas.draw(path, line=palette["major" if is_major else "street"], width=width)


def street_traces(canvas: Canvas, of: Scene, view: View, palette: dict[str, str]) -> None:
    """Shading hides the streets, so they are traced faintly over it for their names to lie on."""
    for rank, things in of.streets.items():
        if (width := float(np.interp(view.zoom, _ZOOMS, _WIDTHS[rank]))) >= 1.5:
            canvas.draw(line_path(parts(things.cut(view), 1)), line=palette["halo"], width=width * 0.6, opacity=0.3)


def _doors(canvas: Canvas, of: Scene, view: View, palette: dict[str, str]) -> None:
    """Without streets, the rows of houses show where they run."""
    if 11 <= view.zoom < names.NUMBERS_ZOOM:
        centres = np.unique((of.doors(view, 8)[0] * 2).round() / 2, axis=0)
        half = float(np.interp(view.zoom, [11, 14, 17], [0.3, 0.8, 3]))
        canvas.draw(stamps(centres, rectangle(-half, -half, 2 * half, 2 * half)), palette["other_edge"])
