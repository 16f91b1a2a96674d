"""The few columns that counting needs, as cached arrays: summing a million rows is far quicker in numpy than
in the database. Records are kept by month, so that the first look at a period reads only that period."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl
import psycopg
from django.core.cache import cache
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Max, Min, QuerySet
from numpy.typing import NDArray

from dmap.accounts.models import Clearance
from dmap.locations.models import PRECISIONS, Location
from dmap.records import frames
from dmap.records.frames import CACHE_S
from dmap.records.models import Record, Records
from dmap.records.selection import Selection

MOST_MONTHS = 2400
# The day is counted from 1970, and an unknown hour is -1.
RECORD = np.dtype([("location", "i4"), ("codeset", "i4"), ("weight", "i4"), ("day", "i4"), ("hour", "i2")])
TIMED = np.dtype([*RECORD.descr, ("id", "i8"), ("start", "i8"), ("end", "i8")])  # its window, in seconds since 1970
# The precision is an index into PRECISIONS.
PLACE = np.dtype(
    [("location", "i4"), ("lon", "f8"), ("lat", "f8"), ("precision", "i4"), ("key", "i8"), ("label", "i4")]
)


def months_of(selection: Selection) -> NDArray | None:
    """The months in which its records may lie; None if a mistyped year spreads them too far to go through."""

    def read_ends() -> pl.DataFrame:
        dates = Record.objects.filter(kind=selection.records).aggregate(first=Min("local_date"), last=Max("local_date"))
        return pl.DataFrame([dates], dict.fromkeys(dates, pl.Date))

    ends = frames.cached(("first and last", selection.records), read_ends).row(0, named=True)
    if ends["first"] is None:
        return np.array([], "M8[M]")
    first, last = max(ends["first"], selection.first or date.min), min(ends["last"], selection.last or date.max)
    months = np.arange(np.datetime64(first, "M"), np.datetime64(last, "M") + 1)
    return months if len(months) <= MOST_MONTHS else None


def records(kind: str, clearance: Clearance, months: NDArray, layout: np.dtype = RECORD) -> NDArray:
    """All the records of a kind in these months that this clearance may see, in order of day."""
    stem = f"records:{frames.revisions()}:{kind}:{clearance.restricted}:{layout.itemsize}"
    keys = np.array([f"{stem}:{month}" for month in months.astype(str)], object)
    saved = cache.get_many(keys.tolist())
    missing = np.flatnonzero([key not in saved for key in keys])
    # A query for each unbroken run of months within a year, so that no answer is huge and no wait for one long.
    years = months[missing].astype("M8[Y]")
    runs = np.split(missing, np.flatnonzero((np.diff(missing) > 1) | (years[1:] != years[:-1])) + 1)
    for run in reversed(runs if len(missing) else []):
        with frames.alone(f"{stem}:{months[run[0]].astype('M8[Y]')}"):
            saved |= cache.get_many(keys[run].tolist())
            if left := [index for index in run if keys[index] not in saved]:
                span = slice(left[0], left[-1] + 1)
                found = zip(keys[span], _read_months(kind, clearance, months[span], layout), strict=True)
                cache.set_many(new := {key: rows.tobytes() for key, rows in found}, CACHE_S)
                saved |= new
    return np.frombuffer(b"".join(saved[key] for key in keys), layout)


def _read_months(kind: str, clearance: Clearance, run: NDArray, layout: np.dtype) -> list[NDArray]:
    starts = np.r_[run, run[-1] + 1].astype("M8[D]")
    rows = Selection(kind, first=starts[0].item(), last=(starts[-1] - 1).item()).visible_to(clearance)
    found = of(rows, layout)
    return np.split(found, np.searchsorted(found["day"], starts[1:-1].astype(int)))


def of(rows: Records, layout: np.dtype) -> NDArray:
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


def places(locations: NDArray) -> pl.DataFrame:
    """The lon, lat and precision of each of these locations. One that is unlocated has no point."""
    known = every_place()
    # Ids only rise, and an import may have finished since the revisions were read.
    known = known if locations.max(initial=0) < len(known) else _read_places()
    return known["lon", "lat", "precision"][locations]


def every_place() -> pl.DataFrame:
    """In the row of each location's id, its lon, lat and precision, and hashes of its key (0 if none) and label."""
    return frames.held(("places by id",), _read_places)


def _read_places() -> pl.DataFrame:
    number = "array_position(ARRAY['{}'], precision) - 1".format("','".join(PRECISIONS))
    hashes = "CASE WHEN key = '' THEN 0 ELSE hashtextextended(key, 0) END", "hashtext(label)"
    known = read(Location.objects.all(), PLACE, "id", "coalesce(lon, 'NaN')", "coalesce(lat, 'NaN')", number, *hashes)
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
