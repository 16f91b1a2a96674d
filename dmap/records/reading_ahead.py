"""See `ahead`. For the data status page."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dmap.accounts.models import Clearance
from dmap.records import seen
from dmap.records.models import Record, Source


def steps(clearances: list[Clearance], is_settled: bool) -> Iterator[Callable[[], Any]]:
    if is_settled:
        for source in Source.objects.filter(kind__in=Record.Kind.values):
            yield from (partial(seen.by_month, source, clearance) for clearance in clearances)
