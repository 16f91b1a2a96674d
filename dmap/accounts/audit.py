"""The audit trail. An entry is written before or with its action, so if it cannot be written the action fails."""

import os
import pwd
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from dmap.accounts.models import FULL_CLEARANCE, AuditEntry, AuditText, Clearance, User

LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Actor:
    """Who is acting, from where, and with what clearance."""

    name: str
    origin: str
    clearance: Clearance
    user: User | None = None

    @classmethod
    def of(cls, request: HttpRequest) -> "Actor":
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
    with transaction.atomic():
        entry = AuditEntry.objects.create(
            who=actor.name, origin=_storable(actor.origin), action=action, subject=_storable(subject), outcome=outcome
        )
        if text:
            AuditText.objects.create(entry=entry, text=_storable(text), is_restricted=actor.clearance.restricted)


def _storable(text: str) -> str:
    return text[:LONGEST_TEXT].replace("\0", "\ufffd").encode(errors="replace").decode()
