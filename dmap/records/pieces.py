"""Arrays that are cached in pieces, each under its own `Stamp`, so that a change costs only the pieces it touches.

Records are cut by kind and month, which also lets the first look at a period read only that period. Locations and
their memberships are cut by id.
"""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from django.core.cache import cache
from django.db.models import Max, Min, QuerySet
from numpy.typing import NDArray

from dmap.accounts.models import Clearance
from dmap.locations.models import Location
from dmap.records import frames
from dmap.records.models import Record, Stamp

MOST_MONTHS = 2400
LOCATIONS_EACH = 16384  # ids in a piece, as the triggers have it
Reader = Callable[[QuerySet[Any]], NDArray]


def of_records(
    kind: str, clearance: Clearance, period: tuple[date | None, date | None], layout: np.dtype, read: Reader
) -> NDArray:
    """What `read` makes of the visible records of every month that the period touches.

    It must go by nothing but the records and the time zone, be the only reader with this layout, and give rows in the
    order of their `day`, which is counted from 1970.
    """
    visible = Record.objects.visible_to(clearance).filter(kind=kind)
    months = _months(kind, *period)
    if not len(months):
        return np.empty(0, layout)

    def read_months(run: NDArray) -> list[NDArray]:
        starts = np.r_[run, run[-1] + 1].astype("M8[D]")
        found = read(visible.filter(local_date__range=(starts[0].item(), (starts[-1] - 1).item())))
        return np.split(found, np.searchsorted(found["day"], starts[1:-1].astype(int)))

    if len(months) > MOST_MONTHS:  # a mistyped year spreads them too far to go through
        return np.concatenate(read_months(months))
    restrictions = "all" if clearance.restricted else _stamps().get("codesets", 0)
    stem = f"{kind}:{restrictions}:{frames.agency().timezone}"
    names = [f"{kind}:{month}" for month in months.astype(str)]
    return _joined(stem, names, months.astype("M8[Y]"), layout, lambda span: read_months(months[span]))


def of_locations(name: str, rows: QuerySet[Any], column: str, layout: np.dtype, read: Reader) -> NDArray:
    """What `read` makes of these locations or memberships, in the order of its `location`, which is their `column`."""
    numbers = np.arange(Location.objects.aggregate(last=Max("id", default=0))["last"] // LOCATIONS_EACH + 1)

    def read_run(span: slice) -> list[NDArray]:
        starts = np.arange(span.start, span.stop + 1) * LOCATIONS_EACH
        found = read(rows.filter(**{f"{column}__range": (int(starts[0]), int(starts[-1]) - 1)}))
        found = found.take(np.argsort(found["location"], kind="stable"))
        return np.split(found, np.searchsorted(found["location"], starts[1:-1]))

    return _joined(name, [f"locations:{number}" for number in numbers], numbers // 32, layout, read_run)


def _months(kind: str, first: date | None, last: date | None) -> NDArray:
    def read_ends() -> pl.DataFrame:
        dates = Record.objects.filter(kind=kind).aggregate(first=Min("local_date"), last=Max("local_date"))
        return pl.DataFrame([dates], dict.fromkeys(dates, pl.Date))

    ends = frames.kept_here(("ends", kind), lambda: frames.cached(("first and last", kind), read_ends).row(0))
    if ends[0] is None:
        return np.array([], "M8[M]")
    first, last = max(ends[0], first or date.min), min(ends[1], last or date.max)
    return np.arange(np.datetime64(first, "M"), np.datetime64(last, "M") + 1)


def _stamps() -> dict[str, int]:
    return frames.kept_here("stamps", lambda: dict(Stamp.objects.values_list("piece", "value")))


def _joined(
    stem: str, names: Sequence[str], groups: NDArray, layout: np.dtype, read: Callable[[slice], list[NDArray]]
) -> NDArray:
    """There is a query for each unbroken run of missing pieces within a group, so that no answer is huge."""
    stem, stamps = f"piece:{frames.agency().geobase_revision}:{'+'.join(layout.names or ())}:{stem}", _stamps()
    keys = np.array([f"{stem}:{name}:{stamps.get(name, 0)}" for name in names], object)
    saved = cache.get_many(keys.tolist())
    missing = np.flatnonzero([key not in saved for key in keys])
    runs = np.split(missing, np.flatnonzero((np.diff(missing) > 1) | (groups[missing][1:] != groups[missing][:-1])) + 1)
    for run in reversed(runs if len(missing) else []):
        with frames.alone(f"{stem}:{groups[run[0]]}"):
            saved |= cache.get_many(keys[run].tolist())
            if left := [index for index in run if keys[index] not in saved]:
                span = slice(left[0], left[-1] + 1)
                new = {key: rows.tobytes() for key, rows in zip(keys[span], read(span), strict=True)}
                cache.set_many(new, frames.CACHE_S)
                saved |= new
    return np.frombuffer(b"".join(saved[key] for key in keys), layout)
