"""Faults of the machine, told apart from DMAP's own and put into words that an admin can act on."""

import errno
import shutil
from collections.abc import Iterator
from pathlib import Path

from dmap.errors import Refusal

RESERVE_BYTES = 100 << 20  # what a run leaves free, so that the database can go on serving look-ups
FULL_DISK = "The disk is full. Nothing that was saved is lost. An admin must free some space; then try again."
NO_DATABASE = (
    "The database is not answering. Try again in a minute; if it lasts, an admin should check its disk and log."
)
NO_REDIS = "Redis is not answering. Try again in a minute; if it lasts, an admin should check its log."


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then what led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def explain(error: BaseException | None) -> str | None:
    """One of the three messages above, or None if the machine is not to blame."""
    for message, applies in ((FULL_DISK, _is_full_disk), (NO_DATABASE, _is_lost_database), (NO_REDIS, _is_lost_redis)):
        if any(map(applies, causes(error))):
            return message
    return None


def _is_full_disk(error: BaseException) -> bool:
    # PostgreSQL, polars and SQLite pass on the system's words without its number.
    words = ("No space left on device", "Disk quota exceeded", "database or disk is full")
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlstate", None) == "53100"
        or any(phrase in str(error) for phrase in words)
    )


def _is_lost_database(error: BaseException) -> bool:
    """Classes 08 and 57P are PostgreSQL's for a broken connection and a shutdown. A server that is gone sends none."""
    return _is_a(error, "psycopg", "OperationalError") and (getattr(error, "sqlstate", None) or "08").startswith(
        ("08", "57P")
    )


def _is_lost_redis(error: BaseException) -> bool:
    return _is_a(error, "redis", "ConnectionError") or _is_a(error, "redis", "TimeoutError")


def _is_a(error: BaseException, package: str, name: str) -> bool:
    """By name, since importing either library would slow every command's start."""
    return any((kind.__module__.partition(".")[0], kind.__name__) == (package, name) for kind in type(error).__mro__)


def free_bytes(folder: Path | str) -> int:
    """On the disk that holds the folder, or will hold it."""
    path = Path(folder).absolute()
    return shutil.disk_usage(next(place for place in (path, *path.parents) if place.is_dir())).free


def require_room(*folders: Path | str) -> None:
    if (free := min(map(free_bytes, folders))) < RESERVE_BYTES:
        raise Refusal(
            f"The disk is nearly full: {free >> 20} MB are free, and runs leave {RESERVE_BYTES >> 20} MB for the site. "
            "An admin must free some space; then try again."
        )
