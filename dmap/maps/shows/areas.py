"""Counts and rates by the areas of a layer."""

from dataclasses import replace

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap import bulk
from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.geobase.models import Area, Attributes, Layer
from dmap.geobase.names import by_layer
from dmap.maps import chance
from dmap.maps.shows.units import Tally, Units
from dmap.maps.window import EDGES, Window
from dmap.outputs import maps
from dmap.records import counting, frames
from dmap.records.selection import Selection

PER = 1000
MOST_NAMED, MOST_NAMED_IN_PRINT = 16, 30  # areas with data, whose names are written on them
MOST_ARROWS = 300
ARROWS = {True: "▲", False: "▼"}


def with_population() -> set[str]:
    """The names, in small letters, of the layers that can show a rate."""
    named = Attributes.objects.filter(population__isnull=False).values_list("layer__name", flat=True).distinct()
    return {name.casefold() for name in named}


class Areas(Units):
    heading, plural = "Area", "areas"

    @property
    def layer(self) -> Layer:
        assert self.choice.layer
        return self.choice.layer

    def tally(self, selection: Selection) -> Tally:
        counts = counting.by_area(selection, self.choice.clearance, self.layer)
        year = selection.last.year if selection.last else 9999
        people = frames.kept_here(("population", self.layer.id, year), lambda: _population(self.layer, year))
        if self.choice.measure == "rate" and people.is_empty():
            raise Refusal(f"The layer {self.layer.name} has no population. Import an attribute table, or show counts.")
        residents, has_data = pl.col("residents"), pl.col("count").is_not_null()
        rows = counts.areas.join(people, on="name", how="left", maintain_order="left")
        rows = rows.with_columns(residents=pl.when(has_data).then(pl.col("population") * pl.col("share_inside")))
        rows = rows.with_columns(
            rate=pl.when(residents >= 1).then(PER * pl.col("count") / residents),
            reason=pl.when(residents < 1)
            .then(pl.lit("No residents"))
            .when(has_data & residents.is_null())
            .then(pl.lit("Population unknown")),
        )
        notes, is_limited = counting.left_out_notes(selection, counts), selection.area or selection.within
        is_cut = (rows.filter(has_data)["share_inside"] < 0.99).any()
        if is_cut and is_limited:
            notes.append("Where an area lies partly outside the selection, only the part inside is counted.")
        if self.choice.measure == "rate":
            years = ", ".join(map(str, rows["year"].drop_nulls().unique().sort()))
            notes.append(f"Rates cover the whole period{years and f'; residents are as of {years}'}.")
            if is_cut:
                notes.append("Where an area straddles the boundary, its residents are scaled to the share inside.")
        return Tally(
            rows.select(pl.col("area").alias("unit"), "count", *["residents", "rate", "reason"] * (len(people) > 0)),
            notes,
        )

    def figures(self) -> tuple[pl.DataFrame, list[Tally]]:
        rows, tallies = super().figures()
        if not chance.is_tested(self.choice):
            return rows, tallies
        rows = chance.judged(rows, self.choice)
        said = chance.note(rows.with_columns(name=self.names(rows["unit"])))
        return rows, [*tallies[:-1], replace(tallies[-1], notes=[said, *tallies[-1].notes])]

    def locations(self, unit: int) -> pl.Series:
        return counting.memberships(self.layer).filter(area=unit)["location"]

    def outlined(self, rows: pl.DataFrame) -> pl.DataFrame:
        def read() -> pl.DataFrame:
            ids, outlines = (
                dict(Area.objects.filter(layer=self.layer).values_list("name", "id")),
                maps.area_outlines(self.layer),
            )
            said = by_layer().get(self.layer.name.casefold(), {})
            listed = [
                (ids[id_], id_, said.get(id_, id_), shape["packed"], *box) for id_, (shape, box) in outlines.items()
            ]
            schema = {"unit": pl.Int32, "id": pl.String, "name": pl.String, "packed": pl.String}
            return pl.DataFrame(listed, schema | dict.fromkeys(EDGES, pl.Float64), orient="row")

        known = frames.held(("area outlines", self.layer.id), read, of_geobase=True)
        return rows.join(known, on="unit", how="left", maintain_order="left")

    def names(self, units: pl.Series) -> pl.Series:
        return self.outlined(units.to_frame("unit"))["name"].fill_null("No such area")

    def ids(self, units: pl.Series) -> pl.Series:
        return self.outlined(units.to_frame("unit"))["id"]

    def shapes(self, units: pl.Series) -> NDArray:
        stored = shapes.read(Area.objects.filter(layer=self.layer), id=pl.Int32)
        return shapes.of(units.to_frame("id").join(stored, on="id", how="left", maintain_order="left"))

    def paint(self, rows: pl.DataFrame, breaks: tuple[float, ...], window: Window) -> tuple[maps.Map, bool]:
        described, follows_view = super().paint(rows, breaks, window)
        arrows: dict[str, str] = {}
        if "chance" in rows:
            described, arrows = _with_verdicts(described, rows)
        is_few = not follows_view and rows["count"].count() <= (MOST_NAMED_IN_PRINT if window.is_print else MOST_NAMED)
        marks = [mark for mark in described.layers[0].marks if mark.link and mark.geometry["packed"]]
        marks = [mark for mark in marks if is_few or (mark.link in arrows and len(arrows) <= MOST_ARROWS)]
        if not marks:
            return described, follows_view
        texts = [f"{arrows.get(mark.link, '')} {mark.label[:24] * is_few}".strip() for mark in marks]
        written = tuple(
            maps.Mark({"type": "Point", "coordinates": [lon, lat]}, mark.key, text=text)
            for mark, text, lon, lat in zip(marks, texts, *_middles(marks), strict=True)
        )
        layer = maps.MapLayer("names" if is_few else "arrows", written)
        notes = [*described.notes, *["▲ and ▼ mark what is beyond chance."] * bool(arrows)]
        return replace(described, layers=(*described.layers, layer), notes=tuple(notes)), follows_view

    def unit(self) -> str:
        return super().unit() + (f" per {PER:,} residents" if self.choice.measure == "rate" else "")

    def drawable(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows


def _with_verdicts(described: maps.Map, rows: pl.DataFrame) -> tuple[maps.Map, dict[str, str]]:
    """Each area's figure with its verdict; and, by its link, the arrow of each that changed beyond chance."""
    judged = rows.filter(pl.col("chance").is_not_null()).with_columns(link=pl.format("#unit/{}", "unit"))
    said, (layer,) = dict(judged.select("link", "chance").rows()), described.layers
    marks = (replace(one, value=f"{one.value}, {said[one.link]}") if one.link in said else one for one in layer.marks)
    beyond = judged.filter(chance=chance.BEYOND).select("link", "change").rows()
    arrows = {link: ARROWS[change > 0] for link, change in beyond}
    return replace(described, layers=(replace(layer, marks=tuple(marks)),)), arrows


def _middles(marks: list[maps.Mark]) -> list[list[float]]:
    outlines = shapely.make_valid(np.array([mark.shape for mark in marks], object), method="structure")
    return np.round(shapes.points_of(outlines), 5).tolist()


def _population(layer: Layer, year: int) -> pl.DataFrame:
    """For each area, that of the nearest year."""
    rows = Attributes.objects.filter(layer__name__iexact=layer.name, population__gte=0)
    people = bulk.read(
        rows.values_list("name", "year", "population"), {"name": pl.String, "year": pl.Int32, "population": pl.Float64}
    )
    return people.sort((pl.col("year") - year).abs(), "year", nulls_last=True).unique("name", keep="first")
