"""Rebuilds an installation from a backup, in one transaction, so that until it commits the old data stands.

The schema is made by replaying the migrations that the backup names. So roles, grants and triggers are this
installation's own, and no SQL is ever taken from the file.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from django.conf import settings
from django.core.cache import cache
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.utils import timezone
from redis import RedisError

from dmap import __version__, schema
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.backups import safety, staged
from dmap.backups.closures import Closures
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.runtime import versions
from dmap.runtime.backup import tables
from dmap.runtime.backup.archive import Manifest, Reader
from dmap.runtime.services import OWN_SECRETS

LEAVING_S = 3  # the connections of a process that has just ended may take a moment to go
UNFINISHED = (
    "The run had not ended when the backup was taken, and the restore did not resume it. "
    "Whatever it had saved by then is kept. Start it again if it is still needed."
)

Say = Callable[[str], None]


def check(backup: Reader) -> None:
    """All that can be told without a database."""
    manifest = backup.manifest
    unknown = schema.unknown(manifest.migrations)
    if unknown or versions.is_newer(manifest.version):
        sign = f"version {manifest.version}" + (f", with the migration {unknown[0]}" if unknown else "")
        raise Refusal(
            f"{backup.path} was written by a newer DMAP ({sign}) than this one ({__version__}). "
            "Restore it with that version, or a later one."
        )
    if set(manifest.secrets) & set(OWN_SECRETS):
        raise Refusal(f"{backup.path} holds a password of the database, which no backup does. Use another copy.")


def restore(backup: Reader, owner_url: str, replace: bool, say: Say) -> None:
    site_role = connection.settings_dict["USER"]
    try:
        with schema.as_owner(owner_url):
            _require_solitude(site_role)
            if (staged.settle() or "").startswith(backup.sha256):
                return  # an earlier try was cut off after its commit
            _require_leave(replace)
            kept = safety.back_up("restore", f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}")
            _stage_and_commit(backup, say)
    finally:
        with suppress(DatabaseError, InterfaceError):  # without the database, the next command does it
            schema.settle_restore(owner_url)
    schema.stamp(settings.DATA)
    if kept:
        safety.remove_older(kept)


def _require_leave(replace: bool) -> None:
    present = tables.migrations(connection.connection)
    if "agency.0001_initial" not in present and schema.unknown(present):
        raise Refusal("The database belongs to another Django site, and was left alone. Give DMAP an empty one.")
    if not replace and (tables.hold_data(connection.connection) or staged.staging().displaces_files()):
        raise Refusal(
            f"The installation in {settings.DATA} already holds data, which was left alone. Restore into a new "
            "folder (DMAP_DATA) or an empty database, or add --replace to put the backup in its place."
        )


def _stage_and_commit(backup: Reader, say: Say) -> None:
    with transaction.atomic():
        try:
            say("Unpacking the files")
            token = staged.staging().unpack(backup)
            _rebuild_database(backup, say)
            staged.mark(token)
            _forget_caches()
        except (OSError, RedisError, DatabaseError, psycopg.Error) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise Refusal(f"The restore failed ({cause}), and the data is as it was.") from error


def _require_solitude(site_role: str) -> None:
    """The folder's lock cannot see a site or a worker on another machine."""
    others = """SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IN (current_user, %s)"""
    deadline = time.monotonic() + LEAVING_S
    while count := connection.connection.execute(others, [site_role]).rowcount:
        if time.monotonic() > deadline:
            raise Refusal(f"The database is in use (other connections: {count}). Stop every part of the site first.")
        time.sleep(0.1)


def _rebuild_database(backup: Reader, say: Say) -> None:
    database, manifest = connection.connection, backup.manifest
    database.execute(tables.SETTINGS)
    closures = Closures.of(database)
    say("Making the tables")
    tables.drop(database)
    schema.replay(set(manifest.migrations))
    names = tables.names(database)
    if missing := sorted(set(names) - set(manifest.tables)):
        raise Refusal(f"The backup {backup.path} lacks the table {missing[0]}. Nothing was restored. Use another copy.")
    for name in sorted(set(manifest.tables) - set(names)):
        say(f"Leaving out the table {name}, which is not DMAP's")
    say("Loading the rows")
    with tables.unchecked(database, names):
        for name in names:
            tables.load(database, name, manifest.tables[name], backup.chunks(f"tables/{name}"))
        say("Building the indexes")
    tables.run_on(database, "ANALYZE {}", names)
    schema.migrate()
    _end_runs(manifest)
    audit.log(Actor.system(), "restore", f"backup of {manifest.taken}, sha256 {backup.sha256}", text=str(backup.path))
    if kept := closures.put_back(database):
        say(f"Keeping what was closed since the backup ({kept})")
        audit.log(Actor.system(), "keep closed", kept)


def _end_runs(manifest: Manifest) -> None:
    """Resumed weeks later, an undo or a mailing would surprise everyone. The backup's own run evidently ended well."""
    unfinished = Run.objects.filter(status__in=runner.OPEN)
    unfinished.filter(id=manifest.run or 0).update(
        status=Run.Status.DONE,
        finished=manifest.taken,
        outputs={"summary": "This installation was restored from this backup."},
    )
    unfinished.update(status=Run.Status.FAILED, finished=timezone.now(), error=UNFINISHED)


def _forget_caches() -> None:
    """The numbers of revisions, runs and imports are about to come round again."""
    cache.clear()
    for path in (settings.DATA / "cache").glob("*"):
        if path.name not in ("matplotlib", "numba", Path(settings.SCRATCH).name):
            shutil.rmtree(path, ignore_errors=True)
