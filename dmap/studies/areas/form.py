"""The part of a study's form that says which areas, variables and neighbours."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django import forms
from django.core.files import File
from django.db.models.functions import Lower
from django.http import QueryDict

from dmap import commands
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase import neighbours
from dmap.geobase.models import Attributes, Layer
from dmap.records.fields import Texts
from dmap.records.selection import Selection, SelectionForm
from dmap.studies.areas import ready, uploads
from dmap.studies.areas.variables import Catalogue
from dmap.studies.forms import AreaLayer, Choice, Length, StudyForm, as_invalid

FILES = ("table", "edges")
GEOMETRY = ("layer", "neighbours", "barrier", "snap", "radius")
MOST_VARIABLES = 30


class Variables(Texts):
    """A comma list, or the key repeated."""

    def to_python(self, value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for text in super().to_python(value) for name in commands.listed(text)))


class Upload(forms.CharField):
    """A file that `take_uploads` or `take_paths` has kept."""

    def clean(self, value: Any) -> uploads.Kept | None:
        with as_invalid():
            return uploads.named(key) if (key := super().clean(value)) else None


class AreaForm(StudyForm):
    """With a ready table, `area` names its column of ids (cleaned as `area_column`) and no records are read."""

    page = "studies/areas.html"
    advanced: tuple[str, ...] = ("neighbours", "barrier", "snap", "radius")
    column_keys: tuple[str, ...] = ()  # the study's own fields that name a column that a ready table must have
    optional_column_keys: tuple[str, ...] = ("exposure",)
    ready_only: tuple[str, ...] = ()  # those that the page shows only for a ready table
    needs_variables = False
    needs_edges = True
    takes_tables = True

    using = Choice({"layer": "An area layer", "table": "A ready table"}, widget=forms.HiddenInput)
    layer = AreaLayer()
    x = Variables(label="Variables")
    exposure = forms.CharField(required=False, label="Allow for each area's", help_text="Its size, or exposure.")
    neighbours = Choice({"rook": "Share a border (rook)", "queen": "Share a border or a corner (queen)"})
    barrier = forms.CharField(required=False, label="Not across", help_text="A context layer, such as rivers.")
    snap = Length(0.01, 100, label="Ignore gaps up to", help_text="Blank: 1m.")
    radius = Length(label="Or neighbours are within", help_text="Centre to centre, such as 2000ft.")
    table = Upload(required=False, label="Table", help_text="A row for each area, with a column of ids.")
    edges = Upload(required=False, label="Neighbours", help_text="A row for each pair, with ids in columns a and b.")

    def __init__(self, query: QueryDict, *, clearance: Clearance) -> None:
        query = query.copy()
        self.reads_records = not query.get("table") and query.get("using") != "table"
        self.is_blank = not any(query.getlist("x")) if self.reads_records else not query.get("table")
        if self.reads_records and not query.get("layer"):
            described = Attributes.objects.values(small=Lower("layer__name"))
            layers = Layer.objects.filter(kind="areas").alias(small=Lower("name")).filter(small__in=described)
            query.setlist("layer", [layer.name for layer in layers[:1]])
        super().__init__(query, clearance=clearance)

    @classmethod
    def take_uploads(cls, query: QueryDict, files: Mapping[str, Any]) -> None:
        for key in set(FILES) & {*query, *files}:
            upload: File | None = files.get(key)
            query[key] = str(uploads.keep_upload(upload)) if upload else next(filter(None, query.getlist(key)), "")

    @classmethod
    def take_paths(cls, query: QueryDict) -> None:
        for key in FILES:
            if query.get(key):
                path = Path(str(query[key])).expanduser()
                query[key] = str(uploads.keep(path, path.name))

    def clean(self) -> None:
        if self.reads_records:
            super().clean()
        if self.errors:
            return
        with as_invalid():
            self._check_layer() if self.reads_records else self._check_table()
        if len(self.cleaned_data["x"]) > MOST_VARIABLES:
            raise forms.ValidationError(f"That is too many variables. Choose at most {MOST_VARIABLES}.")
        if self.needs_variables and not self.cleaned_data["x"]:
            raise forms.ValidationError(
                "Choose at least one variable, under Areas and variables (key: x).", code="blank"
            )

    def _check_layer(self) -> None:
        values = self.cleaned_data
        if values["edges"]:
            raise Refusal("A file of edges goes with a ready table. Give the table too, or leave the edges out.")
        if not values["layer"]:
            raise Refusal("There is no area layer. Import one, such as tracts or beats, or give a ready table.")
        catalogue = Catalogue(values["layer"], self.clearance)
        for text in {*values["x"][:MOST_VARIABLES], values["exposure"], values.get("y", "")} - {"", "none"}:
            catalogue.parse(text)
        if values["barrier"]:
            neighbours.barrier_layer(values["barrier"])

    def _check_table(self) -> None:
        values, table = self.cleaned_data, self.cleaned_data["table"]
        if not table:
            raise forms.ValidationError("Choose the file that holds the table.", code="blank")
        for key in {*SelectionForm.base_fields, "from", "to", *GEOMETRY} - {"area", "records", "neighbours"}:
            if self.data.get(key):
                raise Refusal(f'"{key}" does not apply to a ready table, which is used as it is. Leave it out.')
        if self.needs_edges and not values["edges"]:
            raise Refusal("This study needs the areas' neighbours. Give edges: a file of pairs, in columns a and b.")
        ids = [*values["area"], *(name for name in table.columns() if name.lower() == "area")]
        lacking = [key for key in self.column_keys if not values[key]] + ["area"] * bool(values["edges"] and not ids)
        if lacking:
            raise Refusal(f"Choose a column for {' and '.join(lacking)}. They are: {', '.join(table.columns()[:40])}.")
        values["area_column"] = ready.column(table, ids[0]) if ids else ""
        for name in (*values["x"], *(values[key] for key in (*self.column_keys, *self.optional_column_keys))):
            if name not in ("", "none"):
                ready.column(table, name)

    def selection(self) -> Selection:
        return super().selection() if self.reads_records else Selection()

    def describe(self) -> str:
        if not self.reads_records:
            return f"The table {self.cleaned_data['table'].name}"
        return f"{super().describe()}, by {self.cleaned_data['layer'].name}"

    def resolved(self) -> dict[str, list[str]]:
        unused = ("using",) if self.reads_records else ("using", "records", *GEOMETRY)
        return {key: texts for key, texts in super().resolved().items() if key not in unused}

    def sections(self) -> dict[str, Any]:
        sections = super().sections()
        apart = {"using", "x", *FILES, *(self.ready_only if self.reads_records else GEOMETRY)}
        for group in ("own", "advanced"):
            sections[group] = [field for field in sections[group] if field.name not in apart]
        offered = self._offer_layer() if self.reads_records else self._offer_table()
        chosen = [name for text in self.data.getlist("x") for name in commands.listed(text)]  # type: ignore[attr-defined]
        listed = {text for labels in offered.values() for text in labels}
        groups = [
            (heading, [(commands.joined([text]), label, text in chosen) for text, label in labels.items()])
            for heading, labels in offered.items()
        ]
        return sections | {
            "variables": [(heading, ticks, any(tick[2] for tick in ticks)) for heading, ticks in groups],
            "has_codes": any(re.search(r"\d{3}_?\d", label) for label in offered.get("Attributes", {}).values()),
            "written": commands.joined(text for text in chosen if text not in listed),
            "files": [(self[key], self.cleaned_data.get(key)) for key in FILES],
        }

    def _offer_layer(self) -> dict[str, dict[str, str]]:
        barriers = {layer.name: layer.name for layer in Layer.objects.filter(kind="context")}
        self._offer("barrier", {"": "No barrier"} | barriers, forms.Select)
        if not (layer := self.cleaned_data.get("layer")):
            return {}
        catalogue = Catalogue(layer, self.clearance)
        sizes = {text: catalogue.parse(text).label for text in [*catalogue.sizes(), *catalogue.attributes]}
        self._offer("exposure", {"": "residents, if known", "none": "nothing"} | sizes, forms.Select)
        return catalogue.offered()

    def _offer_table(self) -> dict[str, dict[str, str]]:
        table = self.cleaned_data.get("table")
        columns = {name: name for name in (table.columns() if table else ())}
        for key in ("area", *self.column_keys, *self.optional_column_keys):
            self._offer(key, {"": ""} | columns, forms.Select)
        self["area"].label, self["area"].help_text = "Column of area ids", ""
        return {"Columns": columns} if columns else {}
