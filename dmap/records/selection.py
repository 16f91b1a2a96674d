"""The one way to say which records are meant. It is read from a URL, `--set` or the API by one form."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import shapely
from django import forms
from django.db.models import Func, Lookup, Q, QuerySet, TextField, Value
from django.db.models.lookups import IExact
from django.http import QueryDict
from shapely.geometry.base import BaseGeometry

from dmap import commands, phrases
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.geobase.models import Area, Layer
from dmap.locations.models import PRECISIONS, Location, Membership
from dmap.records import categories, drawn, fields, frames, seen
from dmap.records.models import Category, Code, CodeSet, Record, Records, Source

NOUNS = {"calls": "calls", "incidents": "incidents", "arrests": "arrests", "supplements": "supplemental reports"}


@dataclass(frozen=True)
class Selection:
    """Values within one field are alternatives; every field must hold. An empty field means all."""

    records: str = "incidents"
    category: tuple[str, ...] = ()  # categories, groups or source codes
    first: date | None = None
    last: date | None = None  # included
    hours: tuple[int, ...] = ()
    weekdays: tuple[int, ...] = ()  # 1 is Monday
    area: tuple[str, ...] = ()  # LAYER:NAME
    within: str = ""  # a polygon in WKT, or such as "500ft of POINT(-87.9 43.0)"; see `drawn`
    source: tuple[str, ...] = ()
    disposition: tuple[str, ...] = ()
    initiator: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    where: tuple[str, ...] = ()  # COLUMN:VALUE, on a kept column

    @classmethod
    def parse(cls, query: QueryDict, clearance: Clearance) -> "Selection":
        """The selection in a query that may hold other keys too."""
        return SelectionForm.read(query, clearance)

    def query(self) -> QueryDict:
        """As it lives in a URL."""
        query = QueryDict(mutable=True)
        values = vars(self) | {"weekdays": tuple(fields.WEEKDAYS[day - 1] for day in self.weekdays)}
        for name, value in values.items():
            if value:
                listed = value if isinstance(value, tuple) else [value]
                query.setlist({"first": "from", "last": "to"}.get(name, name), [str(item) for item in listed])
        return query

    def visible_to(self, clearance: Clearance) -> Records:
        return Record.objects.visible_to(clearance).filter(*self._conditions(clearance))

    def sources(self) -> QuerySet[Source]:
        """Those that hold, or are named as holding, records of this kind."""
        sources = Source.objects.filter(coverage__kind=self.records).distinct()
        return sources.filter(_any(Q(name__iexact=name) for name in self.source))

    def sources_now(self) -> list[Source]:
        return frames.kept_here(("sources", self.records, self.source), lambda: list(self.sources()))

    def sources_seen(self, clearance: Clearance) -> list[Source]:
        """Those of its sources whose name and columns may be shown."""
        return seen.sources(self.sources_now(), self.records, clearance)

    def describe(self) -> str:
        """A title for people, such as "Incidents: Burglary, 1 Jan 2024 to 31 Mar 2024"."""
        first, last = (day and phrases.day(day) for day in (self.first, self.last))
        parts = [
            " or ".join(self.category),
            f"{first} to {last}" if first and last else f"from {first}" if first else last and f"to {last}",
            " or ".join(f"{start:02}:00 to {end + 1:02}:00" for start, end in fields.runs(self.hours, range(24))),
            " or ".join(
                " to ".join(fields.WEEKDAYS[day - 1] for day in dict.fromkeys(run))
                for run in fields.runs(self.weekdays, range(1, 8))
            ),
            " or ".join(map(area_said, self.area)),
            self.within and drawn.said(self.within),
            *(" or ".join(values) for values in (self.source, self.disposition, self.where)),
            self.initiator and " or ".join(self.initiator) + "-initiated",
            self.match and "matched as " + " or ".join(self.match),
        ]
        said = ", ".join(str(part) for part in parts if part)
        return NOUNS[self.records].capitalize() + (f": {said}" if said else "")

    def codesets(self, clearance: Clearance) -> list[int] | None:
        """The ids of the sets of codes that its categories and initiators allow; None if it names neither."""
        asked = ("codesets", self.category, self.initiator, clearance)
        return frames.kept_here(asked, lambda: self._codesets(clearance))

    def _codesets(self, clearance: Clearance) -> list[int] | None:
        allowed = Q()
        if self.category:
            codes = [code for name in self.category for code in categories.codes_named(name, clearance)]
            allowed &= Q(codes__overlap=codes)
        if self.initiator:
            codes = list(Code.objects.filter(initiator__in=self.initiator).values_list("id", flat=True))
            allowed &= Q(codes__0__in=[0, *codes]) | (Q(codes=[]) if Code.Initiator.CITIZEN in self.initiator else Q())
        return list(CodeSet.objects.filter(allowed).values_list("id", flat=True)) if allowed else None

    def locations(self) -> list[QuerySet[Any, Any]]:
        """For each of its filters on place, the ids of the locations that pass it."""
        passing: list[QuerySet[Any, Any]] = []
        if self.area:
            passing.append(Membership.objects.filter(area__in=self.areas()).values_list("location"))
        if self.within:
            passing.append(Location.objects.filter(point__intersects=fields.polygon(self.within)).values_list("id"))
        if self.match:
            passing.append(Location.objects.filter(precision__in=self.match).values_list("id"))
        return passing

    def areas(self) -> list[int]:
        return frames.kept_here(("areas", self.area), lambda: [_area(text).id for text in self.area])

    def shape(self) -> BaseGeometry | None:
        """The ground that its areas and its drawn shape leave, in longitude and latitude; None if it has neither."""
        limits = [drawn.shape(self.within)] if self.within else []
        if self.area:
            limits.append(shapely.union_all(shapes.of(shapes.read(Area.objects.filter(id__in=self.areas())))))
        return shapely.intersection_all(limits) if limits else None

    def _conditions(self, clearance: Clearance) -> Iterable[Q]:
        yield Q(kind=self.records)
        if (codesets := self.codesets(clearance)) is not None:
            yield Q(codeset__in=codesets)
        if self.first:
            yield Q(local_date__gte=self.first)
        if self.last:
            yield Q(local_date__lte=self.last)
        if self.hours:
            yield Q(local_hour__in=self.hours)
        if self.weekdays:
            yield Q(local_date__iso_week_day__in=self.weekdays) & ~Q(precision=Record.Precision.MONTH)
        yield from (Q(location__in=passing) for passing in self.locations())
        if self.source:
            yield _among("source", self.sources())
        if self.disposition:
            yield _any(Q(disposition__iexact=text) for text in self.disposition)
        pairs = [text.partition(":")[::2] for text in self.where]
        for column in {column for column, _ in pairs}:
            yield _any(_kept(column, value) for name, value in pairs if name == column)


def area_said(text: str) -> str:
    """Such as "beats 12"; but "District 1" alone, since that name says what kind of area it is."""
    layer, _, name = text.partition(":")
    kind = name.strip().partition(" ")[0].casefold()
    return name.strip() if len(kind) > 3 and kind.isalpha() and kind in layer.casefold() else f"{layer} {name}"


def withheld_notes(category: Iterable[str], clearance: Clearance) -> list[str]:
    """A sentence if a restricted category is asked for without the clearance, since its count would pass for zero.

    It goes by the names alone, and so says nothing of the records.
    """
    asked = {part.strip().lower() for text in category for part in (text, *text.split(","))}
    if clearance.restricted or not asked:
        return []
    restricted = Category.objects.filter(groups__contains=["restricted"]).values_list("name", flat=True)
    names = sorted(name for name in ("restricted", *restricted) if name.lower() in asked)
    return [f"Restricted records are left out, so this is not a count of: {', '.join(names)}."] * bool(names)


def _kept(column: str, value: str) -> Lookup:
    return IExact(Func("extra", Value(column), function="jsonb_extract_path_text", output_field=TextField()), value)


def _any(conditions: Iterable[Q | Lookup]) -> Q:
    return Q(*conditions, _connector=Q.OR)


def _among(field: str, rows: QuerySet[Any]) -> Q:
    """By id, so that the planner can tell how many records that is."""
    return Q(**{f"{field}__in": list(rows.values_list("id", flat=True))})


def _area(text: str) -> Area:
    layer_name, colon, name = text.partition(":")
    if not colon:
        raise Refusal(f'"{text}" does not name an area. Write it as LAYER:NAME, such as beats:12.')
    layer = Layer.of_areas(layer_name)
    areas = Area.objects.filter(layer=layer).only("id")
    area = areas.filter(name=name.strip()).first() or areas.filter(name__iexact=name.strip()).first()
    if area is None:
        some = ", ".join(areas.order_by("name").values_list("name", flat=True)[:12])
        raise Refusal(f'The layer {layer.name} has no area named "{name}". Its names begin: {some}.')
    return area


class SelectionForm(forms.Form):
    """Extend it to add an analysis's own parameters."""

    records = forms.ChoiceField(choices=NOUNS, required=False)
    category = fields.Texts()
    last = fields.Last()
    hours = fields.Hours()
    weekdays = fields.Weekdays()
    area = fields.Texts()
    within = forms.CharField(required=False, max_length=20_000, widget=forms.HiddenInput)
    source = fields.Texts()
    disposition = fields.Texts()
    initiator = fields.Choices(Code.Initiator.values)
    match = fields.Choices(list(PRECISIONS))
    where = fields.Texts()

    def __init__(self, *args: Any, clearance: Clearance, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.clearance = clearance
        self.fields["from"] = fields.Day()  # not a name that a class attribute can have
        self.fields["to"] = fields.Day()

    @classmethod
    def read(cls, query: QueryDict, clearance: Clearance) -> Selection:
        """The selection in a query that may hold other keys too."""
        form = cls(QueryDict(mutable=True), clearance=clearance)
        for key in form.fields.keys() & query.keys():
            form.data.setlist(key, query.getlist(key))  # type: ignore[attr-defined]
        commands.checked(form)
        return form.selection()

    def clean_records(self) -> str:
        """Incidents, unless the agency has only calls."""
        stored = (kind for kind in ("incidents", "calls") if Selection(kind).sources_now())
        return self.cleaned_data["records"] or next(stored, "incidents")

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("last") and not self.errors.keys() & {"records", "source", "from", "to"}:
            self._resolve_dates()
        if self.errors:
            return
        chosen = self.selection()
        try:
            if chosen.first and chosen.last and chosen.first > chosen.last:
                raise Refusal(f"The period ends ({chosen.last}) before it begins ({chosen.first}).")
            _check_sources(chosen, self.clearance)
            list(chosen._conditions(self.clearance))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def _resolve_dates(self) -> None:
        """Real dates take the place of relative ones, in the form's data too, so that a run keeps what it covered."""
        given = self.cleaned_data
        if given["from"]:
            raise forms.ValidationError('Give "from" or "last", and not both.')
        if given["last"] != "all":
            sources = Selection(given["records"], source=given["source"]).sources_now()
            given["to"] = given["to"] or max(filter(None, (one.complete_through for one in sources)), default=None)
            given["from"] = given["to"] and fields.first_day(given["last"], given["to"])
        data = self.data.copy()  # type: ignore[attr-defined]
        del data["last"]
        for key in ("from", "to"):
            data[key] = str(given[key] or "")
        self.data = data

    def selection(self) -> Selection:
        values = self.cleaned_data | {"first": self.cleaned_data["from"], "last": self.cleaned_data["to"]}
        return Selection(**{name: values[name] for name in Selection.__dataclass_fields__})


def _check_sources(chosen: Selection, clearance: Clearance) -> None:
    if not chosen.source and not chosen.where:
        return
    sources = Selection(chosen.records).sources_seen(clearance)
    names = [source.name for source in sources]
    for name in chosen.source:
        if name.casefold() not in map(str.casefold, names):
            raise Refusal(f'No source of {chosen.records} is named "{name}". They are: {", ".join(names) or "none"}.')
    kept = sorted({column for source in sources for column in source.kept})
    for text in chosen.where:
        if ":" not in text or text.partition(":")[0] not in kept:
            raise Refusal(f'"{text}" is not COLUMN:VALUE for a kept column. Those are: {", ".join(kept) or "none"}.')
