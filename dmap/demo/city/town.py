"""The built city: what stands on each lot, who owns it, and who lives in each tract."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.demo.city.areas import AreaLayer, draw_areas
from dmap.demo.city.dice import Dice
from dmap.demo.city.lots import SETBACK_M, lay_lots
from dmap.demo.city.names import FAMILY, person_names, proper_names
from dmap.demo.city.plan import Plan, draw_plan
from dmap.demo.city.streets import Network, build_network, corners

HOUSE, FLATS, SHOP, BAR, WORKS, VACANT = "Single Family", "Apartments", "Commercial", "Tavern", "Industrial", "Vacant"
SCHOOL, PLAYGROUND, PUBLIC = "School", "Playground", "Public"
ZONING_AND_VALUE = {
    HOUSE: ("R-1", 240_000),
    FLATS: ("R-3", 780_000),
    SHOP: ("C-2", 560_000),
    BAR: ("C-2", 410_000),
    WORKS: ("M-1", 690_000),
    VACANT: ("R-1", 28_000),
    SCHOOL: ("P", 6_500_000),
    PLAYGROUND: ("P", 60_000),
    PUBLIC: ("P", 2_800_000),
}
LANDMARKS = ("Library", "Hospital", "Bus Terminal", "Shopping Center", "Museum", "Theater", "Post Office", "Arena")
POVERTY_EFFECT = 0.03  # on the log of the rate per resident, for each percentage point


@dataclass(frozen=True)
class Town:
    plan: Plan
    network: Network
    corners: pl.DataFrame
    parcels: NDArray
    lots: pl.DataFrame  # one row per parcel and address
    areas: dict[str, AreaLayer]
    tracts: pl.DataFrame  # the census table
    tract_risk: NDArray
    park_names: list[str]
    station: int  # rows of lots
    nuisance_bar: int


def build_town(seed: int, size: float) -> Town:
    rng = np.random.default_rng(seed)
    plan = draw_plan(rng, size, proper_names(rng))
    network = build_network(rng, plan, size)
    parcels, lots = lay_lots(rng, plan, network)
    parcels, lots = _clear_school_grounds(rng, network, parcels, lots, round(2 + 10 * size))
    areas = draw_areas(plan, network.blocks, np.bincount(lots["block"], minlength=len(network.blocks)), size)
    junctions, ends = corners(network)
    block = lots["block"].to_numpy()
    lots = lots.hstack(network.segments[lots["segment"]]).with_columns(
        address=pl.format("{} {}", "number", "label"),
        corner=ends[lots["segment"], lots["along"].round().cast(int)],
        tract=areas["tracts"].of_block[block],
        beat=pl.Series(areas["beats"].names).gather(areas["beats"].of_block[block]),
    )
    place_names = proper_names(rng)
    lots, station, nuisance_bar = _occupy(rng, plan, lots, place_names, size)
    tracts, risk = _census(rng, plan, areas["tracts"], lots)
    lots = _assess(rng, seed, lots, tracts["Poverty Rate"].to_numpy()[lots["tract"]])
    park_names = [f"{next(place_names)} Park" for _ in network.parks]
    return Town(plan, network, junctions, parcels, lots, areas, tracts, risk, park_names, station, nuisance_bar)


def _clear_school_grounds(
    rng: np.random.Generator, network: Network, parcels: NDArray, lots: pl.DataFrame, count: int
) -> tuple[NDArray, pl.DataFrame]:
    """A school takes a whole block, and the address of one of its lots. Each is as far as it can be from the others."""
    block = lots["block"].to_numpy()
    settled, first, held = np.unique(block, return_index=True, return_counts=True)
    shapes = network.blocks[settled]
    compact = shapely.area(shapes) > 0.97 * shapely.area(shapely.convex_hull(shapes))
    sites = rng.permutation(first[compact & (held >= 8) & (held <= 30)])[: 3 * count]
    xy, chosen = lots.select("x", "y").to_numpy()[sites], [0]
    apart = np.linalg.norm(xy[:, None] - xy, axis=2)
    while len(chosen) < min(count, len(sites)):
        chosen.append(int(apart[chosen].min(axis=0).argmax()))
    schools = sites[chosen]
    parcels[schools] = shapely.buffer(network.blocks[block[schools]], -SETBACK_M, join_style="mitre")
    is_school = np.isin(np.arange(len(block)), schools)
    kept = is_school | ~np.isin(block, block[schools])
    return parcels[kept], lots.with_columns(school=is_school).filter(kept)


def _occupy(
    rng: np.random.Generator, plan: Plan, lots: pl.DataFrame, names: Iterator[str], size: float
) -> tuple[pl.DataFrame, int, int]:
    """Shops line the arterials and fill downtown, industry keeps to the river, and homes take the rest."""
    xy, count = lots.select("x", "y").to_numpy(), len(lots)
    central = np.exp(-((np.linalg.norm(xy - plan.downtown, axis=1) / (0.25 * plan.radius_m)) ** 2))
    docks = shapely.get_coordinates(plan.river & plan.outline)
    industrial = np.linalg.norm(xy - docks[len(docks) // 5], axis=1) < 0.12 * plan.radius_m + 130
    arterial = lots["arterial"].to_numpy()
    odds = {
        SCHOOL: lots["school"].to_numpy(),
        WORKS: 0.7 * industrial,
        SHOP: 0.01 + 0.3 * arterial + 0.65 * central,
        FLATS: 0.04 + 0.1 * arterial + 0.4 * central,
        VACANT: 0.025,
    }
    use = np.select([rng.random(count) < p for p in odds.values()], list(odds), HOUSE).astype(object)
    place, layer = np.full(count, None), np.full(count, None)

    def found(kind: str, new_use: str, old_use: str, titles: list[str], appeal: NDArray) -> NDArray:
        sites = np.flatnonzero(use == old_use)
        sites = sites[np.argsort(rng.exponential(size=len(sites)) / appeal[sites])[: len(titles)]]
        use[sites], layer[sites], place[sites] = new_use, kind, titles[: len(sites)]
        return sites

    def titled(endings: tuple[str, ...], number: float) -> list[str]:
        return [f"{next(names)} {endings[index % len(endings)]}" for index in range(round(number))]

    anywhere = np.ones(count)
    station = found("stations", PUBLIC, SHOP, ["Police Headquarters"], central**4 + 1e-9)[0]
    found("landmarks", PUBLIC, SHOP, titled(LANDMARKS, 4 + 6 * size), central + 0.1)
    grades = ("Elementary School", "High School", "Elementary School", "Middle School")
    found("schools", SCHOOL, SCHOOL, titled(grades, (use == SCHOOL).sum()), anywhere)
    found("playgrounds", PLAYGROUND, VACANT, titled(("Playground",), 2 + 16 * size), anywhere)
    bars = found("bars", BAR, SHOP, titled(("Tavern", "Lounge", "Taproom", "Saloon"), 5 + 55 * size), central + 0.3)
    units = np.select([use == HOUSE, use == FLATS], [1, rng.integers(3, 13, count)], 0)
    lots = lots.with_columns(
        use=pl.Series(use.tolist()), place=pl.Series(place.tolist()), layer=pl.Series(layer.tolist()), units=units
    )
    return lots, int(station), int(bars[0])


def _census(
    rng: np.random.Generator, plan: Plan, tracts: AreaLayer, lots: pl.DataFrame
) -> tuple[pl.DataFrame, NDArray]:
    """Poverty is smooth in space and highest near downtown; the other figures follow it loosely."""
    count = len(tracts.names)
    xy = (shapely.get_coordinates(shapely.centroid(tracts.polygons)) - plan.downtown) / plan.radius_m
    waves = np.sin(xy @ rng.normal(0, 3, (2, 5)) + rng.uniform(0, 7, 5)).sum(axis=1)
    hardship = 0.4 * waves - 2 * np.linalg.norm(xy, axis=1) + rng.normal(0, 0.4, count)
    hardship = (hardship - hardship.mean()) / hardship.std()

    def percent(middle: float, slope: float, noise: float) -> NDArray:
        odds = middle / (100 - middle) * np.exp(slope * hardship + rng.normal(0, noise, count))
        return (100 * odds / (1 + odds)).round(1)

    households = np.bincount(lots["tract"], lots["units"], count).astype(int)
    population = (households * rng.uniform(2.1, 2.7, count)).astype(int)
    poverty = percent(15, 0.65, 0.1)
    table = {
        "GEOID": tracts.names,
        "Population": population,
        "Households": households,
        "Median Income": (61_000 * np.exp(-0.28 * hardship + rng.normal(0, 0.14, count))).round(-2).astype(int),
        "Poverty Rate": poverty,
        "Unemployment Rate": percent(5.5, 0.3, 0.3),
        "Percent Renters": percent(38, 0.5, 0.45),
        "Percent Vacant": percent(6, 0.3, 0.35),
        "Percent Aged 15 to 24": percent(14, 0, 0.25),
    }
    risk = np.exp(POVERTY_EFFECT * poverty + rng.normal(0, 0.12, count))
    return pl.DataFrame(table), risk / np.average(risk, weights=population)


def _assess(rng: np.random.Generator, seed: int, lots: pl.DataFrame, poverty: NDArray) -> pl.DataFrame:
    count = len(lots)
    zoning = pl.col("use").replace_strict({use: zone for use, (zone, _) in ZONING_AND_VALUE.items()})
    typical = lots["use"].replace_strict({use: value for use, (_, value) in ZONING_AND_VALUE.items()}).to_numpy()
    value = typical * np.exp(rng.normal(0.3, 0.22, count) - 0.02 * poverty)
    years_held = rng.uniform(0, 28, count)
    public = zoning == "P"
    let = rng.random(count) < np.where(lots["use"].to_numpy() == HOUSE, 0.005 * poverty, 0.5)
    firms = [f"{name} {kind} LLC" for kind in ("Holdings", "Rentals", "Properties") for name in rng.permutation(FAMILY)]
    landlord = pl.Series(firms).gather((min(len(firms), count // 60) * rng.random(count) ** 1.6).astype(int))
    person = person_names(Dice(seed, -1 - np.arange(count)))
    late = pl.Series(rng.random(count) < 0.003 * poverty)
    return lots.with_columns(
        parcel=pl.format(
            "{}-{}",
            (pl.col("block") + 1).cast(str).str.zfill(5),
            pl.col("block").cum_count().over("block").cast(str).str.zfill(3),
        ),
        zoning=zoning,
        value=value.round(-2).astype(int),
        owner=pl.when(public)
        .then(pl.lit("Municipal Land Office"))
        .when(pl.Series(let))
        .then(landlord)
        .otherwise(person),
        sold=pl.when(~public).then(pl.Series(np.datetime64("2025-12-31") - (365 * years_held).astype(int))),
        price=pl.when(~public).then(pl.Series((value * 0.97**years_held).round(-3).astype(int))),
        tax=pl.when(public).then(pl.lit("Exempt")).when(late).then(pl.lit("Delinquent")).otherwise(pl.lit("Current")),
    )
