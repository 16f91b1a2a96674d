import hashlib
from pathlib import Path

import psycopg
import pytest
from django.conf import settings
from django.db import connection, connections

from dmap.backups import restoring
from dmap.runtime.backup import archive, destination

# Everything about the schema that a restore has to bring back: columns, keys, indexes, triggers, owners and grants.
SCHEMA = """
WITH ours AS (SELECT * FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'S', 'v'))
SELECT concat_ws(' ', relname, relowner::regrole, relacl, reloptions) FROM ours
UNION ALL SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public'
UNION ALL SELECT concat_ws(' ', conname, pg_get_constraintdef(oid)) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace
UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT concat_ws(' ', pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
"""


def written(path, files=None, secrets=("secret-key",), **fields):
    files = {"imports/1/original": b"id\n1\n"} if files is None else files
    listed = {"folders": ["imports", "imports/1"], "files": dict.fromkeys(files, 10**18), "secrets": list(secrets)}
    with destination.whole(path) as file:
        writer = archive.Writer(file)
        for name, data in files.items():
            writer.add(f"files/{name}", [data])
        for name in secrets:
            writer.add(f"secrets/{name}", [b"backed-up key"])
        writer.finish(archive.Manifest(**listed | fields))
    return path


def rows(url=None):
    """Each row of every table, as the server prints it. It asks the catalogue, not the code under test."""
    with psycopg.connect(url) if url else connection.cursor() as database:
        listed = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'spatial_ref_sys'"
        return {
            name: sorted(row for (row,) in database.execute(f"SELECT whole::text FROM {name} AS whole").fetchall())
            for (name,) in database.execute(listed).fetchall()
        }


def schema_of(url):
    with psycopg.connect(url) as database:
        return sorted(line for (line,) in database.execute(SCHEMA))


def contents(folder=None):
    folder = Path(folder or settings.MEDIA_ROOT)
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def owner_url(services):
    """Of the database that Django is pointed at when it is called."""
    return lambda: (
        services.environ()["DMAP_OWNER_DATABASE_URL"].rpartition("/")[0] + f"/{connection.settings_dict['NAME']}"
    )


@pytest.fixture
def restore(owner_url):
    """`dmap restore`, in this process."""

    def run(path, replace=False, say=lambda stage: None):
        connections.close_all()
        with archive.opened(path) as backup:
            restoring.check(backup)
            restoring.restore(backup, owner_url(), replace, say)

    return run
