"""The order of building."""

import re

import numpy as np
import polars as pl

from geocoding.building.centrelines import Centrelines, crossings, number_spans, read_centrelines
from geocoding.building.doors import finer_points, one_per_site, read_addresses, read_parcels, with_parcel_and_zip
from geocoding.building.frontage import renamed_segments, to_frontage, with_frontage
from geocoding.building.layers import StreetRegister, conform
from geocoding.geobase import Geobase
from geocoding.names import clean, street_name
from geocoding.towns import Towns


def build_tables(geobase: Geobase) -> dict[str, pl.DataFrame]:
    register = StreetRegister()
    parcels, shapes = read_parcels(geobase.parcels)
    rows = read_addresses(geobase.addresses, parcels, register, Towns(geobase.towns).names)
    centrelines = read_centrelines(geobase.streets, register)
    spans = number_spans(centrelines.segments)

    doors = with_frontage(one_per_site(rows), spans, centrelines)
    units = finer_points(rows, doors)
    renamed = renamed_segments(doors, spans, centrelines)
    doors = to_frontage(doors.with_columns(shape=rows["shape"][doors["row"]]), shapes, centrelines)
    doors = with_parcel_and_zip(doors, rows)

    also_named = renamed.select("segment", street="twin")
    names = pl.concat([centrelines.segments.select("segment", "street"), also_named])
    spans = pl.concat([spans, spans.drop("street").join(also_named, on="segment").select(spans.columns)])
    spans = spans.drop("segment").sort("street", "low", "at_low", "side")
    spans = spans.with_columns(pl.col("zip").fill_null(""), reached=pl.col("high").cum_max().over("street"))
    streets = register.table()
    places = conform(geobase.places, name=pl.String, x=pl.Float64, y=pl.Float64, address=pl.String)
    return {
        "streets": streets.with_columns(has_line=pl.int_range(pl.len()).is_in(names["street"].implode())),
        "aliases": _aliases(geobase.aliases, centrelines, register),
        "twins": renamed.select("street", "twin").unique(maintain_order=True),
        "doors": doors.drop("door", "row").rechunk(),
        "units": _by_position(units, doors),
        "spans": spans,
        "tape": centrelines.tape,
        "crossings": crossings(centrelines, names),
        "parcels": _parcel_points(parcels, rows, streets["key"]),
        "places": places.drop_nulls("name"),
    }


def _aliases(frame: pl.DataFrame | None, centrelines: Centrelines, register: StreetRegister) -> pl.DataFrame:
    pairs = [
        (clean(alias), street)
        for several, street in centrelines.segments.select("alias", "street").drop_nulls().unique().iter_rows()
        for alias in re.split("[,;]", several)
    ]
    for alias, street in conform(frame, alias=pl.String, street=pl.String).drop_nulls().iter_rows():
        meant = street_name(clean(street))
        same = [register.numbers[meant]] if meant in register.numbers else []
        fuller = (
            number
            for name, number in register.numbers.items()
            if name.name == meant.name and all(part in ("", whole) for part, whole in zip(meant, name, strict=True))
        )
        pairs += [(clean(alias), number) for number in same or fuller]
    usable = sorted({pair for pair in pairs if street_name(pair[0]).name})
    return pl.DataFrame(usable, schema={"alias": pl.String, "street": pl.Int32}, orient="row")


def _by_position(units: pl.DataFrame, doors: pl.DataFrame) -> pl.DataFrame:
    units = units.filter(pl.col("door").is_in(doors["door"].implode()))
    position = doors["door"].search_sorted(units["door"])
    return units.select(position.alias("position"), "unit", "x", "y", pl.col("parcel").fill_null(""))


def _parcel_points(parcels: pl.DataFrame, rows: pl.DataFrame, street_keys: pl.Series) -> pl.DataFrame:
    """Every parcel id that either layer knows, sorted, with its point and its first address in the alphabet, if any."""
    rows = rows.select("parcel", "street", "number", "x", "y").drop_nulls("parcel")
    order = np.lexsort((rows["number"].to_numpy(), street_keys.rank("ordinal").to_numpy()[rows["street"].to_numpy()]))
    addressed = rows[order[rows["parcel"][order].is_first_distinct().to_numpy()]]
    if len(parcels):
        addressed = parcels.join(addressed, on="parcel", how="full", coalesce=True)
        addressed = addressed.with_columns(x=pl.coalesce("x", "x_right"), y=pl.coalesce("y", "y_right"))
    return addressed.select("parcel", "street", "number", "x", "y").sort("parcel")
