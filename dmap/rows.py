"""The few rows that every request reads by key. The ORM takes longer to write such a query than to have it answered."""

from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model

Row = TypeVar("Row", bound=Model)


def by_key(model: type[Row], key: Any) -> Row | None:
    """For a model with no JSON and no geometry, so that its values need no converting."""
    names, sql = _query(model)
    with connection.cursor() as cursor:
        cursor.execute(sql, [key])
        values = cursor.fetchone()
    return model.from_db(DEFAULT_DB_ALIAS, names, values) if values else None


@cache
def _query(model: type[Model]) -> tuple[list[str], str]:
    meta = model._meta
    columns = ", ".join(f'"{field.column}"' for field in meta.concrete_fields)
    sql = f'SELECT {columns} FROM {meta.db_table} WHERE "{meta.pk.column}" = %s'
    return [field.attname for field in meta.concrete_fields], sql
