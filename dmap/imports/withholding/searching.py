"""Looking for marks in any file, as text: the way to search what cannot be read as one table."""

import codecs
import gzip
import html
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl
from django.conf import settings

from dmap.imports.reading.files.source import MAX_BYTES, MAX_EXPANSION
from dmap.imports.withholding.marks import Marks

BLOCK = 2**22
PIECE, OVERLAP = 4000, 200  # characters: one line may be a whole file
DEEPEST = 4
_OPAQUE = (
    b"%PDF",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"7z\xbc\xaf",
    b"Rar!",
    b"\xd0\xcf\x11\xe0",
    b"\xfd7zXZ",
    b"(\xb5/\xfd",
)


class Unsearchable(Exception):
    pass


def may_mention(marks: Marks, path: Path, first_lines: int | None = None) -> bool:
    """A file whose text cannot be got at, such as a scan or a damaged archive, may mention anyone."""
    allowance = min(MAX_BYTES, max(path.stat().st_size * MAX_EXPANSION, 2**26))
    try:
        with path.open("rb") as file:
            blocks = _blocks(file, DEEPEST, allowance)
            if first_lines is not None:
                blocks = iter(["\n".join(block.splitlines()[:first_lines]) for block in islice(blocks, 1)])
            for block in blocks:
                if marks.mentioned(_pieces(block)).any():
                    return True
                if (allowance := allowance - len(block)) < 0:
                    return True
    except (Unsearchable, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
        return True
    return False


def is_one_text(path: Path) -> bool:
    """Whether it is a single delimited file, packed or not, so that all but its title is in its table."""
    with path.open("rb") as file:
        return not file.read(4).startswith(b"PK") or _has_one_text(file)


def _has_one_text(file: IO[bytes]) -> bool:
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        return len(names) == 1 and not archive.comment and names[0].lower().endswith((".csv", ".tsv", ".txt"))


def _blocks(file: IO[bytes], depth: int, allowance: int) -> Iterator[str]:
    head = file.read(8)
    file.seek(0)
    if head.startswith(_OPAQUE) or not depth:
        raise Unsearchable
    if head.startswith(b"\x1f\x8b"):
        with gzip.open(file) as inner:
            yield from _blocks(inner, depth - 1, allowance)  # type: ignore[arg-type]
    elif head.startswith(b"PK\x03\x04"):
        with TemporaryFile(dir=settings.SCRATCH) as copy:  # an archive inside another cannot be sought in quickly
            shutil.copyfileobj(file, copy)
            with zipfile.ZipFile(copy) as archive:
                if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
                    raise Unsearchable  # zipfile unpacks the other methods with no bound on memory
                if sum(member.file_size for member in archive.infolist()) > allowance:
                    raise Unsearchable
                for member in archive.infolist():
                    with archive.open(member) as inner:
                        yield from _blocks(inner, depth - 1, allowance)
                yield "\n".join([*archive.namelist(), archive.comment.decode(errors="replace")])
    elif head.startswith(b"PAR1"):
        for rows in pl.read_parquet(file).select(pl.col(pl.String)).iter_slices(50_000):
            yield rows.write_csv(separator="\t", quote_style="never")
    else:
        yield from _texts(file, head)


def _texts(file: IO[bytes], head: bytes) -> Iterator[str]:
    wide = codecs.getincrementaldecoder("utf_16")("replace") if head[:2] in (b"\xff\xfe", b"\xfe\xff") else None
    last = ""
    while block := file.read(BLOCK):
        if wide:
            text = wide.decode(block)
        else:
            block += file.readline(BLOCK)
            try:
                text = block.decode()
            except UnicodeDecodeError:  # Windows-1252, or a binary file with text in either
                text = block.decode("cp1252", "replace") + "\n" + block.decode(errors="replace")
        if head.lstrip(b"\xef\xbb\xbf").startswith(b"<"):
            text = html.unescape(re.sub(r"<[^>]*>", " ", text))
        yield last + re.sub(r"\\u([0-9a-fA-F]{4})|\\[nrt]", _unescaped, text)
        last = text[-OVERLAP:]


def _unescaped(found: re.Match[str]) -> str:
    return chr(code) if found[1] and not 0xD800 <= (code := int(found[1], 16)) < 0xE000 else " "


def _pieces(block: str) -> pl.Series:
    lines = block.splitlines()
    return pl.Series(
        [line[at : at + PIECE + OVERLAP] for line in lines for at in range(0, len(line), PIECE)], dtype=pl.String
    )
