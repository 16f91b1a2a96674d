"""Expected shapes are planted: a cone, or a few chosen cells."""

import json

import numpy as np
import pytest
import shapely

from dmap.agency.projection import Projection
from dmap.geobase.grid import Grid
from dmap.outputs import map_drawing, map_keys, maps, packing

GRID = Grid(100.0, 15_000.0, 9000.0, np.ones((40, 60)), Projection(-88, 43))


def in_metres(mark):
    return GRID.local.shapes_to_metres(np.array([mark.shape]))[0]


def cone(x_m, y_m):
    x, y = GRID.centres_m(np.arange(40 * 60).reshape(40, 60))
    return (1000 - np.hypot(x - x_m, y - y_m)).clip(0)


def test_packing_is_the_encoded_polyline_format():
    """Google's worked example, whose first axis is latitude."""
    line = shapely.LineString([(38.5, -120.2), (40.7, -120.95), (43.252, -126.453)])
    assert packing.pack([line])[0]["packed"] == "_p~iF~ps|U_ulLnnqC_mqNvxq`@"


@pytest.mark.parametrize("digits", [5, 6])
def test_any_shape_survives_packing(digits):
    dice = np.random.default_rng(digits)
    clouds = [shapely.multipoints(dice.uniform(-1, 1, (5, 2)) + dice.uniform(-178, 178, 2)) for _ in range(40)]
    polygons = shapely.difference(shapely.buffer(clouds, 0.3), shapely.buffer(clouds, 0.1))
    given = dice.permutation(np.r_[polygons, shapely.boundary(polygons), [shapely.Polygon()]])
    for shape, packed in zip(given, packing.pack(given, digits), strict=True):
        back = packing.unpack(json.loads(json.dumps(packed)))
        assert shapely.get_coordinates(back) == pytest.approx(shapely.get_coordinates(shape), abs=0.51 / 10**digits)
        assert back.area == pytest.approx(shape.area, rel=1e-3)


def test_a_cone_gives_rings_of_the_right_size_in_the_right_place():
    described = maps.surface("m", "Title", GRID, cone(17_000, 10_500), unit="Calls", breaks=[200, 500])
    assert [key.label for key in described.legend.keys] == ["200 to 500", "500 or more"]
    ring, top = map(in_metres, described.layers[0].marks)
    assert (ring.area, top.area) == pytest.approx((np.pi * (800**2 - 500**2), np.pi * 500**2), rel=0.02)
    assert top.centroid.coords[0] == pytest.approx((17_000, 10_500), abs=2)


def test_a_change_has_the_same_bands_each_way_and_a_flat_surface_has_none():
    change = cone(17_000, 10_500) - cone(19_500, 11_500)
    described = maps.surface("m", "Title", GRID, change, unit="Change", breaks=[200, 500])
    assert [key.label for key in described.legend.keys] == [
        "-500 or less",
        "-200 to -500",
        "+200 to +500",
        "+500 or more",
    ]
    assert in_metres(described.layers[0].marks[0]).centroid.coords[0] == pytest.approx((19_500, 11_500), abs=2)
    assert maps.surface("m", "Title", GRID, change * np.nan, unit="").layers[0].marks == ()


def test_cells_are_drawn_where_the_grid_has_them():
    values = np.zeros((40, 60))
    values[3, 5], values[3, 6], values[0, 0] = 2, -7, np.nan
    marks = maps.cells("m", "Title", GRID, values, unit="Change", diverging=True).layers[0].marks
    assert [mark.value for mark in marks] == ["+2", "-7"]
    assert in_metres(marks[0]).bounds == pytest.approx((15_500, 9300, 15_600, 9400), abs=1)
    keys = [maps.Key("Hot", "shade"), maps.Key("Cold", "shade")]
    (patch,) = maps.cell_kinds("m", "Title", GRID, np.where(np.abs(values) > 0, 1, -1), keys).layers[0].marks
    assert (patch.label, in_metres(patch).bounds) == ("Cold", pytest.approx((15_500, 9300, 15_700, 9400), abs=1))
    crowded = maps.cells("m", "Title", GRID, np.arange(2400.0).reshape(40, 60) % 3 + 1, unit="Calls")
    assert [in_metres(mark).area for mark in crowded.layers[0].marks] == pytest.approx([800e4] * 3, rel=0.01)


def test_larger_values_get_larger_circles_and_rare_categories_share_a_key():
    given = [maps.Point(-88 + at / 100, 43, str(at), f"Kind {min(at, 9)}") for at in range(12)]
    marks = maps.graduated("m", "Title", given[:4], [40, 0, 2, 9], unit="Calls").layers[0].marks
    assert [mark.label for mark in marks] == ["2", "3", "0"]
    assert marks[0].radius < marks[1].radius < marks[2].radius
    labels = [key.label for key in map_keys.of_categories([f"Kind {at}" for at in range(9)]).values()]
    assert labels == [*(f"Kind {at}" for at in range(7)), "Other", "Other"]


def test_two_panels_share_a_legend_survive_json_and_print(db):
    def dots(*kinds):
        return maps.points("m", "", [maps.Point(-88, 43, kind=kind) for kind in kinds])

    pair = maps.side_by_side("Title", {"Before": dots("block"), "After": dots("address", "block")})
    for look in ("line", "dashed", "zone"):
        pair = pair.with_outline(look, shapely.Point(-88, 43).buffer(0.01), look)
    labels = [[pair.legend.keys[mark.key].label for mark in layer.marks] for layer in pair.layers]
    assert labels == [["Somewhere on the block"], ["Address", "Somewhere on the block"], ["line"], ["dashed"], ["zone"]]
    assert pair.panels == ["Before", "After"]
    assert maps.Map.from_json(json.loads(json.dumps(pair.to_json()))) == pair
    assert map_drawing.png(pair, density=1).startswith(b"\x89PNG")
