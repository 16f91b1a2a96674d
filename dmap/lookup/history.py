"""A place's history: its counts, and the order of its timeline.

One query reads a few columns of every record in a scope. The result is cached, so that a page costs the same however
long the history is, and its other tabs read nothing again.
"""

import hashlib
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from django.core.cache import cache
from django.db.models import Case, F, When
from numpy.typing import NDArray

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.lookup import memory
from dmap.lookup.scopes import Scope

# What is counted apart: calls by who initiated them, and each kind of report.
SORTS = ("citizen", "officer", "administrative", "incidents", "arrests", "supplements")
_REPORTS = pl.col("kind") != "calls"
STREAMS = {
    "main": _REPORTS | (pl.col("sort") == "citizen"),
    "alerts": pl.col("alert"),
    "reports": _REPORTS,
    "cases": pl.col("entry") == pl.col("case_number"),
    "officer": pl.col("sort") == "officer",
    "administrative": pl.col("sort") == "administrative",
}
ALERT_GROUPS = frozenset({"violent", "weapons"})
REAL_CASE = "[1-9]"  # dispatch systems write 0, N/A or NONE where no report was taken
KEPT_ENTRIES = 200
MOST_PLACES = 150
MOST_UNITS = 500
BUSY = 300  # records
BUSY_CACHE_S, CACHE_S = 40 * 86400, 3600
_COLUMNS = {
    "id": pl.Int64,
    "kind": pl.String,
    "case_number": pl.String,
    "codeset": pl.Int32,
    "weight": pl.Int64,
    "local_date": pl.Date,
    "start": bulk.INSTANT,
    "location": pl.Int32,
    "location__key": pl.String,
    "location__unit": pl.String,
    "location__parcel": pl.String,
}


class Tally(NamedTuple):
    ever: int = 0
    year: int = 0  # in the last 12 months that its kind of data covers
    since: int = 0  # on later days, which are incomplete


class Counted(NamedTuple):
    """The records of one address, or of one point that has none."""

    location: int  # the one that most of them have
    calls: int  # from citizens
    incidents: int
    alerts: int


@dataclass(frozen=True)
class History:
    """Counts are sums of weights. `sort` is one of `SORTS`; an entry is a case, or a record that has none."""

    tallies: dict[str, Tally] = field(default_factory=lambda: dict.fromkeys(SORTS, Tally()))
    recent_alerts: int = 0  # entries, in the last 12 months of data or since
    categories: dict[str, dict[str, int]] = field(default_factory=dict)  # by sort; a record counts in each of its own
    months: dict[str, dict[date, int]] = field(default_factory=dict)  # by sort
    hours: dict[str, dict[int, int]] = field(default_factory=dict)  # by sort, where the hour is known
    units: dict[str, int] = field(default_factory=dict)  # entries
    parcels: tuple[str, ...] = ()
    places: list[Counted] = field(default_factory=list)  # the busiest first
    place_count: int = 0
    entries: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STREAMS, 0))  # by stream
    newest: dict[str, list[int]] = field(default_factory=dict)  # by stream, the record that leads each first entry

    @property
    def is_empty(self) -> bool:
        return not self.place_count


def of(scope: Scope, clearance: Clearance, agency: Agency) -> History:
    if scope.is_nowhere:
        return History()
    # The place is named by a digest, and each revision overwrites the last, so that daily imports fill no memory.
    name = f"history:{clearance.restricted}:{hashlib.sha256(repr(scope).encode()).hexdigest()}"
    stamp = (agency.revisions, *History.__dataclass_fields__)
    kept_stamp, kept = cache.get(name, (None, None))
    if kept_stamp == stamp:
        return kept
    records = _read(scope, clearance, agency)
    history = History() if records.is_empty() else _summed(records)
    cache.set(name, (stamp, history), BUSY_CACHE_S if records.height >= BUSY and not scope.centre else CACHE_S)
    return history


def leading_records(scope: Scope, clearance: Clearance, agency: Agency, stream: str) -> list[int]:
    """For every entry of a stream, newest first, the record that leads it."""
    records = _read(scope, clearance, agency)
    return [] if records.is_empty() else _leading(records)[stream].tolist()


