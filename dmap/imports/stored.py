"""Files in Django's storage, which need not be on this machine."""

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage


def _on_disk(name: str) -> Path | None:
    return Path(default_storage.path(name)) if isinstance(default_storage, FileSystemStorage) else None


def save(name: str, content: File) -> None:
    """The database will point to the file, so it reaches the disk before that commits."""
    default_storage.delete(name)
    default_storage.save(name, content)
    if path := _on_disk(name):
        for each in (path, *path.parents[: name.count("/")]):
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def readable(name: str) -> Path | io.BytesIO:
    """For polars, which reads only what it needs of a file on disk."""
    if path := _on_disk(name):
        return path
    with default_storage.open(name) as file:
        return io.BytesIO(file.read())


def as_path(name: str, scratch: Path) -> Path:
    """The file itself, or a copy under `scratch`. It is only for reading."""
    if path := _on_disk(name):
        return path
    copy = Path(mkdtemp(dir=scratch)) / "copy"
    with default_storage.open(name) as file, copy.open("wb") as out:
        shutil.copyfileobj(file, out)
    return copy


def listed(folder: str) -> tuple[list[str], list[str]]:
    """The folders and the files in it."""
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []
    return sorted(folders), sorted(names)


def under(folder: str) -> Iterator[str]:
    """The full name of every file in it, at any depth."""
    folders, names = listed(folder)
    yield from (f"{folder}/{name}" for name in names)
    for inner in folders:
        yield from under(f"{folder}/{inner}")


def erase(folder: str) -> None:
    folders, names = listed(folder)
    for inner in folders:
        erase(f"{folder}/{inner}")
    for name in names:
        default_storage.delete(f"{folder}/{name}")
    with suppress(OSError):  # not every storage has folders to remove
        default_storage.delete(folder)
