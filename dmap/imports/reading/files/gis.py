"""One layer of a GeoJSON file, shapefile, GeoPackage or file geodatabase."""

import re
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from dmap.errors import Refusal
from dmap.imports.reading.files.header import check_width, column_names
from dmap.imports.reading.files.source import FAULT, MAX_COLUMNS, ROW, WKB, Source
from dmap.imports.reading.layout import ChooseSheet
from dmap.runtime import geolibs


def open_gis(path: Path, name: str, sheet: str | None) -> Source:
    geolibs.load()
    import pyogrio

    with _explained(name):
        if path.suffix.lower() == ".gpkg":
            _refuse_views(path, name)
        layers = {str(layer): shape for layer, shape in pyogrio.list_layers(path)}
        if sheet not in layers:
            choices = [layer for layer in layers if layer != "layer_styles"]  # where QGIS keeps its colours
            if len(choices) != 1:
                raise ChooseSheet(name, choices)
            sheet = choices[0]
        info = pyogrio.read_info(path, layer=sheet)
    check_width(len(info["fields"]), name)
    columns = column_names(list(info["fields"]))
    return Source(columns, _chunks(path, name, sheet, columns), crs=info["crs"])


def _refuse_views(path: Path, name: str) -> None:
    """A view is a query, which GDAL would run, and which need never end."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        views = {view.lower() for (view,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'")}
        if any(view.startswith(("gpkg_", "rtree_")) for view in views) or any(
            layer in views for (layer,) in database.execute("SELECT lower(table_name) FROM gpkg_contents")
        ):
            raise Refusal(f"{name} holds a layer that is a view, not a table. Export the layer to a file of its own.")


def open_geojson(path: Path, name: str) -> Source:
    _check_keys(path, name)
    opened = open_gis(path, name, None)
    return replace(opened, chunks=_all_features(opened.chunks, path, name))


def _check_keys(path: Path, name: str) -> None:
    """GDAL's time to list the columns grows with the square of their number."""
    keys: set[str] = set()
    with path.open(encoding="utf_8") as file:
        while block := file.read(2**22):
            keys.update(pl.Series([block]).str.extract_all(r'"[^"]*"\s*:')[0].unique())
            if len(keys) > 5 * MAX_COLUMNS:  # some are GeoJSON's own, or lie inside a cell
                check_width(len(keys), name)


def _all_features(chunks: Iterator[pl.DataFrame], path: Path, name: str) -> Iterator[pl.DataFrame]:
    """GDAL passes over a feature whose "type" is misspelt, and says nothing."""
    read = written = 0
    for chunk in chunks:
        read += chunk.height
        yield chunk
    with path.open("rb") as file:
        while block := file.read(2**22):
            written += len(re.findall(rb'"geometry"\s*:\s*\{', block))
    if read < written < 2 * read:  # twice as many are a property of that name
        raise Refusal(f'{name} has {written:,} shapes, but only {read:,} have the "type" "Feature". Export it again.')


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings(action="ignore"):  # GDAL's remarks on rings and ids; bad shapes are counted later
            yield
    except (DataSourceError, DataLayerError, UnicodeError, sqlite3.Error, pl.exceptions.PolarsError) as error:
        raise Refusal(
            f"{name} is not a whole, valid GeoJSON file, shapefile, GeoPackage or file geodatabase. "
            "Export it again; a zipped shapefile needs its .shp, .shx and .dbf."
        ) from error


def _chunks(path: Path, name: str, layer: str | None, columns: list[str]) -> Iterator[pl.DataFrame]:
    from pyogrio.raw import open_arrow

    row = 1
    with _explained(name), open_arrow(path, layer=layer, batch_size=20_000, datetime_as_string=True) as (meta, stream):
        for batch in pl.scan_arrow_c_stream(stream).collect_batches():
            fields = [
                _as_text(batch[field]).alias(column) for field, column in zip(meta["fields"], columns, strict=True)
            ]
            if meta["geometry_type"]:
                shapes = batch[:, -1]
                fields.append((shapes if shapes.dtype == pl.Binary else shapes.ext.storage()).alias(WKB))
            rows = pl.int_range(row, row + batch.height, eager=True).alias(ROW)
            yield pl.DataFrame([*fields, rows]).with_columns(pl.lit(None, pl.String).alias(FAULT))
            row += batch.height


def _as_text(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if values.dtype == pl.List:
        return values.cast(pl.List(pl.String)).list.join("; ")
    if values.dtype.is_float():
        return values.cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)
