"""Where events happen: the lasting weight of each address, and the hot spots that come and go."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from dmap.demo.city import town as uses
from dmap.demo.city.dice import Dice
from dmap.demo.city.kinds import Ground
from dmap.demo.city.town import Town

SPOT_RADIUS_M = 130.0
SPOT_DAYS = 240
WARNING_DAYS = 30  # shots are heard at a hot spot this long before the robberies begin
OPERATION_MONTH = 7  # each year's drug market is pushed to a new site on the first of this month
DISPLACED_M = 380.0
NEAR_M = 150.0
EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Grounds:
    seed: int
    xy: NDArray
    weights: dict[Ground, NDArray]
    spot_centres: NDArray  # lots with enough neighbours to make a hot spot
    spots: int  # alive at one time

    def choose(self, ground: Ground, dice: Dice, day: NDArray) -> NDArray:
        """A lot for each event."""
        if ground in self.weights:
            return dice.weighted("lot", self.weights[ground])
        if ground == "market":
            month = day.astype("datetime64[D]").astype("datetime64[M]").astype(int)
            years, year = np.unique(1970 + month // 12, return_inverse=True)
            sites = np.array([self.market(each) for each in years.tolist()], int).reshape(-1, 2)
            centre = sites[year, (month % 12 + 1 >= OPERATION_MONTH).astype(int)]
        else:
            spot = dice.below("spot", self.spots)
            centre = self.spot_centre(spot, self.spot_life(spot, day + WARNING_DAYS * (ground == "warning")))
        lot, draw = centre.copy(), dice.uniform("lot")
        for each in np.unique(centre):
            near = np.flatnonzero(self._distance_m(each) <= SPOT_RADIUS_M)
            lot[centre == each] = near[(draw[centre == each] * len(near)).astype(int)]
        return lot

    def spot_life(self, spot: NDArray, day: NDArray) -> NDArray:
        """How many times each hot spot has moved. The spots take turns."""
        return (day - self.spot_start(spot, np.array(0))) // SPOT_DAYS

    def spot_start(self, spot: NDArray, life: NDArray) -> NDArray:
        return life * SPOT_DAYS + spot * SPOT_DAYS // self.spots

    def spot_centre(self, spot: NDArray, life: NDArray) -> NDArray:
        return self.spot_centres[Dice(self.seed, life * self.spots + spot).below("centre", len(self.spot_centres))]

    def market(self, year: int) -> tuple[int, int]:
        """The lots at the centre of the year's drug market, before and after the operation."""
        before = self.spot_centres[Dice(self.seed, np.array([year])).below("market", len(self.spot_centres))[0]]
        miss = np.abs(self._distance_m(before)[self.spot_centres] - DISPLACED_M)
        return int(before), int(self.spot_centres[miss.argmin()])

    def next_door(self, lot: NDArray, dice: Dice) -> NDArray:
        """A home a few doors along the street, or else the same one."""
        other = (lot + dice.below("doors", 21) - 10).clip(0, len(self.xy) - 1)
        close = np.linalg.norm(self.xy[other] - self.xy[lot], axis=1) <= NEAR_M
        return np.where(close & (self.weights["homes"][other] > 0), other, lot)

    def _distance_m(self, lot: int) -> NDArray:
        return np.hypot(*(self.xy - self.xy[lot]).T)


def weigh_grounds(seed: int, town: Town) -> Grounds:
    rng = np.random.default_rng([seed, 1])
    lots, count = town.lots, len(town.lots)
    xy, use, tract = lots.select("x", "y").to_numpy(), lots["use"].to_numpy(), lots["tract"].to_numpy()
    # A long tail gives the repeat addresses and repeat victims of a real city.
    proneness = rng.gamma(0.6, size=count).clip(0.02, 5)
    homes = lots["units"].to_numpy() * proneness
    # Scaled within each tract, so that its rate per resident is exactly the planted risk.
    expected = town.tracts["Population"].to_numpy() * town.tract_risk
    homes = homes * expected[tract] / np.bincount(tract, homes).clip(1e-9)[tract]
    risk = town.tract_risk[tract]
    named = lots["place"].is_not_null().to_numpy()
    traffic = (1 + 2 * lots["arterial"].to_numpy()) * (1 + 2 * (use == uses.SHOP) + 8 * named)
    weights: dict[Ground, NDArray] = {
        "homes": homes,
        "shops": (use == uses.SHOP) * proneness**1.5 * risk**0.5 + 0.5 * (use == uses.WORKS),
        "bars": (use == uses.BAR) * (0.3 + proneness),
        "streets": traffic * risk**0.7 * (0.3 + proneness),
        "station": np.arange(count) == town.station,
        "nuisance bar": np.arange(count) == town.nuisance_bar,
    }
    cell = np.unique(np.floor(xy[:, 0] / 150) + 1j * np.floor(xy[:, 1] / 150), return_inverse=True)[1]
    crowd = np.bincount(cell)[cell]
    return Grounds(seed, xy, weights, np.flatnonzero(crowd >= np.median(crowd)), round(2 + count / 15_000))
