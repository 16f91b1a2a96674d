"""The log files in a data folder."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dmap.runtime.folder import subfolder

LIMIT_BYTES = 20 << 20


def path(folder: Path, name: str) -> Path:
    return subfolder(folder, "logs") / f"{name}.log"


def trim(log: Path) -> None:
    """Move a long log's text to NAME.log.1. Writers hold the file open for appending, so it is emptied in place."""
    with suppress(OSError):  # a missing log or a full disk is no reason to stop
        if log.stat().st_size > LIMIT_BYTES:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)


def last_words(log: Path) -> str:
    """A sentence for an error message: the latest line that names a fault, and where to read more."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 8192))
        lines = [line.strip() for line in file.read().decode(errors="replace").splitlines() if line.strip()]
    faults = [line for line in lines[-20:] if any(word in line for word in ("FATAL", "PANIC", "Error:", "Refusal:"))]
    return f"Its log, {log}, says: {(faults or lines or ['nothing'])[-1]}"
