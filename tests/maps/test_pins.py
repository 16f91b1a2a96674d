import json

import numpy as np
import polars as pl
import pytest

from dmap.accounts.models import Clearance
from dmap.maps.choices import Choice
from dmap.maps.shows import pins
from dmap.maps.window import Window, inside, parse_box
from dmap.outputs.basemap.view import View, to_degrees, to_world
from dmap.records.selection import Selection

CHOICE = Choice(Selection("calls"), Clearance())


def window(zoom, width=1400, height=900):
    x, y = to_world([-88, 43])[0] * 2**zoom
    (west, north), (east, south) = to_degrees(View(zoom, x - width / 2, y - height / 2, width, height).box()).tolist()
    return Window((west, south, east, north), zoom)


def scattered(box, places):
    dice = np.random.default_rng(places)
    lon, lat = dice.uniform(box[:2], box[2:], (places, 2)).T
    return pl.DataFrame({"lon": lon, "lat": lat, "drawn": dice.geometric(0.3, places), "precision": "address"})


@pytest.mark.parametrize("zoom", [3, 11.5, 19])
@pytest.mark.parametrize(("places", "width"), [(1, 1400), (880, 1400), (2500, 360), (200_000, 1400), (50_000, 1900)])
def test_every_record_in_view_is_in_one_pin(zoom, places, width):
    view = window(zoom, width)
    counts = scattered(view.box, places)
    assert pins.gather(counts, view)["drawn"].sum() == counts["drawn"].sum()


def test_a_wall_sized_view_of_a_dense_city_is_under_500_kb():
    view = window(14, 10_000, 5600)
    assert len(json.dumps(pins.describe(CHOICE, scattered(view.box, 200_000), view).to_json())) < 500_000


@pytest.mark.parametrize("places", [800, 20_000])
def test_at_the_deepest_zoom_each_box_holds_only_its_own_records(places):
    view = window(19)
    counts = scattered(view.box, places)
    for mark in pins.describe(CHOICE, counts, view).layers[0].marks:
        held = counts.filter(inside(parse_box(mark.link.removeprefix("#records/"))))
        assert mark.value == CHOICE.counted(held["drawn"].sum())


def test_rough_points_are_named_and_drawn_as_what_they_are():
    kinds = ["address", "block", "intersection", "interpolated"]
    counts = pl.DataFrame({"lon": -88 + np.arange(4) / 1000, "lat": 43.0, "drawn": 1, "precision": kinds})
    close, far = (pins.describe(CHOICE, counts, window(zoom)) for zoom in (17, 9))
    keys = {mark.geometry["coordinates"][0]: close.legend.keys[mark.key] for mark in close.layers[0].marks}
    assert [keys[lon].symbol for lon in sorted(keys)] == ["circle", "square", "diamond", "ring"]
    assert keys[-87.999].label == "Somewhere on the block"
    assert [(mark.text, mark.link[:5]) for mark in far.layers[0].marks] == [("4", "#zoom")]
