"""Every kind of row but calls, incidents and arrests."""

from datetime import date

import numpy as np
import polars as pl
import shapely

from dmap.imports.reading import cells, places
from dmap.imports.reading.chunk import Chunk
from dmap.imports.reading.files.source import ROW
from dmap.imports.reading.kinds import FIELDS
from dmap.imports.reading.layout import Context, Layout
from dmap.imports.reading.table import Table
from dmap.imports.reading.times import Calendar, Moment, instants

Fields = dict[str, pl.Series]

# The American Community Survey's codes for an estimate or a margin that it could not compute.
CENSUS_SENTINELS = [-111_111_111.0 * digit for digit in (2, 3, 5, 6, 8, 9)]
# What databases and spreadsheets store for an unknown date. As a birth date, one would make namesakes one person.
_STAND_INS = [date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1), date(1901, 1, 1)]
_SHAPE_NAMES = {1: "line", 2: "area", None: "shape"}


class LayerReader:
    def __init__(self, table: Table, layout: Layout, context: Context) -> None:
        self.layout, self.sample, self.calendar = layout, table.sample, Calendar.of(layout, context)
        self.position = places.Position(table, layout, context)

    def __call__(self, chunk: Chunk) -> Fields:
        """Each field is its text, unless the method named for the kind gives it otherwise."""
        fields = {
            field.name: cells.label(chunk.field(field.name))
            for field in FIELDS[self.layout.kind]
            if field.name != "values"
        }
        fields |= {name: chunk.identifier(name, drop_rounded=False) for name in ("parcel", "address_id")}
        fields |= {name: chunk.identifier(name, drop_rounded=True) for name in ("id", "case")}
        fields |= {"address": chunk.address(), "zip": places.zip_code(chunk.field("zip"))}
        return fields | getattr(self, self.layout.kind)(chunk, fields)

    def table(self, chunk: Chunk, fields: Fields) -> Fields:
        return {"cells": chunk.raw.select(chunk.cells()).to_series()}

    def addresses(self, chunk: Chunk, fields: Fields) -> Fields:
        chunk.reject(fields["address"].is_null(), None, "has no address. Fill it in or remove the row.")
        return chunk.points(self.position)

    def properties(self, chunk: Chunk, fields: Fields) -> Fields:
        points = chunk.points(self.position)
        nowhere = fields["parcel"].is_null() & fields["address"].is_null() & points["lon"].is_null()
        chunk.reject(nowhere, None, "has no parcel id, address or coordinates. Fill one in or remove the row.")
        numbers = {name: chunk.unless_unread(name, chunk.number(name)) for name in ("value", "sale_price")}
        return {**points, **numbers, "sale_date": self._date(chunk, "sale_date")}

    def persons(self, chunk: Chunk, fields: Fields) -> Fields:
        chunk.reject(fields["case"].is_null(), "case", "is not a case number. Fill it in, as text, or remove the row.")
        start = chunk.nothing.cast(pl.Int64)
        if columns := self.layout.columns.get("start"):
            start = Moment(columns, self.sample, self.calendar).read(chunk.text)["at"]
        age = chunk.number("age").floor()
        return {
            "start": chunk.unless_unread("start", instants(start)),
            "birth_date": self._date(chunk, "birth_date"),
            "age": chunk.unless_unread("age", age.set(~age.is_between(0, 120).fill_null(True), None)),
        }

    def parcels(self, chunk: Chunk, fields: Fields) -> Fields:
        chunk.reject(fields["parcel"].is_null(), "parcel", "is not a parcel id. Fill it in or remove the row.")
        return {"wkb": self._shapes(chunk, None)}

    def streets(self, chunk: Chunk, fields: Fields) -> Fields:
        name = places.street_name(chunk.text, self.layout.columns)
        found = {"name": fields["name"] if name is None else fields["name"].fill_null(name)}
        for side in ("left", "right"):
            first, last = (
                cells.integer(chunk.unless_unread(f"{side}_{end}", chunk.number(f"{side}_{end}")))
                for end in ("from", "to")
            )
            # Publishers write "no addresses on this side" as 0 to 0 or as -1.
            absent = ((first < 0) | (last < 0) | (first + last == 0)).fill_null(True)
            found |= {f"{side}_from": first.set(absent, None), f"{side}_to": last.set(absent, None)}
        return {**found, "wkb": self._shapes(chunk, 1)}

    def areas(self, chunk: Chunk, fields: Fields) -> Fields:
        return {"name": self._area_name(chunk, fields), "land": chunk.number("land"), "wkb": self._shapes(chunk, 2)}

    def boundary(self, chunk: Chunk, fields: Fields) -> Fields:
        return {"wkb": self._shapes(chunk, 2)}

    def context(self, chunk: Chunk, fields: Fields) -> Fields:
        return {"wkb": self._shapes(chunk, None)}

    def places(self, chunk: Chunk, fields: Fields) -> Fields:
        points = chunk.points(self.position)
        nowhere = points["lon"].is_null()
        wkb = self._wkb(chunk, None).set(nowhere, None)
        for name in ("address", "parcel", "address_id"):
            nowhere &= fields[name].is_null()
        chunk.reject(nowhere, None, "has no address and no usable coordinates. Fill one in or remove the row.")
        return {**points, "nuisance": chunk.flag("nuisance"), "wkb": wkb}

    def attributes(self, chunk: Chunk, fields: Fields) -> Fields:
        missing = [*CENSUS_SENTINELS, *cells.number(pl.Series(self.layout.missing, dtype=pl.String)).drop_nulls()]
        columns = self.layout.columns["values"]
        mark = cells.decimal_mark(pl.concat([self.sample[column].rename("") for column in columns]))
        numbers = []
        for column in columns:
            text = chunk.text[column]
            # The census writes a median below its lowest bracket as "2,500-".
            values = cells.number(text.str.replace(r"00-$", "00"), mark)
            coded = values.is_in(missing).fill_null(False)
            chunk.tally("Values that are codes for missing data were read as missing", coded)
            chunk.tally("Values that are not numbers were read as missing", values.is_null() & text.is_not_null())
            numbers.append(values.set(coded, None).alias(column))
        frame = pl.DataFrame(numbers)
        is_heading = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
        is_heading &= places.joined([chunk.text[column] for column in columns]).str.contains(r"\pL")
        chunk.reject(is_heading, None, "holds words where the numbers should be. Correct it or remove it.")
        values = frame.select(pl.struct(pl.all()).struct.json_encode()).to_series()
        return {"name": self._area_name(chunk, fields), "values": values}

    def _area_name(self, chunk: Chunk, fields: Fields) -> pl.Series:
        if not self.layout.columns.get("name"):
            return chunk.raw[ROW].cast(pl.String)
        name = chunk.field("name").str.replace(r"^\d{7}US", "")  # the census's long form of a GEOID
        chunk.reject(
            ~name.str.contains(r"\w").fill_null(False),
            "name",
            "does not name the area. Fill it in, or pass another --column name.",
        )
        chunk.reject(cells.is_rounded(name), "name", "has been damaged by a spreadsheet. Export that column as text.")
        return cells.ungrouped(cells.label(name))

    def _date(self, chunk: Chunk, name: str) -> pl.Series:
        days = self.calendar.plain_dates(chunk.field(name))
        return chunk.unless_unread(name, days.set(days.is_in(_STAND_INS).fill_null(False), None))

    def _shapes(self, chunk: Chunk, dimension: int | None) -> pl.Series:
        wkb = self._wkb(chunk, dimension)
        chunk.reject(wkb.is_null(), None, f"has no usable {_SHAPE_NAMES[dimension]}. Redraw it or remove it.")
        return wkb

    def _wkb(self, chunk: Chunk, dimension: int | None) -> pl.Series:
        shapes = None if self.position.by_columns else self.position.shapes(chunk.text, chunk.wkb)
        if shapes is None:
            lon, lat = self.position.points(*self.position.written(chunk.text, None))
            if not len(lon):
                return chunk.nothing.cast(pl.Binary)
            shapes = np.where(np.isnan(lon), None, shapely.points(lon, lat))  # type: ignore[call-overload]
        else:
            shapes = self.position.converted(shapes)
        shapes, mended = places.repaired(shapes, dimension)
        chunk.tally("Shapes that crossed themselves were repaired", pl.Series(mended))
        return pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)
