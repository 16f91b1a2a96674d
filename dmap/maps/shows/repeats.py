"""Places with more than one record, as graduated symbols. A place is a building, block or intersection, by its key."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.locations import piles
from dmap.locations.models import Location
from dmap.maps.shows.units import Tally, Units
from dmap.maps.window import Window, inside
from dmap.outputs import maps
from dmap.outputs.basemap.view import to_world
from dmap.records import columns, counting, frames
from dmap.records.selection import Selection

FEWEST_PLACES, MOST_PLACES = 30, 300  # that are drawn, as the room allows
PIXELS_EACH = 1200


def off_piles(selection: Selection, counts: pl.DataFrame, noun: str) -> tuple[pl.DataFrame, list[str]]:
    """Of the counts by location, those to draw, and sentences on the rest."""
    notes, marked = (
        counting.left_out_notes(selection, counting.Totals.of(counts)),
        frames.kept_here("piles", piles.marked),
    )
    located = counts.filter(pl.col("lon").is_not_null(), pl.col("drawn") > 0)
    is_piled = counting.among(located["location"].to_numpy(), marked.locations)
    piled = marked.sentence(round(located["drawn"].filter(is_piled).sum()), noun)
    return located.filter(~is_piled), [*notes, piled] if piled else notes


def _places() -> pl.DataFrame:
    """A place goes by the id of its first location. Those with no key are told apart by their points."""

    def read() -> pl.DataFrame:
        known = columns.every_place().with_row_index("location").drop_nulls("lon").cast({"location": pl.Int32})
        keyed, bare = known.filter(pl.col("key") != 0), known.filter(key=0)
        first = pl.min("location")
        return pl.concat(
            [keyed.select("location", unit=first.over("key")), bare.select("location", unit=first.over("lon", "lat"))]
        )

    return frames.held(("places by key",), read)


class Repeats(Units):
    heading, plural = "Place", "places"

    def _placed(self, selection: Selection) -> tuple[pl.DataFrame, list[str]]:
        counts, notes = off_piles(selection, counting.by_location(selection, self.choice.clearance), self.choice.noun)
        return counts.with_columns(counting.of_locations(_places(), counts["location"])), notes

    @cached_property
    def _tallies(self) -> dict[Selection, pl.DataFrame]:
        return {}

    def tally(self, selection: Selection) -> Tally:
        """A place is named and drawn by one of the selection's own locations: another might be a hidden record's."""
        counts, notes = self._placed(selection)
        rows = counts.group_by("unit").agg(count=pl.sum("drawn"), location=pl.min("location"))
        self._tallies[selection], repeated = rows, rows["count"].filter(rows["count"] >= 2)
        if len(rows):
            share = repeated.sum() / rows["count"].sum()  # type: ignore[operator]
            notes.insert(
                0, f"{len(repeated):,} of {len(rows):,} places have two or more, and hold {share:.0%} of those located."
            )
        return Tally(rows.drop("location"), notes)

    def figures(self) -> tuple[pl.DataFrame, list[Tally]]:
        rows, tallies = super().figures()
        rows = rows.with_columns(cumulative_share=pl.col("count").cum_sum() / pl.sum("count"))
        return rows.filter(pl.any_horizontal(pl.col("^count|compared$") >= 2)), tallies

    def locations(self, unit: int) -> pl.Series:
        return self._placed(self.choice.selection)[0].filter(unit=unit)["location"]

    def _standing_for(self, units: pl.Series) -> NDArray:
        if not self._tallies:
            self.tally(self.choice.selection)
        return counting.of_locations(
            pl.concat(self._tallies.values()).select(location="unit", unit="location"), units
        ).to_numpy()

    def names(self, units: pl.Series) -> pl.Series:
        ids = self._standing_for(units).tolist()
        rows = Location.objects.filter(id__in=ids).values_list("id", "label", "address", "precision")
        named = {
            id_: (label or address or "No address") + (" (the whole block)" if precision == "block" else "")
            for id_, label, address, precision in rows
        }
        return pl.Series([named.get(id_, "This place") for id_ in ids], dtype=pl.String)

    def shapes(self, units: pl.Series) -> NDArray:
        return np.asarray(shapely.points(columns.places(self._standing_for(units)).select("lon", "lat").to_numpy()))

    def drawable(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("value") >= 2)

    def paint(self, rows: pl.DataFrame, breaks: tuple[float, ...], window: Window) -> tuple[maps.Map, bool]:
        places, notes = columns.places(self._standing_for(rows["unit"])), []
        rows, follows_view = rows.with_columns(lon=places["lon"], lat=places["lat"]), len(rows) > FEWEST_PLACES
        rows = rows.filter(inside(window.box)) if follows_view else rows
        if len(rows) > FEWEST_PLACES:
            ends = rows.select(pl.col("lon", "lat").min()).row(0), rows.select(pl.col("lon", "lat").max()).row(0)
            pixels = np.ptp(to_world(np.array(ends)), axis=0).prod() * 4**window.zoom
            if len(rows) > (most := int(np.clip(pixels / PIXELS_EACH, FEWEST_PLACES, MOST_PLACES))):
                busiest = rows.top_k(most + 1, by=["value", "unit"])
                above_ties = busiest.filter(pl.col("value") > pl.min("value"))
                rows = above_ties if len(above_ties) > most / 3 else busiest
                notes.append(f"At this scale only {len(rows):,} of the busiest places are drawn.")
        rows = rows.sort("value", "unit")
        given = [
            maps.Point(lon, lat, name[:80], link=f"#unit/{unit}", value=self.choice.counted(value))
            for (unit, value, lon, lat), name in zip(
                rows.select("unit", "value", "lon", "lat").iter_rows(), self.names(rows["unit"]), strict=True
            )
        ]
        described = maps.graduated("repeats", "", given, rows["value"], unit=self.unit(), notes=notes, breaks=breaks)
        keys = [replace(key, label=_from_two(key.label)) for key in described.legend.keys]
        return replace(described, legend=replace(described.legend, keys=tuple(keys))), follows_view


def _from_two(label: str) -> str:
    """The lowest class is open below, but no place with a single record is in it."""
    for start in ("1 ", "over 0 "):
        if label.startswith(start):
            return "2" if label == "1 to 2" else f"2 {label.removeprefix(start)}"
    return label
