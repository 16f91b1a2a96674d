import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely
from django.db import connections
from django.template.loader import render_to_string
from matplotlib.path import Path
from PIL import Image
from pyproj import Geod

from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.geobase.models import Area, Jurisdiction, Layer, Street
from dmap.outputs import map_drawing, maps, tiles
from dmap.outputs.basemap import drawing, names, scene, sheet, streets
from dmap.outputs.basemap.canvas import Canvas
from dmap.outputs.basemap.view import View, to_degrees, to_world


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def share_of(picture, colour):
    return (np.abs(picture - list(bytes.fromhex(colour[1:]))).max(axis=2) <= 1).mean()


def edition():
    return tiles.Edition.of(Agency.current())


def middle_tile(zoom):
    return (to_world(Jurisdiction.bounds()).mean(axis=0) * 2**zoom // 256).astype(int).tolist()


def block(zoom):
    x, y = middle_tile(zoom)
    return View(zoom, x // 4 * 1024, y // 4 * 1024, 1024, 1024)


def test_a_choropleth_has_one_zero_class_and_one_for_no_data_and_survives_json(demo):
    layer = Layer.of_areas("tracts")
    areas = sorted(Area.objects.filter(layer=layer).values_list("name", flat=True))
    described = maps.choropleth("m", "Title", layer, dict(zip(areas, [0, 0, 1, 9, None], strict=False)), unit="Calls")
    assert [key.label for key in described.legend.keys] == ["0", "1 to 4", "5 to 9", "No data"]
    assert [mark.key for mark in described.layers[0].marks] == [0, 0, 1, 2] + [3] * (len(areas) - 4)
    assert maps.Map.from_json(json.loads(json.dumps(described.to_json(), allow_nan=False))) == described


def test_an_unlocated_point_is_not_drawn_and_text_stays_text():
    given = [maps.Point(None, None), maps.Point(np.nan, 43), maps.Point(-88, 43, "</script><b>", "Candidate")]
    described = maps.points("m", "<i>", given)
    assert [mark.geometry["coordinates"] for mark in described.layers[0].marks] == [[-88, 43]]
    assert described.bounds == (-88.0015, 42.9985, -87.9985, 43.0015)
    page = render_to_string("outputs/map.html", {"map": described})
    assert "<b>" not in page and "<i>" not in page


def test_a_printed_point_is_where_it_belongs(db):
    bounds, key = (-88.02, 42.99, -87.98, 43.01), maps.Key("Here", "circle", "#ff00ff")
    described = maps.points("m", r"$\frac$ " + "x" * 200, [maps.Point(-88.01, 43.005, kind=key)], bounds=bounds)
    view = map_drawing.view_of(bounds)
    rows, columns = np.nonzero((pixels(map_drawing.png(described))[:, : 2 * 782] == (255, 0, 255)).all(axis=2))
    # A quarter of the way across bounds that fill 94% of a frame 754 wide, inside a margin of 28, at twice the size.
    assert columns.mean() == pytest.approx(2 * (28 + 754 * (0.03 + 0.94 / 4)), abs=1)
    assert rows.mean() - rows.min() == pytest.approx(10, abs=1.5)
    assert view.pixels(to_world([-88.01, 43.005]))[0, 1] < view.height / 2  # north is up


def test_a_printed_demo_map_says_that_it_is_invented(demo):
    described = maps.Map("m", "Title").with_outline("Limits", shapely.box(*Jurisdiction.bounds()))
    assert share_of(pixels(map_drawing.png(described)), sheet.WARNING) > 0
    Agency.objects.update(is_demo=False)
    assert share_of(pixels(map_drawing.png(replace(described, notes=("A note.",)))), sheet.WARNING) == 0


@pytest.mark.parametrize(("units", "words", "metres"), [("feet", "2,000 ft", 609.6), ("metres", "500 m", 500)])
def test_the_scale_bar_agrees_with_the_geodesic(units, words, metres):
    view = View.fitting((-88.03, 42.99, -87.97, 43.01), 900, 600, 18)
    length, said = sheet.scale(view, units)
    ends = to_degrees(np.array([[view.left + run, view.top + 300] for run in (0, length)]) / 2**view.zoom)
    assert (said, Geod(ellps="WGS84").line_length(*ends.T)) == (words, pytest.approx(metres, rel=1e-4))


@pytest.mark.parametrize("zoom", [14, 15.5, 18])
def test_names_neither_collide_nor_cross_the_edge(demo, zoom):
    placed = names.place(scene.of(edition().name), block(zoom))
    inks = [shapely.multipoints(points[codes != Path.CLOSEPOLY]) for points, codes in map(names.Name.outline, placed)]
    assert len(placed) >= 3
    assert shapely.box(0, 0, 1024, 1024).contains(shapely.union_all(inks))
    assert all(
        one.distance(other) > 1 for one, other in combinations(inks, 2) if one.envelope.distance(other.envelope) < 2
    )
    assert ("number" in {name.ink for name in placed}) == (zoom == 18)


@pytest.mark.parametrize("zoom", [15, 18])
def test_tiles_join_into_the_picture_that_print_draws(demo, zoom):
    view, now, palette = block(zoom), edition(), drawing.PALETTES["light"]
    whole = Canvas(1024, 1024, 1, palette["outside"])
    drawing.ground(whole, scene.of(now.name), view, palette)
    drawing.write(whole, names.place(scene.of(now.name), view), palette)

    def one(number):
        try:
            return pixels(
                tiles.png(now, "light", 1, zoom, view.left // 256 + number % 4, view.top // 256 + number // 4)
            )
        finally:
            connections.close_all()

    with ThreadPoolExecutor(8) as threads:
        pieces = list(threads.map(one, range(16)))
    joined = np.vstack([np.hstack(pieces[row : row + 4]) for row in range(0, 16, 4)])
    assert share_of(joined, palette["street"]) > 0.005
    assert np.abs(joined - pixels(whole.png()))[18:-18, 18:-18].max() < 24


def test_a_browser_may_keep_a_tile_only_until_the_geobase_changes(demo, client_as):
    client, (x, y) = client_as("officer"), middle_tile(15)
    address = f"/tiles/{edition().name}/dark/2/15/{x}/{y}.png"
    before = client.get(address)
    assert "immutable" in before["Cache-Control"]
    assert pixels(before.content).shape == (512, 512, 3)
    with revisions.writing():
        Street.objects.all().delete()
        revisions.raise_geobase()
    after = client.get(address)
    assert after["Cache-Control"] == "no-store"
    street = drawing.PALETTES["dark"]["major"]
    assert share_of(pixels(after.content), street) < share_of(pixels(before.content), street) / 5
    assert len(np.unique(pixels(after.content))) > 10  # the other layers are still drawn


def test_with_no_geobase_the_ground_is_plain(db, client_as):
    client = client_as("officer")
    for zoom in (0, 12.5, 19):
        assert share_of(pixels(client.get(f"/tiles/any/light/1/{zoom}/0/0.png").content), "#e9ebee") == 1
    for wrong in ("light/1/20/0/0", "light/9/3/0/0", "pink/1/3/0/0", "light/1/3/8/0"):
        assert client.get(f"/tiles/any/{wrong}.png").status_code == 404


def test_the_streets_that_cross_the_river_are_major():
    """Thirty parallel streets, of which every tenth has a bridge and the rest stop at the banks."""
    segments = [(f"{x} St", [(x * 100, 0), (x * 100, 1400)]) for x in range(30)]
    segments += [(f"{x} St", [(x * 100, 1400 if x % 10 == 0 else 1600), (x * 100, 3000)]) for x in range(30)]
    lines, called = streets.joined(shapely.linestrings([at for _, at in segments]), np.array([n for n, _ in segments]))
    assert set(called[streets.ranks(lines, called) == streets.MAJOR]) == {"0 St", "10 St", "20 St"}


def test_a_layer_is_styled_by_what_its_name_suggests():
    themes = {"Lakes_2020": "water", "parks": "green", "Parking lots": "other", "Railroads": "rail", "trails": "other"}
    assert {name: scene.theme_of(name) for name in themes} == themes


def test_capitals_are_made_readable():
    assert scene.readable("NW 58TH & MCKINLEY  O'BRIEN'S") == "NW 58th & McKinley O'Brien's"


def test_the_site_starts_without_matplotlib():
    script = "import sys, dmap.wsgi, dmap.urls, dmap.outputs.map_drawing; sys.exit('matplotlib' in sys.modules)"
    environ = {"DJANGO_SETTINGS_MODULE": "dmap.settings"}
    assert subprocess.run([sys.executable, "-c", script], env=environ).returncode == 0
