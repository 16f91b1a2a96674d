"""The ground around the latest events, for as long as the table shows their risk to last."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
import shapely
from django.utils import timezone
from numpy.typing import NDArray

from dmap.agency import projection
from dmap.geobase import grid
from dmap.outputs import maps
from dmap.outputs.kinds import Output, Table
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
    day, found = _last_day(inputs) + DAY, pl.DataFrame()
    if lasting_days.max() > 1:
        found = events.during(inputs, periods.ending(day - DAY, int(lasting_days.max()) - 1))
    if found.is_empty():
        return _none(day, lasting_days)
    is_live = (day - found["day"]).dt.total_days().to_numpy()[:, None] < lasting_days
    is_live[:, 0] &= found["address"].to_numpy() >= 0
    band = (is_live * np.arange(len(lasting_days))).max(axis=1)  # the outermost
    found = found.with_columns(
        radius_m=np.r_[0, edges_m][band], until=pl.col("day") + pl.duration(days=pl.Series(lasting_days[band] - 1))
    ).filter(is_live.any(axis=1))
    if found.is_empty():
        return _none(day, lasting_days)
    found = found.sort("day", "radius_m", "location", descending=True).unique(
        ["x", "y"], keep="first", maintain_order=True
    )
    radii = {radius: projection.show_length(radius, inputs.agency) for radius in edges_m.tolist()}
    found = found.with_columns(
        place=pl.col("location").replace_strict(places.names(found["location"]), return_dtype=pl.String),
        within=pl.col("radius_m").replace_strict(radii | {0.0: "the address"}, return_dtype=pl.String),
    )
    title = f"At raised risk on {periods.said_day(day)}"
    picture, share = _map(found, title, inputs)
    cover = f", and they cover {share:.1%} of the jurisdiction" if share and found.height <= MOST_DRAWN else ""
    zones = "1 zone is" if found.height == 1 else f"{found.height:,} zones are"
    said = f"On {periods.said_day(day)}, {zones} at raised risk, each around a recent event{cover}."
    listed = found.select("place", pl.col("day").alias("event"), "within", "until", "radius_m", "lon", "lat")
    note = "Until: the last day of raised risk at that distance. A place with several events is listed by its latest."
    return Zones(found.height, [said], [picture, Table("zones", title, listed, [note])])


def _none(day: date, lasting_days: NDArray) -> Zones:
    said = f"No event is recent enough for any zone to be at raised risk on {periods.said_day(day)}."
    return Zones(0, [said] * bool(lasting_days.any()), [])


def _last_day(inputs: Inputs) -> date:
    """The period's last, but for a running feed its newest days too: they are incomplete, and matter most."""
    last, through = recent.period(inputs.selection)[1], coverage.of(inputs.selection).through
    today = timezone.localdate(timezone=inputs.agency.zone)
    if through and last >= through:
        return today if (today - through).days <= LIVE_DAYS else through
    return last


def _map(found: pl.DataFrame, title: str, inputs: Inputs) -> tuple[maps.Map, float]:
    drawn, ground = found.head(MOST_DRAWN), grid.ground_m(inputs.agency)
    circles = shapely.buffer(shapely.points(drawn.select("x", "y").to_numpy()), drawn["radius_m"].to_numpy(), 4)
    zone = shapely.union_all(circles)
    pinned = drawn if drawn.height <= MOST_PINS else drawn.filter(radius_m=0).head(MOST_PINS * 5)
    kinds = [maps.Key("Recent event", "circle", *maps.POINT_COLOURS[1]), maps.Key("This address only", "diamond")]
    pins = [
        maps.Point(lon, lat, place, kinds[not radius], radius=3.5, value=f"until {periods.said_day(until)}")
        for lon, lat, place, radius, until in pinned.select("lon", "lat", "place", "radius_m", "until").iter_rows()
    ]
    notes = ["A raised risk is still a small one: most zones will see no further event."]
    if found.height > MOST_DRAWN or (found["radius_m"] == 0).sum() > pinned.height:
        notes.append("There are too many to draw, so only the latest are shown. The table has them all.")
    described = maps.Map("zones", title, notes=tuple(notes))
    described = described.with_outline("Raised risk", places.in_degrees(zone), "zone", fit=False)
    return described.under(maps.points("events", "Events", pins)), (zone & ground).area / ground.area
