"""One writer at a time, and the counters that tell caches what it changed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import Greatest
from django.dispatch import Signal

from dmap.agency.models import Agency
from dmap.errors import Refusal

WRITER_LOCK = (1, 0)
data_changed = Signal()  # sent after commit; receivers only queue jobs


class Busy(Refusal):
    """Another change holds the lock."""


def briefly(waited_s: float) -> None:
    if waited_s > 3:
        raise Busy("An import or another change is under way. Try again when it has finished.")


@contextmanager
def writing(waiting: Callable[[float], None] = briefly) -> Iterator[None]:
    """A transaction that alone may change records, locations or the geobase. Readers are never held up.

    `waiting` is called with the seconds spent waiting for the lock, and may raise to give up.
    """
    began = time.monotonic()
    with transaction.atomic(), connection.cursor() as cursor:
        while True:
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s, %s)", WRITER_LOCK)
            if cursor.fetchone()[0]:
                break
            waiting(time.monotonic() - began)
            time.sleep(0.1)
        yield


def raise_data() -> None:
    _raise("data_revision")


def raise_geobase() -> None:
    _raise("geobase_revision")


def _raise(counter: str) -> None:
    # Tied to the clock, so that a number used by a rolled-back transaction or a lost database never comes again.
    Agency.objects.filter(id=Agency.current().id).update(**{counter: Greatest(F(counter) + 1, time.time_ns() // 1000)})
    transaction.on_commit(lambda: data_changed.send(Agency), robust=True)
