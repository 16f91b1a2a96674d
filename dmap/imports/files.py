"""What is kept of each upload: the original, its parsed rows and its rejected rows."""

import fcntl
import hashlib
import io
import shutil
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from dmap import bulk
from dmap.errors import Refusal
from dmap.imports import stored
from dmap.records.models import Batch

ROWS_PER_GROUP = 20_000  # the least that a look-up of a few keys must read
FOLDER = "imports"
RECEIVING_LOCK = (1, 41)  # shared by uploads whose file is stored and whose batch is not yet committed
ABANDONED_S = 24 * 3600
_WORK = "work-"


def folder(batch: Batch) -> str:
    return f"{FOLDER}/{batch.id}"


def original(batch: Batch) -> str:
    return f"{folder(batch)}/{batch.original}"


def _part(batch: Batch, part: dict) -> str:
    return f"{folder(batch)}/rows/{part['file']}"


def scan(batch: Batch, parts: list[dict]) -> pl.LazyFrame:
    return pl.scan_parquet([stored.readable(_part(batch, part)) for part in parts], glob=False)  # type: ignore[arg-type]


@transaction.atomic
def keep_original(batch: Batch, upload: File) -> None:
    """Save a new batch with its file."""
    bulk.execute("SELECT pg_advisory_xact_lock_shared(%s, %s)", RECEIVING_LOCK)
    batch.size = upload.size
    batch.save()
    stored.erase(folder(batch))  # a database restored from a backup can reuse an id
    try:
        stored.save(original(batch), upload)
    except OSError:
        stored.erase(folder(batch))
        raise
    with default_storage.open(original(batch)) as kept:
        batch.sha256 = hashlib.file_digest(kept, "sha256").hexdigest()
    batch.save()


def keep_part(batch: Batch, rows: pl.DataFrame, **described: object) -> None:
    batch.parts.append(write_part(batch, rows, f"{len(batch.parts)}.parquet") | described)


def write_part(batch: Batch, rows: pl.DataFrame, name: str) -> dict:
    part = {"file": name, "rows": rows.height}
    _keep(_part(batch, part), rows)
    return part


def keep_rejected(batch: Batch, rows: pl.DataFrame) -> None:
    _keep(f"{folder(batch)}/{batch.rejected}/{rows['row'][0]:012}.parquet", rows)


def _keep(name: str, rows: pl.DataFrame) -> None:
    written = io.BytesIO()
    rows.write_parquet(written, compression="zstd", compression_level=1, row_group_size=ROWS_PER_GROUP)
    stored.save(name, File(written))


def rejected_files(batch: Batch) -> list[str]:
    return list(stored.under(f"{folder(batch)}/{batch.rejected}"))


def rejected(batch: Batch, limit: int | None = None) -> pl.DataFrame:
    """Each rejected row as it came, after its number and the reason."""
    names = rejected_files(batch)[:limit]
    if not names or not batch.layout:
        return pl.DataFrame(schema={"Rejected row": pl.Int64, "Reason for rejection": pl.String})
    rows = pl.concat(pl.read_parquet(stored.readable(name), n_rows=limit, glob=False) for name in names)[:limit]
    cells = {name: pl.col("cells").list.get(n, null_on_oob=True) for n, name in enumerate(batch.layout["header"])}
    return rows.select(**cells | {"Rejected row": pl.col("row"), "Reason for rejection": pl.col("reason")})


def forget(batch: Batch, *names: str) -> None:
    for name in names:
        stored.erase(f"{folder(batch)}/{name}")


def discard(batch: Batch) -> None:
    stored.erase(folder(batch))
    batch.delete()


def tidy(ids: Iterable[int]) -> None:
    """Delete the files that these batches no longer point to. Hold `revisions.writing`, with nothing uncommitted."""
    for batch in Batch.objects.filter(id__in=ids).defer("report", "layout"):
        wanted = {original(batch), *rejected_files(batch), *(_part(batch, part) for part in batch.parts)}
        for name in set(stored.under(folder(batch))) - wanted:
            default_storage.delete(name)


def tidy_all() -> None:
    """As `tidy`, and also what is left of uploads that never became a batch."""
    bulk.execute("SELECT pg_advisory_xact_lock(%s, %s)", RECEIVING_LOCK)
    known = list(Batch.objects.values_list("id", flat=True))
    tidy(known)
    for name in set(stored.listed(FOLDER)[0]) - set(map(str, known)):
        stored.erase(f"{FOLDER}/{name}")


@contextmanager
def scratch() -> Iterator[Path]:
    """A working folder on this machine, locked for as long as its process lives."""
    with TemporaryDirectory(dir=settings.SCRATCH, prefix=_WORK) as name, Path(name, "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Path(name)


def clear_scratch() -> None:
    """Delete the working copies that killed processes left on this machine."""
    for path in settings.SCRATCH.iterdir():
        with suppress(FileNotFoundError, BlockingIOError):
            if path.name.startswith(_WORK):
                with (path / "lock").open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if any(inner.name != "lock" for inner in path.iterdir()):  # else it is only just being made
                        shutil.rmtree(path)
            elif path.name.startswith("tmp") and time.time() - path.stat().st_mtime > ABANDONED_S:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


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
