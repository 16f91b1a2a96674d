"""The city's outline, its river and the whole line of each street, in metres east and north of the centre."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from dmap.demo.city.names import ordinal

BLOCK_M = np.array([100.0, 180.0])
SECTION_BLOCKS = np.array([8, 5])  # arterials bound a section
SECTION_M = BLOCK_M * SECTION_BLOCKS
BANK_M = 125  # from the middle of the river to the drive on each bank
OVERSHOOT_M = 0.5  # a line cut exactly at another may miss it by a rounding error, and so make no junction


@dataclass(frozen=True)
class Street:
    direction: str
    name: str
    suffix: str
    line: LineString  # house numbers rise along it
    built: BaseGeometry  # the parts of the line that exist
    hundred_m: float  # the length of a hundred house numbers
    arterial: bool = False
    gaps: float = 0.0  # the share of its segments that were never built


@dataclass(frozen=True)
class Plan:
    radius_m: float
    outline: Polygon
    river: LineString
    corridor: BaseGeometry  # the river and its banks, between the two drives
    downtown: NDArray
    streets: list[Street]


def draw_plan(rng: np.random.Generator, size: float, names: Iterator[str]) -> Plan:
    radius = 3100 * size**0.5
    outline = _outline(rng, radius)
    reach = float(np.abs(outline.bounds).max()) + 200
    river = _river(rng, radius, reach)
    corridor = river.buffer(BANK_M)
    limits = outline.buffer(OVERSHOOT_M, join_style="mitre")
    dry = limits - corridor.buffer(-OVERSHOOT_M)
    land = outline - corridor

    streets = []
    for bank in shapely.get_parts(corridor.boundary & shapely.box(-reach, -reach, reach, reach)):
        if bank.intersects(outline):
            streets.append(Street("", next(names), "Pkwy", bank, bank & limits, 180, arterial=True))
    for angle in rng.uniform(0.6, 0.9) + np.array([0, 1.65, 3.3])[: 1 + (size > 0.4) + (size > 2)]:
        along = np.arange(0, 1.5 * reach, 120)
        line = LineString(_turn(along, 0.05 * radius * np.sin(2.5 * along / radius), angle) + SECTION_M * [0, 1])
        streets.append(Street("", next(names), "Rd", line, line & dry, 180, arterial=True))

    quarters = _quarters(rng, land, reach)
    heart = [quarters[0].centroid, shapely.get_point(shapely.shortest_line(river, quarters[0].centroid), 0)]
    downtown = np.average(shapely.get_coordinates(heart), axis=0, weights=[3, 2])
    replanned, own_grids = [], []
    for rank, quarter in enumerate(quarters):
        remoteness = np.hypot(*shapely.get_coordinates(quarter.centroid)[0]) / radius
        if rank == 0:
            own_grids.append((quarter, 0.55, 0.0, True))
        elif rank == len(quarters) - 1 or (remoteness > 0.62 and rng.random() < 0.65):
            own_grids.append((quarter, rng.uniform(0, np.pi), rng.uniform(35, 60), False))
        elif rank == 3 or rng.random() < 0.12:
            own_grids.append((quarter, rng.uniform(0.9, 1.3), 0.0, False))
        else:
            continue
        replanned.append(quarter)
    surveyed = (land - shapely.union_all(replanned)).buffer(OVERSHOOT_M, join_style="mitre")
    streets += _survey_grid(names, reach, limits, dry, surveyed)
    for quarter, angle, sway, numbered in own_grids:
        streets += _own_grid(rng, names, quarter, angle, sway, numbered)
    return Plan(radius, outline, river, corridor, downtown, [street for street in streets if street.built.length > 60])


def _turn(x: NDArray, y: NDArray, angle: float) -> NDArray:
    return np.column_stack([x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)])


def _outline(rng: np.random.Generator, radius: float) -> Polygon:
    """An uneven core with rectangular annexations, whose edges run behind the lots rather than along streets."""
    bearing = np.linspace(0, 2 * np.pi, 26, endpoint=False) + rng.uniform(-0.08, 0.08, 26)
    lobes = np.sum([0.24 / k * np.sin(k * bearing + rng.uniform(0, 7)) for k in (2, 3, 5)], axis=0)
    rim = 0.93 * radius * (1 + lobes)[:, None] * np.column_stack([1.12 * np.cos(bearing), 0.9 * np.sin(bearing)])
    centres = 0.92 * rim[rng.random(26) < 0.6]
    half = rng.uniform(0.08, 0.2, centres.shape) * radius + 100
    low, high = ((np.round(corner / BLOCK_M) + 0.5) * BLOCK_M for corner in (centres - half, centres + half))
    whole = shapely.union_all([Polygon(rim), *shapely.box(low[:, 0], low[:, 1], high[:, 0], high[:, 1])])
    return Polygon(max(shapely.get_parts(whole), key=shapely.area).exterior)


def _river(rng: np.random.Generator, radius: float, reach: float) -> LineString:
    along = np.arange(-2 * reach, 2 * reach, 60)
    bends = ((0.13 * radius, 2.2 * radius + 1500), (130, 1900), (25, 830))
    across = np.sum([height * np.sin(2 * np.pi * along / length + rng.uniform(0, 7)) for height, length in bends], 0)
    return LineString(_turn(along, across - 0.2 * radius, rng.uniform(0.25, 0.5)))


def _quarters(rng: np.random.Generator, land: BaseGeometry, reach: float) -> list[BaseGeometry]:
    """Groups of about three sections on one bank, large and central ones first."""
    count = int(reach // SECTION_M.min()) + 1
    low = np.mgrid[-count:count, -count:count].reshape(2, -1).T * SECTION_M
    high = low + SECTION_M
    sections = shapely.box(low[:, 0], low[:, 1], high[:, 0], high[:, 1])
    seeds = low[rng.permutation(len(low))[: max(len(low) // 3, min(len(low), 16))]]
    group = np.linalg.norm(low[:, None] - seeds, axis=2).argmin(axis=1)
    wholes = [shapely.union_all(sections[group == each]) for each in np.unique(group)]
    parts = shapely.get_parts(shapely.intersection(wholes, land))
    parts = parts[shapely.area(parts) > 250_000]
    return sorted(parts, key=lambda part: part.centroid.distance(shapely.Point(0, 0)) - part.area**0.5)


def _survey_grid(
    names: Iterator[str], reach: float, limits: BaseGeometry, dry: BaseGeometry, local: BaseGeometry
) -> Iterator[Street]:
    """The compass grid, numbered outwards from its two base lines. Every other north-south arterial has a bridge."""
    for axis, directions in enumerate(("NS", "EW")):
        count = int(reach // BLOCK_M[axis])
        for step in sorted(range(-count, count + 1), key=abs):
            arterial = step % SECTION_BLOCKS[axis] == 0
            bridged = axis == 0 and step % (2 * SECTION_BLOCKS[axis]) == 0
            name, suffix = next(names), "Blvd" if arterial else ("St", "Ave")[axis]
            for direction, end in zip(directions, (reach, -reach), strict=True):
                ends = np.array([[step * BLOCK_M[axis], 0], [step * BLOCK_M[axis], end]])
                line = LineString(ends[:, ::-1] if axis else ends)
                built = line & (limits if bridged else dry if arterial else local)
                gaps = 0 if arterial else (0.03, 0.12)[axis]
                yield Street(direction, name, suffix, line, built, BLOCK_M[1 - axis], bool(arterial), gaps)


def _own_grid(
    rng: np.random.Generator, names: Iterator[str], quarter: BaseGeometry, angle: float, sway_m: float, numbered: bool
) -> Iterator[Street]:
    """A quarter laid out at its own angle. With sway, its streets wind and many cross streets are missing."""
    centre = shapely.get_coordinates(quarter.envelope.centroid)[0]
    reach = float(np.linalg.norm(shapely.get_coordinates(quarter) - centre, axis=1).max()) + 100
    region = quarter.buffer(OVERSHOOT_M, join_style="mitre")
    spacing = (112, 210) if sway_m else (100, 100) if numbered else BLOCK_M
    along = np.arange(-reach, reach, 35) if sway_m else np.array([-reach, reach])
    phase, wave_m = rng.uniform(0, 7, 2), rng.uniform(115, 160)
    for axis in (0, 1):
        count = 0
        for offset in np.arange(-reach, reach, spacing[axis]):
            x, y = (np.full_like(along, offset), along)[:: 1 - 2 * axis]
            x, y = x + sway_m * np.sin(y / wave_m + x / 600 + phase[0]), y + sway_m * np.sin(x / 190 + phase[1])
            line = LineString(_turn(x, y, angle) + centre)
            if (built := line & region).length > 60:
                count += 1
                name = ordinal(count) if numbered and axis == 0 else next(names)
                suffix = (("Dr", "Way", "Ter"), ("Ln", "Ct", "Pl"))[axis][count % 3] if sway_m else ("St", "Ave")[axis]
                gaps = (0.06, 0.35)[axis] if sway_m else 0.03
                yield Street("", name, suffix, line, built, spacing[1 - axis], gaps=gaps)
