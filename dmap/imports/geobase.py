"""Importing and undoing a file of the geobase. A layer is always what its live files add up to, in the order they came.

A file that repeats most of an earlier one is a new edition, and retires it. Any other file adds to the layer, and
prevails only over the features that it names.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl
import shapely

from dmap import bulk
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase import shapes, store
from dmap.geobase.models import Address, Area, Jurisdiction, Layer, Parcel
from dmap.imports import files, records
from dmap.imports.options import Options, Report
from dmap.imports.reading import Layout
from dmap.locations import areas, gazetteer
from dmap.locations.models import Location
from dmap.locations.store import geocode_again
from dmap.records.models import Batch, Source

Progress = Callable[[float, str], None]
NEW_EDITION = 0.5
# What makes a feature the same one in a later file.
IDENTITY = {
    "addresses": ("address", "zip"),
    "parcels": ("parcel",),
    "properties": ("parcel", "address"),
    "streets": ("wkb",),
    "areas": ("name",),
    "attributes": ("name", "year"),
    "places": ("name", "address"),
    "context": ("wkb",),
    "boundary": ("wkb",),
}
_POPULATION = re.compile(r"(tot(al)?)?(population|pop)(tot(al)?)?(\d\d|\d{4})?|b01003001e?|p0010001|p1001n|residents")


def add(
    source: Source, batch: Batch, layout: Layout, parts: Iterable[pl.DataFrame], report: Report, progress: Progress
) -> None:
    read = pl.concat(list(parts)).drop("row")
    rows = _distinct(batch.kind, _stored_form(batch, read, report))
    batch.turn = batch.id
    files.keep_part(batch, rows)
    earlier = _live(source, batch)
    before, after = _fold(batch.kind, earlier), _fold(batch.kind, [*earlier, batch])
    assert after is not None
    before = rows.clear() if before is None else before
    identity = _identity(batch.kind)
    fresh = after.join(before, on=rows.columns, how="anti", nulls_equal=True)
    known = pl.col("identity").is_in(before.select(identity).to_series().implode())
    report.added = rows.with_columns(identity).filter(~known).height
    report.updated = min(fresh.with_columns(identity).filter(known).height, rows.height - report.added)
    report.unchanged = rows.height - report.added - report.updated
    report.duplicate = read.height - rows.height
    report.removed = max(before.height + report.added - after.height, 0)
    if "wkb" in rows.columns:
        report.unlocated = _without_place(rows)
        report.located = rows.height - report.unlocated
    if report.unlocated:
        report.notes.append(
            f"{report.unlocated:,} have no point, and no id that a loaded layer has. An address may still place them."
        )
    if report.removed:
        report.warnings.append(f"This is a new edition of the layer, and drops {report.removed:,} earlier features.")
    if batch.kind == "attributes":
        _check_joined(source.name, rows, report)
    if not fresh.is_empty() or report.removed:
        moved = _store(source, after, layout.crs or "", progress)
        report.notes += [f"{moved:,} addresses in the records moved as a result."] if moved else []


def _without_place(rows: pl.DataFrame) -> int:
    rows = rows.filter(pl.col("wkb").is_null())
    layers = {"parcel": Parcel.objects.values_list("parcel"), "address_id": Address.objects.values_list("reference")}
    for column, ids in layers.items():
        if column in rows.columns and rows[column].count():
            rows = rows.join(bulk.read(ids, {column: pl.String}), on=column, how="anti")
    return rows.height


def remove(source: Source, batch: Batch, progress: Progress) -> str:
    remaining = _live(source, batch)
    rows = _fold(batch.kind, remaining)
    crs = remaining and remaining[-1].layout and remaining[-1].layout["crs"]
    _store(source, rows, crs or "", progress)
    return "the layer is gone" if rows is None else f"the layer has {rows.height:,} features again"


def _live(source: Source, apart_from: Batch) -> list[Batch]:
    return list(source.batches.filter(status=Batch.Status.LIVE).exclude(id=apart_from.id).order_by("turn"))


def _store(source: Source, rows: pl.DataFrame | None, crs: str, progress: Progress) -> int:
    """Write the layer and bring what depends on it up to date. Returns how many locations moved."""
    progress(0.5, "Storing")
    layer, _ = Layer.objects.update_or_create(kind=source.kind, name=source.name, defaults={"crs": crs})
    if source.kind == "areas":
        areas.forget(layer)
    revision = Agency.current().geobase_revision
    store.replace(layer, rows)
    if source.kind not in gazetteer.KINDS:
        gazetteer.carry_over(revision)
    if source.kind == "areas" and rows is not None:
        progress(0.7, "Assigning records to areas")
        areas.reassign(layer)
    moved = 0
    if source.kind in gazetteer.KINDS:
        moved = geocode_again(progress=lambda share: progress(0.7 + 0.3 * share, "Geocoding the records again"))
    elif source.kind == "areas":  # a district can settle an ambiguous address
        moved = geocode_again(Location.objects.filter(method__in=["ambiguous", "zone"]).exclude(zone=""))
    records.outline_records()
    if not Jurisdiction.objects.exists() and not Layer.objects.exists():
        Agency.objects.update(centre_lon=None, centre_lat=None)  # the undone file may have been in the wrong place
    return moved


def _identity(kind: str) -> pl.Expr:
    """A feature with nothing to name it by is known by its shape."""
    parts = [pl.col(name) if name in ("wkb", "year") else pl.col(name).str.to_uppercase() for name in IDENTITY[kind]]
    if kind not in ("attributes", "areas") and "wkb" not in IDENTITY[kind]:
        parts.append(pl.when(pl.col(IDENTITY[kind][0]).is_null()).then("wkb"))
    return pl.struct(part.alias(str(number)) for number, part in enumerate(parts)).hash().alias("identity")


def _fold(kind: str, batches: Sequence[Batch]) -> pl.DataFrame | None:
    editions: list[pl.DataFrame] = []
    for batch in batches:
        rows = files.scan(batch, batch.parts).collect().with_columns(_identity(kind))
        if kind == "attributes":
            editions = [_distinct(kind, pl.concat([*editions, rows]))]
        else:
            standing = [earlier for earlier in editions if not _is_new_edition(kind, rows, earlier)]
            editions = [*(earlier.join(rows, on="identity", how="anti") for earlier in standing), rows]
    return pl.concat(editions).drop("identity") if editions else None


def _is_new_edition(kind: str, later: pl.DataFrame, earlier: pl.DataFrame) -> bool:
    if kind in ("areas", "boundary"):  # redrawn beats may all have new names
        new, old = (shapely.union_all(shapes.of(frame)) for frame in (later, earlier))
        return kind == "boundary" or new.intersection(old).area > NEW_EDITION * old.area
    names = ["name", "wkb"] if kind in ("streets", "context") else ["identity"]
    repeated = max(int(earlier[name].is_in(later[name].implode()).sum()) for name in names)
    return min(later.height, repeated) > NEW_EDITION * earlier.height


def _stored_form(batch: Batch, rows: pl.DataFrame, report: Report) -> pl.DataFrame:
    if batch.kind == "attributes":
        return _attributes(rows, Options(**batch.options), report)
    if "lon" in rows.columns:
        points = np.asarray(shapely.points(rows["lon"].to_numpy(), rows["lat"].to_numpy()))
        points[rows["lon"].is_null().to_numpy()] = None
        shape = shapes.as_wkb(points)
        rows = rows.with_columns(wkb=pl.coalesce("wkb", shape) if "wkb" in rows.columns else shape).drop("lon", "lat")
    if batch.kind == "boundary":
        rows = rows.with_columns(name=pl.lit(None, pl.String))
    return rows.rename({"id": "reference"}, strict=False)


def _distinct(kind: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Identical rows count once. The pieces of one area are joined, and so are the figures for one."""
    rows = rows.unique(maintain_order=True)
    if kind not in ("areas", "attributes") or not rows.select(IDENTITY[kind]).is_duplicated().any():
        return rows
    column = "wkb" if kind == "areas" else "values"
    others = pl.exclude(*IDENTITY[kind], column).drop_nulls().last()
    grouped = rows.group_by(IDENTITY[kind], maintain_order=True).agg(column, others)
    joined: list[bytes | str]
    if kind == "areas":
        joined = [shapely.union_all(shapely.from_wkb(pieces)).wkb for pieces in grouped[column].to_list()]
    else:
        tables = ([json.loads(text) for text in texts] for texts in grouped[column].to_list())
        joined = [json.dumps({name: value for one in some for name, value in one.items()}) for some in tables]
    return grouped.with_columns(pl.Series(column, joined)).select(rows.columns)


