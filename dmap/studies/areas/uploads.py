"""Ready tables, kept as text cells under a digest. A run names one as NAME#DIGEST, and never by a path."""

import hashlib
import io
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from dmap.errors import Refusal
from dmap.imports.reading import cells, open_table
from dmap.imports.reading.files.source import FAULT, ROW
from dmap.imports.reading.layout import ChooseSheet
from dmap.outputs import files

MOST_BYTES = 100 * 2**20
MOST_ROWS = 2_000_000
_KEY = re.compile(r"(.{1,200})#([0-9a-f]{32})")


@dataclass(frozen=True)
class Kept:
    name: str
    digest: str

    def __str__(self) -> str:
        return f"{self.name}#{self.digest}"

    @property
    def path(self) -> Path:
        return Path(default_storage.path(f"tables/{self.digest}.parquet"))

    def columns(self) -> list[str]:
        return [name for name in pl.scan_parquet(self.path, glob=False).collect_schema() if name != ROW]

    def read(self) -> pl.DataFrame:
        """Its columns as tidied text, and `ROW`."""
        return pl.read_parquet(self.path, glob=False)


def named(key: str) -> Kept:
    found = _KEY.fullmatch(key)
    if not found or not (kept := Kept(found[1], found[2])).path.is_file():
        raise Refusal("That is not an uploaded file. Choose the file again.")
    return kept


def keep_upload(upload: File) -> Kept:
    name = Path(upload.name or "table").name
    _check_size(name, upload.size)
    with TemporaryDirectory(dir=settings.SCRATCH) as folder:
        with Path(folder, "upload").open("wb") as copy:
            shutil.copyfileobj(upload, copy)
        return keep(Path(copy.name), name)


def keep(path: Path, name: str) -> Kept:
    """Only a command may pass a path that a user gave."""
    _check_size(name, path.stat().st_size if path.is_file() else 0)
    with TemporaryDirectory(dir=settings.SCRATCH) as folder:
        try:
            table = open_table(path, name, Path(folder))
        except ChooseSheet as several:
            sheets = ", ".join(several.choices[:20])
            raise Refusal(f"{name} holds several tables ({sheets}). Save the one to use as its own file.") from None
        if table.height > MOST_ROWS:
            raise Refusal(f"{name} has more than the limit of {MOST_ROWS:,} rows.")
        rows = pl.concat(table.chunks())
        for row, fault in rows.select(ROW, FAULT).drop_nulls().head(1).iter_rows():
            raise Refusal(f"In row {row} of {name}, {fault}")
        buffer = io.BytesIO()
        pl.DataFrame([rows[ROW], *(cells.text(rows[column]) for column in table.columns)]).write_parquet(buffer)
    kept = Kept(" ".join(name.split())[-200:], hashlib.sha256(buffer.getvalue()).hexdigest()[:32])
    kept.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.whole(kept.path) as draft:
        draft.write_bytes(buffer.getvalue())
    return kept


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise Refusal(f"{name} is over the limit of {MOST_BYTES >> 20} MB for a ready table.")
