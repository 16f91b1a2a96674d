"""Backs this installation up. It uses no model, so it suits a database of any age."""

import sys
from pathlib import Path

from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

from dmap.agency.revisions import WRITER_LOCK
from dmap.errors import Refusal
from dmap.runtime import faults
from dmap.runtime.backup import destination
from dmap.runtime.backup.taking import Progress, Source, take
from dmap.runtime.folder import RESERVED_NAMES
from dmap.runtime.services import portable_secrets
from dmap.runtime.versions import PACKAGE


def write(path: Path, progress: Progress, run: int | None = None) -> None:
    """Back this installation up. On the data's own disk, it stops while there is still room for the database."""
    check_folder(path.resolve().parent)

    def report(share: float, stage: str) -> None:
        if path.parent.stat().st_dev == settings.DATA.stat().st_dev:
            faults.require_room(path.parent)
        progress(share, stage)

    take(_here(), path, report, run)


def usual_folder() -> Path:
    return destination.usual_folder(settings.DATA)


def make_usual_folder() -> Path:
    """The data folder's own is made. One that DMAP_BACKUPS names may be a disk that is not mounted, so it is not."""
    folder = usual_folder()
    if folder.parent == settings.DATA:
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def check_folder(folder: Path) -> None:
    """Refuse a folder that the site serves, imports from, clears or backs up."""
    own = [settings.MEDIA_ROOT, settings.INCOMING, *(settings.DATA / name for name in RESERVED_NAMES)]
    served = [PACKAGE, *settings.STATICFILES_DIRS, *(path for path in sys.path if path.endswith("-packages"))]
    if any(folder.resolve().is_relative_to(Path(str(used)).resolve()) for used in own + served):
        raise Refusal(f"DMAP uses {folder} for something else. Choose another folder for backups.")


def _here() -> Source:
    connection.ensure_connection()
    server = connection.connection.info
    return Source(
        database_url=make_conninfo(server.dsn, password=server.password or None),
        files=Path(settings.MEDIA_ROOT),
        secrets=portable_secrets(settings.DATA) | {"secret-key": settings.SECRET_KEY},
        writers_lock=WRITER_LOCK,
    )
