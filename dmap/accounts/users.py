"""Making and changing accounts, for the pages and the command alike."""

from django import forms
from django.db import transaction
from django.utils.crypto import get_random_string

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, User

_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


class AccountForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["username", "role", "sees_restricted", "sees_persons", "is_active"]

    def clean(self) -> None:
        super().clean()
        stays_admin = self.cleaned_data.get("role") == Role.ADMIN and self.cleaned_data.get("is_active")
        admins = list(User.objects.filter(role=Role.ADMIN, is_active=True))
        if admins == [self.instance] and not stays_admin:
            raise forms.ValidationError("This is the only admin. Make another one first.")


@transaction.atomic
def save(user: User, actor: Actor) -> str | None:
    """Store a new or changed account. Returns the generated password of a new one."""
    is_new = user.pk is None
    password = _give_password(user) if is_new else None
    user.save()
    granted = [name for name in ("restricted", "persons") if getattr(user.clearance, name)]
    state = f"role {user.role}, clearance {'+'.join(granted) or 'none'}, {'active' if user.is_active else 'disabled'}"
    audit.log(actor, "add account" if is_new else "change account", f"{user.username}: {state}")
    return password


@transaction.atomic
def reset_password(user: User, actor: Actor) -> str:
    """Replace the password with a generated one, which also ends the account's sessions."""
    password = _give_password(user)
    user.save(update_fields=["password"])
    audit.log(actor, "reset password", user.username)
    return password


def _give_password(user: User) -> str:
    password = "-".join(get_random_string(5, _UNMISTAKABLE) for _ in range(3))  # 74 bits
    user.set_password(password)
    return password
