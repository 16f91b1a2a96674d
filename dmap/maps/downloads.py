"""A view as a file: its picture, its figures, its marks or a geobase layer. `records.export` writes records."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from django.conf import settings
from django.http import QueryDict

from dmap.accounts.models import User
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.maps import described, overlays, timeline
from dmap.maps.choices import Choice
from dmap.maps.window import inside, parse_box
from dmap.outputs import drawing, files, map_drawing, maps, pdf
from dmap.records import counting, coverage

TABLES = ("csv", "xlsx")
LAYERS = ("geojson", "gpkg")
FORMATS = {
    "map": ("png", "pdf", *LAYERS),
    "figures": TABLES,
    "dates": (*TABLES, "png"),
    "week": (*TABLES, "png"),
}
PRINT_DENSITY = 3  # 3,000 pixels: over 300 to the inch across a page


def make(query: QueryDict, user: User, what: str, ending: str) -> bytes:
    if ending not in FORMATS.get(what, ()):
        offered = "; ".join(f"{name} as {', '.join(endings)}" for name, endings in FORMATS.items())
        raise Refusal(f'There is no download of "{what}" as "{ending}". There are: {offered}.')
    if what == "map" and ending == "png":
        return map_drawing.png(described.describe(query, user.clearance), PRINT_DENSITY)
    choice = Choice.parse(query, user.clearance)
    if what == "map" and ending == "pdf":
        return _pdf(described.describe(query, user.clearance), choice, user)
    if what == "figures" or (what == "map" and choice.show in described.UNITS):
        return _written(figures(choice, with_shapes=what == "map"), ending)
    if what == "map":
        return _written(_bands(query, choice) if choice.show == "density" else _places(choice), ending)
    period, among = choice.whole or choice.selection, in_box(query, choice)
    caption = [*coverage.of(period).notes, *["Only the part of the map in view is counted."] * (among is not None)]
    if what == "week":
        week = timeline.week(choice.selection, choice.clearance, among)
        hours = {f"hour_{hour}": [day[hour] for day in week.values] for hour in range(24)}
        table = pl.DataFrame({"weekday": week.rows.labels} | hours, schema_overrides=dict.fromkeys(hours, pl.Float64))
        return drawing.png(week, caption) if ending == "png" else _written(table, ending)
    steps = timeline.Steps.of(period)
    chart = timeline.histogram(period, choice.clearance, steps, among)
    rows = [
        (*span, count, steps.is_whole(*span)) for span, count in zip(steps.spans, chart.series[0].values, strict=True)
    ]
    table = pl.DataFrame(rows, {"from": pl.Date, "to": pl.Date, "count": pl.Float64, "whole": pl.Boolean}, orient="row")
    return drawing.png(chart, caption) if ending == "png" else _written(table, ending)


def in_box(query: QueryDict, choice: Choice) -> np.ndarray | None:
    """The locations in the query's `box` that have a record at any hour of the period; None if it has no box."""
    if "box" not in query:
        return None
    always = replace(choice.whole or choice.selection, hours=(), weekdays=())
    counts = counting.by_location(always, choice.clearance)
    return counts.filter(inside(parse_box(query.get("box", ""))))["location"].to_numpy()


def figures(choice: Choice, with_shapes: bool = False) -> pl.DataFrame:
    if choice.show not in described.UNITS:
        return _places(choice)
    units = described.UNITS[choice.show](choice)
    rows, _ = units.figures()
    table = pl.DataFrame([units.ids(rows["unit"]).alias(units.heading.lower())]).hstack(rows.drop("unit"))
    if with_shapes:
        return table.with_columns(shapes.as_wkb(units.shapes(rows["unit"])))
    if choice.show == "areas":
        return table
    lon, lat = shapes.points_of(units.shapes(rows["unit"]))
    return table.with_columns(lon=lon.round(6), lat=lat.round(6))


def _places(choice: Choice) -> pl.DataFrame:
    """One row for each point, and one for all that is unlocated, so that `count` adds up to the total."""
    counts = counting.by_location(choice.selection, choice.clearance)
    points = counts.group_by("lon", "lat", match=pl.col("precision").cast(pl.String)).agg(pl.sum("count"))
    return points.sort("count", "lon", "lat", "match", descending=[True, False, False, False])


def _bands(query: QueryDict, choice: Choice) -> pl.DataFrame:
    drawn = described.describe(query, choice.clearance)
    marks = [(layer.panel, mark) for layer in drawn.layers if layer.name == "density" for mark in layer.marks]
    rows = [(panel or drawn.title, mark.value, mark.label, mark.shape.wkb) for panel, mark in marks]
    return pl.DataFrame(rows, dict.fromkeys(("of", "band", "unit"), pl.String) | {"wkb": pl.Binary}, orient="row")


def geobase_layer(name: str) -> pl.DataFrame:
    rows = overlays.rows_of(overlays.named(name))
    kinds = {"TextField": pl.String, "IntegerField": pl.Int64, "FloatField": pl.Float64, "BooleanField": pl.Boolean}
    own = {one.name: kinds[kind] for one in rows.model._meta.fields if (kind := one.get_internal_type()) in kinds}
    frame = shapes.read(rows, **own, extra=pl.String)
    extra = [json.loads(text or "null") or {} for text in frame["extra"]]
    kept = list(dict.fromkeys(column for cells in extra for column in cells))
    names = files.distinct([*frame.columns, *kept])[frame.width :]
    added = [
        pl.Series(name, [cells.get(column) for cells in extra], pl.String, strict=False)
        for name, column in zip(names, kept, strict=True)
    ]
    return frame.drop("extra").hstack(added)


def write(table: pl.DataFrame, path: Path) -> None:
    files.write_table(table.with_columns(note=pl.lit("invented")) if Agency.current().is_demo else table, path)


def _written(table: pl.DataFrame, ending: str) -> bytes:
    with TemporaryDirectory(dir=settings.SCRATCH) as folder:
        write(table, path := Path(folder) / f"map.{ending}")
        return path.read_bytes()


def _pdf(drawn: maps.Map, choice: Choice, user: User) -> bytes:
    """The title and the notes are set as text, which can be searched and read aloud."""
    through = coverage.of(choice.selection).through
    document = pdf.Document(
        drawn.title,
        user.username,
        f"Complete through {pdf.day(through)}" if through else "No data",
        [pdf.Picture(replace(drawn, title="", notes=()), 0.78), pdf.Paragraph(" ".join(drawn.notes), "note")],
        marking="Includes restricted records" if choice.clearance.restricted else "",
    )
    return pdf.render(document)
