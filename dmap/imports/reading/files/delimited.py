"""Delimited text. Well-formed stretches go to polars whole; any other is taken row by row, so that none is lost."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import charset_normalizer
import polars as pl

from dmap.errors import Refusal
from dmap.imports.reading.files import source
from dmap.imports.reading.files.header import LOOKED_AT, Header, check_width, find_header
from dmap.imports.reading.files.source import FAULT, ROW, Source

BLOCK_BYTES = 12 * 2**20
MAX_ROW_BYTES = 16 * 2**20  # a city limit written as text runs to a few MB
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"

csv.field_size_limit(MAX_ROW_BYTES)


def decode(path: Path, name: str, target: Path) -> Path:
    """Copy the file as UTF-8 with LF line ends and no NULs."""
    # The first that fits, not the likeliest prose: a column of signs or codes reads like prose in none of them.
    fits = charset_normalizer.from_bytes(_telling_bytes(path), cp_isolation=_ENCODINGS, threshold=math.inf)
    encoding = min((fit.encoding for fit in fits), key=_ENCODINGS.index, default="utf_8")
    try:
        with (
            path.open(encoding=encoding) as text,
            target.open("w", encoding="utf_8", newline="\n") as out,
        ):
            while block := text.read(2**20):
                out.write(block.replace("\0", "").replace("\ufeff", "").replace("\x1a", ""))
    except UnicodeError as error:
        raise Refusal(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.") from error
    return target


def _telling_bytes(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, which may lie far into the file."""
    with path.open("rb") as file:
        if (head := file.read(64)).startswith((b"\xff\xfe", b"\xfe\xff")):
            return head
        file.seek(0)
        while block := file.read(2**20) + file.readline(2**20):
            if not block.isascii():
                return b" ".join(islice((word for word in block.split() if not word.isascii()), 500))
    return b""


def open_delimited(path: Path, name: str, folder: Path) -> Source:
    path = decode(path, name, folder / "decoded")
    with path.open("rb") as file:
        separator = _separator(file.read(2**18).decode(errors="ignore"))
        file.seek(0)
        first = []
        for cells, _ in islice(_rows(file, separator, None, name), LOOKED_AT):
            first.append((cells, file.tell()))
            if len(cells) > 100 * source.MAX_COLUMNS:  # too many even to look through
                check_width(len(cells), name)
            if file.tell() > 2 * MAX_ROW_BYTES:
                break
        file.seek(0)
        if sum(block.count(b"\n") for block in iter(lambda: file.read(2**22), b"")) > source.MAX_ROWS + LOOKED_AT:
            raise Refusal(f"{name} has more than the limit of {source.MAX_ROWS:,} lines. Split it by year.")
    header = find_header([cells for cells, _ in first], name)
    offset = first[header.skip - 1][1] if header.skip else 0
    return Source(header.names, _chunks(path, offset, separator, header, name), header.present, notes=header.notes)


