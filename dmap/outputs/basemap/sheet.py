"""A printed map: a description's marks on the base map, with all that lets it stand alone."""

import math
from functools import lru_cache

import numpy as np
import shapely
from matplotlib.path import Path

from dmap.agency.models import Agency
from dmap.agency.projection import METRES_IN
from dmap.outputs import tiles
from dmap.outputs.basemap import drawing, names, scene
from dmap.outputs.basemap.canvas import (
    Canvas,
    disc,
    line_path,
    outline,
    parts,
    polygon_path,
    rectangle,
    stamps,
    wrap,
)
from dmap.outputs.basemap.view import View, metres_per_unit, to_world
from dmap.outputs.map_description import Map, MapLayer, Mark
from dmap.outputs.map_drawing import DENSITY, GUTTER, LEGEND_WIDTH, MARGIN, WIDTH, view_of
from dmap.outputs.map_keys import CORNERS, FILLS, STROKES, Key
from dmap.phrases import INVENTED

LIGHT = drawing.PALETTES["light"] | {"text": "#1b2230"}
INK, MUTED, RULE, PAPER, WARNING = "#1b2230", "#566072", "#c3c8d1", "#ffffff", "#7a4d00"


def png(description: Map, density: int = DENSITY) -> bytes:
    agency = Agency.current()
    edition = tiles.Edition.of(agency)
    inner, panels = WIDTH - 2 * MARGIN, description.panels
    view = view_of(description.bounds or edition.bounds, len(panels), bool(description.legend.keys))
    with drawing.LOCK:
        title = wrap(description.title, 21, inner, "bold")
        notes = [line for note in description.notes for line in wrap(note, 12, inner)]
        byline = INVENTED if agency.is_demo else agency.name if title else ""  # untitled, it is part of a document
        under_title = MARGIN + 28 * len(title)
        top = under_title + (30 if byline else 10) + (24 if panels[0] else 0)
        legend, legend_height = _legend(description, density)
        bottom = top + max(view.height, legend_height)
        page = Canvas(WIDTH, bottom + 10 + 18 * len(notes) + MARGIN, density, PAPER)
        for row, line in enumerate(title):
            page.write(line, MARGIN, MARGIN + 12 + 28 * row, 21, INK, style="bold")
        page.write(byline, MARGIN, under_title + 10, 13, WARNING if agency.is_demo else MUTED)
        for number, panel in enumerate(panels):
            left = MARGIN + number * (view.width + GUTTER)
            page.write(panel, left, top - 13, 13, INK, style="bold")
            page.paste(_picture(description, panel, edition.name, view, agency, density), left, top)
            page.draw(rectangle(left, top, view.width, view.height), line=RULE)
        if description.legend.keys:
            page.paste(legend, WIDTH - MARGIN - LEGEND_WIDTH + 1, top)
        for row, line in enumerate(notes):
            page.write(line, MARGIN, bottom + 20 + 18 * row, 12, MUTED)
    return page.png(effort=2)


@lru_cache(maxsize=2)
def _ground(edition: str, view: View, density: int) -> tuple[Canvas, list[names.Name]]:
    """Kept, since the maps of a report often share a frame."""
    canvas = Canvas(view.width, view.height, density, LIGHT["outside"])
    drawing.ground(canvas, scene.of(edition), view, LIGHT)
    return canvas, names.place(scene.of(edition), view)


def _picture(description: Map, panel: str, edition: str, view: View, agency: Agency, density: int) -> Canvas:
    keys = description.legend.keys
    ground, placed = _ground(edition, view, density)
    canvas = ground.copy()
    layers = [layer for layer in description.layers if layer.panel in ("", panel)]
    for layer in layers:
        marks = [mark for mark in layer.marks if mark.geometry["type"] != "Point"]
        if len(marks) > 50 and all("packed" in mark.geometry for mark in marks):
            marks = list(MapLayer("", tuple(marks)).by_key().marks)
        for mark in marks:
            shape, key = shapely.transform(mark.shape, lambda at: view.pixels(to_world(at))), keys[mark.key]
            _shape(canvas, polygon_path(parts(shape, 2)), key)
            _line(canvas, line_path(parts(shape, 1)), key)
    if any(key.symbol in ("area", "shade") for key in keys):
        drawing.street_traces(canvas, scene.of(edition), view, LIGHT)
    drawing.write(canvas, placed, LIGHT)
    for mark in (mark for layer in layers for mark in layer.marks if mark.geometry["type"] == "Point"):
        _point(canvas, view.pixels(to_world(np.array(mark.geometry["coordinates"]))), mark, keys[mark.key])
    _scale_bar(canvas, view, agency.units)
    _north_arrow(canvas, view.width - 26, 22)
    if agency.is_demo:  # on the map itself too, which may be cropped out of its page
        canvas.draw(rectangle(view.width - 104, view.height - 30, 96, 22), "#fdf1d6")
        canvas.write("Invented city", view.width - 56, view.height - 19, 12, WARNING, 0.5)
    return canvas


