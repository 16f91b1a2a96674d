"""Street centrelines: their number ranges, and where they meet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import shapely

from geocoding.building.layers import StreetRegister, conform, shapes_of
from geocoding.index import BOTH_SIDES, SETBACK_M

NEAR_MISS_M = 25  # two lines this close meet, node or no node
STOPS_SHORT_M = 110  # so do a street that ends this far from another, heading for it, and that other
LONGEST_RANGE = 20_000  # beyond this, a range is a placeholder such as 1-99999
RANGE_COLUMNS = dict.fromkeys(("left_from", "left_to", "right_from", "right_to"), pl.Int64)


@dataclass(frozen=True)
class Centrelines:
    """All lines laid end to end on one tape, so that a place on any street is a single measure."""

    segments: pl.DataFrame  # segment, street, start, end (measures), ranges, alias, zip
    lines: np.ndarray  # one geometry for each segment
    tape: pl.DataFrame  # measure, x, y of every vertex

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)

    def of_streets(self, streets: pl.Series) -> np.ndarray:
        """Each street's lines as one geometry; empty for a street that has none."""
        own = self.segments["street"].to_numpy()
        whole = {street: shapely.GeometryCollection(list(self.lines[own == street])) for street in streets.unique()}
        return np.array([whole[street] for street in streets], dtype=object)

    def beside(self, measure: np.ndarray, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points set back from the line: to its left where `side` is 1, to its right where -1."""
        at, x, y = (self.tape[column].to_numpy() for column in ("measure", "x", "y"))
        after = np.searchsorted(at, measure, side="right")
        length = at[after] - at[after - 1]
        dx, dy = (x[after] - x[after - 1]) / length, (y[after] - y[after - 1]) / length
        along, across = measure - at[after - 1], side * SETBACK_M
        return x[after - 1] + along * dx - across * dy, y[after - 1] + along * dy + across * dx


def read_centrelines(frame: pl.DataFrame | None, register: StreetRegister) -> Centrelines:
    rows = conform(frame, name=pl.String, wkb=pl.Binary, alias=pl.String, zip=pl.String, **RANGE_COLUMNS)
    rows = rows.drop_nulls(["name", "wkb"])
    rows = rows.with_columns(street=pl.Series([register.add(name) for name in rows["name"]], dtype=pl.Int32))
    lines = shapes_of(rows["wkb"])
    several = shapely.get_type_id(lines) == shapely.GeometryType.MULTILINESTRING
    lines[several] = shapely.line_merge(lines[several], directed=True)
    usable = (
        (shapely.get_dimensions(lines) == 1) & (shapely.length(lines) > 0.1) & rows["street"].is_not_null().to_numpy()
    )
    rows, lines = rows.filter(usable), lines[usable]

    xy, segment = shapely.get_coordinates(lines, return_index=True)
    measure = np.hypot(*np.diff(xy, axis=0, prepend=xy[:1]).T).cumsum()
    each = np.arange(len(lines))
    segments = rows.drop("wkb", "name").with_columns(
        pl.col("zip").str.head(5),
        segment=pl.Series(each, dtype=pl.Int32),
        start=pl.Series(measure[np.searchsorted(segment, each)] + 0.01),  # never on the jump between two lines
        end=pl.Series(measure[np.searchsorted(segment, each, side="right") - 1] - 0.01),
    )
    return Centrelines(segments, lines, pl.DataFrame({"measure": measure, "x": xy[:, 0], "y": xy[:, 1]}))


def number_spans(segments: pl.DataFrame) -> pl.DataFrame:
    """One row for each side of a segment that has numbers: low and high, and the measures at which they stand."""
    first, last = pl.col("first"), pl.col("last")
    sides = pl.concat(
        segments.select("segment", "street", "zip", "start", "end", first=f"{name}_from", last=f"{name}_to", side=side)
        for name, side in (("left", 1), ("right", -1))
    )
    sides = sides.filter(first >= 0, last >= 0, first + last > 0, (last - first).abs() < LONGEST_RANGE)
    # A zero is an unknown end, unless the range is a street's first hundred.
    sides = sides.with_columns(
        first=pl.when(first == 0, last >= 200).then(last).otherwise(first),
        last=pl.when(last == 0, first >= 200).then(first).otherwise(last),
    )
    high = pl.max_horizontal(first, last)
    return sides.select(
        "segment",
        "street",
        "zip",
        "side",
        low=pl.min_horizontal(first, last),
        high=high,
        parity=pl.when(((last - first) % 2 == 0) | (first * last == 0)).then(high % 2).otherwise(BOTH_SIDES),
        at_low=pl.when(first <= last).then("start").otherwise("end"),
        at_high=pl.when(first <= last).then("end").otherwise("start"),
    )


def by_hundred(spans: pl.DataFrame) -> pl.DataFrame:
    """A span once for each hundred that it touches, which makes finding a number's spans an equality join."""
    hundreds = pl.int_ranges(pl.col("low") // 100, pl.col("high") // 100 + 1)
    return spans.with_columns(hundred=hundreds).explode("hundred")


def crossings(centrelines: Centrelines, names: pl.DataFrame) -> pl.DataFrame:
    """Where each pair of streets (a < b) meets. `names` gives every street that a segment belongs to."""
    found = pl.concat([_touching(centrelines), _stopping_short(centrelines)])
    return (
        found.join(names.select(one="segment", first="street"), on="one")
        .join(names.select(other="segment", second="street"), on="other")
        .join(centrelines.segments.select("zip", one="segment"), on="one")
        .join(centrelines.segments.select(other="segment", other_zip="zip"), on="other")
        .with_columns(zip=pl.concat_str("zip", "other_zip", separator=" ", ignore_nulls=True))
        .filter(pl.col("first") != pl.col("second"))
        .select("x", "y", "gap", "zip", a=pl.min_horizontal("first", "second"), b=pl.max_horizontal("first", "second"))
        .sort("a", "b", "gap", "x", "y", "zip", descending=[False] * 5 + [True])
        .filter(pl.col("gap") <= 2 * pl.col("gap").min().over("a", "b") + 1)
        .filter(pl.struct("a", "b", pl.col("x") // 5, pl.col("y") // 5).is_first_distinct())
    )


def _touching(centrelines: Centrelines) -> pl.DataFrame:
    lines, street = centrelines.lines, centrelines.segments["street"].to_numpy()
    west, south, east, north = shapely.bounds(lines).T
    reach = shapely.box(west - NEAR_MISS_M, south - NEAR_MISS_M, east + NEAR_MISS_M, north + NEAR_MISS_M)
    one, other = centrelines.tree.query(reach)
    differ = street[one] < street[other]
    one, other = one[differ], other[differ]
    return _closest(one, other, lines[one], lines[other]).filter(pl.col("gap") <= NEAR_MISS_M)


def _stopping_short(centrelines: Centrelines) -> pl.DataFrame:
    """Ends of streets that would reach another street if they went on, as at a square or a traffic circle."""
    start, end = pl.col("start"), pl.col("end")
    inward = pl.min_horizontal(end - start, 30)
    tips = pl.concat(
        centrelines.segments.select("segment", "street", tip=tip, behind=behind)
        for tip, behind in ((start, start + inward), (end, end - inward))
    )
    tip, behind = (
        np.column_stack(centrelines.beside(tips[name].to_numpy(), np.zeros(1))) for name in ("tip", "behind")
    )
    at = tips.select("street").with_columns(x=pl.Series(tip[:, 0]).round(), y=pl.Series(tip[:, 1]).round())
    last = at.is_unique().to_numpy() & (tip != behind).any(axis=1)
    tips, tip, heading = tips.filter(last), tip[last], (tip - behind)[last]
    beyond = tip + STOPS_SHORT_M * heading / np.hypot(*heading.T)[:, None]
    onward = shapely.linestrings(np.stack([tip, beyond], axis=1))
    which, other = centrelines.tree.query(onward, "dwithin", 1.6 * NEAR_MISS_M)
    found = _closest(tips["segment"].to_numpy()[which], other, shapely.points(tip[which]), centrelines.lines[other])
    return found.filter(pl.col("gap") > NEAR_MISS_M)


def _closest(one: np.ndarray, other: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> pl.DataFrame:
    ends = shapely.get_coordinates(shapely.shortest_line(ours, theirs)).reshape(-1, 2, 2)
    x, y = ends.mean(axis=1).T
    found = pl.DataFrame({"one": one, "other": other, "x": x, "y": y, "gap": np.hypot(*(ends[:, 0] - ends[:, 1]).T)})
    return found.cast({"one": pl.Int32, "other": pl.Int32})
