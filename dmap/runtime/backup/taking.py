"""Writes a backup of a running installation, in which the database and the stored files agree.

Whatever changes records holds the writers' lock, so that lock is held for the moment that it takes to fix a snapshot
of the database and to open the files. An open file keeps its contents when it is replaced or deleted. Studies and packs
write files without the lock: if one that was there before the snapshot has changed since, the backup begins again.
"""

import os
import resource
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import psycopg

from dmap.errors import Refusal
from dmap.runtime.backup import archive, destination, tables

ATTEMPTS = 20
PAUSE_S = 0.5
MOST_OPEN = 500  # the largest files are held open; the rest are copied before the lock is released
WITHOUT_ROWS = ("django_session",)  # a restore signs everyone out, and a backup holds no key to a live session
FILES_SHARE = 0.2  # of the time, roughly

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Source:
    database_url: str  # of any role that may read every table
    files: Path
    secrets: Mapping[str, str]
    writers_lock: tuple[int, int]


class _State(NamedTuple):
    size: int
    written_ns: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> "_State":
        return cls(status.st_size, status.st_mtime_ns, status.st_ino)


class _Changed(Exception):
    """A file changed before it was copied."""


def take(source: Source, path: Path, progress: Progress, run: int | None = None) -> archive.Manifest:
    for _ in range(ATTEMPTS):
        try:
            # Closed without a commit, which a connection in the middle of a COPY could not make.
            with destination.whole(path) as file, closing(psycopg.connect(source.database_url)) as database:
                return _write(source, database, file, progress, run)
        except _Changed as change:
            changing = change
            time.sleep(PAUSE_S)
        except psycopg.Error as error:
            raise Refusal(f"The database could not be read, so no backup was written: {error}") from error
    raise Refusal(f"Stored files such as {changing} kept changing, so no backup was written. Try again later.")


def _write(
    source: Source, database: psycopg.Connection, file: BinaryIO, progress: Progress, run: int | None
) -> archive.Manifest:
    writer, manifest = archive.Writer(file), archive.Manifest(run=run)
    with ExitStack() as stack:
        stack.callback(writer.abandon)
        database.autocommit = True
        database.execute(tables.SETTINGS)
        while database.execute("SELECT pg_try_advisory_lock(%s, %s)", source.writers_lock).fetchone() != (True,):
            progress(0, "Waiting for an import or another change to finish")
            time.sleep(0.05)
        before, _ = _stored(source.files)
        _fix_snapshot(database, manifest)
        after, manifest.folders = _stored(source.files)
        if gone := before.keys() - after.keys():
            raise _Changed(min(gone))
        held = _hold_files(source.files, before, after, writer, manifest, stack)
        database.execute("SELECT pg_advisory_unlock(%s, %s)", source.writers_lock)

        advance = _meter(progress, "Copying the files", 0, FILES_SHARE, sum(after[name].size for name in held))
        for name, opened in held.items():
            manifest.files[name] = _copy(name, opened, before.get(name), writer, advance)
        for name, secret in source.secrets.items():
            writer.add(f"secrets/{name}", [secret.encode()])
            manifest.secrets.append(name)
        _copy_tables(database, writer, manifest, progress)
        writer.finish(manifest)
    return manifest


def _fix_snapshot(database: psycopg.Connection, manifest: archive.Manifest) -> None:
    names = tables.names(database)
    database.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    tables.run_on(database, "LOCK {} IN ACCESS SHARE MODE", names)  # holds up migrations, and nothing else
    for taken, version in database.execute("SELECT clock_timestamp(), current_setting('server_version')"):
        manifest.taken, manifest.postgres = taken.isoformat(), version
    manifest.migrations = tables.migrations(database)


def _stored(root: Path) -> tuple[dict[str, _State], list[str]]:
    """The files and the folders. Names that begin with a dot are drafts."""
    files: dict[str, _State] = {}
    folders: list[str] = []

    def visit(inside: str) -> None:
        with suppress(FileNotFoundError), os.scandir(root / inside) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name == "lost+found":
                    continue
                if entry.is_dir():
                    folders.append(inside + entry.name)
                    visit(f"{inside}{entry.name}/")
                elif entry.is_file():
                    with suppress(FileNotFoundError):
                        files[inside + entry.name] = _State.of(entry.stat())

    try:
        visit("")
    except OSError as error:
        raise _unreadable(error) from error
    return files, folders


def _hold_files(
    root: Path,
    before: dict[str, _State],
    after: dict[str, _State],
    writer: archive.Writer,
    manifest: archive.Manifest,
    stack: ExitStack,
) -> dict[str, BinaryIO]:
    held: dict[str, BinaryIO] = {}
    most = min(MOST_OPEN, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
    for name in sorted(after, key=after.__getitem__, reverse=True):
        try:
            file = (root / name).open("rb", buffering=0)
        except FileNotFoundError:
            raise _Changed(name) from None
        except OSError as error:
            raise _unreadable(error) from error
        if len(held) < most:
            held[name] = stack.enter_context(file)
        else:
            with file:
                manifest.files[name] = _copy(name, file, before.get(name), writer, lambda _: None)
    return held


def _copy(
    name: str, file: BinaryIO, before: _State | None, writer: archive.Writer, advance: Callable[[int], None]
) -> int:
    """A file that appeared with the snapshot is either finished or unknown to it, so it is taken as it is."""

    def chunks() -> Iterator[bytes]:
        for chunk in archive.chunks_of(file):
            advance(len(chunk))
            yield chunk

    writer.add(f"files/{name}", chunks())
    state = _State.of(os.fstat(file.fileno()))
    if before not in (None, state):
        raise _Changed(name)
    return state.written_ns


def _copy_tables(
    database: psycopg.Connection, writer: archive.Writer, manifest: archive.Manifest, progress: Progress
) -> None:
    names = tables.names(database)
    sizes = database.execute("SELECT pg_table_size(quote_ident(name)) FROM unnest(%s::text[]) AS name", [names])
    advance = _meter(progress, "Copying the database", FILES_SHARE, 1, sum(size for (size,) in sizes))

    def chunks(name: str) -> Iterator[bytearray]:
        for chunk in [] if name in WITHOUT_ROWS else tables.dump(database, name, manifest.tables[name]):
            advance(len(chunk))
            yield chunk

    for name in names:
        manifest.tables[name] = tables.describe(database, name)
        writer.add(f"tables/{name}", chunks(name))


def _meter(progress: Progress, stage: str, start: float, end: float, total: int) -> Callable[[int], None]:
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(start + (end - start) * min(done / max(total, 1), 1), stage)

    return advance


def _unreadable(error: OSError) -> Refusal:
    return Refusal(f"Cannot read {error.filename} ({error.strerror}), so no backup was written.")