def _shape(canvas: Canvas, path: Path, key: Key) -> None:
    if key.symbol == "hatched":
        canvas.draw(path, hatch=key.colour)
    elif key.symbol in FILLS:
        canvas.draw(path, key.colour, opacity=0.18 if key.symbol == "zone" else 0.78)
    if key.symbol in ("area", "hatched"):
        canvas.draw(path, line=MUTED, width=0.75, opacity=0.6)
    elif key.symbol != "shade":
        _line(canvas, path, key)


def _line(canvas: Canvas, path: Path, key: Key) -> None:
    canvas.draw(path, line=key.colour, width=key.size or 2, dashed=key.symbol == "dashed")


def _point(canvas: Canvas, centre: np.ndarray, mark: Mark, key: Key) -> None:
    if key.symbol in (*FILLS, *STROKES):
        drawing.write(canvas, [names.Name([mark.text], "text", 12, "bold", np.reshape(centre, (1, 2)))], LIGHT)
        return
    if key.symbol == "ring":
        canvas.draw(stamps(centre, disc(mark.radius - 1)), PAPER, key.colour, 2.5)
    else:
        shape = outline(np.array(CORNERS[key.symbol]) * mark.radius) if key.symbol in CORNERS else disc(mark.radius)
        canvas.draw(stamps(centre, shape), key.colour, PAPER, 1.25)
    canvas.write(mark.text, centre[0, 0], centre[0, 1], 10.5, INK if key.symbol == "ring" else PAPER, 0.5, "bold")


def _legend(description: Map, density: int) -> tuple[Canvas, int]:
    keys, title = description.legend.keys, wrap(description.legend.title, 13, LEGEND_WIDTH - 20, "bold")
    radii = [0 if key.symbol in STROKES else key.size for key in keys]
    middle = 18 + max(11, *radii, 0)
    labels = [wrap(key.label, 12.5, LEGEND_WIDTH - 2 * middle + 8) or [""] for key in keys]
    spare = [max(math.ceil(radius) - 10, 0) for radius in radii]
    height = 18 * len(title) + sum(16 * len(lines) + 8 for lines in labels) + 2 * sum(spare) + 16
    canvas, y = Canvas(LEGEND_WIDTH, height, density, PAPER), 10
    for line in title:
        canvas.write(line, 18, y, 13, INK, style="bold")
        y += 18
    y += 6
    for key, lines, room in zip(keys, labels, spare, strict=True):
        y += room
        if key.symbol in FILLS:
            _shape(canvas, rectangle(middle - 11, y - 8, 22, 16), key)
        elif key.symbol in STROKES:
            _line(canvas, Path([(middle - 10, y), (middle + 10, y)]), key)
        else:
            _point(canvas, np.array([[middle, y]]), Mark({}, 0, radius=key.size or 6), key)
        for row, line in enumerate(lines):
            canvas.write(line, 2 * middle - 10, y + 16 * row, 12.5, INK)
        y += 16 * len(lines) + 8 + room
    return canvas, height


def scale(view: View, units: str, longest: float = 150) -> tuple[float, str]:
    """The pixels and the words of the longest round distance that fits, true at the middle of the view."""
    metres_per_pixel = metres_per_unit((view.top + view.height / 2) / 2**view.zoom) / 2**view.zoom
    small, large = ("ft", "mi") if units == Agency.Units.FEET else ("m", "km")
    unit = large if longest * metres_per_pixel >= METRES_IN[large] else small
    most = longest * metres_per_pixel / METRES_IN[unit]
    power = 10 ** math.floor(math.log10(most))
    length = next(step * power for step in (5, 2, 1) if step * power <= most)
    return length * METRES_IN[unit] / metres_per_pixel, f"{length:,g} {unit}"


def _scale_bar(canvas: Canvas, view: View, units: str) -> None:
    length, words = scale(view, units)
    y = view.height - 15
    canvas.draw(rectangle(8, y - 21, length + 16, 28), PAPER, opacity=0.85)
    canvas.draw(Path([(16, y - 5), (16, y), (16 + length, y), (16 + length, y - 5)]), line=INK, width=1.2)
    canvas.write(words, 16 + length / 2, y - 10, 11.5, INK, 0.5)


def _north_arrow(canvas: Canvas, x: float, y: float) -> None:
    canvas.draw(rectangle(x - 14, y - 12, 28, 48), PAPER, opacity=0.85)
    canvas.write("N", x, y, 12, INK, 0.5, "bold")
    canvas.draw(outline([(x, y + 9), (x + 6, y + 29), (x, y + 24), (x - 6, y + 29)]), INK)
