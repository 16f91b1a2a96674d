"""The second factor: codes from an authenticator app (RFC 6238), and recovery codes for when the phone is gone."""

import base64
import hashlib
import re
import secrets
from urllib.parse import quote, urlencode

from django.db import transaction
from django_otp.oath import TOTP

from dmap.accounts import audit, passwords
from dmap.accounts.audit import Actor
from dmap.accounts.models import User
from dmap.agency.models import Agency

RECOVERY_CODES = 10


def new_key() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def link(user: User, key: str) -> str:
    """The address that gives an authenticator app the key."""
    issuer = f"DMAP {Agency.current().name}".replace(":", " ").strip()
    query = urlencode({"secret": key, "issuer": issuer}, quote_via=quote)
    return f"otpauth://totp/{quote(f'{issuer}:{user.username}', safe=':')}?{query}"


def step_of(code: str, key: str, after: int = 0) -> int | None:
    """The time step that this is the code of, if it is later than `after`. A phone's clock may be one step out."""
    digits = _bare(code)
    if not key or not re.fullmatch(r"[0-9]{6}", digits):
        return None
    codes = TOTP(base64.b32decode(key))
    codes.time = codes.time  # stopped, so that the step cannot turn between the check and the answer
    return codes.t() if codes.verify(int(digits), tolerance=1, min_t=after + 1) else None


def spend(user: User, code: str, actor: Actor) -> bool:
    """Accept a code of either kind, once. The caller holds the account."""
    if step := step_of(code, user.factor_key, after=user.factor_step):
        user.factor_step = step
    elif (hashed := _hashed(user, code)) in user.recovery_hashes:
        user.recovery_hashes.remove(hashed)
        audit.log(actor, "use recovery code", f"{user.username}: {len(user.recovery_hashes)} left")
    else:
        return False
    user.save(update_fields=["factor_step", "recovery_hashes"])
    return True


@transaction.atomic
def enrol(user: User, key: str, step: int, actor: Actor) -> list[str]:
    """Make this the account's key, which ends its sessions. Returns its new recovery codes."""
    audit.log(actor, "set up second factor", user.username)
    _replace(user, key, step)
    return renew_recovery_codes(user, actor)


@transaction.atomic
def reset(user: User, actor: Actor) -> None:
    """Forget the key and the recovery codes, so that the next sign-in sets up new ones."""
    audit.log(actor, "reset second factor", user.username)
    _replace(user, "", 0)


@transaction.atomic
def renew_recovery_codes(user: User, actor: Actor) -> list[str]:
    audit.log(actor, "make recovery codes", user.username)
    codes = [passwords.random_secret() for _ in range(RECOVERY_CODES)]
    user.recovery_hashes = [_hashed(user, code) for code in codes]
    user.save(update_fields=["recovery_hashes"])
    return codes


def _replace(user: User, key: str, step: int) -> None:
    user.hold()
    user.factor_key, user.factor_step, user.recovery_hashes = key, step, []
    user.session_epoch += 1
    user.save(update_fields=["factor_key", "factor_step", "recovery_hashes", "session_epoch"])


def _hashed(user: User, code: str) -> str:
    return hashlib.sha256(f"{user.username}:{_bare(code)}".encode()).hexdigest()


def _bare(code: str) -> str:
    return re.sub(r"[\W_]", "", code).lower()
