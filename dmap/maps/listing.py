"""The records behind a pin, an area or a view, a page at a time."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from django.http import QueryDict
from numpy.typing import NDArray

from dmap import phrases
from dmap.errors import Refusal
from dmap.maps import described
from dmap.maps.choices import Choice
from dmap.maps.window import inside, parse_box
from dmap.records import categories, counting, frames, weighing
from dmap.records.models import Record

PAGE = 20
LAST_PAGE = 500
LONGEST_CELL = 300
MOST_CELLS = 40


@dataclass(frozen=True)
class Part:
    """The part of the selection that was clicked."""

    heading: str
    locations: NDArray | None  # none for all
    has_retractions: bool = False

    @classmethod
    def parse(cls, query: QueryDict, choice: Choice) -> "Part":
        counts, heading = counting.by_location(choice.selection, choice.clearance), "{}"
        if "box" in query:
            counts = counts.filter(inside(parse_box(query.get("box", ""))))
        elif "at" in query:
            point = counts.filter(location=_number(query, "at")).select("lon", "lat")
            counts = counts.join(point, on=["lon", "lat"])
        elif "unit" in query and choice.show in described.UNITS:
            units, unit = described.UNITS[choice.show](choice), _number(query, "unit")
            counts = counts.filter(pl.col("location").is_in(units.locations(unit).implode()))
            is_area = choice.show == "areas"
            said = choice.summed(counts["count" if is_area else "drawn"])
            (name,) = units.names(pl.Series([unit], dtype=pl.Int32))
            return cls(f"{name}: {said}", counts["location"].to_numpy(), is_area)
        elif "unlocated" in query:
            counts, heading = counts.filter(pl.col("lon").is_null()), "{}, unlocated"
        else:
            return cls(choice.summed(counts["count"]), None, has_retractions=True)
        return cls(heading.format(choice.summed(counts["drawn"])), counts["location"].to_numpy())


def _number(query: QueryDict, key: str) -> int:
    text = query.get(key, "")
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Refusal(f'"{text}" is not a part of the map. Reload the page.')
    return int(text)


@dataclass(frozen=True)
class Entry:
    record: Record
    when: str
    codes: categories.Described
    kept: list[tuple[str, str]]
    share: float | None  # of its window, where the selection is weighed aoristically


def page_number(query: QueryDict) -> int:
    text = query.get("page") or "1"
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= LAST_PAGE):
        raise Refusal(f'"{text}" is not a page from 1 to {LAST_PAGE}. Narrow the dates to reach older records.')
    return int(text)


def page(choice: Choice, part: Part, number: int) -> tuple[list[Entry], bool]:
    """Newest first, and whether there are more. The counter's rows say which days and places the page is among."""
    selection, start, shares = choice.selection, (number - 1) * PAGE, {}
    rows, _ = counting.rows(selection, choice.clearance)
    is_listed = (rows["weight"] > 0) | part.has_retractions
    if part.locations is not None:
        is_listed &= counting.among(rows["location"], part.locations)
    listed = np.flatnonzero(is_listed)
    days = rows["day"][listed]
    if not len(on_page := days[::-1][start : start + PAGE]):
        return [], False
    low, high = np.searchsorted(days, [on_page[-1], on_page[0] + 1])
    rows, skipped = rows.take(listed[low:high]), start - (len(days) - high)
    if isinstance(selection, weighing.Aoristic) and weighing.is_weighed(selection):
        shares = dict(zip(rows["id"].tolist(), selection.shares(rows).tolist(), strict=True))
        stored = selection.at_any_time().visible_to(choice.clearance).filter(id__in=list(shares))
    else:
        stored = selection.visible_to(choice.clearance)
        stored = stored if part.locations is None else stored.filter(location__in=np.unique(rows["location"]).tolist())
        stored = stored if part.has_retractions else stored.filter(weight__gt=0)
    stored = stored.filter(local_date__range=on_page[[-1, 0]].astype("M8[D]").tolist())
    records = list(
        stored.order_by("-local_date", "-start", "-id").prefetch_related("location")[skipped : skipped + PAGE]
    )
    codes, zone = categories.describe(record.codeset_id for record in records), frames.agency().zone
    entries = [Entry(one, when(one, zone), codes[one.codeset_id], _kept(one), shares.get(one.id)) for one in records]
    return entries, start + PAGE < len(days)


def _kept(record: Record) -> list[tuple[str, str]]:
    cells = [(name, str(value)) for name, value in (record.extra or {}).items() if value not in (None, "")]
    shown = [(name, text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…") for name, text in cells]
    return shown if len(shown) <= MOST_CELLS else [*shown[:MOST_CELLS], ("…", "An export has the other columns.")]


def when(record: Record, zone: ZoneInfo) -> str:
    """Its time or window, claiming no more precision than the source gave."""

    def day(moment: datetime) -> str:
        return f"{moment:%a} {phrases.day(moment)}"

    start = record.start.astimezone(zone)
    end = record.end.astimezone(zone) if record.end and record.end != record.start else None
    if record.precision == Record.Precision.MONTH:
        return f"{start:%B %Y}, day unknown"
    if record.precision == Record.Precision.DAY:
        return f"{day(start)}{f' to {day(end)}' if end and end.date() != start.date() else ''}, time unknown"
    if end is None:
        return f"{day(start)}, {start:%H:%M}" + (" (to the hour)" if record.precision == Record.Precision.HOUR else "")
    return f"{day(start)}, {start:%H:%M} to {'' if end.date() == start.date() else f'{day(end)}, '}{end:%H:%M}"
