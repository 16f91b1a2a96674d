"""A printed map: a description's marks on the base map, with all that lets it stand alone."""

import math

import numpy as np
import shapely
from matplotlib.path import Path

from dmap.agency.models import Agency
from dmap.agency.projection import METRES_IN
from dmap.outputs import tiles
from dmap.outputs.basemap import drawing, names, scene
from dmap.outputs.basemap.canvas import Canvas, disc, line_path, outline, parts, polygon_path, rectangle, stamps, wrap
from dmap.outputs.basemap.view import View, metres_per_unit, to_world
from dmap.outputs.maps import Bounds, Key, Map, Mark

WIDTH, MARGIN, LEGEND_WIDTH, DENSITY = 1000, 28, 190, 2
INK, MUTED, RULE, PAPER, WARNING = "#1b2230", "#566072", "#c3c8d1", "#ffffff", "#7a4d00"
INVENTED = "Demo: this city and everything in it are invented."
WORLD = (-170.0, -60.0, 170.0, 75.0)
# Corners, in radii. paint.js has the same shapes.
CORNERS = {
    "square": [(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    "diamond": [(0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)],
    "triangle": [(0, -1.65), (1.5, 0.8), (-1.5, 0.8)],
}


def png(description: Map) -> bytes:
    agency = Agency.current()
    edition = tiles.Edition.of(agency)
    inner = WIDTH - 2 * MARGIN
    view = frame(
        description.bounds or edition.bounds or WORLD, inner - (LEGEND_WIDTH if description.legend.keys else 0)
    )
    with drawing.LOCK:
        title = wrap(description.title, 21, inner, "bold")
        notes = [line for note in description.notes for line in wrap(note, 12, inner)]
        top = MARGIN + 28 * len(title) + (30 if agency.is_demo or agency.name else 10)
        legend, legend_height = _legend(description)
        bottom = top + max(view.height, legend_height)
        page = Canvas(WIDTH, bottom + 10 + 18 * len(notes) + MARGIN, DENSITY, PAPER)
        for row, line in enumerate(title):
            page.write(line, MARGIN, MARGIN + 12 + 28 * row, 21, INK, style="bold")
        byline = INVENTED if agency.is_demo else agency.name
        page.write(byline, MARGIN, top - 20, 13, WARNING if agency.is_demo else MUTED)
        page.paste(_picture(description, scene.of(edition.name), view, agency), MARGIN, top)
        page.draw(rectangle(MARGIN, top, view.width, view.height), line=RULE)
        if description.legend.keys:
            page.paste(legend, MARGIN + view.width + 1, top)
        for row, line in enumerate(notes):
            page.write(line, MARGIN, bottom + 20 + 18 * row, 12, MUTED)
    return page.png()


def frame(bounds: Bounds, width: int) -> View:
    """As tall as the bounds need, within what suits a page."""
    across, down = np.maximum(np.ptp(to_world(np.array(bounds)), axis=0), 1e-9)
    return View.fitting(bounds, width, round(np.clip(width * down / across, 480, 900)), deepest=18)


def _picture(description: Map, of: scene.Scene, view: View, agency: Agency) -> Canvas:
    palette, keys = drawing.PALETTES["light"], description.legend.keys
    canvas = Canvas(view.width, view.height, DENSITY, palette["outside"])
    drawing.ground(canvas, of, view, palette)
    marks = [mark for layer in description.layers for mark in layer.marks]
    for mark in marks:
        if mark.geometry["type"] != "Point":
            shape = shapely.transform(shapely.geometry.shape(mark.geometry), lambda at: view.pixels(to_world(at)))
            _shape(canvas, polygon_path(parts(shape, 2)), keys[mark.key])
            canvas.draw(line_path(parts(shape, 1)), line=keys[mark.key].colour, width=2)
    if any(key.symbol == "area" for key in keys):
        drawing.street_traces(canvas, of, view, palette)
    drawing.write(canvas, names.place(of, view), palette)
    for mark in marks:
        if mark.geometry["type"] == "Point":
            _point(canvas, view.pixels(to_world(np.array(mark.geometry["coordinates"]))), mark, keys[mark.key])
    _scale_bar(canvas, view, agency.units)
    _north_arrow(canvas, view.width - 26, 22)
    if agency.is_demo:  # on the map itself too, which may be cropped out of its page
        canvas.draw(rectangle(view.width - 104, view.height - 30, 96, 22), "#fdf1d6")
        canvas.write("Invented city", view.width - 56, view.height - 19, 12, WARNING, 0.5)
    return canvas


def _shape(canvas: Canvas, path: Path, key: Key) -> None:
    if key.symbol == "line":
        canvas.draw(path, line=key.colour, width=2)
        return
    if key.symbol == "hatched":
        canvas.draw(path, hatch=key.colour)
    else:
        canvas.draw(path, key.colour, opacity=0.78)
    canvas.draw(path, line=MUTED, width=0.75, opacity=0.6)


def _point(canvas: Canvas, centre: np.ndarray, mark: Mark, key: Key) -> None:
    if key.symbol == "ring":
        canvas.draw(stamps(centre, disc(mark.radius - 1)), PAPER, key.colour, 2.5)
    else:
        shape = outline(np.array(CORNERS[key.symbol]) * mark.radius) if key.symbol in CORNERS else disc(mark.radius)
        canvas.draw(stamps(centre, shape), key.colour, PAPER, 1.25)
    canvas.write(mark.text, centre[0, 0], centre[0, 1], 10.5, INK if key.symbol == "ring" else PAPER, 0.5, "bold")


def _legend(description: Map) -> tuple[Canvas, int]:
    title = wrap(description.legend.title, 13, LEGEND_WIDTH - 20, "bold")
    labels = [wrap(key.label, 12.5, LEGEND_WIDTH - 50) or [""] for key in description.legend.keys]
    height = 18 * len(title) + sum(16 * len(lines) + 8 for lines in labels) + 16
    canvas, y = Canvas(LEGEND_WIDTH, height, DENSITY, PAPER), 10
    for line in title:
        canvas.write(line, 18, y, 13, INK, style="bold")
        y += 18
    y += 6
    for key, lines in zip(description.legend.keys, labels, strict=True):
        if key.symbol in ("area", "hatched"):
            _shape(canvas, rectangle(18, y - 8, 22, 16), key)
        elif key.symbol == "line":
            _shape(canvas, Path([(18, y), (40, y)]), key)
        else:
            _point(canvas, np.array([[29, y]]), Mark({}, 0), key)
        for row, line in enumerate(lines):
            canvas.write(line, 48, y + 16 * row, 12.5, INK)
        y += 16 * len(lines) + 8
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