def _read(scope: Scope, clearance: Clearance, agency: Agency) -> pl.DataFrame:
    """Newest first. The start of a long window is not the hour at which anything happened."""
    hour = Case(When(end__gt=F("start") + timedelta(hours=1), kind="incidents", then=None), default=F("local_hour"))
    records = bulk.read(scope.records(clearance, agency).values_list(*_COLUMNS, hour), _COLUMNS | {"hour": pl.Int32})
    if records.is_empty():
        return records
    codes = memory.described(agency, set(records["codeset"].unique().to_list()))
    meanings = pl.DataFrame(
        [
            (id_, str(of.initiator), bool(of.groups & ALERT_GROUPS), of.categories or ["No category"])
            for id_, of in codes.items()
        ],
        {"codeset": pl.Int32, "initiator": pl.String, "alert": pl.Boolean, "category": pl.List(pl.String)},
        orient="row",
    )
    years = {kind: memory.last_days(agency, kind) for kind in memory.DATED_KINDS}
    years["supplements"] = years["incidents"]
    first, through = (
        pl.col("kind").replace_strict({kind: year[end] for kind, year in years.items()}) for end in (0, 1)
    )
    case = pl.col("case_number")
    described = (
        records.lazy()
        .join(meanings.lazy(), on="codeset")
        .with_columns(
            sort=pl.when(_REPORTS).then("kind").otherwise("initiator"),
            alert=pl.col("alert") & (pl.col("weight") > 0),
            entry=pl.when(case.str.contains(REAL_CASE)).then(case).otherwise(pl.format("\x1f{}", "id")),
            recent=pl.col("local_date") >= first,
            late=pl.col("local_date") > through,
        )
    )
    return described.sort("start", "id", descending=True).collect(engine="in-memory")


def _leading(records: pl.DataFrame) -> dict[str, NDArray]:
    """By stream. A case stands at its latest event here. Later paperwork does not make it recent."""
    rows = records.select("id", pl.col("entry").rank("dense"), is_event=pl.col("kind") != "supplements", **STREAMS)
    ids, entry, is_event = (rows[name].to_numpy() for name in ("id", "entry", "is_event"))
    leading = {}
    for stream in STREAMS:
        chosen, has_event = rows[stream].fill_null(False).to_numpy(), np.zeros(len(ids) + 1, bool)
        has_event[entry[chosen & is_event]] = True
        kept = np.flatnonzero(chosen & (is_event | ~has_event[entry]))
        leading[stream] = ids[kept[np.sort(np.unique(entry[kept], return_index=True)[1])]]
    return leading


def _summed(records: pl.DataFrame) -> History:
    weight = pl.col("weight")

    def by_sort(rows: pl.DataFrame, column: pl.Expr) -> dict[str, dict[Any, int]]:
        sums: dict[str, dict[Any, int]] = {}
        for sort, value, count in rows.group_by("sort", value=column).agg(weight.sum()).drop_nulls().iter_rows():
            sums.setdefault(sort, {})[value] = count
        return sums

    periods = (pl.lit(True), pl.col("recent") & ~pl.col("late"), pl.col("late"))
    tallies = records.group_by("sort").agg(
        (weight * period).sum().alias(name) for name, period in zip(Tally._fields, periods, strict=True)
    )
    with_unit = records.select("entry", unit="location__unit").filter(pl.col("unit") != "")
    units = with_unit.group_by("unit").agg(pl.n_unique("entry")).sort("entry", "unit", descending=[True, False])
    leading = _leading(records)
    places = _places(records)
    return History(
        tallies=History().tallies | {sort: Tally(*counts) for sort, *counts in tallies.iter_rows()},
        recent_alerts=records["entry"].filter(records["alert"] & records["recent"]).n_unique(),
        categories=by_sort(records.select("sort", "weight", "category").explode("category"), pl.col("category")),
        months=by_sort(records, pl.col("local_date").dt.month_start()),
        hours=by_sort(records, pl.col("hour")),
        units=dict(units.head(MOST_UNITS).iter_rows()),
        parcels=tuple(sorted(set(records["location__parcel"].unique().to_list()) - {""})),
        places=[Counted(*row) for row in places.head(MOST_PLACES).iter_rows()],
        place_count=places.height,
        entries={stream: len(ids) for stream, ids in leading.items()},
        newest={stream: ids[:KEPT_ENTRIES].tolist() for stream, ids in leading.items()},
    )


def _places(records: pl.DataFrame) -> pl.DataFrame:
    key, weight = pl.col("location__key"), pl.col("weight")
    places = records.group_by(key, pl.when(key == "").then("location").alias("point")).agg(
        location=pl.col("location").mode().min(),
        calls=(weight * (pl.col("sort") == "citizen")).sum(),
        incidents=(weight * (pl.col("sort") == "incidents")).sum(),
        alerts=pl.col("alert").sum(),
    )
    return places.select(Counted._fields).sort(-pl.col("calls") - pl.col("incidents"), "location")
