"""A place's history: its counts, and the order of its timeline.

One query reads a few columns of every record in a scope. The result is cached, so that a page costs the same however
long the history is, and its other tabs read nothing again.
"""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from django.core.cache import cache
from numpy.typing import NDArray

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.lookup import memory
from dmap.lookup.scopes import Scope
from dmap.records import columns

# What is counted apart: calls by who initiated them, and each kind of report.
SORTS = ("citizen", "officer", "administrative", "incidents", "arrests", "supplements")
CITIZEN, OFFICER, ADMINISTRATIVE, INCIDENTS, ARRESTS, SUPPLEMENTS = range(len(SORTS))
STREAMS = ("main", "alerts", "reports", "cases", "officer", "administrative")
ALERT_GROUPS = frozenset({"violent", "weapons"})
REAL_CASE = "[1-9]"  # dispatch systems write 0, N/A or NONE where no report was taken
KEPT_ENTRIES = 200
MOST_PLACES = 150
MOST_UNITS = 500
BUSY = 300  # records
BUSY_CACHE_S, CACHE_S = 40 * 86400, 3600
_SELECTED = ("id", "kind", "case_number", "codeset", "weight", "local_date", "local_hour", "start", "end", "location")
_OF_LOCATION = ("location__key", "location__unit", "location__parcel")
# Each column's type and SQL. An entry is a hash of the case number, which is not negative, or else minus the id.
# The start of a long window is not the hour at which anything happened.
_COLUMNS = {
    "id": ("i8", "id"),
    "sort": ("i4", f"coalesce(array_position(ARRAY{list(SORTS)}, kind), 1) - 1"),
    "entry": (
        "i8",
        f"CASE WHEN case_number ~ '{REAL_CASE}' THEN hashtextextended(case_number, 0) & {2**63 - 1} ELSE -id END",
    ),
    "codeset": ("i4", "codeset"),
    "weight": ("i4", "weight"),
    "day": ("i4", "local_date - DATE '1970-01-01'"),
    "start": ("f8", "date_part('epoch', start)"),
    "hour": (
        "i4",
        """CASE WHEN kind = 'incidents' AND "end" > start + '1 hour' THEN -1 ELSE coalesce(local_hour, -1) END""",
    ),
    "location": ("i4", "location"),
    "key": ("O", "location__key"),
    "unit": ("O", "location__unit"),
    "parcel": ("O", "location__parcel"),
}
_LAYOUT = np.dtype([(name, kind) for name, (kind, _) in _COLUMNS.items()])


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
    records, is_alert = _read(scope, clearance, agency)
    history = _summed(records, is_alert, agency) if len(records) else History()
    cache.set(name, (stamp, history), BUSY_CACHE_S if len(records) >= BUSY and not scope.centre else CACHE_S)
    return history


def leading_records(scope: Scope, clearance: Clearance, agency: Agency, stream: str) -> list[int]:
    """For every entry of a stream, newest first, the record that leads it."""
    return _leading(*_read(scope, clearance, agency))[stream].tolist()


def _read(scope: Scope, clearance: Clearance, agency: Agency) -> tuple[NDArray, NDArray]:
    """The records, newest first, and whether each is an alert."""
    rows = scope.records(clearance, agency).values(*_SELECTED, *_OF_LOCATION)
    records = columns.read(rows, _LAYOUT, *(sql for _, sql in _COLUMNS.values()))
    records = records.take(np.lexsort((-records["id"], -records["start"])))
    ids, codeset = np.unique(records["codeset"], return_inverse=True)
    codes = memory.described(agency, set(ids.tolist()))
    initiators = np.array([SORTS.index(codes[id_].initiator) for id_ in ids.tolist()], int)
    alerts = np.array([bool(codes[id_].groups & ALERT_GROUPS) for id_ in ids.tolist()], bool)
    records["sort"] = np.where(records["sort"] < INCIDENTS, initiators[codeset], records["sort"])
    return records, alerts[codeset] & (records["weight"] > 0)


