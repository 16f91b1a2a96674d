"""What a set of staged rows adds up to. Pure, and indifferent to the order of rows and of imports.

Rows carry the `rank` of their batch. The rows that share a key in one batch are one version of a record, and the
version of highest rank is the record.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from dmap.records.categories import SEPARATOR

KEY = ["key", "kind"]
_VERSION = [*KEY, "rank"]
_OF_ROWS_ONLY = ("row", "fingerprint", "ordinal", "counts")
_STILL_OPEN = (
    r"(?i)in.?progress|^open$|^new$|pending|\bactive|dispatched|en.?route|on.?scene|\bassigned|queued|received|"
    r"holding|waiting|^arrived"
)


@dataclass(frozen=True)
class Replacement:
    """A batch that is the whole truth about a range of dates, so that lower ranks have no say there."""

    rank: int
    first: date
    last: date


@dataclass(frozen=True)
class State:
    current: pl.DataFrame  # one version for each record
    history: pl.DataFrame  # those that a higher rank changed or removed


def versions_of(rows: pl.DataFrame) -> pl.DataFrame:
    shared = rows.select(pl.struct(_VERSION).hash().is_duplicated()).to_series()
    if "codes" in rows.columns:
        alone = rows.filter(~shared).with_columns(earlier=pl.lit(""), parts=pl.lit(1, pl.Int32))
        versions = pl.concat([alone, _merged(rows.filter(shared)).select(alone.columns)]) if shared.any() else alone
    else:  # persons, of whom the fullest row speaks
        content = pl.exclude(*_OF_ROWS_ONLY)
        ordered = rows.filter(shared).sort(pl.sum_horizontal(content.is_null()), content)
        versions = pl.concat([rows.filter(~shared), ordered.unique(_VERSION, keep="first")])
    return versions.with_columns(digest=pl.struct(pl.exclude("rank", *_OF_ROWS_ONLY)).hash())


def state_of(versions: pl.DataFrame, rows: pl.DataFrame, replacements: Sequence[Replacement]) -> State:
    replaced = pl.any_horizontal(
        pl.lit(False),
        *((pl.col("rank") < one.rank) & pl.col("local_date").is_between(one.first, one.last) for one in replacements),
    ).fill_null(False)
    if versions["rank"].n_unique() > 1:
        versions = versions.sort(*KEY, "rank", descending=[False, False, True])
        is_top = pl.any_horizontal(pl.col(KEY).ne_missing(pl.col(KEY).shift()))
    else:
        is_top = pl.col("key").is_not_null()
    versions = versions.with_columns(top=is_top, gone=replaced, outdated=pl.col("digest") != pl.col("digest").shift())
    current = versions.filter("top", ~pl.col("gone"))
    history = versions.filter(pl.when("top").then("gone").otherwise(pl.col("outdated") & ~pl.col("counts")))
    current, history = (frame.drop("top", "gone", "outdated") for frame in (current, history))
    if current["counts"].any() and rows["rank"].n_unique() > 1:
        summed = _summed(rows.filter("counts", ~replaced), current.filter("counts"))
        current = pl.concat([current.filter(~pl.col("counts")), summed.select(current.columns)])
    return State(current, history)


def _summed(rows: pl.DataFrame, tops: pl.DataFrame) -> pl.DataFrame:
    """With a count column, rows are entries in a ledger: each counts once, in however many files it came."""
    entries = rows.sort("rank").drop("rank").unique([*KEY, "fingerprint", "ordinal"], keep="last")
    return versions_of(entries.join(tops.select(_VERSION), on=KEY))


def _merged(rows: pl.DataFrame) -> pl.DataFrame:
    """One version from several rows: the final row gives the fields, and all give their codes."""
    is_open = pl.col("disposition").str.contains(_STILL_OPEN).fill_null(True)
    order = [pl.col("count") > 0, ~is_open, pl.coalesce("reported", "start"), "start", "fingerprint", "disposition"]
    rows = rows.sort(order, descending=True).with_columns(group=pl.struct(_VERSION).rank("dense"))
    firsts = rows.unique("group", keep="first").drop("codes", "count", "flagged", "blank", "location_id", "case_number")
    sums = rows.group_by("group").agg(
        pl.col("location_id").get(pl.col("blank").cast(pl.Int8).arg_min()),
        pl.col("case_number").drop_nulls().first(),
        pl.col("blank").all(),
        pl.col("flagged").any(),
        count=pl.when(pl.first("counts")).then(pl.sum("count")).otherwise(1).cast(pl.Int32),
        parts=pl.len().cast(pl.Int32),
    )
    merged = firsts.join(sums, on="group").join(_codes(rows), on="group", how="left")
    return merged.with_columns(pl.col("codes", "earlier").fill_null(""))


def _codes(rows: pl.DataFrame) -> pl.DataFrame:
    """A call has the type of its final row. A report has every offence that was not retracted."""
    rows = rows.filter(pl.col("codes") != "").with_row_index("turn")
    each = rows.select(
        "group",
        "turn",
        "kind",
        "count",
        is_final=pl.col("group").is_first_distinct(),
        code=pl.col("codes").str.split(SEPARATOR),
    )
    each = (
        each.explode("code")
        .group_by("group", "code", maintain_order=True)
        .agg(
            pl.max("turn"),
            stands=pl.when(pl.first("kind") == "calls").then(pl.col("is_final").any()).otherwise(pl.sum("count") > 0),
        )
    )
    each = each.with_columns(stands=pl.col("stands") | ~pl.col("stands").any().over("group"))

    def joined(chosen: pl.DataFrame, name: str) -> pl.DataFrame:
        return chosen.group_by("group").agg("code").select("group", pl.col("code").list.join(SEPARATOR).alias(name))

    earlier = each.filter(~pl.col("stands")).sort("turn", "code", descending=True)
    return joined(each.filter("stands"), "codes").join(joined(earlier, "earlier"), on="group", how="left")
