"""A folder for each source, where a scheduled export can leave its files to be imported."""

import logging
import os
import time
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils.text import slugify

from dmap.accounts.audit import Actor
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.imports import files, jobs, loading
from dmap.imports.options import Options
from dmap.jobs import runner
from dmap.records.models import Source

STILL_S = 30  # a file is taken only when nothing has written to it for this long
UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload")
logger = logging.getLogger(__name__)


def folder_of(source: Source) -> Path:
    return settings.INCOMING / f"{source.kind}-{source.id}-{slugify(source.name)}"


def look() -> None:
    """Queue each finished file for import, oldest first. One that fails waits on the data status page."""
    if Agency.current().is_demo:
        return
    with runner.alone(b"watching") as is_alone:
        if is_alone:
            _look()


def _look() -> None:
    for source in Source.objects.exclude(layout=None):
        try:
            folder_of(source).mkdir(parents=True, exist_ok=True)
            for path in sorted(filter(is_finished, folder_of(source).iterdir()), key=lambda one: one.stat().st_mtime):
                take(source, path)
        except (OSError, Refusal) as error:
            logger.error("Cannot take files from %s: %s", folder_of(source), error)


def is_finished(path: Path) -> bool:
    return is_plain(path) and not is_draft(path) and is_still(path)


def is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()  # a link could name any file that DMAP can read


def is_draft(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.suffix.lower() in UNFINISHED


def is_still(path: Path) -> bool:
    return time.time() - path.stat().st_ctime >= STILL_S  # a copy may keep its old mtime, but not its ctime


def take(source: Source, path: Path) -> None:
    actor = Actor.system("watched folder")
    before = path.stat().st_ctime_ns
    if not os.access(path.parent, os.W_OK):
        raise Refusal("DMAP may not remove files there, and would import them again and again.")
    with transaction.atomic(), files.opened(path) as upload:
        batch = loading.receive(source.kind, upload, source.name, Options(unseen=True), actor)
        jobs.start_import([batch], actor)
    # DMAP now has its own copy. A file that was written to meanwhile stays, to be taken again.
    if path.stat().st_ctime_ns == before:
        path.unlink()
