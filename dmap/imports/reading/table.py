"""A file, parsed once into text cells that are kept on disk in chunks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from dmap.errors import Refusal
from dmap.imports.reading import cells
from dmap.imports.reading.files import source
from dmap.imports.reading.files.delimited import decode, open_delimited
from dmap.imports.reading.files.gis import open_geojson, open_gis
from dmap.imports.reading.files.source import FAULT, ROW, WKB, Source
from dmap.imports.reading.files.unpack import unpack
from dmap.imports.reading.files.workbook import open_workbook

SAMPLE_ROWS = 3_000


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    height: int  # data rows
    has_header: bool
    crs: str | None  # as the file declares it
    notes: list[str]
    sample: pl.DataFrame  # tidied text of rows spread evenly through the file
    sample_shapes: pl.Series | None  # their WKB, in a GIS file
    stored: list[Path]
    sample_stored: Path
    is_delimited: bool = False

    def chunks(self) -> Iterator[pl.DataFrame]:
        for path in self.stored:
            yield pl.read_ipc(path)

    def whole(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Some columns of every row, for the choices that a sample cannot settle."""
        for path in self.stored:
            yield pl.read_ipc(path, columns=list(dict.fromkeys(columns)))

    def preview(self) -> "Table":
        """The same table cut down to its sample, to `read` with a layout that was proposed for the whole."""
        return replace(self, stored=[self.sample_stored], height=self.sample.height)


def open_table(path: Path | str, name: str, scratch: Path, sheet: str | None = None) -> Table:
    """Parse the file into a new folder under `scratch`, which the caller removes when it is done with the table."""
    folder = Path(mkdtemp(dir=scratch, prefix="table-"))
    return table_of(_open(Path(path), name, folder, sheet), name, folder)


def table_of(opened: Source, name: str, folder: Path) -> Table:
    stored: list[Path] = []
    heights: list[int] = []
    for chunk in opened.chunks:
        chunk = chunk.filter(_is_data(chunk, opened))
        if chunk.height:
            stored.append(folder / f"{len(stored)}.arrow")
            heights.append(chunk.height)
            chunk.write_ipc(stored[-1])
        if sum(heights) > source.MAX_ROWS:
            raise Refusal(f"{name} has more than the limit of {source.MAX_ROWS:,} rows. Split it by year.")
    if not stored:
        raise Refusal(f"{name} has no rows of data. Check the dates or the filter of the export.")
    step = -(-sum(heights) // SAMPLE_ROWS)
    raw = pl.concat([_every(step, path) for path in stored])
    raw.write_ipc(folder / "sample.arrow")
    sound = raw.filter(pl.col(FAULT).is_null())
    if not sound.height:
        raise Refusal(f"No row of {name} fits its header. In row {raw[ROW][0]}, {raw[FAULT][0]}")
    return Table(
        name=name,
        columns=opened.columns,
        height=sum(heights),
        has_header=opened.has_header,
        crs=opened.crs,
        notes=opened.notes,
        sample=pl.DataFrame([cells.text(sound[column]) for column in opened.columns]),
        sample_shapes=sound[WKB] if WKB in raw.columns else None,
        stored=stored,
        sample_stored=folder / "sample.arrow",
        is_delimited=opened.is_delimited,
    )


def _every(step: int, path: Path) -> pl.DataFrame:
    """Rows taken from a frame keep all of its text in memory, until they are written out and read back."""
    return pl.read_ipc(pl.read_ipc(path).gather_every(step).write_ipc(None).getvalue())


def _open(path: Path, name: str, folder: Path, sheet: str | None) -> Source:
    if path.is_fifo() or path.is_char_device():  # a pipe can be read only once, and only in order
        with path.open("rb") as pipe, (path := folder / "piped").open("wb") as copy:
            while copy.tell() <= source.MAX_BYTES and (block := pipe.read(2**20)):
                copy.write(block)
    if not path.is_file() and path.suffix.lower() != ".gdb":
        raise Refusal(f"There is no file {name}. Check its name and folder.")
    found = unpack(path, name, folder, sheet)
    if found.format == "workbook":
        return open_workbook(found.path, name, found.sheet)
    if found.format == "geojson":
        return open_geojson(decode(found.path, name, folder / "layer.geojson"), name)
    if found.format == "text":
        return replace(open_delimited(found.path, name, folder), is_delimited=True)
    if found.path.is_file() and found.path.suffix.lower() not in (".shp", ".gpkg"):
        (link := folder / "layer.gpkg").symlink_to(found.path.resolve())  # GDAL goes by the extension
        return open_gis(link, name, found.sheet)
    return open_gis(found.path, name, found.sheet)


def _is_data(chunk: pl.DataFrame, opened: Source) -> pl.Series:
    """Blank rows, and the header again where files or pages were joined, are not data."""
    if WKB in chunk.columns:
        return chunk[ROW].is_not_null()
    idle = pl.repeat(True, chunk.height, eager=True)
    for name in opened.columns:
        trimmed = chunk[name].str.strip_chars().fill_null("")
        idle &= trimmed.is_in(["", name] if opened.has_header and not name.isdigit() else [""])
        if not idle.any():
            break
    return ~idle
