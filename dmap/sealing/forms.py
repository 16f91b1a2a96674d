from typing import Any

from django import forms

from dmap.errors import Refusal
from dmap.sealing import retention, subjects


class FindForm(forms.Form):
    of = forms.ChoiceField(label="Seal", choices=[("case", "A case"), ("person", "A person")])
    text = forms.CharField(
        label="Number or name",
        max_length=200,
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
        help_text="A case number or a report's id; or a person's name or id.",
    )
    born = forms.DateField(
        label="Birth date", required=False, widget=forms.DateInput(attrs={"type": "date"}), help_text="For a person."
    )

    def found(self) -> list[subjects.Subject]:
        given = self.cleaned_data
        if given["of"] == "case":
            return subjects.find_cases(given["text"])
        return subjects.find_persons(given["text"], given["born"])


class OrderForm(forms.Form):
    reference = forms.CharField(
        label="The order's reference",
        max_length=120,
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
        help_text="Every admin sees it in the list of seals, so it must name no one.",
    )
    confirmed = forms.BooleanField(label="I have checked the list above, and know that this cannot be undone")


class PeriodsForm(forms.Form):
    """Its cleaned data is each `Period.length`."""

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, initial={what: retention.said(one) for what, one in retention.lengths().items()})
        for what, (label, hint) in retention.KEPT.items():
            self.fields[what] = forms.CharField(label=label, help_text=hint, required=False, max_length=20)

    def clean(self) -> None:
        for what, text in list(self.cleaned_data.items()):
            try:
                self.cleaned_data[what] = retention.parse(what, text)
            except Refusal as refusal:
                self.add_error(what, str(refusal))
