"""What was planted in the city, for tests and benchmarks to recover."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dmap.demo.city import grounds as planted
from dmap.demo.city.events import NEAR_REPEAT_DAYS, Events
from dmap.demo.city.globe import project
from dmap.demo.city.grounds import EPOCH
from dmap.demo.city.kinds import HOURS, KINDS, SEX_OFFENSES, season
from dmap.demo.city.paperwork import CALL_NUMBER, CASE_NUMBER, clock
from dmap.demo.city.town import POVERTY_EFFECT, Town


@dataclass(frozen=True)
class Site:
    address: str
    lon: float
    lat: float
    name: str | None


@dataclass(frozen=True)
class HotSpot:
    """Extra robberies and aggravated assaults. Both dates are included, and may lie outside the records."""

    centre: Site
    radius_m: float
    first: date
    last: date
    warning_days: int  # calls of shots fired run this far ahead


@dataclass(frozen=True)
class Operation:
    """Drug sales stop at the target, where they began on 1 January, and go on at the same rate nearby."""

    target: Site
    displaced_to: Site
    radius_m: float
    first: date
    last: date


@dataclass(frozen=True)
class NearRepeats:
    offense: str
    share: float  # of first offences that are followed by a second
    within_m: float
    within_days: int


@dataclass(frozen=True)
class Truth:
    first_day: date
    last_day: date
    station: Site  # the busiest address of all
    nuisance_bar: Site
    hour_of_week: dict[str, NDArray]  # by offence: 168 shares from Monday 00:00
    month_factors: dict[str, NDArray]  # by offence: the daily rate in each month over its yearly mean
    hot_spots: tuple[HotSpot, ...]
    operations: tuple[Operation, ...]
    near_repeats: NearRepeats
    tract_risk: dict[str, float]  # the relative rate per resident of offences at homes, such as vandalism
    poverty_effect: float  # on the log of that rate, per percentage point
    initiators: dict[str, str]  # by call type
    sex_offenses: tuple[str, ...]
    _events: Callable[[], Iterator[pl.DataFrame]] = field(repr=False, compare=False)

    @property
    def busiest_address(self) -> Site:
        """The address with the most calls from citizens."""
        return self.nuisance_bar

    def records(self, kind: str) -> pl.DataFrame:
        """For "calls" or "incidents": id, lon, lat, the true time, the nearest address, and the form of its text."""
        has, number = {"calls": ("has_call", CALL_NUMBER), "incidents": ("has_case", CASE_NUMBER)}[kind]
        parts = []
        for batch in self._events():
            events = batch.filter(has)
            lon, lat = project(events.select("x", "y").to_numpy()).T
            columns = events.select(id=number, time=clock("at"), address="address", form="form")
            parts.append(columns.with_columns(lon=lon, lat=lat))
        return pl.concat(parts)


def reveal(town: Town, events: Events, written: Callable[[], Iterator[pl.DataFrame]]) -> Truth:
    grounds, last_day = events.grounds, events.today - timedelta(days=1)

    def site(lot: int) -> Site:
        lon, lat = project(grounds.xy[[lot]])[0].tolist()
        return Site(town.lots["address"][lot], lon, lat, town.lots["place"][lot])

    hot_spots = []
    for spot in np.arange(grounds.spots)[:, None]:
        lives = grounds.spot_life(spot, np.array([(events.first - EPOCH).days, (last_day - EPOCH).days]))
        for life in np.arange(lives[0], lives[1] + 1)[:, None]:
            first = EPOCH + timedelta(days=grounds.spot_start(spot, life).item())
            last = first + timedelta(days=planted.SPOT_DAYS - 1)
            centre = site(grounds.spot_centre(spot, life).item())
            hot_spots.append(HotSpot(centre, planted.SPOT_RADIUS_M, first, last, planted.WARNING_DAYS))
    operations = []
    for year in range(events.first.year, last_day.year + 1):
        if events.first < (first := date(year, planted.OPERATION_MONTH, 1)) <= last_day:
            before, after = grounds.market(year)
            operations.append(Operation(site(before), site(after), planted.SPOT_RADIUS_M, first, date(year, 12, 31)))

    hours, months = {}, {}
    for offense in dict.fromkeys(kind.offense for kind in KINDS if kind.offense):
        kinds = [kind for kind in KINDS if kind.offense == offense]
        share = [kind.weight * kind.reported for kind in kinds]
        hours[offense] = np.average([HOURS[kind.hours] for kind in kinds], axis=0, weights=share)
        summer = np.average([kind.summer for kind in kinds], weights=share)
        months[offense] = season(summer, (np.arange(12) + 0.5) * 365.2425 / 12)
    repeated = next(kind for kind in KINDS if kind.near_repeats)
    return Truth(
        first_day=events.first,
        last_day=last_day,
        station=site(town.station),
        nuisance_bar=site(town.nuisance_bar),
        hour_of_week=hours,
        month_factors=months,
        hot_spots=tuple(sorted(hot_spots, key=lambda each: each.first)),
        operations=tuple(operations),
        near_repeats=NearRepeats(str(repeated.offense), repeated.near_repeats, planted.NEAR_M, NEAR_REPEAT_DAYS),
        tract_risk=dict(zip(town.areas["tracts"].names, town.tract_risk.tolist(), strict=True)),
        poverty_effect=POVERTY_EFFECT,
        initiators={kind.call: kind.initiator for kind in KINDS},
        sex_offenses=SEX_OFFENSES,
        _events=written,
    )
