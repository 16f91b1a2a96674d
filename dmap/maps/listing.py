"""The records behind a pin, an area or a view, a page at a time."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl
from django.contrib.gis.geos import Polygon
from django.db.models import Q
from django.http import QueryDict

from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Area
from dmap.locations.models import Location, Membership
from dmap.maps import pins
from dmap.maps.choices import Choice
from dmap.records import categories, counting
from dmap.records.models import Record

PAGE = 20
LAST_PAGE = 500
FEW_LOCATIONS = 2000
LONGEST_CELL = 300
MOST_CELLS = 40


@dataclass(frozen=True)
class Part:
    """The part of the selection that was clicked."""

    heading: str
    condition: Q

    @classmethod
    def parse(cls, query: QueryDict, choice: Choice) -> "Part":
        counts = counting.by_location(choice.selection, choice.clearance)
        if "box" in query:
            west, south, east, north = box = pins.parse_box(query.get("box", ""))
            counts = counts.filter(pins.inside(box))
            near = Polygon.from_bbox(box)
            near.srid = 4326
            places = Location.objects.filter(point__bboverlaps=near, lon__range=(west, east), lat__range=(south, north))
            return cls(
                choice.counted(int(counts["drawn"].sum())), _at(counts, Q(location__in=places)) & Q(weight__gt=0)
            )
        if "in" in query and choice.layer:
            area = Area.objects.filter(layer=choice.layer, name=query["in"]).only("name").first()
            if area is None:
                raise Refusal(f'The layer {choice.layer.name} has no area named "{query["in"]}". Reload the map.')
            counts = counts.join(counting.memberships(choice.layer).filter(area=area.id), on="location")
            members = Q(location__in=Membership.objects.filter(area=area).values("location"))
            return cls(f"{area.name}: {choice.counted(int(counts['count'].sum()))}", _at(counts, members))
        counts = counts.filter(pl.col("lon").is_null())
        unlocated = _at(counts, Q(location__lon=None)) & Q(weight__gt=0)
        return cls(f"{choice.counted(int(counts['drawn'].sum()))}, unlocated", unlocated)


def _at(counts: pl.DataFrame, otherwise: Q) -> Q:
    """By id where that is short, so that the planner can tell a quiet house from the police station."""
    return Q(location__in=counts["location"].to_list()) if len(counts) <= FEW_LOCATIONS else otherwise


@dataclass(frozen=True)
class Entry:
    record: Record
    when: str
    codes: categories.Described
    kept: list[tuple[str, str]]


def page_number(query: QueryDict) -> int:
    text = query.get("page") or "1"
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= LAST_PAGE):
        raise Refusal(f'"{text}" is not a page from 1 to {LAST_PAGE}. Narrow the dates to reach older records.')
    return int(text)


def page(choice: Choice, part: Part, number: int) -> tuple[list[Entry], bool]:
    """Newest first, and whether there are more."""
    rows = choice.selection.visible_to(choice.clearance).filter(part.condition).order_by("-local_date", "-start", "-id")
    records = list(rows.prefetch_related("location")[(number - 1) * PAGE : number * PAGE + 1])
    codes, zone = categories.describe(record.codeset_id for record in records), Agency.current().zone
    return [Entry(one, when(one, zone), codes[one.codeset_id], _kept(one)) for one in records[:PAGE]], len(
        records
    ) > PAGE


def _kept(record: Record) -> list[tuple[str, str]]:
    cells = [(name, str(value)) for name, value in (record.extra or {}).items() if value not in (None, "")]
    shown = [(name, text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…") for name, text in cells]
    return shown if len(shown) <= MOST_CELLS else [*shown[:MOST_CELLS], ("…", "An export has the other columns.")]


def when(record: Record, zone: ZoneInfo) -> str:
    """Its time or window, claiming no more precision than the source gave."""

    def day(moment: datetime) -> str:
        return f"{moment:%a} {moment.day} {moment:%b %Y}"

    start = record.start.astimezone(zone)
    end = record.end.astimezone(zone) if record.end and record.end != record.start else None
    if record.precision == Record.Precision.MONTH:
        return f"{start:%B %Y}, day unknown"
    if record.precision == Record.Precision.DAY:
        return f"{day(start)}{f' to {day(end)}' if end and end.date() != start.date() else ''}, time unknown"
    if end is None:
        return f"{day(start)}, {start:%H:%M}" + (" (to the hour)" if record.precision == Record.Precision.HOUR else "")
    return f"{day(start)}, {start:%H:%M} to {'' if end.date() == start.date() else f'{day(end)}, '}{end:%H:%M}"
