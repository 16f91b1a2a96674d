"""What the pack's pages ask for."""

import calendar
import re
from datetime import time
from typing import Any

from django import forms
from django.core.validators import validate_email
from django.db.models import QuerySet

from dmap.accounts.models import User
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.maps.models import SavedView
from dmap.records.selection import Selection
from dmap.reports.models import Pack
from dmap.reports.weekly import plans
from dmap.reports.weekly.scope import SettingsForm
from dmap.studies import declared

RECENT_STUDIES = 30
MOST_ADDRESSES = 100


class StartForm(SettingsForm):
    afresh = forms.BooleanField(label="Standard sections only, without those added to the last pack", required=False)

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data, label_suffix="")
        layers = Layer.objects.filter(kind="areas").values_list("name", flat=True)
        self.fields["layer"].widget = forms.Select(choices=[("", "Automatic"), *((name, name) for name in layers)])
        self.fields["ending"].label, self.fields["ending"].help_text = "Last day", "Blank: the last complete day."
        self.fields["initiator"].label, self.fields["initiator"].help_text = "Calls started by", "None: the public."
        self.fields["initiator"].widget = forms.CheckboxSelectMultiple(
            choices=[("citizen", "The public"), ("officer", "Officers"), ("administrative", "Administration")]
        )
        if not user.sees_restricted:
            del self.fields["clearance"]


class TitleForm(forms.ModelForm):
    class Meta:
        model = Pack
        fields = ["title"]


class NoteForm(forms.Form):
    title = forms.CharField(label="Heading", max_length=120, initial="Analyst's note")
    text = forms.CharField(
        max_length=10_000, widget=forms.Textarea({"rows": 5}), help_text='Start a line with "- " for a list.'
    )
    repeats = forms.BooleanField(label="Repeat it in next week's pack", required=False)


def offers(pack: Pack, user: User) -> dict[str, dict[str, str]]:
    """What may be added, in groups, by the value that `section` takes."""
    present = {section["kind"] for section in pack.plan}
    groups = {
        "Saved views": {f"view:{saved.id}": saved.name for saved in _views(user)},
        "Study results": {f"study:{run.id}": run.title for run in _studies(user)[:RECENT_STUDIES]},
        "Standard sections": {kind: title for kind, title in plans.STANDARD.items() if kind not in present},
    }
    return {group: choices for group, choices in groups.items() if choices}


def section(offer: str, pack: Pack, user: User) -> plans.Section | None:
    kind, _, number = offer.partition(":")
    chosen = {"id": int(number) if re.fullmatch("[0-9]{1,9}", number) else 0}
    if kind == "view" and (saved := _views(user).filter(**chosen).first()):
        return plans.view(saved)
    if kind == "study" and (run := _studies(user).filter(**chosen).first()):
        about = _categories(run, pack)
        return plans.study(run, declared.named(run.parameters["study"]).title + f": {about}" * bool(about))
    return plans.standard(offer) if offer in plans.STANDARD else None


def _categories(run: Run, pack: Pack) -> str:
    """For its heading, which every reader of the pack sees; nothing if one of them is a code that they may not."""
    names = run.parameters["set"].get("category", ())
    try:
        Selection(category=tuple(names)).codesets(pack.clearance)
    except Refusal:
        return ""
    return " or ".join(names)


def _views(user: User) -> QuerySet[SavedView]:
    return SavedView.objects.open_to(user)


def _studies(user: User) -> QuerySet[Run]:
    return runner.open_to(user).filter(kind="study", status=Run.Status.DONE).defer("outputs")


class ScheduleForm(forms.Form):
    is_on = forms.BooleanField(label="Make the pack every week", required=False)
    day = forms.TypedChoiceField(choices=list(enumerate(calendar.day_name, 1)), coerce=int, initial=1)
    at = forms.TimeField(label="Time", initial=time(6), widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    stale_days = forms.IntegerField(
        label="Hold it if the data is older than (days)", min_value=1, max_value=366, initial=10
    )
    publish = forms.BooleanField(label="Publish it without waiting for an analyst", required=False, initial=True)
    addresses = forms.CharField(
        label="Mail a link to", required=False, max_length=20_000, widget=forms.Textarea({"rows": 3})
    )

    def clean_addresses(self) -> list[str]:
        addresses = list(dict.fromkeys(re.findall(r"[^\s,;]+", self.cleaned_data["addresses"])))
        if len(addresses) > MOST_ADDRESSES:
            raise forms.ValidationError(f"Give at most {MOST_ADDRESSES} addresses. Use a distribution list for more.")
        for address in addresses:
            try:
                validate_email(address)
            except forms.ValidationError:
                raise forms.ValidationError(f'"{address}" is not a mail address.') from None
        return addresses
