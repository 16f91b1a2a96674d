"""Rows out of and into PostgreSQL, as COPY text. That needs no client program and suits every version of the server."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from psycopg import Connection, OperationalError, pq
from psycopg.sql import SQL, Composed, Identifier

from dmap.errors import Refusal
from dmap.runtime.backup.archive import CHUNK_BYTES, Table

SETTINGS = """
SET client_encoding = 'UTF8'; SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3;
SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET row_security = off
"""
# Every command is audited, so an installation with none of these has never been used.
SIGNS_OF_USE = ("accounts_auditentry", "accounts_user", "records_batch")


def migrations(database: Connection) -> list[str]:
    if not _exists(database, "django_migrations"):
        return []
    return [name for (name,) in database.execute("SELECT app || '.' || name FROM django_migrations ORDER BY id")]


def names(database: Connection) -> list[str]:
    """DMAP's tables, as this database has them: those named after an app that has migrated it."""
    prefixes = tuple({f"{migration.partition('.')[0]}_" for migration in migrations(database)} | {"django_"})
    listed = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1")
    return [name for (name,) in listed if name.startswith(prefixes)]


def hold_data(database: Connection) -> bool:
    return any(
        database.execute(SQL("SELECT FROM {} LIMIT 1").format(Identifier(name))).rowcount
        for name in SIGNS_OF_USE
        if _exists(database, name)
    )


def describe(database: Connection, name: str) -> Table:
    columns = database.execute(
        """SELECT attname, pg_get_serial_sequence(attrelid::regclass::text, attname) FROM pg_attribute
        WHERE attrelid = quote_ident(%s)::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        ORDER BY attnum""",
        [name],
    ).fetchall()
    counters = {
        column: last
        for column, sequence in columns
        if sequence
        for (last,) in database.execute("SELECT pg_sequence_last_value(%s::regclass)", [sequence])
        if last is not None
    }
    return Table([column for column, _ in columns], 0, counters)


def dump(database: Connection, name: str, table: Table) -> Iterator[bytearray]:
    """The rows, counted into `table`. libpq hands them over one by one, and psycopg's own loop is much slower."""
    server = database.pgconn
    result: pq.abc.PGresult | None = server.exec_(_copy(name, table, "TO STDOUT").as_bytes(database))
    if result and result.status == pq.ExecStatus.COPY_OUT:
        read, chunk = server.get_copy_data, bytearray()
        while (row := read(0))[0] > 0:
            chunk += row[1]
            if len(chunk) >= CHUNK_BYTES:
                table.rows += chunk.count(b"\n")
                yield chunk
                chunk = bytearray()
        table.rows += chunk.count(b"\n")
        yield chunk
        result = server.get_result()
        server.get_result()
    if not result or result.status != pq.ExecStatus.COMMAND_OK:
        raise OperationalError(server.get_error_message())


def load(database: Connection, name: str, table: Table, chunks: Iterable[bytes]) -> None:
    """Put these rows in place of the table's. Call it inside `unchecked`."""
    database.execute(SQL("TRUNCATE {}").format(Identifier(name)))
    with database.cursor() as cursor:
        # FREEZE marks the pages visible, so that counts are read from indexes at once, with no VACUUM.
        with cursor.copy(_copy(name, table, "FROM STDIN (FREEZE)")) as copy:
            for chunk in chunks:
                copy.write(chunk)
        if cursor.rowcount != table.rows:
            raise Refusal(f"The backup has {cursor.rowcount:,} rows of {name} and lists {table.rows:,}. Use another.")
    for column, last in table.counters.items():
        database.execute("SELECT setval(pg_get_serial_sequence(quote_ident(%s), %s), %s)", [name, column, last])


@contextmanager
def unchecked(database: Connection, tables: list[str]) -> Iterator[None]:
    """Take away the tables' triggers, keys and indexes and put them back after, which is quicker and checks each row.

    Inside one transaction, so that nobody sees them gone.
    """
    steps = database.execute(_GUARDS, [tables]).fetchall()
    for remove, _ in steps:
        database.execute(remove)
    yield
    for _, put_back in reversed(steps):
        database.execute(put_back)


_GUARDS = """
WITH ours AS (SELECT quote_ident(name)::regclass AS id FROM unnest(%s::text[]) AS name)
SELECT remove, put_back FROM (
    SELECT 1 AS turn, format('ALTER TABLE %%s DISABLE TRIGGER %%I', id, tgname) AS remove,
        format('ALTER TABLE %%s ENABLE %%s TRIGGER %%I', id, CASE tgenabled WHEN 'A' THEN 'ALWAYS' END, tgname)
        AS put_back
    FROM pg_trigger JOIN ours ON id = tgrelid WHERE NOT tgisinternal AND tgenabled IN ('O', 'A')
    UNION ALL
    SELECT CASE contype WHEN 'f' THEN 2 ELSE 3 END, format('ALTER TABLE %%s DROP CONSTRAINT %%I', id, conname),
        format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', id, conname, pg_get_constraintdef(oid))
    FROM pg_constraint JOIN ours ON id = conrelid WHERE contype IN ('f', 'p', 'u', 'x')
    UNION ALL
    SELECT 3, format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index JOIN ours ON id = indrelid
    WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
) AS guards ORDER BY turn, remove
"""


def drop(database: Connection) -> None:
    """DMAP's tables, and the functions that their triggers call. It fails if anything else depends on them."""
    ours = names(database)
    functions = database.execute(
        """SELECT DISTINCT format('DROP FUNCTION %%s', tgfoid::regprocedure)
        FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
        JOIN unnest(%s::text[]) AS name ON tgrelid = quote_ident(name)::regclass
        WHERE pronamespace = current_schema()::regnamespace""",
        [ours],
    ).fetchall()
    run_on(database, "DROP TABLE {}", ours)
    for (statement,) in functions:
        database.execute(statement)


def run_on(database: Connection, statement: str, tables: list[str]) -> None:
    """`statement` has {} where the tables go."""
    if tables:
        database.execute(SQL(statement).format(SQL(", ").join(map(Identifier, tables))))


def _copy(name: str, table: Table, direction: str) -> Composed:
    columns = SQL(", ").join(map(Identifier, table.columns))
    return SQL("COPY {} ({}) {}").format(Identifier(name), columns, SQL(direction))


def _exists(database: Connection, name: str) -> bool:
    return bool(database.execute("SELECT WHERE to_regclass(%s) IS NOT NULL", [name]).rowcount)
