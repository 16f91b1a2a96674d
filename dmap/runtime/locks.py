"""File locks. The kernel releases them when their holders die, however they die, so none is ever stale."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for the lock and hold it."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_exclusive(file: IO[str]) -> bool:
    """Take the lock, until the file is closed, if nobody else holds it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def try_soon(file: IO[str], mode: int) -> bool:
    """Take the lock unless somebody holds it for longer than `is_held` does."""
    for _ in range(25):
        with suppress(BlockingIOError):
            fcntl.flock(file, mode | fcntl.LOCK_NB)
            return True
        time.sleep(0.02)
    return False


def is_held(path: Path) -> bool:
    with path.open("a") as file:
        return not try_exclusive(file)
