"""Calls are counted in the database, which every web process shares and which holds when Redis is down or full."""

from django.db import connection
from django.db.models.functions import Now

from dmap.api.models import Minute

_COUNT = f"""
INSERT INTO {Minute._meta.db_table} AS minute VALUES (%s, now() + interval '1 minute', 1)
ON CONFLICT (caller) DO UPDATE SET
    calls = CASE WHEN minute.ends > now() THEN minute.calls + 1 ELSE 1 END,
    ends = CASE WHEN minute.ends > now() THEN minute.ends ELSE excluded.ends END
RETURNING calls, least(ceil(extract(epoch FROM ends - now()))::int, 60)
"""


def count(caller: str) -> tuple[int, int]:
    """Count one call. Gives its number within the caller's minute, and the seconds of that minute that remain."""
    with connection.cursor() as cursor:
        cursor.execute(_COUNT, [caller])
        calls, left_s = cursor.fetchone()
    if calls == 1:
        Minute.objects.filter(ends__lt=Now()).delete()
    return calls, left_s
