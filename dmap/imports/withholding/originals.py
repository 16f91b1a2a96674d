"""Taking rows and cells out of a kept upload.

An upload that loses anything is replaced by its remaining rows, as text under their first row numbers. A workbook or a
GIS file can hold a removed cell in places that no rewriting reaches: shared strings, cached values, free pages.
"""

import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import polars as pl
import shapely
from django.core.files import File

from dmap.imports import files, reading, stored
from dmap.imports.reading import Table
from dmap.imports.reading.files.source import FAULT, ROW, WKB, Source
from dmap.imports.reading.table import table_of
from dmap.imports.withholding.rules import Verdict
from dmap.outputs.files import write_parts
from dmap.records.models import Batch

_ABOUT = "dmap"


def open_table(batch: Batch, scratch: Path) -> Table:
    path = stored.as_path(files.original(batch), scratch)
    if not batch.is_rewritten:
        return reading.open_table(path, batch.file_name, scratch, batch.options.get("sheet"))
    about = json.loads(pl.read_parquet_metadata(path)[_ABOUT])
    chunks = iter(pl.scan_parquet(path, glob=False).collect_batches(chunk_size=100_000))
    return table_of(Source(chunks=chunks, **about), batch.file_name, Path(mkdtemp(dir=scratch)))


def replace(batch: Batch, table: Table, verdict: Verdict, scratch: Path) -> int:
    """Point the unsaved batch to a new file without them, or to none if no row remains. Gives the rows that went."""
    folder, height = Path(mkdtemp(dir=scratch)), 0
    paths = []
    for number, raw in enumerate(table.chunks()):
        rest = without(raw, verdict, ROW)
        height += rest.height
        paths.append(folder / f"{number}.arrow")
        rest.write_ipc(paths[-1], compression="lz4")
    batch.original = f"remaining-{secrets.token_hex(4)}.parquet" if height else ""
    if height:
        about = {"columns": table.columns, "has_header": table.has_header, "crs": table.crs}
        pl.scan_ipc(paths, glob=False).sink_parquet(folder / "rest", metadata={_ABOUT: json.dumps(about)})
        with (folder / "rest").open("rb") as rest_file:
            stored.save(files.original(batch), File(rest_file))
    return table.height - height


def without(rows: pl.DataFrame, verdict: Verdict, number: str) -> pl.DataFrame:
    """For rows with the file's own columns, and their numbers in the column `number`."""
    emptied: dict[str, list[int]] = {}
    for row, columns in verdict.blanked.items():
        for column in columns.intersection(rows.columns):
            emptied.setdefault(column, []).append(row)
    rest = rows.filter(~verdict.is_gone(number))
    return rest.with_columns(rest[column].set(rest[number].is_in(some), None) for column, some in emptied.items())


def write_csv(batch: Batch, path: Path, scratch: Path) -> None:
    """What remains of a rewritten upload, for download."""

    def parts() -> Iterator[pl.DataFrame]:
        for raw in open_table(batch, scratch).chunks():
            if WKB in raw.columns:
                shapes = shapely.to_wkt(shapely.from_wkb(raw[WKB].to_numpy(), on_invalid="ignore"), 9)
                raw = raw.drop(WKB).with_columns(pl.Series("Shape as WKT", shapes.tolist(), pl.String))
            yield raw.drop(ROW, FAULT)

    write_parts(parts(), path)
