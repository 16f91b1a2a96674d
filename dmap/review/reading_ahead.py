"""See `records.ahead`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dmap.accounts.models import Clearance
from dmap.locations.matching import Matcher
from dmap.review import quality, queue, tables


def steps(clearances: list[Clearance], is_settled: bool) -> Iterator[Callable[[], Any]]:
    if is_settled and tables.has_geobase():
        yield from (partial(queue.waiting, Matcher(), clearance) for clearance in clearances)
        yield from (partial(quality.of, clearance) for clearance in clearances)
