"""Pins for one view. Places too close to tell apart at its zoom become one pin, and every record is in exactly one."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dmap.maps.choices import Choice
from dmap.maps.shows import Drawn
from dmap.maps.window import EDGES, Window, inside
from dmap.outputs import map_keys, maps
from dmap.outputs.basemap.view import to_degrees, to_world
from dmap.outputs.tiles import DEEPEST_ZOOM
from dmap.records import categories, counting, frames
from dmap.records.models import CodeSet
from dmap.records.selection import Selection

SEVERAL = maps.Key("Several places", "circle", "#4a5873", "#c3cddf")
MIXED = maps.Key("Several categories", "ring", "#4a5873", "#c3cddf")
MOST_PINS = 900
MOST_BY_CATEGORY = 1800  # on all panels together
TOUCHING = 14  # pixels: the width of a single pin
CROWDED = 48  # pixels: the least width of a cell, where there are too many places to show one by one


def draw(choice: Choice, window: Window) -> Drawn:
    counts = [counting.by_location(period, choice.clearance) for period in choice.periods]
    notes = [
        counting.left_out_notes(*pair) for pair in zip(choice.periods, map(counting.Totals.of, counts), strict=True)
    ]
    in_view = [one.filter(inside(window.box), pl.col("drawn") > 0) for one in counts]
    if choice.show == "categories" and sum(map(len, in_view)) <= MOST_BY_CATEGORY:
        # Colours go by the whole selection, so that they hold through a pan and along the slider.
        order = _commonest(choice.whole or choice.selection, choice)
        panels = [_categories(choice, *pair, order) for pair in zip(choice.periods, in_view, strict=True)]
        return Drawn(panels, notes, [], follows_view=True)
    method = ["There are too many places at this scale to show their categories."] * (choice.show == "categories")
    return Drawn([describe(choice, one, window) for one in in_view], notes, method, follows_view=True)


def _commonest(selection: Selection, choice: Choice) -> list[str]:
    def count() -> pl.DataFrame:
        totals = _by_category(selection, choice).group_by("category").agg(pl.sum("drawn"))
        return totals.sort("drawn", "category", descending=[True, False])

    return counting.cached(("commonest", selection, choice.clearance.restricted), count)["category"].to_list()


def _by_category(selection: Selection, choice: Choice) -> pl.DataFrame:
    """A record with several categories goes by the first that was asked for, or else by its leading one."""

    def count() -> pl.DataFrame:
        rows, weights = counting.rows(selection, choice.clearance)
        sums = pl.DataFrame({"location": rows["location"], "codeset": rows["codeset"], "drawn": weights})
        is_asked = pl.element().str.to_lowercase().is_in([name.lower() for name in selection.category])
        names = pl.col("names")
        leading = pl.coalesce(names.list.filter(is_asked).list.first(), names.list.first(), pl.lit("No category"))
        named = _categories_of_codesets().select("codeset", category=leading.cast(pl.Categorical))
        return sums.filter(pl.col("drawn") > 0).join(named, on="codeset").drop("codeset")

    return counting.cached(("by category", selection, choice.clearance.restricted), count)


def _categories_of_codesets() -> pl.DataFrame:
    def read() -> pl.DataFrame:
        described = categories.describe(CodeSet.objects.values_list("id", flat=True))
        listed = [(codeset, each.categories) for codeset, each in described.items()]
        return pl.DataFrame(listed, {"codeset": pl.Int32, "names": pl.List(pl.String)}, orient="row")

    return frames.held(("categories of codesets",), read)


def _categories(choice: Choice, period: Selection, in_view: pl.DataFrame, order: list[str]) -> maps.Map:
    keys = map_keys.of_categories(order)
    spots = _by_category(period, choice).join(in_view.drop("drawn"), on="location").group_by("lon", "lat")
    merged = spots.agg(pl.sum("drawn"), pl.min("location"), pl.col("category").cast(pl.String).unique().sort())
    drawn = []
    for lon, lat, count, location, names in merged.sort("drawn", "location").iter_rows():
        key = MIXED if len(names) > 1 else keys.get(names[0], map_keys.OTHER)
        label, radius = key.label if len(names) > 1 else names[0][:40], min(3.5 + count**0.5, 12)
        drawn.append(maps.Point(lon, lat, label, key, "", round(radius, 1), f"#at/{location}", choice.counted(count)))
    return maps.points("pins", "", drawn, order=[*keys.values(), map_keys.OTHER, MIXED])


def describe(choice: Choice, counts: pl.DataFrame, window: Window) -> maps.Map:
    """A pin's link is `#records/BOX` if the box holds just its records, and otherwise `#zoom/BOX`."""
    drawn = []
    for pin in (
        gather(counts, window, MOST_PINS * 2 // (choice.panels + 1))
        .sort("drawn", "x", "y", descending=True)
        .iter_rows(named=True)
    ):
        is_one_point = pin["west"] == pin["east"] and pin["south"] == pin["north"]
        key = maps.PRECISION_KEYS[pin["precision"]] if is_one_point and pin["alike"] else SEVERAL
        action = "records" if is_one_point or window.zoom == DEEPEST_ZOOM else "zoom"
        link = f"#{action}/{','.join(repr(pin[edge]) for edge in EDGES)}"
        lon, lat = (pin["west"], pin["south"]) if is_one_point else (pin["lon"], pin["lat"])
        text = _brief(round(pin["drawn"])) if pin["drawn"] >= 1.5 else ""
        drawn.append(maps.Point(lon, lat, key.label, key, text, pin["radius"], link, choice.counted(pin["drawn"])))
    order = [SEVERAL, *maps.PRECISION_KEYS.values()]
    return maps.points("pins", "", drawn, order=order)


def gather(counts: pl.DataFrame, window: Window, most: int = MOST_PINS) -> pl.DataFrame:
    """One row for each pin. Cells hang on the world and not on the view, so that pins stay put during a pan."""
    spots = counts.filter(inside(window.box), pl.col("drawn") > 0)
    x, y = (to_world(spots.select("lon", "lat").to_numpy()) * 2**window.zoom).T
    spots = spots.select(
        "precision",
        pl.col("drawn").cast(pl.Float64),
        x=pl.Series(x),
        y=pl.Series(y),
        alike=True,
        west="lon",
        east="lon",
        south="lat",
        north="lat",
    )
    cells = _cells(x, y, TOUCHING)
    if is_crowded := len(spots) > 3 * most or cells.n_unique() > most:
        surface = np.ptp(window.corners, axis=0).prod()
        cells = _cells(x, y, CROWDED * max(math.ceil(math.sqrt(surface / most / 1.5) / CROWDED), 1))
    pins = _sized(_merged(spots, cells), is_crowded)
    if window.zoom < DEEPEST_ZOOM:
        for _ in range(2):  # a pin grows with what it takes in, and may then cover another
            pins = _sized(_merged(pins, _under_larger(pins)), is_crowded)
    else:
        while len(merged := _merged(pins, _boxes_touching(pins))) < len(pins):
            pins = merged
    lon, lat = to_degrees(pins.select("x", "y").to_numpy() / 2**window.zoom).T
    return _sized(pins, is_crowded).with_columns(lon=pl.Series(lon), lat=pl.Series(lat))


def _cells(x: NDArray, y: NDArray, width: int) -> pl.Series:
    return pl.Series((x / width).astype(np.int64) * 2**31 + (y / width).astype(np.int64))


def _merged(pins: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    """Each group at the centre of its records, largest first."""
    merged = pins.with_columns(pl.col("x", "y") * pl.col("drawn"), group=groups).group_by("group")
    sums = merged.agg(
        pl.sum("drawn", "x", "y"),
        pl.min("west", "south", "precision"),
        pl.max("east", "north"),
        alike=pl.col("alike").all() & (pl.min("precision") == pl.max("precision")),
    )
    return sums.with_columns(pl.col("x", "y") / pl.col("drawn")).sort("drawn", "group", descending=True)


def _sized(pins: pl.DataFrame, is_crowded: bool) -> pl.DataFrame:
    """Large enough for its number; in a crowd, its surface also grows with its share, so that hot spots stand out."""
    drawn = pl.col("drawn")
    for_text = pl.when(drawn < 1.5).then(6.0).otherwise(6 + 2.2 * (drawn.log10().floor() + 1).clip(1, 4))
    for_share = (drawn / drawn.max()).sqrt() * (23 if is_crowded else 0)
    return pins.with_columns(radius=pl.max_horizontal(for_text, for_share).round(1))


def _under_larger(pins: pl.DataFrame) -> pl.Series:
    """Each pin goes to the largest one that would cover much of it."""
    x, y, radius = pins.select("x", "y", "radius").to_numpy().T
    covers = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < (0.9 * (radius + radius[:, None])) ** 2
    groups = np.arange(len(pins))
    for larger, smaller in np.argwhere(np.triu(covers, 1)).tolist():
        if groups[larger] == larger and groups[smaller] == smaller:
            groups[smaller] = larger
    return pl.Series(groups)


def _boxes_touching(pins: pl.DataFrame) -> pl.Series:
    """With no zoom left, a pin opens the records in its box, so no two boxes may meet."""
    corners = to_world(pins.select("west", "north", "east", "south").to_numpy()).reshape(-1, 2, 2) * 2**DEEPEST_ZOOM
    reaches = (corners[:, None, 0] <= corners[None, :, 1] + TOUCHING).all(axis=2)
    return pl.Series((reaches & reaches.T).argmax(axis=1) if len(pins) else [], dtype=pl.Int64)


def _brief(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 9950:
        return f"{number / 1000:.1f}k"
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"
