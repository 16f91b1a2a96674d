"""For each kind of file: the fields that its columns can fill, and the typed rows that come out."""

from dataclasses import dataclass

import polars as pl

RECORD_KINDS = ("calls", "incidents", "arrests")
SHAPE_KINDS = ("parcels", "streets", "areas", "context", "boundary")


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    required: bool = False


_LABELS = {
    "id": "Unique id",
    "case": "Case number",
    "start": "Date and time",
    "end": "End of the time window",
    "reported": "When reported",
    "category": "Category",
    "count": "Count",
    "booked": "When the count was booked",
    "address": "Address",
    "number": "House number",
    "number_suffix": "House number suffix",
    "direction": "Direction before the street",
    "street": "Street",
    "street_type": "Street type",
    "post_direction": "Direction after the street",
    "unit": "Unit",
    "cross_street": "Cross street",
    "x": "Longitude or easting",
    "y": "Latitude or northing",
    "point": "Both coordinates in one cell",
    "geometry": "Shape as text",
    "zone": "District",
    "zip": "ZIP or postal code",
    "parcel": "Parcel id",
    "address_id": "Address id",
    "disposition": "Disposition",
    "report_type": "Report type",
    "restricted": "Restricted flag",
    "owner": "Owner",
    "land_use": "Land use",
    "zoning": "Zoning",
    "value": "Assessed value",
    "sale_date": "Sale date",
    "sale_price": "Sale price",
    "tax_status": "Tax status",
    "name": "Name",
    "alias": "Other name",
    "land": "Land, in square metres",
    "left_from": "First number on the left",
    "left_to": "Last number on the left",
    "right_from": "First number on the right",
    "right_to": "Last number on the right",
    "licence": "Licence",
    "nuisance": "Nuisance flag",
    "values": "Columns of numbers",
    "birth_date": "Birth date",
    "age": "Age",
    "role": "Role",
}


def _fields(names: str) -> tuple[Field, ...]:
    """A star marks a required field."""
    return tuple(Field(name.rstrip("*"), _LABELS[name.rstrip("*")], name.endswith("*")) for name in names.split())


_STREET = "direction street street_type post_direction"
_ADDRESS = f"address number number_suffix {_STREET} unit"
_RECORD_FIELDS = _fields(
    f"id case start* end reported category count booked {_ADDRESS} cross_street x y point zone zip parcel "
    "address_id disposition report_type restricted"
)

FIELDS: dict[str, tuple[Field, ...]] = {
    **dict.fromkeys(RECORD_KINDS, _RECORD_FIELDS),
    "persons": _fields(f"id case* name birth_date age role {_ADDRESS} start"),
    "addresses": _fields(f"{_ADDRESS} x y point parcel zip id"),
    "properties": _fields(f"parcel {_ADDRESS} x y point owner land_use zoning value sale_date sale_price tax_status"),
    "parcels": _fields(f"parcel* {_ADDRESS} x y geometry"),
    "streets": _fields(f"name {_STREET} alias left_from left_to right_from right_to zip geometry"),
    "areas": _fields("name land geometry"),
    "places": _fields(f"name category {_ADDRESS} x y point parcel address_id licence nuisance"),
    "context": _fields("name geometry"),
    "boundary": _fields("geometry"),
    "attributes": _fields("name values*"),
    "table": _fields(f"{_ADDRESS} cross_street zip zone"),
}

_INSTANT = pl.Datetime("us", "UTC")
_TYPES: dict[str, pl.DataType | type[pl.DataType]] = {
    "row": pl.Int64,
    **dict.fromkeys(("start", "end", "reported"), _INSTANT),
    "booked": pl.Int32,  # months since 1970
    **dict.fromkeys(("lon", "lat", "value", "sale_price", "land"), pl.Float64),
    **dict.fromkeys(("count", "age", "left_from", "left_to", "right_from", "right_to"), pl.Int32),
    **dict.fromkeys(("sale_date", "birth_date"), pl.Date),
    **dict.fromkeys(("restricted", "nuisance"), pl.Boolean),
    **dict.fromkeys(("codes", "cells"), pl.List(pl.String)),
    "wkb": pl.Binary,
}


def _schema(names: str) -> pl.Schema:
    return pl.Schema({name: _TYPES.get(name, pl.String) for name in f"row {names} extra".split()})


_RECORD_SCHEMA = _schema(
    "id case start end reported precision codes count booked address zone zip parcel address_id lon lat "
    "disposition report_type restricted fingerprint"
)

SCHEMAS: dict[str, pl.Schema] = {
    **dict.fromkeys(RECORD_KINDS, _RECORD_SCHEMA),
    "persons": _schema("id case name birth_date age role address start"),
    "addresses": _schema("address lon lat parcel zip id"),
    "properties": _schema("parcel address lon lat owner land_use zoning value sale_date sale_price tax_status"),
    "parcels": _schema("parcel address wkb"),
    "streets": _schema("name alias left_from left_to right_from right_to zip wkb"),
    "areas": _schema("name land wkb"),
    "places": _schema("name category address parcel address_id lon lat licence nuisance wkb"),
    "context": _schema("name wkb"),
    "boundary": _schema("wkb"),
    "attributes": _schema("name values"),
    "table": _schema("address zip zone cells"),  # cells: the row as it was, in the order of Table.columns
}

REJECTED = pl.Schema({"row": pl.Int64, "reason": pl.String, "cells": _TYPES["cells"]})
