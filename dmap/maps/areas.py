"""Counts and rates by area, as a choropleth and as a table."""

from dataclasses import dataclass

import polars as pl

from dmap import bulk
from dmap.errors import Refusal
from dmap.geobase.models import Attributes, Layer
from dmap.maps.choices import Choice
from dmap.outputs import maps
from dmap.records import counting
from dmap.records.selection import NOUNS

PER = 1000


@dataclass(frozen=True)
class Figures:
    rows: pl.DataFrame  # area, name, count, residents, rate, and the reason why the chosen measure is missing
    counts: counting.AreaCounts
    notes: list[str]


def with_population() -> set[str]:
    """The names, in small letters, of the layers that can show a rate."""
    named = Attributes.objects.filter(population__isnull=False).values_list("layer__name", flat=True).distinct()
    return {name.casefold() for name in named}


def figures(choice: Choice, layer: Layer) -> Figures:
    counts = counting.by_area(choice.selection, choice.clearance, layer)
    people = _population(layer, choice.selection.last.year if choice.selection.last else 9999)
    if choice.measure == "rate" and people.is_empty():
        raise Refusal(f"The layer {layer.name} has no population. Import an attribute table for it, or show counts.")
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
    notes = counting.left_out_notes(choice.selection, counts)
    if choice.measure == "rate":
        years = ", ".join(map(str, rows["year"].drop_nulls().unique().sort()))
        notes.append(f"Rates cover the whole period{years and f'; residents are as of {years}'}.")
        if (rows.filter(has_data)["share_inside"] < 0.99).any():
            notes.append("Where an area straddles the boundary, its residents are scaled to the share inside.")
    return Figures(rows, counts, notes)


def _population(layer: Layer, year: int) -> pl.DataFrame:
    """For each area, that of the nearest year."""
    rows = Attributes.objects.filter(layer__name__iexact=layer.name, population__gte=0)
    people = bulk.read(
        rows.values_list("name", "year", "population"), {"name": pl.String, "year": pl.Int32, "population": pl.Float64}
    )
    return people.sort((pl.col("year") - year).abs(), "year", nulls_last=True).unique("name", keep="first")


def describe(choice: Choice, layer: Layer, of: Figures) -> maps.Map:
    noun, is_rate = NOUNS[choice.selection.records].capitalize(), choice.measure == "rate"
    return maps.choropleth(
        "areas",
        choice.selection.describe(),
        layer,
        dict(of.rows.select("name", choice.measure).iter_rows()),
        unit=f"{noun} per {PER:,} residents" if is_rate else noun,
        notes=of.notes,
        reasons=dict(of.rows.select("name", "reason").drop_nulls().iter_rows()),
    )
