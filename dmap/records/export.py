"""A Selection's records as a table, read a few days at a time so that memory stays level."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import polars as pl
from django.db import transaction
from django.db.models import Count
from django.db.models.expressions import RawSQL

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.jobs.models import Run
from dmap.outputs import files
from dmap.records import categories, counting, weighing
from dmap.records.models import Records, Source
from dmap.records.selection import Selection

ROWS_AT_ONCE = 50_000
COLUMNS = (
    *("id", "start", "end", "category", "address", "lon", "lat", "match"),
    *("case", "codes", "disposition", "count", "source", "reported", "time_precision", "matched_address"),
)
_READ = {
    "id": ("row", pl.Int64),
    "key": ("id", pl.String),
    "start": ("start", bulk.INSTANT),
    "end": ("end", bulk.INSTANT),
    "reported": ("reported", bulk.INSTANT),
    "precision": ("time_precision", pl.String),
    "case_number": ("case", pl.String),
    "disposition": ("disposition", pl.String),
    "weight": ("count", pl.Int32),
    "source": ("source_id", pl.Int32),
    "codeset": ("codeset", pl.Int32),
    "extra": ("extra", pl.String),
    "location__address": ("address", pl.String),
    "location__lon": ("lon", pl.Float64),
    "location__lat": ("lat", pl.Float64),
    "location__precision": ("match", pl.String),
    "location__label": ("matched_address", pl.String),
}


@contextmanager
def snapshot(run: Run) -> Iterator[None]:
    """Within it the data stands still, whatever imports end meanwhile. The run is told which revisions it saw."""
    with transaction.atomic():
        bulk.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        run.revisions = Agency.current().revisions
        Run.objects.using("aside").filter(id=run.id).update(revisions=run.revisions)
        yield


def write(selection: Selection, clearance: Clearance, path: Path, progress: Callable[[float], None]) -> int:
    """Write the records in order of start, source and id, and return how many. Call it within a `snapshot`."""
    (records, shares), agency = _chosen(selection, clearance), Agency.current()
    if shares is not None:
        days = shares["day"].cast(pl.Date).value_counts().sort("day").rows()
    else:
        days = list(records.values_list("local_date").annotate(rows=Count("*")).order_by("local_date"))
    total = sum(count for _, count in days)
    files.check(path, total)
    sources = selection.sources_seen(clearance)

    def parts() -> Iterator[pl.DataFrame]:
        done = 0
        if not total:
            yield _table(records.none(), sources, agency, shares)
        for span in _spans(days):
            progress(done / total)
            part = _table(records.filter(local_date__range=span), sources, agency, shares)
            done += part.height
            yield part

    files.write_parts(parts(), path)
    return total


def page(selection: Selection, clearance: Clearance, after: int, limit: int) -> tuple[pl.DataFrame, int | None]:
    """The rows of an export for the first records stored after this one, and the last of them if more follow."""
    records, shares = _chosen(selection, clearance)
    if shares is not None:
        ids = shares["row"].filter(shares["row"] > after).sort().head(limit + 1)
    else:
        following = records.filter(id__gt=after).order_by("id").values_list("id")
        ids = bulk.read(following[: limit + 1], {"row": pl.Int64})["row"]
    chosen = records.filter(id__in=RawSQL("SELECT unnest(%s::bigint[])", [bulk.array(ids.head(limit))]))
    table = _table(chosen, selection.sources_seen(clearance), Agency.current(), shares)
    return table, ids[limit - 1] if len(ids) > limit else None


def _chosen(selection: Selection, clearance: Clearance) -> tuple[Records, pl.DataFrame | None]:
    """Weighed aoristically, the records are those of any hour, and only those with a share are meant."""
    if not (isinstance(selection, weighing.Aoristic) and weighing.is_weighed(selection)):
        return selection.visible_to(clearance), None
    found, _ = counting.rows(selection, clearance)
    shares = pl.DataFrame({"row": found["id"], "day": found["day"], "share": selection.shares(found)})
    return selection.at_any_time().visible_to(clearance), shares


def _spans(days: list[tuple[date, int]]) -> Iterator[tuple[date, date]]:
    first, rows = None, 0
    for number, (day, count) in enumerate(days, 1):
        first, rows = first or day, rows + count
        if rows >= ROWS_AT_ONCE or number == len(days):
            yield first, day
            first, rows = None, 0


def _table(records: Records, sources: list[Source], agency: Agency, shares: pl.DataFrame | None) -> pl.DataFrame:
    frame = bulk.read(records.values_list(*_READ), dict(_READ.values()))
    frame = frame if shares is None else frame.join(shares, on="row")
    described = categories.describe(frame["codeset"].unique().to_list())

    def looked_up(column: str, texts: dict[int, str]) -> pl.Expr:
        return pl.col(column).replace_strict(texts, default=None, return_dtype=pl.String)

    frame = frame.with_columns(
        category=looked_up("codeset", {id_: "; ".join(of.categories) for id_, of in described.items()}),
        codes=looked_up("codeset", {id_: "; ".join(of.codes) for id_, of in described.items()}),
        source=looked_up("source_id", {source.id: source.name for source in sources}),
    ).sort("start", "source", "id")
    table = frame.with_columns(*_local_times(agency.timezone or "UTC"), pl.col("lon", "lat").round(7)).select(COLUMNS)
    table = table.with_columns(pl.col(pl.String).replace("", None))
    if shares is not None:
        table = table.with_columns(frame["share"])
    if agency.is_demo:
        table = table.with_columns(note=pl.lit("invented"))
    kept = list(dict.fromkeys(column for source in sources for column in source.kept))
    if not kept:
        return table
    values = frame["extra"].str.json_decode(pl.Struct(dict.fromkeys(kept, pl.String))).struct.unnest()
    values.columns = files.distinct([*table.columns, *kept])[table.width :]
    return table.hstack(values)


def _local_times(timezone: str) -> list[pl.Expr]:
    """ISO 8601 that says no more than is known. The offset tells apart the hours that repeat in autumn."""
    start, end, reported = (pl.col(name).dt.convert_time_zone(timezone) for name in ("start", "end", "reported"))
    precision = pl.col("time_precision")

    def in_full(moment: pl.Expr) -> pl.Expr:
        return moment.dt.strftime("%Y-%m-%dT%H:%M:%S%:z")

    def if_only_dated(moment: pl.Expr, day: pl.Expr) -> pl.Expr:
        is_dated = precision.is_in(["day", "month"]) & (moment.dt.time() == pl.time(0))
        return pl.when(is_dated).then(day.dt.date().cast(pl.String)).otherwise(in_full(moment))

    day = start.dt.date().cast(pl.String)
    return [
        pl.when(precision == "month")
        .then(day.str.head(7))
        .when(precision == "day")
        .then(day)
        .otherwise(in_full(start))
        .alias("start"),
        # A window that was given its last day is stored as running to the midnight after it.
        if_only_dated(end, end - pl.duration(seconds=1)).alias("end"),
        if_only_dated(reported, reported).alias("reported"),
    ]
