"""Keeps the database's schema in step with the code.

A digest of the migration files is kept in the database, as a comment, once they have all been applied. One query then
tells a command that there is nothing to do.
"""

import hashlib
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import dj_database_url
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from dmap import __version__
from dmap.accounts import audit
from dmap.backups import staged
from dmap.errors import Refusal
from dmap.runtime import locks, parts, versions
from dmap.runtime.folder import write_whole

if TYPE_CHECKING:
    from django.db.migrations.executor import MigrationExecutor

MIGRATION_LOCK = int.from_bytes(b"dmap-ddl")


def update(folder: Path, owner_url: str) -> None:
    """Deal with a restore that was cut off, and apply pending migrations after a backup."""
    settle_restore(owner_url)
    if _stored_digest() != _digest():
        with as_owner(owner_url):
            if _stored_digest() != _digest():
                with upgrading(folder):
                    migrate()
    stamp(folder)


def settle_restore(owner_url: str) -> None:
    if staged.staging().exists():
        with as_owner(owner_url):
            staged.settle()


@contextmanager
def as_owner(url: str) -> Iterator[None]:
    """Act as the schema's owner, and as the only one who may change it."""
    owner = dj_database_url.parse(url)
    settings = connection.settings_dict
    usual = dict(settings)
    connection.close()
    settings.update({key: value for key, value in owner.items() if key in ("NAME", "USER", "PASSWORD", "HOST", "PORT")})
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])  # held until the connection closes
        yield
    finally:
        connection.close()
        settings.update(usual)


@contextmanager
def upgrading(folder: Path) -> Iterator[None]:
    """Around a block that applies the pending migrations: backs up first, if there are any."""
    from dmap.backups import safety

    applied, kept = sorted(map(".".join, _executor().loader.applied_migrations)), None
    if strange := unknown(applied):
        raise _other_version(f"it has the migration {strange[0]}")
    if _has_pending_migrations():
        if locks.is_held(folder / "run" / "site.lock") or _is_served_elsewhere():
            raise Refusal("The database needs an upgrade, and an older DMAP is serving it. Stop `dmap up` first.")
        kept = safety.back_up("upgrade", hashlib.sha256(repr(applied).encode()).hexdigest()[:8])
        if sys.stderr.isatty():
            print("Preparing the database...", file=sys.stderr)
    yield
    if kept and not _has_pending_migrations():
        audit.log(audit.Actor.system(), "upgrade", f"to {__version__}, after a backup", text=str(kept))
        safety.remove_older(kept)


def migrate() -> None:
    """Apply every pending migration."""
    _apply(_executor().loader.graph.nodes)
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)  # for the receivers of its signals
    _check_columns()
    with connection.cursor() as cursor:
        cursor.execute(f"COMMENT ON TABLE django_migrations IS '{_digest()}'")


def replay(names: Iterable[str]) -> None:
    """Apply these migrations, each given as APP.NAME, and no later ones."""
    _apply({tuple(name.split(".", 1)) for name in names})


def unknown(names: Iterable[str]) -> list[str]:
    """Those of these migrations that this version does not have."""
    from django.db.migrations.loader import MigrationLoader

    loader = MigrationLoader(None)
    known = {*loader.disk_migrations, *(key for squashed in loader.replacements.values() for key in squashed.replaces)}
    return sorted(set(names) - set(map(".".join, known)))


def stamp(folder: Path) -> None:
    """Note this version in the folder, so that an older one can refuse it without starting its database."""
    path, text = folder / versions.STAMP_FILE, versions.stamp()
    with suppress(OSError):  # the database still knows
        if not path.exists() or path.read_text() != text:
            write_whole(path, text)


def forget(folder: Path) -> None:
    """Make the next command look for itself, as it must after migrations were applied or reversed by hand."""
    (folder / versions.STAMP_FILE).unlink(missing_ok=True)
    if _stored_digest():
        with connection.cursor() as cursor:
            cursor.execute("COMMENT ON TABLE django_migrations IS NULL")


def _digest() -> str:
    files = sorted(file for app in apps.get_app_configs() for file in Path(app.path).glob("migrations/[!_]*.py"))
    return hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in files)).hexdigest()


def _stored_digest() -> str | None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT obj_description(to_regclass('django_migrations'), 'pg_class')")
        return cursor.fetchone()[0]


def _executor() -> "MigrationExecutor":
    from django.db.migrations.executor import MigrationExecutor

    def check_deferred(action: str, *details: object) -> None:
        """A restore migrates in one transaction, where a table with checks outstanding cannot be altered."""
        if action == "apply_success":
            connection.check_constraints()

    return MigrationExecutor(connection, check_deferred)


def _has_pending_migrations() -> bool:
    executor = _executor()
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _is_served_elsewhere() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND starts_with(application_name, %s)",
            [parts.CONNECTION_NAME],
        )
        return cursor.rowcount > 0


def _apply(wanted: Collection[tuple[str, ...]]) -> None:
    executor = _executor()
    pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if plan := [step for step in pending if (step[0].app_label, step[0].name) in wanted]:
        connection.prepare_database()
        executor.migrate([], plan)


def _check_columns() -> None:
    """Django knows a migration only by its name, so it does not notice one that changed after it was applied."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT table_name, column_name FROM information_schema.columns")
        present = set(cursor.fetchall())
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            if model._meta.managed and (model._meta.db_table, field.column) not in present:
                raise _other_version(f"it lacks {model._meta.db_table}.{field.column}")


def _other_version(sign: str) -> Refusal:
    return Refusal(
        f"The database was made by another version of DMAP: {sign}. Use that version, or set DMAP_DATA to a new folder."
    )
