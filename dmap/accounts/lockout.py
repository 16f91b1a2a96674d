"""Five failures in 15 minutes lock an account, wherever they came from, until someone releases it."""

from collections.abc import Callable
from datetime import timedelta

from django.contrib.auth.hashers import check_password
from django.db import transaction
from django.utils import timezone

from dmap.accounts import audit, factor
from dmap.accounts.audit import Actor
from dmap.accounts.models import User

MOST_FAILURES = 5
WINDOW = timedelta(minutes=15)


def accepts_password(user: User, password: str, actor: Actor, action: str) -> bool:
    # The slow hash comes before the account is held, or a queue of attempts would show that the name exists.
    is_right = check_password(password, user.password) if user.has_generated_password else user.check_password(password)
    checked = user.password
    return _attempt(user, actor, action, "password", lambda: is_right and user.password == checked)


def accepts_code(user: User, code: str, actor: Actor, action: str) -> bool:
    return _attempt(user, actor, action, "code", lambda: factor.spend(user, code, actor))


@transaction.atomic
def _attempt(user: User, actor: Actor, action: str, secret: str, is_right: Callable[[], bool]) -> bool:
    """Attempts on one account are judged one at a time, so sending many at once gains no extra guess or use."""
    user.hold()
    if not user.may_act:
        audit.log(actor, action, f"{user.username}: {user.state}", outcome="failed")
        return False
    if is_right():
        return True
    audit.log(actor, action, f"{user.username}: wrong {secret}", outcome="failed")
    now = timezone.now()
    user.failures = [*(then for then in user.failures if now - then < WINDOW), now]
    if len(user.failures) >= MOST_FAILURES:
        user.locked_at = now
        audit.log(actor, "lock account", user.username)
    user.save(update_fields=["failures", "locked_at"])
    return False


@transaction.atomic
def release(user: User, actor: Actor) -> None:
    user.hold()
    if user.locked_at:
        audit.log(actor, "release account", user.username)
    user.failures, user.locked_at = [], None
    user.save(update_fields=["failures", "locked_at"])
