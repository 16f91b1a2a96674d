"""Where a backup may go, and how it gets there: closed to other accounts, and whole or not at all."""

import errno
import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dmap.errors import Refusal
from dmap.runtime.backup import archive
from dmap.runtime.folder import flush

DRAFT = ".dmap-backup-"


def usual_folder(data: Path) -> Path:
    return Path(os.environ.get("DMAP_BACKUPS") or data / "backups").expanduser().absolute()


def check(path: Path) -> None:
    """Refuse a place that does not exist, or that holds something other than a backup."""
    try:
        if not path.parent.is_dir():
            raise Refusal(f"There is no folder {path.parent} for the backup. Make it or mount it, or choose another.")
        if path.exists() and not (is_backup(path) or (path.is_file() and path.stat().st_size == 0)):
            raise Refusal(f"{path} exists and is not a DMAP backup, so it was left alone. Choose another name.")
    except OSError as error:
        raise _unwritable(path, error) from error


def is_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return archive.format_of(file) is not None


@contextmanager
def whole(path: Path) -> Iterator[BinaryIO]:
    """A file of mode 0600 that takes the place of `path` only if the block ends well."""
    path = path.resolve()
    check(path)
    draft = path.with_name(DRAFT + secrets.token_hex(8))
    try:
        _remove_abandoned(path.parent)
        with os.fdopen(_create(draft), "wb") as file:
            with suppress(OSError):  # some network folders have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(file.fileno())
            check(path)
            if not draft.exists():
                # Naming a folder's descriptor, which the absolute path ignores, makes Python follow the link.
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
            draft.replace(path)
        with suppress(OSError):  # nor can all of them be flushed
            flush(path.parent)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _create(draft: Path) -> int:
    """With no name where the system allows that, so that not even a killed process leaves part of a backup."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)


def _remove_abandoned(folder: Path) -> None:
    for draft in folder.glob(f"{DRAFT}*"):
        with suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def _unwritable(path: Path, error: OSError) -> Refusal:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return Refusal(
            f"There is no room for the backup in {path.parent} ({error.strerror}), so none was written. "
            "Free some space, or choose another folder."
        )
    return Refusal(f"The backup {path} cannot be written ({error.strerror or error}). Choose another folder.")
