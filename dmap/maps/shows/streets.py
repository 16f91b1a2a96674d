"""Counts by street segment. A location counts on the nearest segment of its own street, or else of any."""

import numpy as np
import polars as pl
import shapely
from django.core.cache import cache
from django.db.models import QuerySet
from numpy.typing import NDArray

from dmap import bulk
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.geobase.models import Street
from dmap.locations.models import Location
from dmap.locations.store import with_ids
from dmap.maps.shows.repeats import off_piles
from dmap.maps.shows.units import Tally, Units, outlines
from dmap.records import columns, counting, frames
from dmap.records.selection import Selection

REACH_M = 150
SPACING_M = 10  # of the points that stand for a segment
KEPT_S = 40 * 86400
_RANGES = ("left_from", "left_to", "right_from", "right_to")


class Segments(Units):
    heading, plural, symbol = "Segment", "segments", "line"

    def _placed(self, selection: Selection) -> tuple[pl.DataFrame, list[str]]:
        counts, notes = off_piles(selection, counting.by_location(selection, self.choice.clearance), self.choice.noun)
        counts = counts.with_columns(
            counting.of_locations(frames.held(("segments by location",), _segments), counts["location"])
        )
        is_corner, is_far = pl.col("precision") == "intersection", pl.col("unit") < 0
        reach = projection.show_length(REACH_M, frames.agency())
        reasons = {
            "at intersections, which belong to no one segment": is_corner,
            f"over {reach} from any street": is_far & ~is_corner,
        }
        for reason, condition in reasons.items():
            if left_out := round(counts.filter(condition)["drawn"].sum()):
                notes.append(f"Left out: {left_out:,} of the {self.choice.noun}, {reason}.")
        return counts.filter(~is_corner & ~is_far), notes

    def tally(self, selection: Selection) -> Tally:
        counts, notes = self._placed(selection)
        return Tally(counts.group_by("unit").agg(count=pl.sum("drawn")), notes)

    def locations(self, unit: int) -> pl.Series:
        return self._placed(self.choice.selection)[0].filter(unit=unit)["location"]

    def outlined(self, rows: pl.DataFrame) -> pl.DataFrame:
        known = frames.held(("segment outlines",), _outlines, of_geobase=True)
        return rows.join(known, on="unit", how="left", maintain_order="left")

    def names(self, units: pl.Series) -> pl.Series:
        return self.outlined(units.to_frame("unit"))["name"].fill_null("No such segment")

    def shapes(self, units: pl.Series) -> NDArray:
        return shapes.of(units.to_frame("id").join(_read(), on="id", how="left", maintain_order="left"))


def _read() -> pl.DataFrame:
    frame = shapes.read(Street.objects.all(), id=pl.Int32, name=pl.String, **dict.fromkeys(_RANGES, pl.Int32))
    frame = frame.filter(shapely.get_dimensions(shapes.of(frame)) == 1)
    if frame.is_empty():
        raise Refusal("There is no street layer to count on. Import street centre lines, or show a grid.")
    return frame


def _outlines() -> pl.DataFrame:
    frame, numbers = _read(), [pl.when(pl.col(end) > 0).then(end) for end in _RANGES]
    name = pl.col("name").fill_null("Unnamed street")
    ranged = pl.format("{}, {} to {}", name, pl.min_horizontal(numbers), pl.max_horizontal(numbers))
    named = frame.select(unit="id", name=ranged.fill_null(name))
    return named.hstack(outlines(shapely.simplify(shapes.of(frame), 1e-5)))


def _core(street: pl.Expr) -> pl.Expr:
    """A street's name without its directions and its type, which two layers may write differently."""
    words = street.str.to_uppercase().str.replace_all(r"\b(N|S|E|W|NE|NW|SE|SW|\d+ BLOCK( OF)?)\b", " ")
    return words.str.extract(r"([\w']+)")


def _segments() -> pl.DataFrame:
    """The segment of each location. Only a point and label that were not there at the last look are searched for."""
    known = columns.every_place().with_row_index("location").drop_nulls("lon")
    known = known.select(pl.col("location").cast(pl.Int32), state=pl.struct("lon", "lat", "label").hash())
    name = f"segments-by-state:{frames.agency().geobase_revision}:{pl.__version__}"
    saved = cache.get(name)
    kept = pl.read_ipc(saved) if saved else pl.DataFrame(schema={"state": pl.UInt64, "unit": pl.Int32})
    new = known.join(kept, on="state", how="anti").unique("state")
    if not new.is_empty() or not saved:
        wanted = Location.objects.exclude(lon=None)
        wanted = wanted & with_ids(new["location"]) if len(new) < len(kept) else wanted
        kept = pl.concat([kept, new.join(_nearest(wanted), on="location").drop("location")])
        cache.set(name, kept.write_ipc(None).getvalue(), KEPT_S)
    return known.join(kept, on="state").drop("state")


def _nearest(locations: QuerySet[Location]) -> pl.DataFrame:
    from scipy.spatial import KDTree

    streets, local = frames.cached(("streets",), _read, of_geobase=True), projection.local()
    schema = {"location": pl.Int32, "label": pl.String, "lon": pl.Float64, "lat": pl.Float64}
    known = bulk.read(locations.values_list("id", "label", "lon", "lat"), schema)
    at = np.nan_to_num(np.column_stack(local.to_metres(known["lon"], known["lat"])), nan=1e9)
    lines, owner = shapely.get_parts(local.shapes_to_metres(shapes.of(streets)), return_index=True)
    if len(at) < len(lines):  # then most streets are out of everyone's reach
        near = np.unique(shapely.STRtree(lines).query(shapely.box(*(at - REACH_M).T, *(at + REACH_M).T))[1])
        lines, owner = lines[near], owner[near]
    # The middle of each short piece: the ends would tie with those of the next segment.
    corners, line = shapely.get_coordinates(shapely.segmentize(lines, SPACING_M), return_index=True)
    is_piece = line[:-1] == line[1:]
    points, segment = ((corners[:-1] + corners[1:]) / 2)[is_piece], owner[line[:-1][is_piece]]

    # With a third axis on which each name lies out of reach of the others, one search keeps to the own street.
    cores = streets.select(_core(pl.col("name"))).to_series()
    own = known.select(
        _core(pl.col("label").str.replace(r"(?i)^\d+[A-Z]?(-\d+| 1/2)?( BLOCK( OF)?)? ", ""))
    ).to_series()
    level = pl.concat([cores, own]).rank("dense").cast(pl.Float64).to_numpy() * 10 * REACH_M
    of_street, of_location = np.nan_to_num(level[: len(cores)], nan=-1e6), np.nan_to_num(level[len(cores) :], nan=-1e7)
    tree = KDTree(np.c_[points, of_street[segment]], balanced_tree=False)
    found = tree.query(np.c_[at, of_location], distance_upper_bound=REACH_M)[1]
    rest = found == len(points)
    found[rest] = KDTree(points, balanced_tree=False).query(at[rest], distance_upper_bound=REACH_M)[1]
    return known.select("location", unit=np.r_[streets["id"].to_numpy()[segment], -1][found].astype(np.int32))
