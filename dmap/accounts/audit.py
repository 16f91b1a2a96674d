"""The audit trail. An entry is written before or with its action, so if it cannot be written the action fails."""

import os
import pwd
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core import checks
from django.db import OperationalError, connection
from django.http import HttpRequest

from dmap.accounts.models import FULL_CLEARANCE, AuditEntry, AuditText, Clearance, User

LONGEST_TEXT = 2000
_INSERT = f"""
WITH entry AS (
    INSERT INTO {AuditEntry._meta.db_table} (who, origin, action, subject, outcome)
    VALUES (%s, %s, %s, %s, %s) RETURNING id
)
INSERT INTO {AuditText._meta.db_table} (entry_id, text, is_restricted) SELECT id, %s, %s FROM entry WHERE %s
"""


@dataclass(frozen=True)
class Actor:
    """Who is acting, from where, and with what clearance."""

    name: str
    origin: str
    clearance: Clearance
    user: User | None = None

    @classmethod
    def of(cls, request: HttpRequest) -> "Actor":
        if actor := getattr(request, "actor", None):  # the API's, whose origin names the token
            return actor
        origin = request.META.get("REMOTE_ADDR", "")
        if settings.BEHIND_PROXY:  # the last address is the one that our own proxy added
            origin = request.headers.get("X-Forwarded-For", origin).rpartition(",")[2].strip()
        if isinstance(request.user, User):
            return cls(request.user.username, origin, request.user.clearance, request.user)
        return cls("(anonymous)", origin, Clearance())

    @classmethod
    def system(cls, origin: str = "command line") -> "Actor":
        try:
            account = pwd.getpwuid(os.geteuid()).pw_name
        except KeyError:  # a container may run under a number with no name
            account = str(os.geteuid())
        return cls(f"system:{account}", origin, FULL_CLEARANCE)


def log(actor: Actor | HttpRequest, action: str, subject: str = "", *, text: str = "", outcome: str = "done") -> None:
    """`subject` holds ids only. Anything typed or named, such as a search or an address, goes in `text`."""
    if isinstance(actor, HttpRequest):
        actor = Actor.of(actor)
    entry = [actor.name, _storable(actor.origin), action, _storable(subject), outcome]
    with connection.cursor() as cursor:
        cursor.execute(_INSERT, [*entry, _storable(text), actor.clearance.restricted, bool(text)])


def check_role(**options: Any) -> list[checks.CheckMessage]:
    """For `dmap check --deploy`: an agency's own database server may have given the site too strong a role."""
    try:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_has_role(relowner, 'MEMBER') OR has_table_privilege(oid, 'TRUNCATE') "
                "OR has_parameter_privilege('session_replication_role', 'SET') "
                "FROM pg_class WHERE oid = to_regclass(%s)",
                [AuditEntry._meta.db_table],
            )
            may_erase = cursor.fetchone() == (True,)
    except OperationalError:
        return [checks.Warning("The database did not answer, so its role was not checked.", id="accounts.W001")]
    hint = "Give DATABASE_URL a role that owns nothing and cannot truncate, and DMAP_OWNER_DATABASE_URL the owner."
    warning = checks.Warning("The site's database role could erase the audit trail.", hint, id="accounts.W002")
    return [warning] if may_erase else []


def _storable(text: str) -> str:
    return text[:LONGEST_TEXT].replace("\0", "\ufffd").encode(errors="replace").decode()
