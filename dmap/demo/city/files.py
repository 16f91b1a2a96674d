"""The city as the files that an agency would hand over."""

import gzip
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.demo.city.globe import STATE_PLANE, WGS84, project
from dmap.demo.city.town import Town
from dmap.runtime import geolibs

RIVER = "Tamarel River"
RECORD_FILES = {
    "calls": ("calls.csv.gz", "Dispatch"),
    "incidents": ("incidents.csv", "Offense reports"),
    "arrests": ("arrests.csv", "Arrest reports"),
    "persons": ("persons.csv", "Involved persons"),
}


@dataclass(frozen=True)
class Extract:
    kind: str
    path: Path
    layer: str | None = None
    source: str | None = None
    crs: str | None = None  # only where the file does not declare it


def write_geobase(folder: Path, name: str, town: Town, today: date) -> Iterator[Extract]:
    plan, lots = town.plan, town.lots
    yield Extract("boundary", _layer(folder / "city_limits.geojson", [plan.outline], {"Name": [name]}))

    def house_numbers(column: str, odd: int) -> pl.Expr:
        return pl.when(pl.col("high") >= pl.col("low")).then(pl.col(column) + odd).otherwise(0)

    streets = town.network.segments.select(
        pl.col("label").alias("Name"),
        house_numbers("low", 1).alias("Left From"),
        house_numbers("high", 1).alias("Left To"),
        house_numbers("low", 0).alias("Right From"),
        house_numbers("high", 0).alias("Right To"),
        pl.when("arterial").then(pl.lit("Arterial")).otherwise(pl.lit("Local")).alias("Class"),
    )
    yield Extract("streets", _layer(folder / "streets.geojson", town.network.lines, streets.to_dict()))
    keys = {"Parcel ID": lots["parcel"], "Address": lots["address"]}
    yield Extract("parcels", _layer(folder / "parcels.zip", town.parcels, keys))
    lon, lat = project(lots.select("x", "y").to_numpy()).round(7).T
    yield Extract("addresses", _table(folder / "addresses.csv", keys | {"Longitude": lon, "Latitude": lat}), crs=WGS84)
    sales = lots.select(pl.when(pl.col("sold") < today).then(pl.col("sold", "price")))
    assessed = {
        "Owner": lots["owner"],
        "Land Use": lots["use"],
        "Zoning": lots["zoning"],
        "Assessed Value": lots["value"],
        "Sale Date": sales["sold"],
        "Sale Price": sales["price"],
        "Tax Status": lots["tax"],
    }
    yield Extract("properties", _table(folder / "properties.csv", keys | assessed))

    for layer, column in (("districts", "Name"), ("beats", "Name"), ("tracts", "GEOID")):
        areas = town.areas[layer]
        yield Extract("areas", _layer(folder / f"{layer}.geojson", areas.polygons, {column: areas.names}), layer)
    yield Extract("attributes", _table(folder / "census.csv", town.tracts.to_dict()), "tracts")

    surroundings = plan.outline.buffer(400)
    water = (plan.river & surroundings).buffer(52, cap_style="flat")
    yield Extract("context", _layer(folder / "water.geojson", [water], {"Name": [RIVER]}), "water")
    banks = (plan.river.buffer(115) & plan.outline) - water
    parks = [*shapely.buffer(town.network.parks, -9, join_style="mitre"), banks]
    yield Extract(
        "context", _layer(folder / "parks.geojson", parks, {"Name": [*town.park_names, "Riverside"]}), "parks"
    )
    yield from _places(folder, town)


def _places(folder: Path, town: Town) -> Iterator[Extract]:
    kinds = {"schools": "School", "playgrounds": "Playground", "bars": "Bar", "stations": "Police Station"}
    for layer, kind in (kinds | {"landmarks": "Landmark"}).items():
        rows = (town.lots["layer"] == layer).arg_true().to_numpy()
        lots = town.lots[rows]
        columns = {"Name": lots["place"], "Type": [kind] * len(rows), "Address": lots["address"]}
        if layer == "bars":
            columns["Licence"] = [f"LQ-{1001 + index}" for index in range(len(rows))]
            columns["Nuisance"] = np.where(rows == town.nuisance_bar, "Y", "N")
        has_grounds = layer in ("schools", "playgrounds")
        shapes = town.parcels[rows] if has_grounds else np.asarray(shapely.points(lots.select("x", "y").to_numpy()))
        yield Extract("places", _layer(folder / f"{layer}.geojson", shapes, columns), layer)


def write_records(folder: Path, batches: Iterable[dict[str, pl.DataFrame]]) -> list[Extract]:
    extracts = [Extract(kind, folder / name, source=source) for kind, (name, source) in RECORD_FILES.items()]
    with ExitStack() as stack:
        files = {
            each.kind: stack.enter_context(
                gzip.GzipFile(each.path, "wb", 1, mtime=0) if each.path.suffix == ".gz" else each.path.open("wb")
            )
            for each in extracts
        }
        for index, tables in enumerate(batches):
            for kind, table in tables.items():
                text = table.write_csv(include_header=index == 0, datetime_format="%Y-%m-%d %H:%M:%S")
                files[kind].write(text.encode())
    return extracts


def _table(path: Path, columns: dict) -> Path:
    pl.DataFrame(columns).write_csv(path)
    return path


def _layer(path: Path, shapes: NDArray | list, columns: dict) -> Path:
    """GeoJSON in degrees, or a zipped shapefile in state plane feet."""
    geolibs.load()
    from pyogrio import raw  # GDAL must be confined first

    def write(target: Path, crs: str, shape_type: str, **options: str) -> None:
        wkb = shapely.to_wkb(shapely.transform(np.asarray(shapes), lambda xy: project(xy, crs)))
        values = [np.asarray(column) for column in columns.values()]
        raw.write(target, wkb, values, list(columns), crs=crs, geometry_type=shape_type, layer_options=options)

    if path.suffix == ".geojson":
        write(path, WGS84, "Unknown", RFC7946="YES", COORDINATE_PRECISION="8")
        return path
    with TemporaryDirectory() as scratch, zipfile.ZipFile(path, "w") as archive:
        write(Path(scratch, f"{path.stem}.shp"), STATE_PLANE, "Polygon", DBF_DATE_LAST_UPDATE="2026-01-01")
        for part in sorted(Path(scratch).iterdir()):
            # A ZipInfo has a fixed date, so the same city gives the same bytes.
            archive.writestr(zipfile.ZipInfo(part.name), part.read_bytes(), zipfile.ZIP_DEFLATED, 1)
    return path
