"""Pins for one view. Places too close to tell apart at its zoom become one pin, and every record is in exactly one."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dmap.locations.models import PRECISIONS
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
Pins = dict[str, NDArray]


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
        is_alike = is_one_point and pin["finest"] == pin["roughest"]
        key = maps.PRECISION_KEYS[list(PRECISIONS)[pin["finest"]]] if is_alike else SEVERAL
        action = "records" if is_one_point or window.zoom == DEEPEST_ZOOM else "zoom"
        link = f"#{action}/{','.join(repr(pin[edge]) for edge in EDGES)}"
        lon, lat = (pin["west"], pin["south"]) if is_one_point else (pin["lon"], pin["lat"])
        text = _brief(round(pin["drawn"])) if pin["drawn"] >= 1.5 else ""
        drawn.append(maps.Point(lon, lat, key.label, key, text, pin["radius"], link, choice.counted(pin["drawn"])))
    order = [SEVERAL, *maps.PRECISION_KEYS.values()]
    return maps.points("pins", "", drawn, order=order)


def gather(spots: pl.DataFrame, window: Window, most: int = MOST_PINS) -> pl.DataFrame:
    """One row for each pin, from the counts that are in view.

    Cells hang on the world and not on the view, so that pins stay put during a pan.
    """
    x, y = (to_world(np.column_stack([spots["lon"], spots["lat"]])) * 2**window.zoom).T
    cells = _cells(x, y, TOUCHING)
    if is_crowded := len(spots) > 3 * most or len(np.unique(cells)) > most:
        surface = np.ptp(window.corners, axis=0).prod()
        cells = _cells(x, y, CROWDED * max(math.ceil(math.sqrt(surface / most / 1.5) / CROWDED), 1))
    edges = dict(zip(("west", "east", "south", "north"), ("lon", "lon", "lat", "lat"), strict=True))
    columns = {edge: spots[axis].to_numpy() for edge, axis in edges.items()}
    precision = spots["precision"].cast(pl.Enum(list(PRECISIONS))).to_physical().to_numpy()
    columns |= {"finest": precision, "roughest": precision}
    pins = _merged(columns | {"drawn": spots["drawn"].to_numpy().astype(float), "x": x, "y": y}, cells)
    if window.zoom < DEEPEST_ZOOM:
        for _ in range(2):  # a pin grows with what it takes in, and may then cover another
            pins = _merged(pins, _under_larger(pins["x"], pins["y"], _radius(pins["drawn"], is_crowded)))
    else:
        while len((merged := _merged(pins, _boxes_touching(pins)))["x"]) < len(pins["x"]):
            pins = merged
    lon, lat = to_degrees(np.column_stack([pins["x"], pins["y"]]) / 2**window.zoom).T
    return pl.DataFrame(pins | {"lon": lon, "lat": lat, "radius": _radius(pins["drawn"], is_crowded)})


def _cells(x: NDArray, y: NDArray, width: int) -> NDArray:
    """Numbered from 0, by column and then by row."""
    column, row = (np.asarray(axis / width, np.int64) for axis in (x, y))
    column, row = (axis - axis.min(initial=2**62) for axis in (column, row))
    return column * (row.max(initial=0) + 1) + row


def _merged(pins: Pins, groups: NDArray) -> Pins:
    """Each group at the centre of its records, largest first."""
    if groups.max(initial=0) > len(groups):
        groups = np.unique(groups, return_inverse=True)[1]
    drawn = np.bincount(groups, pins["drawn"])
    kept = np.argsort(drawn, kind="stable")[::-1][: np.count_nonzero(drawn)]
    merged = {axis: np.bincount(groups, pins[axis] * pins["drawn"])[kept] / drawn[kept] for axis in "xy"}
    for names, extreme in ((("west", "south", "finest"), np.minimum), (("east", "north", "roughest"), np.maximum)):
        for name in names:
            found = np.empty(len(drawn), pins[name].dtype)
            found[groups] = pins[name]
            extreme.at(found, groups, pins[name])
            merged[name] = found[kept]
    return merged | {"drawn": drawn[kept]}


def _radius(drawn: NDArray, is_crowded: bool) -> NDArray:
    """Large enough for its number; in a crowd, its surface also grows with its share, so that hot spots stand out."""
    for_text = np.where(drawn < 1.5, 6, 6 + 2.2 * (np.floor(np.log10(drawn)) + 1).clip(1, 4))
    return np.maximum(for_text, np.sqrt(drawn / drawn.max(initial=0)) * (23 if is_crowded else 0)).round(1)


def _under_larger(x: NDArray, y: NDArray, radius: NDArray) -> NDArray:
    """Each pin goes to the largest one that would cover much of it."""
    covers = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < (0.9 * (radius + radius[:, None])) ** 2
    groups = list(range(len(x)))
    for larger, smaller in np.argwhere(np.triu(covers, 1)).tolist():
        if groups[larger] == larger and groups[smaller] == smaller:
            groups[smaller] = larger
    return np.array(groups, int)


def _boxes_touching(pins: Pins) -> NDArray:
    """With no zoom left, a pin opens the records in its box, so no two boxes may meet."""
    edges = np.column_stack([pins[edge] for edge in ("west", "north", "east", "south")])
    corners = to_world(edges).reshape(-1, 2, 2) * 2**DEEPEST_ZOOM
    reaches = (corners[:, None, 0] <= corners[None, :, 1] + TOUCHING).all(axis=2)
    return (reaches & reaches.T).argmax(axis=1) if len(edges) else np.zeros(0, int)


def _brief(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 9950:
        return f"{number / 1000:.1f}k"
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"
