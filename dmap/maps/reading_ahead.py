"""See `records.ahead`. What the first view needs comes first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from django.http import QueryDict

from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.maps import choices, described, filters
from dmap.maps.choices import Choice
from dmap.records import counting
from dmap.records.selection import Selection


def steps(clearances: list[Clearance], is_settled: bool) -> Iterator[Callable[[], Any]]:
    pairs = [(kind, clearance) for clearance in clearances for kind in choices.kinds(clearance)]
    if is_settled:
        yield from (partial(filters.further_options, *pair) for pair in pairs)
        return
    for kind, clearance in pairs:
        yield partial(_count, f"records={kind}", clearance)
        yield partial(filters.categories_in_use, kind, clearance)
        yield partial(counting.has_months_only, kind)
    yield from (partial(counting.memberships, layer) for layer in Layer.objects.filter(kind="areas"))
    yield from (partial(counting.by_location, Selection(kind), clearance) for kind, clearance in pairs)
    yield from (partial(_count, f"show={show}", clearances[0]) for show in ("repeats", "streets"))


def _count(query: str, clearance: Clearance) -> None:
    with suppress(Refusal):  # such as for want of streets
        choice = Choice.parse(QueryDict(query), clearance)
        counting.by_location(choice.selection, clearance)
        if choice.show in described.UNITS:
            units = described.UNITS[choice.show](choice)
            units.names(units.tally(choice.selection).rows["unit"].head(1))
