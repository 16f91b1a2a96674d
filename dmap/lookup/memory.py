"""What the pages keep in memory until the data changes."""

import threading
from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import TypeVar

from dmap.agency.models import Agency
from dmap.locations.matching import Matcher
from dmap.locations.models import Pile
from dmap.records import categories, coverage
from dmap.records.selection import Selection

T = TypeVar("T")
DATED_KINDS = ("calls", "incidents", "arrests")
YEAR_DAYS = 365


def until_changed(revision: str) -> Callable[[Callable[[Agency], T]], Callable[[Agency], T]]:
    """Keep a function's answer in this process for as long as that attribute of the agency stays the same."""

    def decorate(build: Callable[[Agency], T]) -> Callable[[Agency], T]:
        kept: dict[object, T] = {}
        building = threading.Lock()

        @wraps(build)
        def read(agency: Agency) -> T:
            stamp = getattr(agency, revision)
            with building:
                if stamp not in kept:
                    kept.clear()
                    kept[stamp] = build(agency)
                return kept[stamp]

        return read

    return decorate


@until_changed("revisions")
def matcher(agency: Agency) -> Matcher:
    return Matcher()


@until_changed("revisions")
def piles(agency: Agency) -> frozenset[str]:
    return frozenset(Pile.objects.values_list("key", flat=True))


@until_changed("revisions")
def covered(agency: Agency) -> dict[str, coverage.Covered]:
    """The period that each kind of record covers. A kind that was never imported is absent."""
    periods = {kind: coverage.of(Selection(kind)) for kind in DATED_KINDS}
    return {kind: period for kind, period in periods.items() if period.through}


def last_days(agency: Agency, kind: str, days: int = YEAR_DAYS) -> tuple[date, date]:
    """The last days that this kind's data covers, which may have ended long before today."""
    period = covered(agency).get(kind)
    through = (period and period.through) or agency.today
    return date.fromordinal(max(through.toordinal() - days + 1, 1)), through


@until_changed("revisions")
def _described(agency: Agency) -> dict[int, categories.Described]:
    return {}


def described(agency: Agency, codesets: set[int]) -> dict[int, categories.Described]:
    known = _described(agency)
    if missing := codesets - known.keys():
        known.update(categories.describe(missing))
    return {codeset: known[codeset] for codeset in codesets}
