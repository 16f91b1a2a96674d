"""Tables as files. A file is written whole or not at all, and people's text stays text in a spreadsheet."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import shapely
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from dmap.errors import Refusal
from dmap.jobs.models import Run

if TYPE_CHECKING:
    import xlsxwriter

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767  # the rows are those below the header
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NEGATIVE_NUMBER = r"^\s*-([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$"


def check(path: Path | str, rows: int = 0) -> None:
    """Call before long work: refuses an unknown ending, a place that cannot be written, or too many rows."""
    path = Path(path)
    if path.suffix.lower() not in WRITERS:
        raise Refusal(f'"{path.name}" has no ending that DMAP writes. End it with one of: {" ".join(WRITERS)}')
    if path.suffix.lower() == ".xlsx":
        _fit_sheet(rows)
    check_place(path)


def check_place(path: Path) -> None:
    """Call before long work: refuses a place that cannot be written."""
    with _folder_beside(path):
        pass


def make_folder(folder: Path) -> None:
    """Call before long work: makes the folder, and refuses one that cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f'The folder "{folder}" cannot be made ({error.strerror}). Choose another.') from error
    with _folder_beside(folder / "summary.json"):
        pass


def of_run(run: Run, name: str) -> Path:
    """Where to write one of a run's files."""
    path = Path(default_storage.path(run.file_name(name)))
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    return path


def write_table(frame: pl.DataFrame, path: Path | str) -> None:
    """The ending chooses the format. GeoJSON and GeoPackage take their points from the columns `lon` and `lat`,
    or any shapes from a binary column `wkb`, which other formats leave out."""
    check(path, frame.height)
    write_parts([frame], path)


def write_parts(parts: Iterable[pl.DataFrame], path: Path | str) -> None:
    """One table from frames with the same columns, holding one at a time. There must be at least one."""
    check(path)
    with whole(path) as draft:
        WRITERS[Path(path).suffix.lower()](map(_without_nan, parts), draft)


def _by_position(frame: pl.DataFrame) -> pl.DataFrame:
    """polars reads some names, such as "*", as patterns."""
    return frame.rename({name: str(place) for place, name in enumerate(frame.columns)})


def _without_nan(frame: pl.DataFrame) -> pl.DataFrame:
    cleaned = _by_position(frame).fill_nan(None)
    cleaned.columns = frame.columns
    return cleaned


@contextmanager
def whole(path: Path | str) -> Iterator[Path]:
    """A path to write to. What is written there takes the place of `path` only if the block ends well."""
    with _folder_beside(Path(path)) as folder:
        draft, target = folder / Path(path).name, Path(path).resolve()
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _folder_beside(path: Path) -> Iterator[Path]:
    try:
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise Refusal(f'"{path}" is {"read-only" if path.is_file() else "not a file"}. Choose another name.')
        with tempfile.TemporaryDirectory(prefix=".dmap-", dir=path.resolve().parent) as folder:
            yield Path(folder)
    except OSError as error:
        cause = error.strerror or error
        raise Refusal(f'"{path}" cannot be written ({cause}). Choose a folder that exists and has room.') from error


def _inert(text: pl.Expr) -> pl.Expr:
    """CSV has no types, so an apostrophe is the only way to stop a spreadsheet from running a cell."""
    would_run = text.str.contains(_FORMULA) & ~text.str.contains(_NEGATIVE_NUMBER)
    return pl.when(would_run).then("'" + text).otherwise(text).name.keep()


def _csv(parts: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, part in enumerate(map(_plain, parts)):
            if not number:
                header = pl.DataFrame({"name": part.columns}).select(_inert(pl.col("name")))
                header.transpose().write_csv(file, include_header=False)
            _by_position(part).with_columns(_inert(pl.col(pl.String))).write_csv(file, include_header=False)


def _fit_sheet(rows: int, columns: int = 0) -> None:
    for count, most, noun in ((rows, EXCEL_ROWS, "rows"), (columns, EXCEL_COLUMNS, "columns")):
        if count > most:
            raise Refusal(f"A workbook holds at most {most:,} {noun}, and this table has {count:,}. Write it as .csv.")


def _xlsx(parts: Iterable[pl.DataFrame], path: Path) -> None:
    with _book(path) as book:
        _write_sheet(book, None, parts)


def write_book(sheets: Iterable[tuple[str, pl.DataFrame]], path: Path) -> None:
    """A workbook with a sheet for each title and table, in which a missing value reads "no data"."""
    titles, frames = zip(*sheets, strict=True)
    names = distinct(" ".join(re.sub(r"[][:*?/\\']", " ", title).split())[:27] or "Table" for title in titles)
    with whole(path) as draft, _book(draft) as book:
        for name, frame in zip(names, frames, strict=True):
            _write_sheet(book, name, [_without_nan(frame)], missing="no data")


def _book(path: Path) -> "xlsxwriter.Workbook":
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True, "nan_inf_to_errors": True}
    return xlsxwriter.Workbook(path, options | {"default_date_format": "yyyy-mm-dd"})


