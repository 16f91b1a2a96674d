"""Officers' warnings about an address."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from dmap import rows
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.agency.models import Agency
from dmap.lookup.models import Caution
from dmap.lookup.sites import Site

USUAL_DAYS = 180
LONGEST_DAYS = 731


class CautionForm(forms.ModelForm):
    class Meta:
        model = Caution
        fields = ["text", "reason", "unit", "expires"]
        labels = {"unit": "Unit (optional)", "expires": "Last day"}
        help_texts = {
            "text": "Every user can read this. Leave out names, and anything from a restricted case.",
            "reason": "How you know, such as a case number or what you saw.",
            "expires": "At most two years ahead.",
        }
        widgets = {
            "text": forms.TextInput({"autofocus": True}),
            "reason": forms.Textarea({"rows": 3}),
            "expires": forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        }

    def __init__(self, data: Any, site: Site, today: date) -> None:
        super().__init__(data, initial={"unit": site.unit, "expires": today + timedelta(USUAL_DAYS)})
        self._today = today

    def clean_expires(self) -> date:
        expires = self.cleaned_data["expires"]
        if not 0 <= (expires - self._today).days <= LONGEST_DAYS:
            raise forms.ValidationError(f"Give a day from today to {self._today + timedelta(LONGEST_DAYS)}.")
        return expires


def at(site: Site, agency: Agency) -> tuple[list[Caution], list[Caution]]:
    """The current cautions of the building and its parcel, and those that are over, each newest first."""
    found = [rows.instance(Caution, values) for values in _at(key=site.key, parcels=list(site.parcels))]
    current = [caution for caution in found if not caution.ended and caution.expires >= agency.today]
    return current, [caution for caution in found if caution not in current]


@rows.compiled
def _at() -> QuerySet[Caution]:
    return Caution.objects.filter(Q(key=rows.slot("key")) | Q(parcel__in=rows.slots("parcels", "text"))).order_by("-id")


def keys_with_one(keys: list[str], agency: Agency) -> set[str]:
    return set(
        Caution.objects.filter(key__in=keys, ended=None, expires__gte=agency.today).values_list("key", flat=True)
    )


@transaction.atomic
def add(form: CautionForm, site: Site, actor: Actor) -> None:
    caution = form.instance
    caution.key, caution.address, caution.parcel = site.key, site.label, next(iter(site.parcels), "")
    caution.author = actor.name
    caution.save()
    audit.log(actor, "add caution", f"caution {caution.id}", text=f"{site.label}: {caution.text}")


@transaction.atomic
def end(caution: Caution, actor: Actor) -> None:
    if caution.author != actor.name and not (actor.user and actor.user.is_analyst):
        raise PermissionDenied
    if Caution.objects.filter(id=caution.id, ended=None).update(ended=timezone.now(), ended_by=actor.name):
        audit.log(actor, "end caution", f"caution {caution.id}", text=caution.address)
