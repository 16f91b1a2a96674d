"""Whole tables between PostgreSQL and polars, by COPY."""

import io
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import polars as pl
from django.core.exceptions import EmptyResultSet
from django.db import connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet

Schema = Mapping[str, Any]
INSTANT = pl.Datetime("us", "UTC")
_ROWS_PER_WRITE = 50_000
_writer: ContextVar[Callable[[Callable[[], None]], None]] = ContextVar("writer", default=lambda copy: copy())


def read(query: QuerySet[Any, Any] | str, schema: Schema, parameters: Sequence[Any] = ()) -> pl.DataFrame:
    """The rows of a `values_list` queryset or of SQL. The schema names and types the columns, in order."""
    if not isinstance(query, str):
        try:
            query, parameters = query.query.sql_with_params()
        except EmptyResultSet:
            return pl.DataFrame(schema=schema)
    names = ", ".join(f"c{number}" for number in range(len(schema)))
    columns = ", ".join(_as_csv(f"c{number}", kind) for number, kind in enumerate(schema.values()))
    # COPY TO sends one message per row, and Python is slow to take them, so the server joins the rows into a few.
    text = io.BytesIO()
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT convert_to(string_agg(line, E'\\n') || E'\\n', 'UTF8') FROM "
            f"(SELECT concat_ws(',', 0, {columns}) AS line, (row_number() OVER () - 1) / 200000 AS part "
            f"FROM ({query}) AS q({names})) AS lines GROUP BY part ORDER BY part",
            parameters,
        )
        while part := cursor.fetchone():
            text.write(part[0])
    if not text.tell():
        return pl.DataFrame(schema=schema)
    sent = {name: _SENT_AS.get(kind, kind) for name, kind in schema.items()}
    frame = pl.read_csv(text.getvalue(), has_header=False, schema={"": pl.Int8, **sent}).drop("")
    return frame.with_columns(
        pl.col(name).str.decode("hex") if kind == pl.Binary else pl.col(name).cast(kind)
        for name, kind in schema.items()
        if sent[name] != kind
    )


_SENT_AS: Mapping[Any, Any] = {pl.Binary: pl.String, pl.Boolean: pl.Int8, pl.Date: pl.Int32, INSTANT: pl.Int64}


def _as_csv(column: str, kind: Any) -> str:
    if kind == pl.String:
        text = f"""'"' || replace({column}::text, '"', '""') || '"'"""
    elif kind == pl.Binary:
        text = f"encode({column}, 'hex')"
    elif kind == pl.Boolean:
        text = f"{column}::int::text"
    elif kind == pl.Date:
        text = f"({column} - DATE '1970-01-01')::text"
    elif kind == INSTANT:
        text = f"(date_part('epoch', {column}) * 1e6)::bigint::text"
    else:
        text = f"{column}::text"
    return f"coalesce({text}, '')"


def write(table: type[Model] | str, frame: pl.DataFrame) -> None:
    """Append rows. The frame's columns are named as the table's; binary columns are geometries, as WKB."""
    if not frame.is_empty():
        connection.ensure_connection()
        name = table if isinstance(table, str) else table._meta.db_table
        _writer.get()(partial(_copy, connections["default"], name, frame))


def _copy(database: BaseDatabaseWrapper, table: str, frame: pl.DataFrame) -> None:
    columns = ", ".join(f'"{column}"' for column in frame.columns)
    with (
        database.wrap_database_errors,
        database.connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)") as copy,
    ):
        for part in frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).iter_slices(_ROWS_PER_WRITE):
            text = io.BytesIO()
            part.write_csv(text, include_header=False)
            copy.write(text.getbuffer())


@contextmanager
def writing_behind(backlog: int) -> Iterator[None]:
    """Let `write` return at once, so that PostgreSQL indexes one set of rows while Python prepares the next.

    Any other statement first waits for the writes before it, so nothing changes but the time taken.
    """
    pending: deque[Future[None]] = deque()

    def catch_up(to: int = 0) -> None:
        while len(pending) > to:
            pending.popleft().result()

    def later(copy: Callable[[], None]) -> None:
        catch_up(backlog - 1)
        pending.append(thread.submit(copy))

    def in_turn(execute: Callable[..., Any], *statement: Any) -> Any:
        catch_up()
        return execute(*statement)

    with ThreadPoolExecutor(1) as thread, connection.execute_wrapper(in_turn):
        usual, interval_s = _writer.set(later), sys.getswitchinterval()
        sys.setswitchinterval(0.0005)  # the thread needs the interpreter for each block sent, and would starve COPY
        try:
            yield
            catch_up()
        finally:
            _writer.reset(usual)
            sys.setswitchinterval(interval_s)


def update(table: type[Model], frame: pl.DataFrame) -> None:
    """Give the rows named by the frame's `id` the values in its other columns. Needs an open transaction."""
    if frame.is_empty():
        return
    name = table._meta.db_table
    columns = ", ".join(f'"{column}"' for column in frame.columns)
    changes = ", ".join(f'"{column}" = changed."{column}"' for column in frame.columns if column != "id")
    execute(f"CREATE TEMP TABLE changed AS SELECT {columns} FROM {name} WITH NO DATA")
    write("changed", frame)
    execute(f"ANALYZE changed; UPDATE {name} SET {changes} FROM changed WHERE {name}.id = changed.id")
    execute("DROP TABLE changed")


def array(values: pl.Series) -> str:
    """Numbers or hexadecimal digests as one PostgreSQL array literal, which is far quicker to send than a list."""
    return "{" + values.cast(pl.String).str.join(",").item() + "}"


def execute(sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> int:
    """Run a statement and return how many rows it touched."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.rowcount


def analyze_if_changed(table: type[Model], rows: int) -> None:
    """Statistics that predate a large load send later statements in the same transaction down very slow plans."""
    if rows > 0.05 * estimated_rows(table):
        execute(f"ANALYZE {table._meta.db_table}")


def estimated_rows(table: type[Model]) -> float:
    """As of its last ANALYZE, and -1 before the first."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE oid = %s::regclass", [table._meta.db_table])
        return cursor.fetchone()[0]
