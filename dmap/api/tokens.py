"""Making, finding and revoking tokens, for the page and the command alike."""

import hashlib
import re
import secrets
from datetime import timedelta
from typing import Any

from django import forms
from django.db import transaction
from django.utils import timezone

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import User
from dmap.api.models import Token
from dmap.api.scopes import SCOPES

SECRET = re.compile(r"dmap_[0-9a-f]{64}")
USUAL_DAYS, MOST_DAYS = 90, 365
USUAL_PER_MINUTE, MOST_PER_MINUTE = 600, 6000
MOST_LIVE = 20
GRANTS = {"restricted": "Restricted records", "persons": "Persons"}


class TokenForm(forms.Form):
    """Offers only what the owner holds."""

    name = forms.CharField(max_length=80, help_text="What will use it.")
    scopes = forms.MultipleChoiceField(label="Scopes", widget=forms.CheckboxSelectMultiple)
    grants = forms.MultipleChoiceField(label="It may also see", required=False, widget=forms.CheckboxSelectMultiple)
    days = forms.IntegerField(label="Days until it expires", initial=USUAL_DAYS, min_value=1, max_value=MOST_DAYS)
    per_minute = forms.IntegerField(
        label="Calls a minute", initial=USUAL_PER_MINUTE, min_value=1, max_value=MOST_PER_MINUTE
    )

    def __init__(self, data: Any, owner: User) -> None:
        super().__init__(data, label_suffix="")
        self.owner = owner
        offered = {
            "scopes": [(name, f"{name}: {scope.purpose}") for name, scope in SCOPES.items() if owner.holds(scope.role)],
            "grants": [(name, label) for name, label in GRANTS.items() if getattr(owner.clearance, name)],
        }
        for name, choices in offered.items():
            self.fields[name].choices = choices  # type: ignore[attr-defined]
            self.fields[name].error_messages["invalid_choice"] = 'The account does not hold "%(value)s".'
        self.fields["scopes"].error_messages["required"] = "Choose at least one scope."

    def clean(self) -> None:
        if self.owner.tokens.filter(revoked=None, expires__gt=timezone.now()).count() >= MOST_LIVE:
            raise forms.ValidationError(f"An account may have {MOST_LIVE} live tokens. Revoke one first.")


@transaction.atomic
def make(form: TokenForm, actor: Actor) -> tuple[Token, str]:
    """From a valid form, the token and its secret, which is kept nowhere."""
    given, secret = form.cleaned_data, f"dmap_{secrets.token_hex(32)}"
    token = Token.objects.create(
        user=form.owner,
        name=given["name"],
        digest=_digest(secret),
        scopes=[name for name in SCOPES if name in given["scopes"]],
        per_minute=given["per_minute"],
        expires=timezone.now() + timedelta(given["days"]),
        **{f"sees_{name}": name in given["grants"] for name in GRANTS},
    )
    held = ", ".join([*token.scopes, *given["grants"]])
    audit.log(actor, "make token", f"token {token.id} of account {form.owner.id}: {held}", text=token.name)
    return token, secret


@transaction.atomic
def revoke(token: Token, actor: Actor) -> None:
    if Token.objects.filter(id=token.id, revoked=None).update(revoked=timezone.now()):
        audit.log(actor, "revoke token", f"token {token.id}", text=token.name)


def find(secret: str) -> Token | None:
    """Whether it is live or not."""
    if not SECRET.fullmatch(secret):
        return None
    return Token.objects.select_related("user").filter(digest=_digest(secret)).first()


def standing(token: Token) -> str:
    """Either "live", or why it opens nothing."""
    return "suspended" if token.state == "live" and not token.user.may_act else token.state


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
