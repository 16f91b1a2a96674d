from pathlib import Path
from typing import Any

from django import forms

from dmap.backups import source
from dmap.backups.models import Plan
from dmap.errors import Refusal


class PlanForm(forms.ModelForm):
    keep = forms.IntegerField(
        label="Backups to keep",
        min_value=1,
        max_value=1000,
        help_text="Older ones are deleted once a new one is complete.",
    )

    class Meta:
        model = Plan
        fields = ["is_on", "at", "folder", "keep"]
        widgets = {"at": forms.TimeInput({"type": "time"}, "%H:%M")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["folder"].help_text = f"On the server, ideally on another disk. If blank: {source.usual_folder()}"

    def clean_folder(self) -> str:
        """Whether it exists is for the worker to find, which may be on another machine."""
        given = self.cleaned_data["folder"]
        if not given:
            return ""
        if not (Path(given).is_absolute() and given.isprintable()):
            raise forms.ValidationError("Give the folder's whole path, such as /mnt/backups.")
        try:
            source.check_folder(Path(given))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        except (OSError, RuntimeError):  # too long a name, or a loop of links
            raise forms.ValidationError("That path cannot be followed. Choose another.") from None
        return str(Path(given))
