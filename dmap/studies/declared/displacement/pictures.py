"""Before and after as pins, as a change in density and week by week; and where the controls are."""

from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from analysis import classes
from dmap import phrases
from dmap.outputs import maps
from dmap.outputs.kinds import Chart, Series, numbers
from dmap.outputs.map_keys import INK
from dmap.outputs.maps import POINT_COLOURS, Map
from dmap.records import cells
from dmap.records.cells import Cells
from dmap.records.selection import NOUNS
from dmap.studies import periods, places
from dmap.studies.declared.displacement.controls import Control
from dmap.studies.declared.displacement.evaluation import Evaluation, Period, Weighed

MOST_SIZED, MOST_PINS = 250, 1000  # places on one side; sized symbols would hide each other beyond the first
MARGIN_M = 150
DOTS = (maps.Key("1", "circle", *POINT_COLOURS[0], 2.2), maps.Key("2 or more", "circle", *POINT_COLOURS[1], 3.2))


def pins(found: Evaluation) -> Map:
    sides = {"Before": found.before, "After": found.after}
    points = {
        side: _near(found, period).places.group_by("lon", "lat").agg(pl.sum("drawn"), pl.min("location"))
        for side, period in sides.items()
    }
    breaks = classes.natural_breaks(pl.concat(points.values())["drawn"].to_numpy(), 4)
    notes = ["Records known only to a block or an intersection are drawn at its one point."]
    if found.before.days != found.after.days:
        notes.append("The periods differ in length, and these counts are not scaled.")
    if (most := max(each.height for each in points.values())) > MOST_PINS:
        notes.append(f"Each side shows at most {MOST_PINS:,} places: the busiest, with ties drawn by lot.")
    panels, unit = {}, f"{NOUNS[found.everywhere.records].capitalize()} at one place"
    for side, period in sides.items():
        # Locations are numbered in the order of a file, so breaking ties by number would empty one part of the map.
        drawn = points[side].sort("drawn", pl.col("location").hash(0), descending=True).head(MOST_PINS)
        names = places.names(drawn["location"])
        given = [maps.Point(lon, lat, names[at]) for lon, lat, at in drawn.select("lon", "lat", "location").iter_rows()]
        if most <= MOST_SIZED:
            described = maps.graduated("pins", side, given, drawn["drawn"], unit=unit, notes=notes, breaks=breaks)
        else:
            looks = ((DOTS[count > 1], str(count)) for count in drawn["drawn"])
            dots = [
                one._replace(kind=key, radius=key.size, value=text)
                for one, (key, text) in zip(given, looks, strict=True)
            ]
            described = maps.points("pins", side, reversed(dots), notes=notes, order=DOTS)
            described = replace(described, legend=replace(described.legend, title=unit))
        panels[f"{side}: {periods.said(period.ends)}"] = _outlined(described, found)
    return maps.side_by_side("Before and after", panels)


def change(found: Evaluation) -> Map:
    agency, before, after = found.inputs.agency, _near(found, found.before), _near(found, found.after)
    bandwidth = cells.automatic_bandwidth_m(replace(after, places=pl.concat([before.places, after.places])), agency)
    factor, area = cells.per_area(agency)
    difference = factor * (found.after.cells.per_km2(bandwidth) - found.scale * found.before.cells.per_km2(bandwidth))
    near, wide = (found.grid.within(_frame_m(found, margin) & found.ground_m).inside for margin in (0, 1))
    levels = classes.contour_levels(difference[near])
    difference[~wide] = np.nan
    notes = [
        f"After, less before scaled to the same {found.after.days:,} days. Chance differences are drawn too.",
        cells.bandwidth_note(bandwidth, agency, automatic=True),
    ]
    unit = f"{NOUNS[found.everywhere.records].capitalize()} per {area}"
    described = maps.surface(
        "change", "Change in density", found.grid, difference, unit=unit, notes=notes, breaks=levels
    )
    return _outlined(described, found)


def controls(found: Evaluation, suggested: list[Control], used: Control | None) -> Map:
    notes = (
        "These were the most like the target beforehand, which may not be very like: see the table.",
        "Check that no other operation ran in them.",
    )
    described = _outlined(Map("controls", "Control areas", notes=notes), found)
    outlines = places.in_degrees(shapely.union_all([one.shape_m for one in suggested]))
    described = described.with_outline("Suggested", outlines, "zone", POINT_COLOURS[2])
    if used:
        described = described.with_outline("Control used", places.in_degrees(used.shape_m), "line", POINT_COLOURS[3])
    key = maps.Key("Number in the table", "circle", *INK)
    tops = (places.in_degrees(one.shape_m).point_on_surface() for one in suggested)
    marks = [
        maps.Point(top.x, top.y, one.name, key, str(n))
        for n, (one, top) in enumerate(zip(suggested, tops, strict=True), 1)
    ]
    return described.under(maps.points("numbers", "Numbers", marks))


def timeline(found: Evaluation, weighed: Weighed) -> list[Chart]:
    if len(found.starts) < 2:
        return []
    days, is_after = (
        (found.starts[1] - found.starts[0]).astype(int),
        found.starts >= np.datetime64(found.after.asked[0]),
    )
    expected = (found.target.after - weighed.target.estimate) * days / found.after.days
    series = [
        Series("Target", numbers(found.steps[0])),
        Series(
            "Expected in the target",
            numbers(np.where(is_after & ~np.isnan(found.steps[0]), max(expected, 0), np.nan)),
            "line",
        ),
        *[Series("Buffer", numbers(found.steps[1]), "line")] * bool(weighed.buffer),
    ]
    labels = [phrases.day(day) for day in found.starts.tolist()]
    unit = f"{NOUNS[found.everywhere.records].capitalize()} in {days} days"
    note = f"The operation began on {phrases.day(found.after.asked[0])}. Days that make no whole step are not drawn."
    return [Chart("timeline", "Through time", labels, series, unit, [note])]


def _frame_m(found: Evaluation, widths: float = 0) -> shapely.Polygon:
    """Around the buffer, with so many of its own widths more on every side."""
    west, south, east, north = found.reach_m.bounds
    margin = MARGIN_M + widths * max(east - west, north - south)
    return shapely.box(west - margin, south - margin, east + margin, north + margin)


def _near(found: Evaluation, period: Period) -> Cells:
    located = period.cells.places
    return replace(period.cells, places=located.filter(places.inside(_frame_m(found), located)))


def _outlined(described: Map, found: Evaluation) -> Map:
    described = replace(described, bounds=places.in_degrees(_frame_m(found)).bounds)
    described = described.with_outline("Target", places.in_degrees(found.target_m))
    return described.with_outline("Buffer", places.in_degrees(found.reach_m), "dashed") if found.width_m else described
