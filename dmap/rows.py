"""Queries that most requests send. The ORM takes longer to write one than to have it answered, so it does so once."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

Row = TypeVar("Row", bound=Model)


class _Slot(NamedTuple):
    name: str


def slot(name: str) -> RawSQL:
    """Stands for a value that is given at each call."""
    return RawSQL("%s", [_Slot(name)])


def slots(name: str, of_type: str) -> RawSQL:
    """Stands for a list, after `__in`."""
    return RawSQL(f"SELECT unnest(%s::{of_type}[])", [_Slot(name)])


def compiled(build: Callable[..., QuerySet[Any, Any]]) -> Callable[..., list[tuple]]:
    """Decorates a function that gives a queryset with slots, and is called once for each set of its own arguments.

    The slots are filled by keyword. The rows are tuples, in which JSON and geometries are still text.
    """

    @cache
    def statement(*arguments: Hashable) -> tuple[str, Sequence[Any]]:
        return build(*arguments).query.sql_with_params()

    def run(*arguments: Hashable, **values: Any) -> list[tuple]:
        sql, parameters = statement(*arguments)
        with connection.cursor() as cursor:
            cursor.execute(sql, [values[one.name] if isinstance(one, _Slot) else one for one in parameters])
            return cursor.fetchall()

    return run


def instance(model: type[Row], values: Sequence[Any], names: Sequence[str] = ()) -> Row:
    """From all its columns, or from those named, in the model's own order."""
    return model.from_db(DEFAULT_DB_ALIAS, names, values)


def by_key(model: type[Row], key: Any) -> Row | None:
    return next((instance(model, values) for values in _by_key(model, key=key)), None)


@compiled
def _by_key(model: type[Model]) -> QuerySet[Any]:
    return model._base_manager.filter(pk=slot("key")).order_by()
