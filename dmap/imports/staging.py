"""Parsed rows of records or persons, given their keys and locations and kept in files of ascending key.

The rows of one key are in one file, so that merging takes a file at a time, in bounded memory.
"""

from datetime import date, timedelta
from pathlib import Path

import polars as pl

from dmap.imports import files
from dmap.imports.reading import RETRACTION, report_types
from dmap.locations.store import Resolver
from dmap.records.categories import SEPARATOR
from dmap.records.models import Batch

ROWS_PER_PART = 250_000
LONGEST_KEY = 200
NO_ID = "~"
STRAY_DAYS = 45


class Stage:
    def __init__(self, batch: Batch, zone: str, has_counts: bool, scratch: Path) -> None:
        self._batch, self._zone, self._has_counts, self._scratch = batch, zone, has_counts, scratch
        self._resolver = Resolver()
        self._paths: list[Path] = []
        self._step = ROWS_PER_PART // 1000 + 1
        self._sampled_keys: list[pl.Series] = []
        self._days: list[pl.DataFrame] = []
        self.height = 0

    def add(self, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        staged = (self._persons if self._batch.kind == "persons" else self._records)(rows).sort("key")
        self._paths.append(self._scratch / f"staged-{len(self._paths)}.parquet")
        staged.write_parquet(self._paths[-1], compression="lz4", row_group_size=files.ROWS_PER_GROUP // 4)
        self._sampled_keys.append(staged["key"].gather_every(self._step).rechunk())
        self._days.append(staged["as_of"].value_counts())
        self.height += rows.height

    def keep(self) -> None:
        """Sort what was added into the batch's kept files."""
        sampled = pl.concat(self._sampled_keys).sort()
        edges = sampled.gather_every(ROWS_PER_PART // self._step)[1:].unique(maintain_order=True).to_list()
        key = pl.col("key")
        for low, high in zip(["", *edges], [*edges, None], strict=True):
            within = (key >= low) if high is None else (key >= low) & (key < high)
            rows = pl.scan_parquet(self._paths).filter(within).drop("as_of").collect()
            if not rows.is_empty():
                rows = _numbered(rows).sort("key")
                files.keep_part(self._batch, rows, **ranges_of(rows), counts=self._has_counts)
        self._resolver.finish()

    def latest_day(self, today: date) -> date:
        """The day that the file runs to, which a few mistyped dates far beyond the rest do not move."""
        days = pl.concat(self._days).filter(pl.col("as_of") <= today + timedelta(1))
        days = days.group_by("as_of").agg(pl.sum("count")).sort("as_of")
        if days.is_empty():
            return today
        latest, *later = days.filter(pl.col("count").cum_sum() >= 0.99 * pl.sum("count"))["as_of"]
        for day in later:
            latest = day if (day - latest).days <= STRAY_DAYS else latest
        return latest

    def _local(self, column: str) -> pl.Expr:
        return pl.col(column).dt.convert_time_zone(self._zone)

    def _records(self, rows: pl.DataFrame) -> pl.DataFrame:
        places = rows.select(
            "address",
            "zone",
            "zip",
            given_parcel="parcel",
            given_address_id="address_id",
            given_lon="lon",
            given_lat="lat",
        )
        rows = rows.with_columns(
            pl.col("id", "case").str.slice(0, LONGEST_KEY), local=self._local("start").dt.replace_time_zone(None)
        )
        day = pl.col("local").dt.date()
        same_event = pl.col("fingerprint").str.strip_suffix(RETRACTION)  # so that a retraction meets its record
        is_incidents, kind = self._batch.kind == "incidents", pl.lit(self._batch.kind)
        if is_incidents:
            kind = report_types.kind_of(pl.col("report_type"))
            # A case number identifies the case's offence report, but none of its several arrests or supplements.
            rows = rows.with_columns(
                id=pl.when((kind == "incidents") | pl.col("id").ne_missing(pl.col("case"))).then("id")
            )
        return rows.select(
            "row",
            # A count booked again in a later month is a further entry, though the rest of its row is the same.
            pl.concat_str("fingerprint", "booked", separator="@", ignore_nulls=True),
            "start",
            "end",
            "reported",
            "precision",
            "count",
            "disposition",
            "extra",
            kind=kind,
            # The date leads a made-up key, so that the files of different months seldom have to be compared.
            key=pl.coalesce("id", pl.concat_str(pl.lit(NO_ID), day.cast(pl.Int32), pl.lit("."), same_event))
            if rows["id"].has_nulls()
            else pl.col("id"),
            numbered=pl.col("id").is_null(),
            case_number=pl.coalesce("case", "id") if is_incidents else pl.col("case"),
            local_date=day,
            local_hour=pl.when(pl.col("precision").is_in(["minute", "hour"])).then(pl.col("local").dt.hour()),
            as_of=pl.max_horizontal(day, self._local("reported").dt.date()),
            codes=pl.col("codes").list.join(SEPARATOR).fill_null(""),
            location_id=self._resolver.location_ids(places),
            blank=pl.all_horizontal(pl.col("address", "parcel", "address_id", "lon").is_null()),
            flagged=pl.col("restricted").fill_null(False),
        )

    def _persons(self, rows: pl.DataFrame) -> pl.DataFrame:
        nothing = {name: pl.lit(None, pl.String) for name in ("zone", "zip", "given_parcel", "given_address_id")}
        places = rows.select(
            "address", **nothing, **dict.fromkeys(("given_lon", "given_lat"), pl.lit(None, pl.Float64))
        )
        name = pl.col("name").str.to_uppercase().str.slice(0, LONGEST_KEY)
        identity = pl.coalesce(
            pl.format("id {} {}", pl.lit(self._batch.source_id), pl.col("id").str.slice(0, LONGEST_KEY)),
            pl.format("born {} {}", "birth_date", name),
        )
        case, role = (pl.col(column).str.slice(0, LONGEST_KEY // 2) for column in ("case", "role"))
        key = pl.concat_str(
            case, pl.coalesce(identity, name, pl.lit("")), role.str.to_uppercase().fill_null(""), separator="|"
        )
        return rows.select(
            "row",
            "name",
            "birth_date",
            "age",
            "role",
            "extra",
            kind=pl.lit("persons"),
            key=key,
            fingerprint=key,
            numbered=identity.is_null(),  # two of one name in a case may be father and son
            case_number=pl.col("case").str.slice(0, LONGEST_KEY),
            identity=identity,
            local_date=self._local("start").dt.date(),
            as_of=self._local("start").dt.date(),
            location_id=self._resolver.location_ids(places),
        )


def ranges_of(rows: pl.DataFrame) -> dict[str, list]:
    """The first and last `keys` and `dates` of a kept file."""
    if rows.is_empty():
        return {"keys": ["", ""], "dates": ["", ""]}
    days = rows.select(first=pl.min("local_date"), last=pl.max("local_date")).row(0)
    return {"keys": [rows["key"][0], rows["key"][-1]], "dates": [day and day.isoformat() for day in days]}


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Tell identical rows apart by their ordinal, which ends the key of a row that has no id."""
    same = ["key", "kind", "fingerprint"]
    repeats = rows.select(pl.struct(same).hash().is_duplicated()).to_series()
    later = (
        rows.filter(repeats).sort("row").with_columns(ordinal=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over(same))
    )
    rows = pl.concat([rows.filter(~repeats).with_columns(ordinal=pl.lit(1, pl.Int32)), later])
    if rows["numbered"].any():
        rows = rows.with_columns(key=pl.when("numbered").then(pl.format("{}-{}", "key", "ordinal")).otherwise("key"))
    return rows.drop("numbered")
