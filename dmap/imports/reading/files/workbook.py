"""One sheet of a workbook."""

import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from dmap.errors import Refusal
from dmap.imports.reading.files import source, trial
from dmap.imports.reading.files.header import LOOKED_AT, Header, find_header
from dmap.imports.reading.files.source import FAULT, ROW, Source
from dmap.imports.reading.layout import ChooseSheet


def open_workbook(path: Path, name: str, sheet: str | None) -> Source:
    _check_size(path, name)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise ChooseSheet(name, book.sheet_names)
        grids = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in ([sheet] if sheet else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise Refusal(f"{name} cannot be read as a workbook. Save it again as .xlsx or .csv.") from error
    title = _main_sheet(grids, name)
    header = find_header(grids[title].head(LOOKED_AT).rows(), name)
    notes = [f'The data is taken from the sheet "{title}".'] if len(grids) > 1 else []
    return Source(header.names, _chunks(grids[title], header), header.present, notes=notes + header.notes)


def _check_size(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        cells = 0
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as xml:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4096))
                if corner:
                    columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    cells += columns * int(corner[2])
    if size > source.MAX_WORKBOOK_BYTES or cells > source.MAX_WORKBOOK_CELLS:
        raise Refusal(
            f"{name} is past the limit for a workbook, {source.MAX_WORKBOOK_CELLS:,} cells or "
            f"{source.MAX_WORKBOOK_BYTES >> 30} GB unpacked. Save the sheet as CSV."
        )
    most_bytes = 2**29 + 16 * size  # a real one takes a few times its unpacked size
    if subprocess.run([sys.executable, "-P", trial.__file__, path, str(most_bytes)], capture_output=True).returncode:
        raise Refusal(
            f"{name} is past the limit for a workbook: it takes over {most_bytes >> 20:,} MB to open. "
            "Delete any stray cell far from the data, or save the sheet as CSV."
        )


def _main_sheet(grids: dict[str, pl.DataFrame], name: str) -> str:
    """The one table among notes and summaries. A second sheet that could be more of the data is never passed over."""
    largest = max(grids, key=lambda title: grids[title].height * grids[title].width)
    main = grids[largest]
    rivals = [
        title
        for title, grid in grids.items()
        if grid.height > 1 and (grid.width >= min(main.width, 4) or (grid.width > 2 and grid.height > main.height / 5))
    ]
    if len(rivals) > 1:
        raise ChooseSheet(name, rivals)
    return largest


def _chunks(grid: pl.DataFrame, header: Header) -> Iterator[pl.DataFrame]:
    body = grid.slice(header.skip)
    body.columns = header.names
    body = pl.DataFrame([_without_dummy_midnight(column) for column in body])
    yield from body.with_columns(
        pl.lit(None, pl.String).alias(FAULT), (pl.int_range(pl.len()) + header.skip + 1).alias(ROW)
    ).iter_slices(100_000)


def _without_dummy_midnight(column: pl.Series) -> pl.Series:
    """A workbook stores a plain date as that day's midnight."""
    stamps = column.filter(column.str.contains(r"^\d{4}-\d\d-\d\d \d\d:"))
    is_dates = len(stamps) and (stamps.str.ends_with(" 00:00:00") & ~stamps.str.starts_with("1899")).all()
    return column.str.strip_suffix(" 00:00:00") if is_dates else column
