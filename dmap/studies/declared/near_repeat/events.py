"""Records as events with a point, a day and perhaps an address."""

from dataclasses import dataclass, replace

import polars as pl
from django.db.models import Q

from dmap import bulk
from dmap.errors import Refusal
from dmap.geobase import grid
from dmap.records import cells, counting
from dmap.records.coverage import Span
from dmap.records.models import Record
from dmap.records.selection import NOUNS
from dmap.studies import periods, places, recent
from dmap.studies.declaration import Inputs

CELLS = 30_000  # the grid only tells what lies in the jurisdiction


@dataclass(frozen=True)
class Events:
    frame: pl.DataFrame  # location, day, x, y, lon, lat, precision, and address: -1 if it is no single one
    spans: list[Span]
    left_out: list[str]


def studied(inputs: Inputs, fewest: int, most: int) -> Events:
    """Those of the selection's whole days."""
    selection = inputs.selection
    spans = periods.sound(selection, recent.period(selection))
    counted = _counted(inputs, spans)
    if not spans and counted.counted:
        raise Refusal(f"No day of {periods.said(recent.period(selection))} has complete data. Choose other dates.")
    if counted.counted < fewest:
        raise recent.too_few(counted, fewest)
    if counted.counted > most:
        raise Refusal(f"That is {counted.counted:,} records, and the limit is {most:,}. Narrow the dates or filters.")
    found = _read(inputs, counted, spans)
    if found.frame.height < fewest:
        raise Refusal(" ".join([f"This study needs {fewest} events, and has {found.frame.height}.", *found.left_out]))
    if unsound := counting.totals(selection, inputs.clearance).total - counted.totals.total:
        found.left_out.append(f"Left out: {unsound:,} of the {NOUNS[selection.records]}, on days with incomplete data.")
    return found


def during(inputs: Inputs, period: Span) -> pl.DataFrame:
    return _read(inputs, _counted(inputs, [period]), [period]).frame


def _counted(inputs: Inputs, spans: list[Span]) -> cells.Cells:
    return cells.of(inputs.selection, inputs.clearance, grid.suited(CELLS, agency=inputs.agency), spans)


def _read(inputs: Inputs, counted: cells.Cells, spans: list[Span]) -> Events:
    noun = NOUNS[inputs.selection.records]
    schema = {"location": pl.Int32, "day": pl.Date, "start": bulk.INSTANT, "dated": pl.String, "weight": pl.Int32}
    days = Q(*(Q(local_date__range=span) for span in spans), _connector=Q.OR)
    rows = replace(inputs.selection, first=None, last=None).visible_to(inputs.clearance).filter(days, weight__gt=0)
    frame = bulk.read(rows.values_list("location", "local_date", "start", "precision", "weight"), schema)
    frame = frame.join(counted.places, on="location").join(places.addresses(counted.places["location"]), on="location")
    dated = frame.filter(pl.col("dated") != Record.Precision.MONTH)
    # Several victims or offences of one event would otherwise be each other's repeats.
    point = [pl.when(pl.col("address") < 0).then(axis) for axis in ("x", "y")]
    is_first = pl.struct("address", "start", *point).is_first_distinct()
    distinct = dated.sort("day", "location").filter(is_first)
    numbers = {
        "Left out: {0:,} of the {1}, dated only to the month.": int(frame["weight"].sum()) - int(dated["weight"].sum()),
        "Counted as one event with another of the same place and starting time: {0:,} of the {1}.": (
            dated["weight"].sum() - distinct.height
        ),
        "Known only to a block or an intersection, so paired by distance and never as the same address: {0:,} of the "
        "{1}.": (distinct["address"] < 0).sum(),
    }
    said = [sentence.format(number, noun) for sentence, number in numbers.items() if number]
    return Events(distinct, spans, counted.notes() + said)
