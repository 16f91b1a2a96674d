"""The settings of the two reports on an address. One form reads a page's and a command's alike."""

import re
from dataclasses import replace
from typing import Any

from django import forms

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.records import fields
from dmap.reports import subject
from dmap.reports.dossier import gathering
from dmap.reports.dossier import pages as dossier
from dmap.reports.school_zone import pages as school_zone
from dmap.reports.school_zone import survey
from dmap.reports.subject import Content
from dmap.studies.forms import as_invalid

USUAL_LIMIT = "1000ft"
SHORTEST_LIMIT_M, LONGEST_LIMIT_M = 10, 2000


class PlaceForm(forms.Form):
    """A report is made with no more clearance than it uses, so that more people may open it and less can leak."""

    name: str
    title: str
    purpose: str

    address = forms.CharField(required=False, max_length=600)
    key = forms.CharField(required=False, max_length=600, strip=False, widget=forms.HiddenInput)
    unit = forms.CharField(required=False, max_length=600, widget=forms.HiddenInput)

    def __init__(self, *args: Any, clearance: Clearance, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.held, self.agency = clearance, Agency.current()

    @property
    def clearance(self) -> Clearance:
        return Clearance()

    def actor(self, asking: Actor) -> Actor:
        return replace(asking, clearance=self.clearance)

    def clean(self) -> None:
        if self.errors:
            return
        values = self.cleaned_data
        if not values["address"] and not values["key"]:
            raise forms.ValidationError("Give the address.")
        with as_invalid():
            self.subject = subject.find(
                values["address"], values["key"], values["unit"].upper(), self.clearance, self.agency
            )
            self.settle()

    def settle(self) -> None:
        """Fill in the defaults that depend on the data."""

    def resolved(self) -> dict[str, str]:
        """The settings that make the same report again."""
        return {name: str(value) for name, value in self.cleaned_data.items() if value}

    def content(self) -> Content:
        raise NotImplementedError


class DossierForm(PlaceForm):
    name, title = "address", "Address dossier"
    purpose = "Each call and case at an address, beside similar places. Officers' own checks are shown apart."

    restricted = forms.ChoiceField(
        label="Restricted records",
        choices=[("no", "Leave them out"), ("yes", "Include them")],
        required=False,
        help_text="Such as sex offences and juvenile cases. A dossier often reaches the owner.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["from"] = fields.Day(
            help_text="If empty, early enough to take in the last 12 months of each kind of record."
        )
        self.fields["to"] = fields.Day()
        self.order_fields(["address", "from", "to"])
        if not self.held.restricted:
            del self.fields["restricted"]

    @property
    def clearance(self) -> Clearance:
        return Clearance(restricted=self.cleaned_data.get("restricted") == "yes")

    def resolved(self) -> dict[str, str]:
        """A run without the clearance has no such setting."""
        return {name: text for name, text in super().resolved().items() if (name, text) != ("restricted", "no")}

    def settle(self) -> None:
        values = self.cleaned_data
        values["from"], values["to"] = gathering.period(
            self.subject, values["from"], values["to"], self.clearance, self.agency
        )

    def content(self) -> Content:
        first, last = self.cleaned_data["from"], self.cleaned_data["to"]
        return dossier.content(gathering.Dossier(self.subject, first, last, self.clearance, self.agency))


class SchoolZoneForm(PlaceForm):
    name, title = "school-zone", "School-zone measurement"
    purpose = "The distance from an address to the property boundary of each school and playground near it."

    limit = forms.CharField(
        required=False, max_length=20, initial=USUAL_LIMIT, help_text="With its unit: 1000ft, 300m."
    )

    def clean_limit(self) -> str:
        text = self.cleaned_data["limit"] or USUAL_LIMIT
        text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
        with as_invalid():
            metres = projection.parse_length(text)
        if not SHORTEST_LIMIT_M <= metres <= LONGEST_LIMIT_M:
            least, most = (projection.show_length(end, self.agency) for end in (SHORTEST_LIMIT_M, LONGEST_LIMIT_M))
            raise forms.ValidationError(f"Give a limit from {least} to {most}.")
        return "".join(text.lower().split())

    def content(self) -> Content:
        text = self.cleaned_data["limit"]
        number = text.rstrip("ftmik")
        said = f"{float(number):,.10g} {text.removeprefix(number)}"
        return school_zone.content(
            survey.of(self.subject, projection.parse_length(text), self.agency), said, self.agency
        )


FORMS: dict[str, type[PlaceForm]] = {form.name: form for form in (DossierForm, SchoolZoneForm)}
