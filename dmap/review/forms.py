from typing import Any

from django import forms

from dmap.imports.reading import FIELDS
from dmap.locations.store import LONGEST_TEXT
from dmap.outputs import files
from dmap.review.tables import KIND

LONGEST_NAME = 120


class TextForm(forms.Form):
    text = forms.CharField(max_length=2 * LONGEST_TEXT)  # upper case can be longer


class RulingForm(TextForm):
    """For an alias, `text` is the street as written."""

    NEEDS = {
        "accept": ("target", "lon", "lat"),
        "pin": ("lon", "lat"),
        "place": ("target", "lon", "lat"),
        "alias": ("target",),
        "town": (),
        "not_a_place": (),
    }
    kind = forms.ChoiceField(choices=[(kind, kind) for kind in NEEDS])
    target = forms.CharField(max_length=LONGEST_TEXT, required=False)
    lon = forms.FloatField(min_value=-180, max_value=180, required=False)
    lat = forms.FloatField(min_value=-90, max_value=90, required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for name in self.NEEDS.get(data.get("kind"), ()):
            self.fields[name].required = True


class PileForm(forms.Form):
    key = forms.CharField(required=False, max_length=2 * LONGEST_TEXT, strip=False)
    address = forms.CharField(required=False, max_length=LONGEST_TEXT)
    unmark = forms.BooleanField(required=False)


class ChoicesForm(forms.Form):
    town = forms.CharField(
        label="Another name for this town",
        required=False,
        max_length=LONGEST_NAME,
        help_text="Only if the file's addresses end in a name that your records do not use.",
    )
    ending = forms.ChoiceField(label="Format of the result", choices=[(one, one) for one in files.WRITERS])


class UploadForm(ChoicesForm):
    file = forms.FileField(help_text="CSV, Excel or a GIS table, compressed or not.")
    field_order = ["file", "ending"]


class AgainForm(ChoicesForm):
    """For a file that is already uploaded: its sheet, or the column of each field."""

    def __init__(self, outputs: dict[str, Any], data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self._detected = outputs.get("columns", {})
        if "sheets" in outputs:
            self.fields["sheet"] = forms.ChoiceField(choices=[(name, name) for name in outputs["sheets"]])
        else:
            for field in FIELDS[KIND]:
                found = self._detected.get(field.name, [])
                choices = [("", "(none)"), *((name, name) for name in outputs["header"])]
                if len(found) > 1:
                    choices.append((" + ".join(found), " + ".join(found)))
                self.fields[field.name] = forms.ChoiceField(
                    label=field.label, choices=choices, required=False, initial=" + ".join(found)
                )
        self.order_fields([name for name in self.fields if name not in ChoicesForm.base_fields])

    def columns(self) -> dict[str, list[str]]:
        chosen = {}
        for name in (field.name for field in FIELDS[KIND] if field.name in self.fields):
            value, found = self.cleaned_data[name], self._detected.get(name, [])
            chosen[name] = found if value == " + ".join(found) else [value] * bool(value)
        return chosen