def _write_sheet(
    book: "xlsxwriter.Workbook", name: str | None, parts: Iterable[pl.DataFrame], missing: str = ""
) -> None:
    sheet, as_text = book.add_worksheet(name), book.add_format({"num_format": "@"})

    def write_text(row: int, column: int, text: str) -> None:
        if len(text) > EXCEL_CHARACTERS:
            raise Refusal(
                f"Row {row:,}, column {column + 1} has {len(text):,} characters, and a workbook's cell holds "
                f"at most {EXCEL_CHARACTERS:,}. Write the table as .csv."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for its own markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], as_text)
        else:
            sheet.write_string(row, column, text, as_text)

    written = 0
    for number, part in enumerate(map(_plain, parts)):
        _fit_sheet(written + part.height, part.width)
        if not number:
            sheet.freeze_panes(1, 0)
            for column, values in enumerate(part.head(200)):
                widest = max(len(str(value)) for value in [values.name, *values])
                sheet.set_column(column, column, min(widest, 50) + 2)
                write_text(0, column, values.name)
        writers = [write_text if kind == pl.String else sheet.write for kind in part.dtypes]
        for row in part.iter_rows():
            written += 1
            for column, value in enumerate(row):
                if value is not None:
                    writers[column](written, column, value)
                elif missing:
                    write_text(written, column, missing)


def _shapes(part: pl.DataFrame) -> NDArray:
    if _plain(part) is not part:
        return shapely.from_wkb(part["wkb"].to_numpy())
    places = _points(part).to_numpy()
    return np.where(np.isfinite(places).all(axis=1), np.asarray(shapely.points(places)), np.array(None))


def _plain(part: pl.DataFrame) -> pl.DataFrame:
    return part.drop("wkb") if part.schema.get("wkb") == pl.Binary else part


def _points(part: pl.DataFrame) -> pl.DataFrame:
    if not {"lon", "lat"} <= set(part.columns):
        raise Refusal("This table has no lon and lat columns to make points from. Write it as .csv or .xlsx.")
    return part.select(pl.col("lon", "lat").cast(pl.Float64, strict=False))


def features(part: pl.DataFrame) -> str:
    """A GeoJSON feature for each row, with a comma and a line end between them."""
    if _plain(part) is part:
        geometries = (
            _points(part).select(pl.format('{{"type":"Point","coordinates":[{},{}]}}', "lon", "lat")).to_series()
        )
    else:  # RFC 7946 has shells run anticlockwise
        geometries = pl.Series(shapely.to_geojson(shapely.orient_polygons(_shapes(part))).tolist(), dtype=pl.String)
    if part.is_empty():
        return ""
    properties = _plain(part).to_struct().struct.json_encode()
    opened = '{"type":"Feature","geometry":' + geometries.fill_null("null") + ',"properties":'
    return (opened + properties + "}").str.join(",\n").item()


def _geojson(parts: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, text in enumerate(filter(None, map(features, parts))):
            file.write((",\n" if number else "\n") + text)
        file.write("\n]}\n")


def _gpkg(parts: Iterable[pl.DataFrame], path: Path) -> None:
    from pyogrio import errors, raw

    for number, part in enumerate(parts):
        shapes, are_records = _shapes(part), _plain(part) is part
        *names, key, geometry = distinct([*_plain(part).columns, "fid", "geom"])
        part = _by_position(_plain(part))
        filled = [values if values.dtype == pl.String else values.fill_null(strategy="zero") for values in part]
        try:
            raw.write(
                str(path),
                shapely.to_wkb(shapes),
                [values.to_numpy() for values in filled],
                names,
                field_mask=[values.is_null().to_numpy() for values in part],
                layer="records" if are_records else "features",
                driver="GPKG",
                geometry_type="Point" if are_records else "Unknown",
                crs="EPSG:4326",
                append=number > 0,
                layer_options={"FID": key, "GEOMETRY_NAME": geometry},
            )
        except (errors.DataSourceError, errors.DataLayerError) as error:
            raise OSError(str(error)) from error


def distinct(names: Iterable[str]) -> list[str]:
    """Column names that differ even in a database that ignores case. A later one yields: `id`, `ID_2`."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.casefold() in taken:
            number += 1
            free = f"{name}_{number}"
        taken[free.casefold()] = free
    return list(taken.values())


WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], Path], None]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".geojson": _geojson,
    ".gpkg": _gpkg,
}
