"""The forms of the upload and preview pages. They fill the same `Options` as the command's flags."""

from dataclasses import replace
from datetime import date
from typing import Any

from django import forms
from django.forms import BoundField

from dmap import commands
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.imports import loading
from dmap.imports.options import Options
from dmap.imports.reading import FIELDS, RECORD_KINDS, Layout
from dmap.records.fields import Day
from dmap.records.models import Batch, Source

KIND_LABELS = {
    "calls": "Calls for service",
    "incidents": "Incidents or offence reports",
    "arrests": "Arrests",
    "persons": "Persons in cases",
    "boundary": "The jurisdiction's boundary",
    "addresses": "Address points",
    "streets": "Streets",
    "parcels": "Parcel shapes",
    "properties": "The assessor's property file",
    "areas": "Areas: beats, districts, tracts",
    "attributes": "Figures by area, such as the census",
    "places": "Places: schools, bars, landmarks",
    "context": "Context: water, parks, railways",
}
JOINED = ("start", "end", "reported", "category", "address", "name", "values")  # fields that may take several columns


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class UploadForm(forms.Form):
    file = forms.Field(
        widget=SeveralFiles, help_text="As it came: CSV, Excel, GeoJSON, GeoPackage, or a zipped shapefile."
    )
    into = forms.ChoiceField(label="What it holds")
    name = forms.CharField(
        label="Name of a new source or layer",
        required=False,
        max_length=loading.LONGEST_NAME,
        help_text="Optional, such as “dispatch” or “beats”. For figures by area, the name of the area layer.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sources = {str(source.id): source for source in Source.objects.exclude(layout=None)}
        known = [(key, f"{source.name} ({source.kind})") for key, source in self.sources.items()]
        groups = [("More of a source that you have", known), ("Something new", list(KIND_LABELS.items()))]
        self.fields["into"].choices = [("", "Choose…"), *(group for group in groups if group[1])]  # type: ignore[attr-defined]

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("into") != "attributes" or self.cleaned_data.get("name"):
            return
        layers = list(Layer.objects.filter(kind="areas").values_list("name", flat=True))
        if not layers:
            self.add_error("into", "Import the areas first, and then their figures.")
        elif len(layers) > 1:
            self.add_error("name", f"Name the area layer that these figures describe: {', '.join(layers)}.")

    def destination(self) -> tuple[str, str, bool]:
        """The kind, the source's name, and whether that source was chosen as one that exists."""
        source = self.sources.get(self.cleaned_data["into"])
        return (
            (source.kind, source.name, True)
            if source
            else (self.cleaned_data["into"], self.cleaned_data["name"], False)
        )


class ReadingForm(forms.Form):
    """Shows how the file was read. Only what the admin changes is said to DMAP; the rest stays DMAP's to detect."""

    source_name = forms.CharField(label="Source or layer", max_length=loading.LONGEST_NAME)
    sheet = forms.ChoiceField(label="Sheet or layer in the file")
    crs = forms.CharField(label="Coordinate system", required=False, max_length=2000, help_text="Such as EPSG:2248.")
    date_order = forms.ChoiceField(
        label="Order of dates",
        required=False,
        choices=[("", "Detect"), ("mdy", "Month first"), ("dmy", "Day first"), ("ymd", "Year first")],
    )
    times = forms.ChoiceField(
        label="Times are",
        required=False,
        choices=[("", "As the file marks them"), ("local", "Local, whatever the file says"), ("utc", "UTC")],
    )
    where = forms.CharField(
        label="Only rows where",
        required=False,
        widget=forms.Textarea(attrs={"rows": 1}),
        help_text="COLUMN=VALUE,VALUE, one to a line.",
    )
    as_of = Day(
        label="Extracted on", help_text="Where files disagree the later prevails. By default, its last record's date."
    )
    replace_from = Day(
        label="Replace all records from", help_text="Those in this range that the file lacks are removed."
    )
    replace_to = Day(label="Replace them to")
    year = forms.IntegerField(required=False, min_value=1900, max_value=2200)
    population = forms.ChoiceField(label="Population column", required=False)
    missing = forms.CharField(label="Numbers that mean no data", required=False)
    labels = forms.CharField(
        label="Names to show for columns",
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="COLUMN=Name, one to a line.",
    )
    keep = forms.MultipleChoiceField(
        label="Other columns to keep, show and filter by", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, batch: Batch) -> None:
        self.batch, self.options = batch, Options(**batch.options)
        self.layout = Layout.from_json(batch.layout) if batch.layout else Layout(batch.kind, [])
        super().__init__(data, initial=self._initial())
        columns = [(name, name) for name in self.layout.header]
        sheets = (batch.report or {}).get("preview", {}).get("sheets", [])
        choices = {
            "sheet": [(name, name) for name in sheets],
            "population": [("", "Detect"), *columns],
            "keep": columns,
        }
        for name, listed in choices.items():
            self.fields[name].choices = listed  # type: ignore[attr-defined]
        self.fields["crs"].widget.attrs["list"] = "systems"
        wanted = {"source_name", *(["sheet"] if sheets else []), *(self._settings() if columns else [])}
        self.fields = {name: field for name, field in self.fields.items() if name in wanted}
        self.slots: dict[str, list[str]] = {}
        for field in FIELDS[batch.kind] if columns else ():
            taken = self.layout.columns.get(field.name, [])
            count = len(taken) + 1 if field.name in JOINED else max(len(taken), 1)
            self.slots[field.name] = [f"column-{field.name}-{number}" for number in range(count)]
            for number, slot in enumerate(self.slots[field.name]):
                label = field.label + (f" ({number + 1})" if number else "")
                self.fields[slot] = forms.ChoiceField(label=label, required=False, choices=[("", "None"), *columns])
                self.initial[slot] = taken[number] if number < len(taken) else ""

    def _settings(self) -> list[str]:
        kind = self.batch.kind
        if kind in RECORD_KINDS:
            return ["crs", "date_order", "times", "where", "as_of", "replace_from", "replace_to", "keep"]
        others = {"attributes": ["year", "population", "missing", "labels"], "persons": ["date_order", "as_of", "keep"]}
        return ["where", *others.get(kind, ["crs", "keep"])]

    def _initial(self) -> dict[str, Any]:
        layout, options = self.layout, self.options
        days = {name: getattr(options, name) for name in ("as_of", "replace_from", "replace_to")}
        return {
            **{name: day and date.fromisoformat(day) for name, day in days.items()},
            **{name: getattr(layout, name) for name in ("crs", "date_order", "times", "keep")},
            **{name: getattr(options, name) for name in ("year", "population")},
            "source_name": self.batch.source_name,
            "missing": ",".join(layout.missing),
            "labels": "\r\n".join(f"{column}={label}" for column, label in options.labels.items()),
            "where": "\r\n".join(f"{column}={commands.joined(values)}" for column, values in layout.where.items()),
        }

    def clean_labels(self) -> dict[str, Any]:
        try:
            pairs = commands.pairs("Each line", filter(str.strip, self.cleaned_data["labels"].splitlines()))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return pairs.dict()

    def clean(self) -> None:
        super().clean()
        first, last = self.cleaned_data.get("replace_from"), self.cleaned_data.get("replace_to")
        if bool(first) != bool(last) or (first and last and first > last):
            self.add_error("replace_to", "Give both ends of the range to replace, the earlier first.")

    @property
    def asked(self) -> set[str]:
        return {question.option for question in self.layout.questions}

    def groups(self) -> dict[str, list[BoundField]]:
        """The fields that DMAP asks about, the columns in use, those not in use, and the other settings."""
        field_of = {slot: field for field, slots in self.slots.items() for slot in slots}
        groups: dict[str, list[BoundField]] = {"asked": [], "used": [], "unused": [], "settings": []}
        for bound in self:
            if bound.name == "sheet" or field_of.get(bound.name, bound.name) in self.asked:
                groups["asked"].append(bound)
            elif bound.name in field_of:
                groups["used" if bound.initial else "unused"].append(bound)
            elif bound.name != "keep":
                groups["settings"].append(bound)
        return groups

    def chosen(self) -> Options:
        values, changed = self.cleaned_data, set(self.changed_data)
        columns = {
            field: list(dict.fromkeys(filter(None, (values[slot] for slot in slots))))
            for field, slots in self.slots.items()
            if field in self.asked or changed.intersection(slots)
        }
        said = {name: values[name] for name in (changed | self.asked) & values.keys() & vars(self.options).keys()}
        said |= {name: value.isoformat() for name, value in said.items() if isinstance(value, date)}
        if "where" in said:
            said["where"] = commands.lists("The filter", filter(str.strip, said["where"].splitlines()))
        if "missing" in said:
            said["missing"] = commands.listed(said["missing"])
        return replace(self.options, **said, columns=self.options.columns | columns)
