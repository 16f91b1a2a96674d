"""What an admin looks at to judge whether a file is being read rightly. It is dropped once the file is imported."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import shapely

from dmap.agency.models import Agency
from dmap.geobase import shapes
from dmap.imports import files
from dmap.imports.reading import RECORD_KINDS, Table
from dmap.locations.models import PRECISIONS, Location
from dmap.outputs import kinds, maps
from dmap.records.categories import SEPARATOR
from dmap.records.models import Batch

ROWS = 10
MARKS = 600
MOST_VERTICES = 20_000


def of_file(table: Table) -> dict[str, Any]:
    cells = table.sample.head(ROWS).select(pl.all().str.slice(0, 80).fill_null(""))
    return {"cells": kinds.Table("cells", "The file as it is", cells).to_json()}


def of_rows(batch: Batch) -> dict[str, Any]:
    """Call it in the import's transaction, where the batch's locations exist."""
    rows = files.scan(batch, batch.parts)
    sample = rows.gather_every(sum(part["rows"] for part in batch.parts) // MARKS + 1).collect()
    shown = _of_records(rows, sample) if batch.kind in RECORD_KINDS else _of_others(sample)
    return {name: output.to_json() for name, output in shown.items()}


def _of_records(rows: pl.LazyFrame, sample: pl.DataFrame) -> dict[str, kinds.Output]:
    first = rows.bottom_k(ROWS, by="row").collect().sort("row")
    places = Location.objects.in_bulk([*sample["location_id"], *first["location_id"]])
    zone = Agency.current().zone
    table = [
        {
            "Row": row["row"],
            "Id": "" if row["key"].startswith("~") else row["key"],
            "Start": _moment(row["start"], row["precision"], zone),
            "End": _moment(row["end"], row["precision"], zone),
            "Codes": row["codes"].replace(SEPARATOR, "; "),
            "Address": (place := places[row["location_id"]]).address,
            "Matched as": " ".join(filter(None, [PRECISIONS[place.precision] + ":", place.label or place.reason])),
        }
        for row in first.iter_rows(named=True)
    ]
    by_hour = dict(rows.group_by("local_hour").len().collect().iter_rows())
    untimed = [f"{by_hour[None]:,} rows have no time of day."] if None in by_hour else []
    hours = kinds.Chart(
        "hours",
        "Rows by hour of day",
        [f"{hour:02}" for hour in range(24)],
        [kinds.Series("Rows", [by_hour.get(hour, 0) for hour in range(24)])],
        "Rows",
        ["The quietest hours are usually 04:00 to 06:00. If these are not, check how times are read.", *untimed],
    )
    points = (maps.Point(one.lon, one.lat, one.address, one.precision, radius=3) for one in places.values())
    return {
        "rows": kinds.Table("rows", "The first rows, as read", pl.DataFrame(table)),
        "hours": hours,
        "map": _map(points),
    }


def _moment(instant: datetime | None, precision: str, zone: ZoneInfo) -> str:
    pattern = {"day": "%a %d %b %Y", "month": "%b %Y"}.get(precision, "%a %d %b %Y, %H:%M")
    return instant.astimezone(zone).strftime(pattern) if instant else ""


def _of_others(sample: pl.DataFrame) -> dict[str, kinds.Output]:
    internal = ("wkb", "row", "kind", "key", "fingerprint", "identity", "ordinal", "location_id")
    if "values" in sample.columns:  # an attribute table's figures, as JSON
        figures = pl.DataFrame([json.loads(text) for text in sample["values"]], infer_schema_length=None)
        sample = sample.drop("values", *figures.columns, strict=False).hstack(figures)
    filled = [column.name for column in sample if column.name not in internal and column.count()]
    table = sample.head(ROWS).select(pl.col(filled).cast(pl.String).str.slice(0, 120))
    shown: dict[str, kinds.Output] = {"rows": kinds.Table("rows", "Some rows, as read", table)} if filled else {}
    if "wkb" in sample.columns and sample["wkb"].count():
        drawn = shapes.of(sample.drop_nulls("wkb"))
        is_point = shapely.get_dimensions(drawn) == 0
        spots = zip(*shapes.points_of(drawn[is_point]), strict=True)
        description = _map(maps.Point(lon, lat, "", maps.Key("In this file"), radius=3) for lon, lat in spots)
        simple = shapely.simplify(drawn[~is_point], 1e-4)
        lines = shapely.get_parts([shape.boundary if shape.area else shape for shape in simple])
        lines = lines[shapely.get_num_coordinates(lines).cumsum() <= MOST_VERTICES]
        shown["map"] = (
            description.with_outline("In this file", shapely.MultiLineString(list(lines)))
            if len(lines)
            else description
        )
    return shown


def _map(points: Iterable[maps.Point]) -> maps.Map:
    return maps.points("preview", "Where they lie", points, notes=[f"A sample of up to {MARKS} rows."])
