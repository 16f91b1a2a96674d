"""Keeps the database's schema in step with the code.

A digest of the migration files is kept in the database, as a comment, once they have all been applied. It travels with
a dump, and one query tells a command that there is nothing to do.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dj_database_url
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from dmap.errors import Refusal
from dmap.runtime import locks

MIGRATION_LOCK = int.from_bytes(b"dmap-ddl")


def update(folder: Path, owner_url: str) -> None:
    """Apply pending migrations as the schema's owner."""
    digest = _digest()
    if _stored_digest() == digest:
        return
    with _connected_as(owner_url), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])  # held until the connection closes
        if _stored_digest() == digest:
            return
        if _has_pending_migrations():
            if locks.is_held(folder / "run" / "site.lock"):
                raise Refusal("The database needs an upgrade, and an older DMAP is serving it. Stop `dmap up` first.")
            if sys.stderr.isatty():
                print("Preparing the database...", file=sys.stderr)
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        _check_columns()
        cursor.execute(f"COMMENT ON TABLE django_migrations IS '{digest}'")


def forget() -> None:
    """Make the next command look for itself, as it must after migrations were applied or reversed by hand."""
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


@contextmanager
def _connected_as(url: str) -> Iterator[None]:
    owner = dj_database_url.parse(url)
    settings = connection.settings_dict
    usual = dict(settings)
    connection.close()
    settings.update({key: value for key, value in owner.items() if key in ("NAME", "USER", "PASSWORD", "HOST", "PORT")})
    try:
        yield
    finally:
        connection.close()
        settings.update(usual)


def _has_pending_migrations() -> bool:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    loader = executor.loader
    known = {*loader.disk_migrations, *(key for squashed in loader.replacements.values() for key in squashed.replaces)}
    if unknown := sorted(set(loader.applied_migrations) - known):
        raise _other_version(f"it has the migration {'.'.join(unknown[0])}")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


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
