"""The ground around the latest events, for as long as the table shows their risk to last."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
import shapely
from django.utils import timezone
from numpy.typing import NDArray

from dmap import phrases
from dmap.agency import projection
from dmap.geobase import grid
from dmap.outputs import maps
from dmap.outputs.kinds import Output, Table
from dmap.phrases import counted
from dmap.records import coverage
from dmap.records.coverage import DAY
from dmap.studies import periods, places, recent
from dmap.studies.declaration import Inputs
from dmap.studies.declared.near_repeat import events

MOST_DRAWN, MOST_PINS = 2000, 60
LIVE_DAYS = 14  # a feed that is complete to within this of today is taken to be running


@dataclass(frozen=True)
class Zones:
    count: int
    says: list[str]
    outputs: list[Output]


def of(inputs: Inputs, lasting_days: NDArray, edges_m: NDArray) -> Zones:
    """`lasting_days` is for the same address and then each band: a later event is likelier while under that far off."""
    (day, last), found = _when(inputs), pl.DataFrame()
    if lasting_days.any() and (first := periods.ending(day, int(lasting_days.max()))[0]) <= last:
        found = events.during(inputs, (first, last))
    if found.is_empty():
        return _none(day, lasting_days)
    is_live = (day - found["day"]).dt.total_days().to_numpy()[:, None] < lasting_days
    is_live[:, 0] &= found["address"].to_numpy() >= 0
    band = (is_live * np.arange(len(lasting_days))).max(axis=1)  # the outermost
    found = found.with_columns(
        radius_m=np.r_[0, edges_m][band], until=pl.col("day") + pl.duration(days=pl.lit(lasting_days[band] - 1))
    ).filter(pl.Series(is_live.sum(axis=1) > 0))
    if found.is_empty():
        return _none(day, lasting_days)
    found = found.sort(pl.col("radius_m") > 0, "day", "radius_m", "location", descending=True).unique(
        ["x", "y"], keep="first", maintain_order=True
    )
    radii = {radius: projection.show_length(radius, inputs.agency) for radius in edges_m.tolist()}
    found = found.with_columns(
        place=pl.col("location").replace_strict(places.names(found["location"]), return_dtype=pl.String),
        within=pl.col("radius_m").replace_strict(radii | {0.0: "the address"}, return_dtype=pl.String),
    )
    title = f"At raised risk on {phrases.day(day)}"
    picture, share = _map(found, title, inputs)
    circles, addresses = (int(each.sum()) for each in (found["radius_m"] > 0, found["radius_m"] == 0))
    cover = f", covering {share:.1%} of the jurisdiction" if circles <= MOST_DRAWN else ""
    said = [f"{title}: {counted(circles, 'zone')} around recent events{cover}."] * bool(circles)
    if addresses:
        said.append(
            f"{'Also at raised risk' if circles else title}, at the address alone: {counted(addresses, 'place')}."
        )
    listed = found.select("place", pl.col("day").alias("event"), "within", "until", "radius_m", "lon", "lat")
    note = "Until: the last day of raised risk at that distance. A place with several events is listed by its latest."
    return Zones(circles, said, [picture, Table("zones", title, listed, [note])])


def _none(day: date, lasting_days: NDArray) -> Zones:
    said = f"No event is recent enough for any zone to be at raised risk on {phrases.day(day)}."
    return Zones(0, [said] * bool(lasting_days.any()), [])


def _when(inputs: Inputs) -> tuple[date, date]:
    """The day to map, and the last whose events count. A running feed's newest days are incomplete, and matter most."""
    last, through = recent.period(inputs.selection)[1], coverage.of(inputs.selection).through
    today = timezone.localdate(timezone=inputs.agency.zone)
    if through and last >= through and (today - through).days <= LIVE_DAYS:
        return today, today
    last = min(last, through or last)
    return last + DAY, last


def _map(found: pl.DataFrame, title: str, inputs: Inputs) -> tuple[maps.Map, float]:
    drawn, ground = found.filter(pl.col("radius_m") > 0).head(MOST_DRAWN), grid.ground_m(inputs.agency)
    circles = shapely.buffer(
        shapely.points(drawn.select("x", "y").to_numpy()), drawn["radius_m"].to_numpy(), quad_segs=6
    )
    zone = shapely.union_all(circles)
    pinned = (
        found if found.height <= MOST_PINS or drawn.is_empty() else drawn.head(MOST_PINS * (drawn.height <= MOST_PINS))
    )
    pinned = pinned.head(MOST_DRAWN)
    kinds = [maps.Key("Recent event", "circle", *maps.POINT_COLOURS[1]), maps.Key("This address only", "diamond")]
    pins = [
        maps.Point(lon, lat, place, kinds[not radius], radius=3.5, value=f"until {phrases.day(until)}")
        for lon, lat, place, radius, until in pinned.select("lon", "lat", "place", "radius_m", "until").iter_rows()
    ]
    notes = ["A raised risk is still a small one: most zones will see no further event."]
    if drawn.height + (pinned["radius_m"] == 0).sum() < found.height:
        notes.append("Not all are drawn: zones come before single addresses, and later before earlier. See the table.")
    described = maps.Map("zones", title, notes=tuple(notes))
    described = described.with_outline("Raised risk", places.in_degrees(zone), "zone", fit=False)
    return described.under(maps.points("events", "Events", pins)), (zone & ground).area / ground.area
