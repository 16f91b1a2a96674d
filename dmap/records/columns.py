"""The few columns that counting needs, as cached arrays: summing a million rows is far quicker in numpy than
in the database."""

from bisect import bisect_left, bisect_right
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from numpy.typing import NDArray

from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.locations.models import PRECISIONS, Location
from dmap.records import frames, pieces
from dmap.records.selection import Selection

# The day is counted from 1970, and an unknown hour is -1.
RECORD = np.dtype([("location", "i4"), ("codeset", "i4"), ("weight", "i4"), ("day", "i4"), ("hour", "i2")])
TIMED = np.dtype([*RECORD.descr, ("id", "i8"), ("start", "i8"), ("end", "i8")])  # its window, in seconds since 1970
# The precision is an index into PRECISIONS, and x and y are metres in the local projection.
_STORED = np.dtype(
    [("location", "i4"), ("lon", "f8"), ("lat", "f8"), ("precision", "i4"), ("key", "i8"), ("label", "i4")]
)
PLACE = np.dtype([*_STORED.descr, ("x", "f8"), ("y", "f8")])


def records(selection: Selection, clearance: Clearance, layout: np.dtype = RECORD) -> NDArray:
    """All the records of its kind and dates that this clearance may see, in order of day."""
    period = selection.first, selection.last
    found = pieces.of_records(selection.records, clearance, period, layout, partial(of, layout=layout))
    first, last = np.array([selection.first or date.min, selection.last or date.max], "M8[D]").astype(int).tolist()
    return found[bisect_left(found["day"], first) : bisect_right(found["day"], last)]


def of(rows: QuerySet[Any], layout: np.dtype) -> NDArray:
    """As `RECORD` or `TIMED`, in order of day."""
    sent = ["location_id", "codeset_id", "weight", "local_date - DATE '1970-01-01'", "coalesce(local_hour, -1)::int2"]
    if layout == TIMED:
        # With no window, a time known only to the hour, day or month stands for the whole of it.
        zone = "(SELECT timezone FROM agency_agency)"
        end = f"""CASE WHEN "end" > start OR precision = 'minute' THEN coalesce("end", start)
            WHEN precision = 'hour' THEN start + INTERVAL '1 hour'
            ELSE (local_date + ('1 ' || precision)::interval) AT TIME ZONE {zone} END"""
        sent += ["id", *(f"date_part('epoch', {instant})::int8" for instant in ("start", end))]
    found = read(rows, layout, *sent)
    return found.take(np.argsort(found["day"], kind="stable"))


def places(locations: NDArray, names: tuple[str, ...] = ("lon", "lat", "precision")) -> pl.DataFrame:
    """These columns of `every_place`, for each of these locations. One that is unlocated has no point."""
    known = every_place()
    # Ids only rise, and an import may have finished since the revisions were read.
    known = known if locations.max(initial=0) < len(known) else _by_id(_read_places(Location.objects.all()))
    return known[list(names)][locations]


def every_place() -> pl.DataFrame:
    """In the row of each location's id, its point and precision, and hashes of its key (0 if none) and label."""
    stored = Location.objects.all()
    return frames.held(
        ("places by id",), lambda: _by_id(pieces.of_locations("places", stored, "id", PLACE, _read_places))
    )


def _read_places(locations: QuerySet[Location]) -> NDArray:
    number = "array_position(ARRAY['{}'], precision) - 1".format("','".join(PRECISIONS))
    hashes = "CASE WHEN key = '' THEN 0 ELSE hashtextextended(key, 0) END", "hashtext(label)"
    stored = read(locations, _STORED, "id", "coalesce(lon, 'NaN')", "coalesce(lat, 'NaN')", number, *hashes)
    found, is_located = np.zeros(len(stored), PLACE), np.isfinite(stored["lon"])
    found[list(_STORED.names or ())] = stored
    if is_located.any():
        metres = projection.local(frames.agency()).to_metres(stored["lon"][is_located], stored["lat"][is_located])
        found["x"][is_located], found["y"][is_located] = metres
    return found


def _by_id(known: NDArray) -> pl.DataFrame:
    rows = np.zeros(known["location"].max(initial=0) + 1, PLACE)
    rows["lon"] = rows["lat"] = np.nan
    rows.put(known["location"], known)
    precisions = pl.Series("precision", list(PRECISIONS), pl.Enum(list(PRECISIONS))).gather(rows["precision"])
    return pl.from_numpy(rows).drop("location").with_columns(pl.col("lon", "lat").fill_nan(None), precisions)


def read(rows: QuerySet[Any], kind: np.dtype, *expressions: str) -> NDArray:
    """Values that are never null. Numbers stay in PostgreSQL's binary form, which spares writing and parsing them."""
    try:
        sql, parameters = rows.query.sql_with_params()
    except EmptyResultSet:
        return np.empty(0, kind)
    sent = ", ".join(
        f"array_agg({expression})" if kind[index].hasobject else f"array_send(array_agg({expression}))"
        for index, expression in enumerate(expressions)
    )
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        (arrays,) = cursor.execute(f"SELECT {sent} FROM ({sql}) AS q", parameters, binary=True, prepare=False)
    if arrays[0] is None:
        return np.empty(0, kind)
    columns = [
        np.array(array, object) if kind[index].hasobject else _numbers(array, kind[index])
        for index, array in enumerate(arrays)
    ]
    found = np.empty(len(columns[0]), kind)
    for name, column in zip(kind.names or (), columns, strict=True):
        found[name] = column
    return found


def _numbers(array: bytes, kind: np.dtype) -> NDArray:
    """After a header of 20 bytes, each element is its length and then its value, big-endian."""
    return np.frombuffer(array, [("length", ">i4"), ("value", kind.newbyteorder(">"))], offset=20)["value"]
