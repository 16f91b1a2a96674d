"""What a clearance may know to exist. A source or a code that only hidden records have would give them away."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import polars as pl
from django.db.models import Min, QuerySet, Sum
from numpy.typing import NDArray

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.records import frames, pieces
from dmap.records.models import CodeSet, Coverage, Record, Source

_USED = np.dtype([("id", "i4"), ("day", "i4")])


def sources(listed: Iterable[Source], kind: str, clearance: Clearance) -> list[Source]:
    """Those of them that may be named."""

    def look() -> pl.DataFrame:
        dated = Record.objects.visible_to(clearance).filter(kind=kind).order_by("local_date").values("local_date")
        firsts = Coverage.objects.filter(kind=kind, records__gt=0).values_list("source").annotate(Min("month"))
        ids = [source for source, month in firsts if dated.filter(source=source, local_date__gte=month).first()]
        return pl.DataFrame({"id": ids}, {"id": pl.Int32})

    if clearance.restricted:
        return list(listed)
    ids = frames.cached(("sources seen", kind), look)["id"].to_list()
    return [source for source in listed if source.id in ids]


def source_said(source: Source, kind: str) -> str:
    """The subject of a sentence that anyone may read."""
    return f"The source {source.name}" if sources([source], kind, Clearance()) else "Another source"


def codesets(kind: str, clearance: Clearance) -> list[int]:
    def read(records: QuerySet[Record]) -> NDArray:
        pairs = bulk.read(records.values_list("codeset", "local_date").distinct(), {"id": pl.Int32, "day": pl.Date})
        return pairs.sort("day").cast(pl.Int32).to_numpy(structured=True)

    def in_use() -> pl.DataFrame:
        return pl.DataFrame({"id": np.unique(pieces.of_records(kind, clearance, (None, None), _USED, read)["id"])})

    return frames.cached(("codesets seen", kind, clearance.restricted), in_use)["id"].to_list()


def codes(clearance: Clearance) -> set[int]:
    in_use = CodeSet.objects.filter(id__in=[id_ for kind in Record.Kind.values for id_ in codesets(kind, clearance)])
    return {code for its in in_use.values_list("codes", flat=True) for code in its}


def by_month(source: Source, clearance: Clearance) -> dict[date, int]:
    """The source's total in each month that has a record."""

    def count() -> pl.DataFrame:
        kinds = list(Coverage.objects.filter(source=source).values_list("kind", flat=True).distinct())
        rows = Record.objects.visible_to(clearance).filter(source=source, kind__in=kinds)  # so the index alone is read
        days = rows.values_list("kind", "local_date").annotate(Sum("weight"))
        frame = bulk.read(days, {"kind": pl.String, "day": pl.Date, "records": pl.Int64})
        return frame.group_by(pl.col("day").dt.month_start()).agg(pl.sum("records"))

    return dict(frames.cached(("months", source.id, clearance.restricted), count).iter_rows())