def _leading(records: NDArray, is_alert: NDArray) -> dict[str, NDArray]:
    """By stream. A case stands at its latest event here. Later paperwork does not make it recent."""
    sort, entry = records["sort"], np.unique(records["entry"], return_inverse=True)[1]
    is_report, is_event = sort >= INCIDENTS, sort != SUPPLEMENTS
    streams = {
        "main": is_report | (sort == CITIZEN),
        "alerts": is_alert,
        "reports": is_report,
        "cases": records["entry"] >= 0,
        "officer": sort == OFFICER,
        "administrative": sort == ADMINISTRATIVE,
    }
    leading = {}
    for stream, chosen in streams.items():
        has_event = np.zeros(len(records), bool)
        has_event[entry[chosen & is_event]] = True
        kept = np.flatnonzero(chosen & (is_event | ~has_event[entry]))
        leading[stream] = records["id"][kept[np.sort(np.unique(entry[kept], return_index=True)[1])]]
    return leading


def _summed(records: NDArray, is_alert: NDArray, agency: Agency) -> History:
    sort, weight, day = records["sort"], records["weight"], records["day"].astype("M8[D]")
    kinds = ("calls", "calls", "calls", "incidents", "arrests", "incidents")  # whose dates each sort goes by
    first, through = np.array([memory.last_days(agency, kind) for kind in kinds], "M8[D]")[sort].T
    periods = (True, (day >= first) & (day <= through), day > through)
    tallies = np.transpose([np.bincount(sort, weight * period, len(SORTS)) for period in periods]).astype(int)
    codes = memory.described(agency, set(records["codeset"].tolist()))
    categories: dict[str, Counter[str]] = defaultdict(Counter)
    for name, sums in _by_sort(records, records["codeset"]).items():
        for codeset, count in sums.items():
            categories[name].update(dict.fromkeys(codes[codeset].categories or ["No category"], count))
    timed, with_unit = records[["sort", "weight", "hour"]][records["hour"] >= 0], records[records["unit"] != ""]
    units = Counter(unit for unit, _ in set(with_unit[["unit", "entry"]].tolist()))
    leading, places = _leading(records, is_alert), _places(records, is_alert)
    return History(
        tallies=dict(zip(SORTS, map(Tally._make, tallies.tolist()), strict=True)),
        recent_alerts=len(np.unique(records["entry"][is_alert & (day >= first)])),
        categories={name: dict(counts) for name, counts in categories.items()},
        months=_by_sort(records, day.astype("M8[M]")),
        hours=_by_sort(timed, timed["hour"]),
        units=dict(sorted(units.items(), key=lambda pair: (-pair[1], pair[0]))[:MOST_UNITS]),
        parcels=tuple(sorted(set(records["parcel"]) - {""})),
        places=list(map(Counted._make, places[:MOST_PLACES].tolist())),
        place_count=len(places),
        entries={stream: len(ids) for stream, ids in leading.items()},
        newest={stream: ids[:KEPT_ENTRIES].tolist() for stream, ids in leading.items()},
    )


def _by_sort(records: NDArray, values: NDArray) -> dict[str, dict[Any, int]]:
    """For each sort, the weight of each value that it has."""
    distinct, value = np.unique(values, return_inverse=True)
    pairs, pair = np.unique(value * len(SORTS) + records["sort"], return_inverse=True)
    sums: dict[str, dict[Any, int]] = {}
    listed = (pairs % len(SORTS), distinct[pairs // len(SORTS)], np.bincount(pair, records["weight"]).astype(int))
    for sort, one, count in zip(*(column.tolist() for column in listed), strict=True):
        sums.setdefault(SORTS[sort], {})[one] = count
    return sums


def _places(records: NDArray, is_alert: NDArray) -> NDArray:
    """A row of `Counted` for each, the busiest first."""
    ids, first, location, uses = np.unique(
        records["location"], return_index=True, return_inverse=True, return_counts=True
    )
    keys, commonest = records["key"][first], dict[Any, int]()
    place = np.empty(len(ids), int)
    for index in np.argsort(-uses, kind="stable").tolist():
        place[index] = commonest.setdefault(keys[index] or index, index)
    counted = (*(records["weight"] * (records["sort"] == sort) for sort in (CITIZEN, INCIDENTS)), is_alert)
    places = np.column_stack([ids, *(np.bincount(place[location], each, len(ids)) for each in counted)]).astype(int)
    places = places[np.unique(place)]
    return places[np.argsort(-places[:, 1] - places[:, 2], kind="stable")]
