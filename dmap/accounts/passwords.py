"""Passwords that DMAP generates, which last until the first sign-in, and those that people choose."""

from copy import copy

from django.contrib.auth.hashers import get_hasher, make_password
from django.db import transaction
from django.utils.crypto import get_random_string

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import User

FIELDS = ["password", "has_generated_password"]
_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def random_secret() -> str:
    return "-".join(get_random_string(5, _UNMISTAKABLE) for _ in range(3))  # 74 bits


def generate(user: User) -> str:
    """Give the account a new password, and return it. The caller saves the account."""
    # Stretching protects guessable passwords, and would make a roster of 1,000 take minutes. Django pads the check of
    # a wrong password to the usual cost, so the time taken does not give these accounts away.
    hasher = copy(get_hasher())
    hasher.iterations = 1000  # type: ignore[attr-defined]
    password = random_secret()
    user.password, user.has_generated_password = make_password(password, hasher=hasher), True
    return password


@transaction.atomic
def choose(user: User, password: str, actor: Actor) -> None:
    """Store a password that has been validated, which ends the account's sessions."""
    audit.log(actor, "change password", user.username)
    user.set_password(password)
    user.has_generated_password = False
    user.save(update_fields=FIELDS)
