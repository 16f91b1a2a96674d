"""Each user's messages. One opens only for as long as its user holds the clearance that it was made with."""

from django.db.models import QuerySet
from django.utils import timezone

from dmap.accounts.models import Clearance, Message, User


def send(user: User, title: str, link: str, clearance: Clearance) -> Message:
    """`link` is a path on this site. The title names no person and no record, since sealing does not rewrite it."""
    return Message.objects.create(
        user=user, title=title, link=link, sees_restricted=clearance.restricted, sees_persons=clearance.persons
    )


def mark_read(messages: QuerySet[Message]) -> None:
    messages.filter(read=None).update(read=timezone.now())
