"""See `records.ahead`. No officer waits for the first reading of a busy place."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.locations.store import with_ids
from dmap.lookup import history, premises, sites
from dmap.records import columns, counting
from dmap.records.models import Record
from dmap.records.selection import Selection

BUSY = 1000  # records; fewer are read in a few milliseconds


def steps(clearances: list[Clearance], is_settled: bool) -> Iterator[Callable[[], Any]]:
    agency = Agency.current()
    if not is_settled:
        yield lambda: premises.ties(agency).properties
        yield from (partial(_read, key, one, agency) for key in _busiest(clearances[-1]) for one in clearances)


def _busiest(clearance: Clearance) -> list[str]:
    counts = pl.concat(counting.by_location(Selection(kind), clearance) for kind in Record.Kind.values)
    keys = columns.every_place()["key"]
    counts = counts.filter(pl.col("location") < len(keys))
    places = counts.group_by(keys.gather(counts["location"])).agg(pl.sum("drawn"), pl.first("location"))
    busy = places.filter(pl.col("key") != 0, pl.col("drawn") >= BUSY).sort("drawn", descending=True)["location"]
    named = dict(with_ids(busy).values_list("id", "key"))
    return [named[location] for location in busy if location in named]


def _read(key: str, clearance: Clearance, agency: Agency) -> None:
    site, _ = sites.by_key(key, clearance, agency)
    history.of(site.rest_of_parcel, clearance, agency)