def _attributes(rows: pl.DataFrame, options: Options, report: Report) -> pl.DataFrame:
    tables = [json.loads(text) for text in rows["values"]]
    columns = list(dict.fromkeys(name for table in tables for name in table))
    for name in (*options.labels, *filter(None, [options.population])):
        if name not in columns:
            raise Refusal(f'There is no column of numbers named "{name}". They are: {", ".join(columns[:40])}.')
    likely = [name for name in columns if _POPULATION.fullmatch(re.sub(r"[\W_]", "", name.lower()))]
    population = options.population or (likely[0] if len(likely) == 1 else None)
    report.notes.append(
        f'Rates will take the population from "{population}".'
        if population
        else "No column was taken for the population. For rates, name it with --population COLUMN."
    )
    labelled = [{options.labels.get(name, name): value for name, value in table.items()} for table in tables]
    return rows.with_columns(
        values=pl.Series([json.dumps(table) for table in labelled]),
        year=pl.lit(options.year, pl.Int32),
        population=pl.Series([table.get(population) for table in tables], dtype=pl.Float64, strict=False),
    )


def _check_joined(layer_name: str, rows: pl.DataFrame, report: Report) -> None:
    names = list(Area.objects.filter(layer=Layer.of_areas(layer_name)).order_by("name").values_list("name", flat=True))
    strays = rows.filter(~pl.col("name").is_in(names))["name"]
    if len(strays) == rows.height:
        raise Refusal(
            f'No row names an area of {layer_name}: the file has ids like "{strays[0]}", and the layer like '
            f'"{names[0]}". Name the matching column with --column name=COLUMN, for this file or for the layer.'
        )
    if len(strays):
        report.warnings.append(f'{len(strays):,} rows name no area of {layer_name}, such as "{strays[0]}".')
