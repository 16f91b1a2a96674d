"""The backup that DMAP takes by itself before an upgrade or a restore changes the data."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from django.db import connection

from dmap.backups import source
from dmap.errors import Refusal
from dmap.runtime.backup import tables

SWITCH = "DMAP_NO_SAFETY_BACKUP"
KEPT = 2  # for each occasion


def back_up(occasion: str, label: str) -> Path | None:
    """None if there is nothing to lose. One with the same label is replaced, so repeated tries do not pile up."""
    connection.ensure_connection()
    if os.environ.get(SWITCH) == "1" or not tables.hold_data(connection.connection):
        return None
    try:
        path = source.make_usual_folder() / f"before-{occasion}-{label}.dmap"
        print(f"Backing up to {path} before the {occasion}...", file=sys.stderr, flush=True)
        source.write(path, lambda share, stage: None)
    except (Refusal, OSError) as fault:
        raise Refusal(
            f"The {occasion} was not begun, because the backup before it failed. {fault} "
            f"DMAP_BACKUPS names the folder for it, and {SWITCH}=1 goes ahead without it."
        ) from fault
    return path


def remove_older(path: Path) -> None:
    """Only once the change has succeeded: until then the oldest may be the one that is needed."""
    with suppress(OSError):
        alike = path.parent.glob(f"before-{path.name.split('-')[1]}-*.dmap")
        for old in sorted(set(alike) - {path}, key=lambda old: -old.stat().st_mtime_ns)[KEPT - 1 :]:
            old.unlink()
