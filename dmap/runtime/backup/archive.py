"""The backup file: a zip, followed by a line with the SHA-256 of all that comes before it.

dmap-backup       the format's number, first and uncompressed, so that even a truncated backup is known for one
files/PATH        Django's storage
secrets/NAME      the secret key
tables/NAME       a table's rows, in the text format of PostgreSQL's COPY
manifest.json     see `Manifest`
"""

import hashlib
import io
import json
import os
import re
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any, BinaryIO

from dmap import __version__
from dmap.errors import Refusal

FORMAT = 1
LABEL = "dmap-backup"
MANIFEST = "manifest.json"
CHUNK_BYTES = 1 << 20
SAMPLE_BYTES = 1 << 15
_BEGINNING = re.compile(rb"PK\x03\x04.{26}" + LABEL.encode() + rb"DMAP backup, format (\d{1,6})\n", re.DOTALL)
_ENDING = re.compile(rb"\nsha256 ([0-9a-f]{64})\n")
_ENDING_BYTES = 73


@dataclass
class Table:
    columns: list[str]
    rows: int
    counters: dict[str, int]  # by column, the last value that its sequence gave


@dataclass
class Manifest:
    taken: str = ""  # ISO 8601
    version: str = __version__
    postgres: str = ""
    run: int | None = None  # the run that wrote it
    migrations: list[str] = field(default_factory=list)  # APP.NAME
    tables: dict[str, Table] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)  # by path, when it was written, in ns
    secrets: list[str] = field(default_factory=list)


def format_of(file: BinaryIO) -> int | None:
    """None if it is not a backup."""
    found = _BEGINNING.match(os.pread(file.fileno(), 100, 0))
    return int(found[1]) if found else None


def taken(path: Path) -> datetime | None:
    """Without the checks of `Reader`, which read the whole file. None if no backup can be read there."""
    try:
        with zipfile.ZipFile(path) as backup:
            return datetime.fromisoformat(json.loads(backup.read(MANIFEST))["taken"])
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        return None


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = _Summed(file)
        self._zip = zipfile.ZipFile(self._file, "w")
        self._zip.writestr(_entry(LABEL, compress=False), f"DMAP backup, format {FORMAT}\n")

    def add(self, name: str, chunks: Iterable[bytes | bytearray]) -> None:
        """One chunk is compressed while the next is fetched."""
        chunks = iter(chunks)
        first = next(chunks, b"")
        sample = first[-SAMPLE_BYTES:]  # many uploads and outputs are compressed already
        entry = _entry(name, compress=len(zlib.compress(sample, 1)) < 0.9 * len(sample))
        with self._zip.open(entry, "w", force_zip64=True) as member, ThreadPoolExecutor(1) as thread:
            member.write(first)
            writing = None
            for chunk in chunks:
                if writing:
                    writing.result()
                writing = thread.submit(member.write, chunk)
            if writing:
                writing.result()

    def finish(self, manifest: Manifest) -> None:
        self.add(MANIFEST, [json.dumps(asdict(manifest), indent=1).encode()])
        self._zip.close()
        self._file.write(f"\nsha256 {self._file.sha256.hexdigest()}\n".encode())

    def abandon(self) -> None:
        """Stop the zip from writing its directory when it is collected."""
        self._zip.fp = None


class _Summed(io.RawIOBase):
    """It cannot seek, so the zip is written straight through and the sum is that of the finished file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.sha256 = hashlib.sha256()

    def write(self, data: Any) -> int:
        self.sha256.update(data)
        return self._file.write(data)


def _entry(name: str, compress: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, time.gmtime()[:6])
    entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    entry._compresslevel = 1  # type: ignore[attr-defined]  # public only from Python 3.13
    entry.external_attr = 0o100600 << 16
    return entry


class Reader:
    """A backup that has passed every check."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        found = format_of(file)
        if found is None:
            raise Refusal(f"{path} is not a DMAP backup. Name a file that `dmap backup` wrote.")
        if found > FORMAT:
            raise Refusal(
                f"{path} has format {found}, and this version of DMAP reads format {FORMAT}. "
                "Restore it with the version that wrote it, or a later one."
            )
        self.sha256 = self._checked_sum(file)
        try:
            self._zip = zipfile.ZipFile(file)
            fields = json.loads(self._zip.read(MANIFEST))
            fields["tables"] = {name: Table(**table) for name, table in fields["tables"].items()}
            self.manifest = Manifest(**{name: fields[name] for name in Manifest.__dataclass_fields__})
            self._check_names()
        except (zipfile.BadZipFile, zlib.error, AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._damaged("its list of contents cannot be read") from error

    def chunks(self, name: str) -> Iterator[bytes]:
        try:
            with self._zip.open(name) as member:
                yield from chunks_of(member)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise self._damaged(f"{name} cannot be read") from error

    def _checked_sum(self, file: BinaryIO) -> str:
        left = max(os.fstat(file.fileno()).st_size - _ENDING_BYTES, 0)
        ending = _ENDING.fullmatch(os.pread(file.fileno(), _ENDING_BYTES, left))
        if not ending:
            raise self._damaged("its end is missing")
        sha256 = hashlib.sha256()
        while left and (chunk := file.read(min(left, CHUNK_BYTES))):
            sha256.update(chunk)
            left -= len(chunk)
        if sha256.hexdigest() != ending[1].decode():
            raise self._damaged("it does not match its checksum")
        return sha256.hexdigest()

    def _check_names(self) -> None:
        manifest = self.manifest
        listed = {"files": manifest.files, "secrets": manifest.secrets, "tables": manifest.tables}
        members = [f"{kind}/{name}" for kind, names in listed.items() for name in names]
        present = set(self._zip.namelist())
        for name in [*members, *manifest.folders, *present]:
            if "\0" in name or any(not part or part.startswith(".") for part in name.split("/")):
                raise self._damaged(f"the path {name!r} leads outside its folder")
        if odd := present ^ {LABEL, MANIFEST, *members, "secrets/secret-key"}:
            raise self._damaged(f"it and its list of contents disagree about {min(odd)!r}")

    def _damaged(self, sign: str) -> Refusal:
        return Refusal(f"The backup {self.path} is damaged: {sign}. Nothing was restored. Use another copy.")


@contextmanager
def opened(path: Path) -> Iterator[Reader]:
    try:
        if path.exists() and not path.is_file():
            raise Refusal(f"{path} is not a file. Name a file that `dmap backup` wrote.")
        file = path.open("rb")
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        yield Reader(path, file)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK_BYTES), b"")