def _separator(text: str) -> str:
    """The one that splits most rows into the same number of cells; a header must split too."""
    if declared := re.match(r'"?sep=([,;\t|])', text):
        return declared[1]
    if re.match(r'(?i)"?(\w+[ _])?(address|location)"?\n"?(\d|.*[&/])', text):
        return "\x1f"  # a plain list of addresses, whose commas separate nothing

    def score(separator: str) -> tuple[float, int]:
        rows = [row for row in islice(csv.reader(text.split("\n"), delimiter=separator), LOOKED_AT) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        headed = any(len(row) >= width and not re.search(r"\d[.,:/]\d", separator.join(row)) for row in rows[:20])
        split = sum(widths.values())
        return (count + split) * (1 + headed) * min(width, 4) ** 0.25, width

    return max(_SEPARATORS, key=score)


def _chunks(path: Path, offset: int, separator: str, header: Header, name: str) -> Iterator[pl.DataFrame]:
    width, row = len(header.names), header.skip + 1
    schema = dict.fromkeys(header.names, pl.String)
    with path.open("rb") as file:
        file.seek(offset)
        while block := _block(file):
            chunk = _at_once(block, separator, schema)
            if chunk is None:
                stop = file.tell()
                file.seek(stop - len(block))
                fitted = []
                for cells, fault in _rows(file, separator, width, name):
                    fitted.append(_fit(cells, fault, width, separator))
                    if file.tell() >= stop or len(fitted) * width > 1_000_000:
                        break
                chunk = pl.DataFrame(fitted, schema={**schema, FAULT: pl.String}, orient="row")
            yield chunk.with_columns(pl.int_range(row, row + chunk.height).alias(ROW))
            row += chunk.height
    path.unlink()


def _at_once(block: bytes, separator: str, schema: dict) -> pl.DataFrame | None:
    """The block's rows, if each has every cell and every quote is in its place."""
    width, mark = len(schema), f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"\\n{mark}]*)'
    well_formed = f"\\A(?:{cell}(?:{mark}{cell}){{{width - 1}}}\\n)*\\z"
    if width == 1 or not pl.Series([block]).cast(pl.String, strict=False).str.contains(well_formed)[0]:
        return None
    chunk = pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    if b'"' in block and block.count(b"\n") > chunk.height:
        for column in chunk:
            if (column.filter(column.str.contains("\n")).str.count_matches(mark) >= width - 1).any():
                return None  # perhaps whole rows between two stray quotes
    return chunk.with_columns(pl.lit(None, pl.String).alias(FAULT))


def _block(file: BinaryIO) -> bytes:
    """Whole lines, carried on a little if they end inside quotes."""
    pieces = [file.read(BLOCK_BYTES), file.readline(MAX_ROW_BYTES)]
    quotes = sum(piece.count(b'"') for piece in pieces if b'"' in piece)
    while quotes % 2 and len(pieces) < 100:
        pieces.append(file.readline(2**16))
        quotes += pieces[-1].count(b'"')
    return b"".join(pieces)


def _rows(file: BinaryIO, separator: str, width: int | None, name: str) -> Iterator[tuple[list[str], str | None]]:
    """Each row's cells and what is wrong with it. A stray quote spoils its own line, never the lines after it."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while line := file.readline(MAX_ROW_BYTES):
            if len(line) == MAX_ROW_BYTES:
                raise Refusal(f"{name} has a line of over {MAX_ROW_BYTES >> 20} MB. Check that it is a table.")
            taken.append(line.decode())
            yield taken[-1]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        taken.clear()
        try:
            cells = next(reader)
            sound = len(taken) == 1 or (width in (None, len(cells)) and not _swallows(taken, separator, len(cells)))
        except StopIteration:
            return
        except csv.Error:
            sound = False
        fault = None
        if not sound:
            file.seek(-sum(len(line.encode()) for line in taken[1:]), 1)
            cells = next(csv.reader([taken[0].rstrip("\n")], delimiter=separator, skipinitialspace=True))
            reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
            if len(cells) != width:
                fault = "a quotation mark is never closed. Remove it or close it."
        elif width and 0 < len(cells) < width and not taken[-1].endswith("\n"):
            fault = "the file ends in the middle of this row. Export it again."
        yield cells, fault


def _swallows(lines: list[str], separator: str, width: int) -> bool:
    """Whether a cell that runs over several lines is really whole rows between two stray quotes."""
    return width > 2 and all(line.count(separator) >= width - 1 for line in lines)


def _fit(cells: list[str], fault: str | None, width: int, separator: str) -> list[str | None]:
    if any(cell.strip() for cell in cells[width:]):
        if width > 1:
            fault = (
                f"it has {len(cells)} cells and the header has {width}. Put quotes round any text with {separator!r}."
            )
        cells = [*cells[: width - 1], separator.join(cells[width - 1 :])]
    return [*cells[:width], *[None] * (width - len(cells)), fault]
