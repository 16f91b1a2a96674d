"""Making and changing accounts, for the pages, the roster and the command alike."""

from django.db import connection, transaction
from django.utils import timezone

from dmap.accounts import audit, lockout, passwords
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, User
from dmap.errors import Refusal

# What an admin sets, with the word for it on the command line and in the audit trail.
GRANTS = {
    "restricted": "sees_restricted",
    "persons": "sees_persons",
    "release": "releases_locks",
    "vehicle": "in_vehicle",
}
SETTABLE = ["full_name", "role", *GRANTS.values()]
_CHANGE_LOCK = int.from_bytes(b"accounts")


@transaction.atomic
def save(user: User, actor: Actor) -> str | None:
    """Store a new account, or what is settable in a changed one. Returns the generated password of a new one."""
    wait_for_other_changes()
    if user.pk is None:
        if User.objects.named(user.username):
            raise Refusal("That user name is taken.")
        password = passwords.generate(user)
        user.save()
        audit.log(actor, "add account", f"{user.username}: {', '.join(changes(None, user))}")
        return password
    stored = User.objects.select_for_update(no_key=True).get(id=user.id)
    if user.role != Role.ADMIN:
        _keep_an_admin(stored)
    if changed := changes(stored, user):
        is_own_grant = actor.user == user and not stored.clearance.covers(user.clearance)
        action = "grant own clearance" if is_own_grant else "change account"
        audit.log(actor, action, f"{user.username}: {', '.join(changed)}")
        user.session_epoch = stored.session_epoch + ((stored.role, stored.clearance) != (user.role, user.clearance))
        user.save(update_fields=[*SETTABLE, "session_epoch"])
    return None


def changes(before: User | None, after: User) -> list[str]:
    said = []
    if not before or before.role != after.role:
        said.append(f"role {before.role} to {after.role}" if before else f"role {after.role}")
    for word, field in GRANTS.items():
        if getattr(after, field) != getattr(before, field, False):
            said.append(f"{'grant' if getattr(after, field) else 'revoke'} {word}")
    if before and before.full_name != after.full_name:
        said.append("new full name")
    return said


@transaction.atomic
def disable(user: User, actor: Actor) -> None:
    wait_for_other_changes()
    user.hold()
    _keep_an_admin(user)
    audit.log(actor, "disable account", user.username)
    user.is_active = False
    user.session_epoch += 1
    user.save(update_fields=["is_active", "session_epoch"])


@transaction.atomic
def enable(user: User, actor: Actor) -> None:
    """Let the account sign in again, whether it is locked, dormant or disabled."""
    lockout.release(user, actor)
    if not user.may_act:
        audit.log(actor, "enable account", f"{user.username}: was {user.state}")
        user.is_active, user.enabled_at = True, timezone.now()
        user.save(update_fields=["is_active", "enabled_at"])


@transaction.atomic
def reset_password(user: User, actor: Actor) -> str:
    """Replace the password with a generated one, which ends the account's sessions. A disabled account stays so."""
    user.hold()
    if user.is_active:
        enable(user, actor)
    audit.log(actor, "reset password", user.username)
    password = passwords.generate(user)
    user.save(update_fields=passwords.FIELDS)
    return password


def wait_for_other_changes() -> None:
    """Held until the transaction ends, so that two admins cannot each remove the other."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_CHANGE_LOCK])


def _keep_an_admin(leaving: User) -> None:
    if leaving.is_admin and leaving.is_active:
        others = User.objects.filter(role=Role.ADMIN).exclude(id=leaving.id)
        if not any(other.may_act for other in others):
            raise Refusal(f"{leaving.username} is the only admin who can sign in. Make another one first.")
