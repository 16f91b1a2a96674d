"""The form that records an operation and recalls it. Its target and dates are the Selection's area and dates."""

from dataclasses import replace
from datetime import date
from typing import Any

import shapely
from django import forms
from django.db import IntegrityError, transaction
from django.http import QueryDict
from shapely.geometry.base import BaseGeometry

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase import grid
from dmap.records import cells, drawn, fields
from dmap.records.selection import Selection
from dmap.studies.declared.displacement.controls import MOST_SUGGESTED, SUGGESTED
from dmap.studies.forms import Choice, Length, StudyForm
from dmap.studies.models import Operation

LONGEST_WKT = 20_000
_UNKEPT = ("operation", "replace", "recall", "seed")
_TOGETHER = (("area", "within"), ("control", "control_within"), ("from", "last"))  # one given overrides the others too


class Form(StudyForm):
    page = "studies/operation.html"

    operation = forms.CharField(
        required=False, max_length=100, label="Name", help_text="Give one to keep the operation."
    )
    replace = Choice({"no": "No", "yes": "Yes"}, label="Change the recorded operation")
    # "no" once the recorded settings have been filled in, so that a filter that is then cleared stays cleared.
    recall = Choice({"yes": "Yes", "no": "No"}, widget=forms.HiddenInput)
    buffer = Length(0, 5000, label="Buffer width", help_text="Where crime might move to. Blank: 1320ft, or 400m.")
    control = fields.Texts(label="Control area", help_text="None chosen: the rest of the jurisdiction.")
    control_within = forms.CharField(required=False, max_length=LONGEST_WKT, widget=forms.HiddenInput)
    before_from = fields.Day(label="Compare with, from", help_text="Blank: as many days, just before.")
    before_to = fields.Day(label="Compare with, to")

    def __init__(self, query: QueryDict, *, clearance: Clearance) -> None:
        query = query.copy()
        self.recorded = Operation.named(query.get("operation", ""), clearance)
        if self.recorded and query.get("recall") != "no":
            overridden = {key for keys in _TOGETHER if query.keys() & keys for key in keys} | query.keys()
            for key, texts in _settings(self.recorded).items():
                if key not in overridden:
                    query.setlist(key, texts)
        self.is_blank = not query.keys() & {"operation", "recall"}  # the page does not yet say what is missing
        query["recall"] = "no"
        super().__init__(query, clearance=clearance)
        self.fields["from"].label, self.fields["to"].label = "First day", "Last day"
        self.fields["to"].help_text = "Blank: it is still running."
        self.fields["area"].label = "Target area"

    @classmethod
    def take_again(cls, query: QueryDict, clearance: Clearance) -> None:
        if not Operation.named(query.get("operation", ""), clearance):
            query.pop("operation", None)

    def selection(self) -> Selection:
        return cells.of_citizens(super().selection())[0]

    def describe(self) -> str:
        return ". ".join(filter(None, (self.cleaned_data["operation"], super().describe())))

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        given, chosen = self.cleaned_data, self.selection()
        if (target := chosen.shape()) is None or not chosen.first:
            raise forms.ValidationError(self._what_is_missing())
        if not target.area:
            raise forms.ValidationError("The area and the drawn shape do not overlap. Give one or the other.")
        if chosen.first < date(1900, 1, 1):
            self.add_error("from", "Give a date since 1900.")
        low, high = given["before_from"], given["before_to"]
        if any(day and day >= chosen.first for day in (low, high)) or (low and high and low > high):
            self.add_error("before_from", "The period to compare with must run forwards, and end before the first day.")
        self._check_control()
        is_other = self.recorded and not (
            self.recorded.settings["from"] == [str(chosen.first)] and _is_same(self.recorded, target)
        )
        if is_other and given["replace"] != "yes":
            said = "An operation of this name is recorded with another area or first day."
            self.add_error("operation", f"{said} Give another name, or set replace to yes to change the recorded one.")

    def _what_is_missing(self) -> str:
        needed = "Give the operation's first day, and choose or draw its target (keys: from, and area or within)."
        if self.recorded or not self.cleaned_data["operation"]:
            return needed
        names = ", ".join(one.name for one in Operation.visible_to(self.clearance)[:20]) or "none yet"
        return f'No operation is named "{self.cleaned_data["operation"]}". {needed} Those recorded are: {names}.'

    def _check_control(self) -> None:
        named, shape = self.cleaned_data["control"], self.cleaned_data["control_within"]
        try:
            if not SUGGESTED.keys() & named:
                Selection(area=named, within=shape).shape()
            elif len(named) > 1 or shape:
                raise Refusal(f"A suggested area, suggested:1 to suggested:{MOST_SUGGESTED}, is given alone.")
        except Refusal as refusal:
            self.add_error("control", str(refusal))

    def keep(self, actor: Actor) -> None:
        name, chosen = self.cleaned_data["operation"], self.selection()
        if not name or (self.recorded and self.cleaned_data["replace"] != "yes"):
            return
        operation = self.recorded or Operation()
        operation.name, operation.who, operation.summary = name, actor.name, chosen.describe()
        operation.settings = {key: texts for key, texts in self.resolved().items() if key not in _UNKEPT}
        operation.shape = _wkt(chosen.shape())
        operation.sees_restricted, operation.sees_persons = self.clearance.restricted, self.clearance.persons
        try:
            with transaction.atomic():
                operation.save()
                audit.log(actor, "record operation", f"operation {operation.id}", text=name)
        except IntegrityError:
            raise Refusal(f'An operation named "{name}" is already recorded. Give another name.') from None

    def resolved(self) -> dict[str, list[str]]:
        """Running it again never changes the record unasked."""
        return {key: texts for key, texts in super().resolved().items() if key != "replace"}

    def sections(self) -> dict[str, Any]:
        sections = super().sections()
        areas = dict(self.fields["area"].widget.choices)
        self._offer(
            "control", {key: f"Suggested area {n}" for key, n in SUGGESTED.items()} | areas, forms.SelectMultiple
        )
        filters = [field for field in sections["filters"] if field.name != "area"]
        return sections | {
            "filters": filters,
            "filters_are_set": any(field.value() for field in filters),
            "operations": Operation.visible_to(self.clearance),
            "outlines": {key: self._outline(key) for key in ("within", "control_within")},
        }

    def _outline(self, key: str) -> dict | None:
        try:
            return drawn.shape(self.data[key]).__geo_interface__ if self.data.get(key) else None
        except Refusal:
            return None


def _settings(operation: Operation) -> dict[str, list[str]]:
    """If its areas have since been redrawn or removed, its own outline takes their place."""
    settings = operation.settings
    chosen = Selection(area=tuple(settings.get("area", ())))
    try:
        shape = replace(chosen, within="".join(settings.get("within", ()))).shape()
    except Refusal:
        shape = None
    return settings if _is_same(operation, shape) else settings | {"area": [], "within": [operation.shape]}


def _is_same(operation: Operation, shape: BaseGeometry | None) -> bool:
    return shape is not None and operation.shape == _wkt(shape)


def _wkt(shape: Any) -> str:
    """To about 10 cm, or as much coarser as it takes to fit a form's field. Doing it twice changes nothing."""
    shape, tolerance = grid.polygons(shapely.set_precision(grid.polygons(shape), 1e-6)), 1e-6
    while len(text := shapely.to_wkt(shape.normalize(), 6)) > LONGEST_WKT:
        parts = shapely.get_parts(shape.simplify(tolerance := 2 * tolerance, preserve_topology=False))
        shape = grid.polygons(shapely.set_precision(shapely.MultiPolygon(list(parts)), 1e-6))
    return text
