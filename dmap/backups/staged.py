"""Ties a restore's staged files to its transaction. See `runtime.backup.staging`."""

from pathlib import Path

from django.conf import settings
from django.db import connection

from dmap.errors import Refusal
from dmap.runtime.backup.staging import Staging


def staging() -> Staging:
    return Staging(settings.DATA, Path(settings.MEDIA_ROOT))


def mark(token: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute("COMMENT ON COLUMN django_migrations.id IS %s", [token])


def settle() -> str | None:
    """Finish a restore that committed and return its token, or clear away one that did not. Needs the schema's lock."""
    found = staging()
    if not found.exists():
        return None
    with connection.cursor() as cursor:
        cursor.execute("SELECT col_description(to_regclass('django_migrations'), 1)")
        token = cursor.fetchone()[0]
    try:
        if token and token == found.token():
            found.put_in_place()
            return token
        found.discard()
    except OSError as error:
        raise Refusal(
            f"A restore cannot be finished: {error.filename} ({error.strerror}). Put that right and try again."
        ) from error
    return None
