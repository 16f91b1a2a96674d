"""The value of a variable in each area and period."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from django.db.models import Func, TextField, Value
from numpy.typing import NDArray

from analysis import transforms
from analysis.graph import Graph
from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase import jurisdiction, shapes
from dmap.geobase.models import Area, Attributes, Layer, Parcel, Place, Property
from dmap.records import counting, coverage
from dmap.records.selection import NOUNS, Selection
from dmap.studies import periods as days
from dmap.studies.areas import points
from dmap.studies.areas.table import Floats, Period
from dmap.studies.areas.variables import Variable


@dataclass
class Ground:
    """The areas that have data, and the periods."""

    layer: Layer
    areas: pl.DataFrame  # area, name, share_inside
    periods: list[Period]
    is_by_period: bool
    graph: Graph
    selection: Selection
    clearance: Clearance
    notes: list[str] = field(default_factory=list)

    def measure(self, variable: Variable, scaled: bool = False) -> Floats:
        """With `scaled`, an attribute is taken for a total, and cut to the share of its area that is inside."""
        share = self.areas["share_inside"].to_numpy()[:, None]
        values: NDArray
        match variable.kind:
            case "attribute" | "population" | "surface":
                values = self._of_whole_areas(variable) * (share if scaled or variable.kind != "attribute" else 1)
            case "places":
                values = self._tally(self._places(variable))
            case "parcels":
                values = self._tally(self._parcels)
            case "land_use":
                known = self._properties.drop_nulls("land_use")
                of_use = known.filter(pl.col("land_use") == variable.name)
                values = _over(100 * self._tally(of_use), self._tally(known))
            case "records":
                values = self._records(variable)
            case "lag":
                values = self.graph.matrix @ self.measure(variable.parts[0], scaled)
            case "log":
                (inner,) = variable.parts
                values = transforms.named(variable.name, inner.is_count).forward(self.measure(inner, scaled))
            case "ratio":
                above, below = (self.measure(part, scaled=True) for part in variable.parts)
                values = _over(above * (1 if variable.parts[1].kind == "surface" else 100), below)
        return np.broadcast_to(values, (len(self.areas), len(self.periods))).astype(float)

    def count(self, selection: Selection) -> Floats:
        """By the selection's own dates, unless the table is by period."""
        if not self.is_by_period:
            return self._total(selection)
        edges = np.array([(one.first, one.last) for one in self.periods], "M8[D]").astype(int)
        spanned = replace(selection, first=self.periods[0].first, last=self.periods[-1].last)
        found, weight = counting.rows(spanned, self.clearance)
        members = counting.memberships(self.layer).join(self.areas.with_row_index("row"), on="area")
        row = pl.Series(found["location"]).replace_strict(
            members["location"], members["row"], default=-1, return_dtype=pl.Int64
        )
        column = np.searchsorted(edges[:, 0], found["day"], side="right") - 1
        counted = (row.to_numpy() >= 0) & (found["day"] <= edges[column, 1])
        cell = (row.to_numpy() * len(edges) + column)[counted]
        return np.bincount(cell, weight[counted], len(self.areas) * len(edges)).reshape(-1, len(edges)).astype(float)

    def _total(self, selection: Selection) -> Floats:
        counts = counting.by_area(selection, self.clearance, self.layer).areas
        return self._by_row(counts.with_columns(pl.col("count").fill_null(0)), "count")

    def _by_row(self, frame: pl.DataFrame, column: str) -> Floats:
        joined = self.areas.select("name").join(frame, on="name", how="left", maintain_order="left")
        return joined[column].cast(pl.Float64).to_numpy()[:, None]

    def _records(self, variable: Variable) -> Floats:
        """They take the study's ground, and its dates unless they have their own."""
        own, study = variable.selection, self.selection
        assert own
        own = replace(own, area=own.area or study.area, within=own.within or study.within)
        has_dates = bool(own.first or own.last)
        is_same_feed = (own.records, own.source) == (study.records, study.source)
        first, last = (study.first, study.last) if is_same_feed else (self.periods[0].first, self.periods[-1].last)
        chosen = own if has_dates else replace(own, first=first, last=last)
        covered = coverage.of(chosen)
        spans = [] if has_dates else [(one.first or date.min, one.last or date.max) for one in self.periods]
        lacking = [span for span in spans if not covered.is_whole(*span)]
        if self.is_by_period and spans and not lacking:  # a feed that fades or stops for a time is no fall
            sound = days.sound(chosen, (spans[0][0], spans[-1][1]), like=spans[0][0])
            lacking = [span for span in spans if not any(a <= span[0] and span[1] <= b for a, b in sound)]
        if not covered.overlaps or (lacking and self.is_by_period):
            when = f" for {days.said(lacking[0])}" if lacking else ""
            raise Refusal(
                f'The variable "{variable.label}" has no {"complete " * covered.overlaps}data{when}. '
                f"{' '.join(covered.notes)} Change the dates, or leave it out."
            )
        if lacking and not is_same_feed:
            self.notes.append(f"The {NOUNS[own.records]} do not cover the whole period. {' '.join(covered.notes)}")
        if missed := (counts := counting.by_area(chosen, self.clearance, self.layer)).unlocated + counts.outside:
            self.notes.append(f'Of "{variable.label}", {missed:,} of {counts.total:,} are in no area that has data.')
        return self._total(chosen) if has_dates else self.count(chosen)

    def _of_whole_areas(self, variable: Variable) -> Floats:
        if variable.kind == "surface":
            stored = Area.objects.filter(layer=self.layer).values_list("name", "square_metres")
            return self._by_row(bulk.read(stored, {"name": pl.String, "value": pl.Float64}), "value") / 1e6
        named = Func("values", Value(variable.name), function="jsonb_extract_path_text", output_field=TextField())
        tables = Attributes.objects.filter(layer__name__iexact=self.layer.name)
        figures = tables.values_list("name", "year", named if variable.kind == "attribute" else "population")
        rows = bulk.read(figures, {"name": pl.String, "year": pl.Int32, "value": pl.Float64})
        rows = rows.drop_nulls("value").with_columns(pl.col("year").fill_null(0))
        years = rows["year"].unique().sort().to_list() or [0]
        wanted = [variable.year or (one.last or date.max).year for one in self.periods]
        nearest = [min(years, key=lambda year: abs(year - want)) for want in wanted]
        if used := ", ".join(str(year) for year in dict.fromkeys(nearest) if year and not variable.year):
            self.notes.append(f"Attributes are as of {used}.")
        by_year = {year: self._by_row(rows.filter(year=year), "value") for year in set(nearest)}
        return np.hstack([by_year[year] for year in nearest])

    def _places(self, variable: Variable) -> pl.DataFrame:
        stored = Place.objects.filter(layer__name=variable.name)
        if variable.only:
            stored = stored.filter(**{"nuisance": True} if variable.only == "nuisance" else {"category": variable.only})
        return self._noted(points.of(stored), variable.label)

    def _noted(self, rows: pl.DataFrame, noun: str) -> pl.DataFrame:
        if unlocated := rows["lon"].null_count():
            self.notes.append(f"{unlocated:,} of {len(rows):,} {noun} could not be located.")
        return rows

    @cached_property
    def _properties(self) -> pl.DataFrame:
        return self._noted(points.of(Property.objects.all(), "land_use"), "properties")

    @cached_property
    def _parcels(self) -> pl.DataFrame:
        return points.of(Parcel.objects.all()) if Parcel.objects.exists() else self._properties

    def _tally(self, rows: pl.DataFrame) -> Floats:
        """A shape counts once, in the area that holds a point on it."""
        located = np.asarray(shapely.points(rows["lon", "lat"].drop_nulls().to_numpy()))
        for limit in (jurisdiction.current(), self.selection.shape()):
            if limit is not None:
                shapely.prepare(limit)
                located = located[shapely.intersects(limit, located)]
        outlines = shapes.read(Area.objects.filter(layer=self.layer), name=pl.String)
        area, point = shapely.STRtree(located).query(shapes.of(outlines), "intersects")
        counts = np.bincount(area[np.unique(point, return_index=True)[1]], minlength=len(outlines))
        return self._by_row(outlines.with_columns(count=counts), "count")


def _over(above: NDArray, below: NDArray) -> Floats:
    return above / np.where(below > 0, below, np.nan)
