from typing import Any

from django import forms

from dmap.accounts import users
from dmap.accounts.models import User


class AccountForm(forms.ModelForm):
    """Reads an account from the page, the command line or a roster's row."""

    class Meta:
        model = User
        fields = ["username", *users.SETTABLE]
        error_messages = {"username": {"unique": "That user name is taken."}}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:  # the audit trail knows an account by its name
            del self.fields["username"]

    @classmethod
    def changing(cls, user: User, changed: dict[str, Any]) -> "AccountForm":
        """What is not named stays as it is."""
        return cls(forms.model_to_dict(user, list(cls(instance=user).fields)) | changed, instance=user)


class NoticeForm(forms.Form):
    text = forms.CharField(
        label="Wording",
        required=False,
        max_length=4000,
        widget=forms.Textarea({"rows": 8}),
        help_text="Anyone who can reach the site can read it. Leave it empty to go back to DMAP's own wording.",
    )


class RosterForm(forms.Form):
    file = forms.FileField(label="Roster (CSV or Excel)")
