"""What is kept of each upload: the original, its parsed rows and its rejected rows."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from dmap.errors import Refusal
from dmap.records.models import Batch

ROWS_PER_GROUP = 20_000  # the least that a look-up of a few keys must read


def folder(batch: Batch) -> Path:
    return Path(default_storage.path(f"imports/{batch.id}"))


def original(batch: Batch) -> Path:
    return folder(batch) / "original"


def part_path(batch: Batch, part: dict) -> Path:
    return folder(batch) / "rows" / part["file"]


@transaction.atomic
def keep_original(batch: Batch, upload: File) -> None:
    """Save a new batch with its file."""
    batch.size = upload.size
    batch.save()
    shutil.rmtree(folder(batch), ignore_errors=True)  # a database restored from a backup can reuse an id
    default_storage.save(f"imports/{batch.id}/original", upload)
    with original(batch).open("rb") as kept:
        batch.sha256 = hashlib.file_digest(kept, "sha256").hexdigest()
    _flush(original(batch), folder(batch), folder(batch).parent)
    batch.save()


def keep_part(batch: Batch, rows: pl.DataFrame, **described: object) -> None:
    part = {"file": f"{len(batch.parts)}.parquet", "rows": rows.height, **described}
    path = part_path(batch, part)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    rows.write_parquet(path, compression="zstd", compression_level=1, row_group_size=ROWS_PER_GROUP)
    _flush(path, path.parent, folder(batch))
    batch.parts.append(part)


def keep_rejected(batch: Batch, rows: pl.DataFrame) -> None:
    (folder(batch) / "rejected").mkdir(mode=0o700, exist_ok=True)
    rows.write_parquet(folder(batch) / "rejected" / f"{rows['row'][0]:012}.parquet")


def rejected(batch: Batch, limit: int | None = None) -> pl.DataFrame:
    """Each rejected row as it came, after its number and the reason."""
    paths = sorted((folder(batch) / "rejected").glob("*.parquet"))
    if not paths or not batch.layout:
        return pl.DataFrame(schema={"Rejected row": pl.Int64, "Reason for rejection": pl.String})
    rows = pl.read_parquet(paths, n_rows=limit)
    cells = {name: pl.col("cells").list.get(n, null_on_oob=True) for n, name in enumerate(batch.layout["header"])}
    return rows.select(**cells | {"Rejected row": pl.col("row"), "Reason for rejection": pl.col("reason")})


def forget(batch: Batch, *names: str) -> None:
    for name in names:
        shutil.rmtree(folder(batch) / name, ignore_errors=True)


def discard(batch: Batch) -> None:
    shutil.rmtree(folder(batch), ignore_errors=True)
    batch.delete()


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(dir=settings.SCRATCH) as name:
        yield Path(name)


@contextmanager
def opened(path: Path) -> Iterator[File]:
    """A path as an upload. A loose shapefile or a geodatabase is several files, so it is kept as a zip."""
    try:
        if path.suffix.lower() == ".shp" and path.is_file():
            members = [other for other in path.parent.iterdir() if other.stem == path.stem and other.suffix != ".zip"]
        elif path.suffix.lower() == ".gdb" and path.is_dir():
            members = list(path.iterdir())
        else:
            members = []
            file = path.open("rb")
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from error
    if not members:
        with file:
            yield File(file, path.name)
        return
    with scratch() as place, (place / "archive").open("w+b") as archive:
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
            for member in sorted(members):
                zipped.write(member, member.relative_to(path.parent))
        archive.flush()
        yield File(archive, f"{path.name}.zip")


def _flush(*paths: Path) -> None:
    """The database will point to these files, so they reach the disk before it commits."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
