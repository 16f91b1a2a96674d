"""What the map page is asked to show: a Selection, its period, and pins or areas."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl
from django.http import QueryDict

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.records import categories, counting, coverage
from dmap.records.models import Category
from dmap.records.selection import NOUNS, Selection

# Each ends on the data's complete-through date.
PERIODS = {"7d": "Last 7 days", "28d": "Last 28 days", "90d": "Last 90 days", "year": "Last year", "all": "All dates"}
DEFAULT_PERIOD = "28d"
MEASURES = {"count": "Count", "rate": "Rate per 1,000 residents"}


@dataclass(frozen=True)
class Choice:
    selection: Selection  # with its dates filled in
    clearance: Clearance
    period: str  # empty when the dates were given
    layer: Layer | None  # none for pins
    measure: str

    @classmethod
    def parse(cls, query: QueryDict, clearance: Clearance) -> "Choice":
        selection = Selection.parse(query, clearance)
        period = "" if selection.first or selection.last else _one_of(query, "period", PERIODS, DEFAULT_PERIOD)
        if period not in ("", "all") and (through := coverage.of(selection).through):
            selection = replace(selection, first=first_day(period, through), last=through)
        layer = Layer.of_areas(name) if (name := query.get("layer")) else None
        return cls(selection, clearance, period, layer, _one_of(query, "measure", MEASURES, "count"))

    def counted(self, number: int) -> str:
        """Such as "1 call" or "1,200 calls"."""
        noun = NOUNS[self.selection.records]
        return f"{number:,} {noun.removesuffix('s') if number == 1 else noun}"


def _one_of(query: QueryDict, key: str, allowed: dict[str, str], default: str) -> str:
    value = query.get(key) or default
    if value not in allowed:
        raise Refusal(f'"{value}" is not a {key}. Choose from: {", ".join(allowed)}.')
    return value


def first_day(period: str, last: date) -> date:
    if period != "year":
        return last - timedelta(int(period.removesuffix("d")) - 1)
    is_leap_day = (last.month, last.day) == (2, 29)
    return (last - timedelta(is_leap_day)).replace(year=last.year - 1) + timedelta(1)


def kinds(clearance: Clearance) -> dict[str, str]:
    """The kinds of which there is a record to see, with their names."""
    dated = {kind: Selection(kind).visible_to(clearance).order_by("local_date").values("local_date") for kind in NOUNS}
    return {kind: NOUNS[kind].capitalize() for kind, rows in dated.items() if rows.first()}  # ordered, to use the index


def category_options(kind: str, clearance: Clearance) -> tuple[list[str], list[str]]:
    """The groups and categories of the records that this user may see: any other would betray a hidden record."""

    def in_use() -> pl.DataFrame:
        codesets = bulk.read(Selection(kind).visible_to(clearance).values_list("codeset").distinct(), {"id": pl.Int32})
        described = categories.describe(codesets["id"]).values()
        groups = [group for group in Category.GROUPS if any(group in each.groups for each in described)]
        names = sorted({name for each in described for name in each.categories})
        groups = [group for group in groups if group not in map(str.lower, names)]  # one name selects both
        return pl.DataFrame({"groups": [groups], "names": [names]}, dict.fromkeys(("groups", "names"), pl.List(str)))

    groups, names = counting.cached(("category options", kind, clearance.restricted), in_use).row(0)
    return groups, names
