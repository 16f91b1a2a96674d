"""What people type to prove who they are."""

from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.hashers import check_password, make_password
from django.forms.widgets import PasswordInput, TextInput

from dmap.accounts import audit, factor, lockout
from dmap.accounts.audit import Actor
from dmap.accounts.models import User

_LOCKING = f"An account locks after {lockout.MOST_FAILURES} failures in {lockout.WINDOW.seconds // 60} minutes."


def _password(label: str, kind: str, help_text: str = "") -> forms.CharField:
    widget = PasswordInput({"autocomplete": f"{kind}-password"})
    return forms.CharField(label=label, strip=False, widget=widget, help_text=help_text)


def _code(help_text: str) -> forms.CharField:
    widget = TextInput({"autocomplete": "one-time-code", "autocapitalize": "none", "spellcheck": "false"})
    return forms.CharField(max_length=60, widget=widget, help_text=help_text)


class SignInForm(forms.Form):
    username = UsernameField(label="User name", max_length=150, widget=TextInput({"autofocus": True}))
    password = _password("Password", "current")

    def __init__(self, data: Any, actor: Actor) -> None:
        super().__init__(data)
        self._actor = actor

    def clean(self) -> None:
        if self.errors:
            return
        if not self.data.get("acknowledged"):
            raise forms.ValidationError("Read the notice, then press “Agree and sign in”.")
        password = self.cleaned_data["password"]
        user = User.objects.named(self.cleaned_data["username"])
        if user and lockout.accepts_password(user, password, self._actor, "sign in"):
            self.user = user
            return
        if not user:
            make_password(password)  # takes as long as checking one
            # A name that is nobody's is often a password typed into the wrong box, so it is not kept.
            audit.log(self._actor, "sign in", "(unknown account)", outcome="failed")
        # One answer for every cause: any other would confirm a name or, on a locked account, a guessed password.
        raise forms.ValidationError(
            f"The user name or password is wrong, or the account is locked or disabled. {_LOCKING} "
            "If you are sure of your password, ask a watch commander or an admin."
        )


class AccountsOwnForm(forms.Form):
    """A form about an account that is known already. A failure is logged as `action`, and counts towards a lock."""

    def __init__(self, data: Any, user: User, actor: Actor, action: str = "sign in") -> None:
        super().__init__(data)
        self.user, self._actor, self._action = user, actor, action
        next(iter(self.fields.values())).widget.attrs["autofocus"] = True

    def clean_password(self) -> None:
        if not lockout.accepts_password(self.user, self.cleaned_data["password"], self._actor, self._action):
            raise forms.ValidationError(f"That password is wrong. {_LOCKING}")


class CodeForm(AccountsOwnForm):
    code = _code("The six digits in your authenticator app, or one of your recovery codes.")

    def clean_code(self) -> None:
        if not self.errors and not lockout.accepts_code(
            self.user, self.cleaned_data["code"], self._actor, self._action
        ):
            raise forms.ValidationError(f"That code is wrong, or has been used. Wait for the next one. {_LOCKING}")


class PasswordForm(AccountsOwnForm):
    password = _password("Password", "current")


class PasswordAndCodeForm(CodeForm, PasswordForm):
    field_order = ["password", "code"]


class NewPasswordForm(AccountsOwnForm):
    new_password = _password(
        "New password",
        "new",
        "At least 8 characters, and not a common password. A few unrelated words make a good one.",
    )
    again = _password("Type it again", "new")

    def clean(self) -> None:
        if self.errors:
            return
        chosen = self.cleaned_data["new_password"]
        if chosen != self.cleaned_data["again"]:
            raise forms.ValidationError("The two new passwords differ. Type them again.")
        password_validation.validate_password(chosen, self.user)
        if check_password(chosen, self.user.password):
            raise forms.ValidationError("That is the password that you have now. Choose another.")


class ChangePasswordForm(NewPasswordForm):
    password = _password("Present password", "current")
    field_order = ["password"]


class EnrolForm(forms.Form):
    """Shows a new key, and checks that the phone has it. The key is on the screen, so a wrong code is no guess."""

    code = _code("The six digits that the app now shows.")

    def __init__(self, data: Any, user: User, key: str) -> None:
        super().__init__(data)
        self.key, self.link = key, factor.link(user, key)
        self.fields["code"].widget.attrs["inputmode"] = "numeric"

    def picture(self) -> str:
        import segno

        return segno.make_qr(self.link).svg_data_uri(scale=4, light="white")

    def spaced_key(self) -> str:
        return " ".join(self.key[start : start + 4] for start in range(0, len(self.key), 4))

    def clean_code(self) -> int:
        """The code's time step."""
        if step := factor.step_of(self.cleaned_data["code"], self.key):
            return step
        raise forms.ValidationError("That code is wrong. Check that the phone's clock is right, and try the next one.")
