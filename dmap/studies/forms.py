"""What the forms of all studies share: defaults, the parameters that a run keeps, and the look of the page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import groupby
from typing import Any

from django import forms
from django.http import QueryDict

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase.models import Area, Layer
from dmap.geobase.names import by_layer
from dmap.locations.models import PRECISIONS
from dmap.records import categories
from dmap.records.fields import Choices, Texts
from dmap.records.selection import NOUNS, Selection, SelectionForm

MAIN_FILTERS = ("records", "from", "to", "last")
OTHER_FILTERS = ("area", "hours", "weekdays", "disposition", "where", "source", "initiator", "match")
_SAID = {
    "category": ("Categories", "None ticked means all."),
    "last": ("Or the last", "Such as 28d, 12w, 1y or ytd."),
    "area": ("Only in these areas", "Hold Ctrl to choose several, or to clear one."),
    "hours": ("Starting in these hours", "Such as 22-2. A window counts by its start alone."),
    "weekdays": ("Starting on these days", "Such as Fri-Sun."),
    "disposition": ("Dispositions", "One to a line."),
    "where": ("Kept columns", "COLUMN:VALUE, one to a line."),
    "source": ("Sources", ""),
    "initiator": ("Initiated by", ""),
    "match": ("Located as", ""),
    "within": ("Drawn shape", ""),
}


@contextmanager
def as_invalid() -> Iterator[None]:
    """A refusal within it becomes the form's error, and so is shown beside what was typed."""
    try:
        yield
    except Refusal as refusal:
        raise forms.ValidationError(str(refusal)) from None


class Words(forms.TextInput):
    """One box for a field that takes a comma list, or its key repeated."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return ",".join(data.getlist(name))


class Lines(forms.Textarea):
    """One value to a line."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [line for text in data.getlist(name) for line in text.splitlines()]

    def format_value(self, value: Any) -> str:
        return "\n".join(value or ())


class Choice(forms.ChoiceField):
    """One of a few words, in any case. The first is the default."""

    def __init__(self, choices: Mapping[str, str], **options: Any) -> None:
        refusal = f'"%(value)s" is not one of: {", ".join(choices)}.'
        defaults: dict[str, Any] = {"initial": next(iter(choices)), "error_messages": {"invalid_choice": refusal}}
        super().__init__(choices=list(choices.items()), **defaults | options)

    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower()


class Ticks(Choices):
    """Any of a few words."""

    def __init__(self, allowed: Sequence[str], label: str) -> None:
        super().__init__(allowed)
        self.label = label
        self.widget = forms.CheckboxSelectMultiple(choices=[(word, word.capitalize()) for word in allowed])  # type: ignore[assignment]


class Length(forms.CharField):
    """Metres, from a length with its unit; None if it is blank."""

    def __init__(self, least_m: float = 1, most_m: float = 50_000, **options: Any) -> None:
        super().__init__(required=False, **options)
        self.least_m, self.most_m = least_m, most_m

    def clean(self, value: Any) -> float | None:
        if not (text := super().clean(value)):
            return None
        with as_invalid():
            metres = projection.parse_length(text)
        if not self.least_m <= metres <= self.most_m:
            raise forms.ValidationError(f"Give a length from {self.least_m:,g} m to {self.most_m / 1000:g} km.")
        return metres


class AreaLayer(forms.Field):
    """An area layer by name: by default the first, and None while there are none."""

    widget = forms.Select

    def __init__(self, label: str = "Areas", **options: Any) -> None:
        super().__init__(required=False, label=label, **options)

    def to_python(self, value: Any) -> Layer | None:
        with as_invalid():
            return Layer.of_areas(value) if value else Layer.objects.filter(kind="areas").first()


class StudyForm(SelectionForm):
    """Reads a URL, a posted page and `--set` alike. A field's `initial` is its default wherever it is not given."""

    page = "studies/form.html"
    is_blank = False  # it has yet to be filled in, and needs to be
    reads_records = True  # otherwise its Selection means nothing, and no coverage is reported
    advanced: tuple[str, ...] = ()  # the study's own fields that the page folds away
    seed = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1, help_text="Repeats random draws.")

    def __init__(self, query: QueryDict, *, clearance: Clearance) -> None:
        query = query.copy()
        super().__init__(query, clearance=clearance, label_suffix="")
        for name, field in self.fields.items():
            is_given = name in query if isinstance(field, Texts) else query.get(name)
            if field.initial is not None and not is_given:
                query.setlist(name, _texts(field.initial))
        for name, (label, hint) in _SAID.items():
            self.fields[name].label, self.fields[name].help_text = label, hint
        for name in ("hours", "weekdays"):
            self.fields[name].widget = Words()
        for name in ("disposition", "where"):
            self.fields[name].widget = Lines({"rows": 2})

    @classmethod
    def own_keys(cls) -> list[str]:
        """Those beside the Selection's."""
        return [name for name in cls.base_fields if name not in SelectionForm.base_fields]

    @classmethod
    def take_uploads(cls, query: QueryDict, files: Mapping[str, Any]) -> None:
        """Keep the files that a page sent, and name them in the query."""

    @classmethod
    def take_paths(cls, query: QueryDict) -> None:
        """The same for files that a command names. The site never calls this."""

    @classmethod
    def take_again(cls, query: QueryDict, clearance: Clearance) -> None:
        """Take out of an earlier run's settings whatever has since been removed, or this clearance may not see."""

    def resolved(self) -> dict[str, list[str]]:
        """What a valid form was given, with its defaults spelt out, so that the run can be repeated."""
        given = {name: [text for text in texts if text.strip()] for name, texts in self.data.lists()}  # type: ignore[attr-defined]
        given["records"] = [self.cleaned_data["records"]]
        given |= {name: [value.name] for name, value in self.cleaned_data.items() if isinstance(value, Layer)}
        given |= {name: [str(value)] for name, value in self.cleaned_data.items() if isinstance(value, date)}
        return {name: given[name] for name in self.fields if given.get(name)}

    def describe(self) -> str:
        """For the run's title."""
        return self.selection().describe()

    def keep(self, actor: Actor) -> None:
        """Store what outlasts the run, just before one that a person asked for starts."""

    def sections(self) -> dict[str, Any]:
        """The fields as the page groups them. Only a page needs their lists of choices, so those are read here."""
        if "records" not in self.errors and not self.data.get("records"):
            self.data["records"] = self.cleaned_data["records"]  # type: ignore[index]
        self._offer_choices()
        folded = [*self.advanced, "seed"]
        groups = {
            "main": MAIN_FILTERS,
            "filters": OTHER_FILTERS,
            "own": [name for name in self.own_keys() if name not in folded],
            "advanced": folded,
        }
        sections: dict[str, Any] = {group: [self[name] for name in names] for group, names in groups.items()}
        # Nothing that changes the result may hide in a closed fold.
        return sections | {f"{group}_are_set": any(map(_is_set, sections[group])) for group in ("filters", "advanced")}

    def _offer_choices(self) -> None:
        groups, names = categories.choices(self.clearance)
        seen = {kind: Selection(kind).sources_seen(self.clearance) for kind in NOUNS}
        stored = {kind: noun for kind, noun in NOUNS.items() if seen[kind]}
        sources = sorted({source.name for of_kind in seen.values() for source in of_kind})
        self._offer("records", {kind: noun.capitalize() for kind, noun in stored.items()}, forms.Select)
        self._offer("category", {group: f"All {group}" for group in groups} | _as_they_are(names))
        self._offer("source", _as_they_are(sources))
        self._offer("initiator", {word: word.capitalize() for word in self.fields["initiator"].allowed})  # type: ignore[attr-defined]
        self._offer("match", PRECISIONS)
        areas = Area.objects.order_by("layer__name", "name").values_list("layer__name", "name")
        named = by_layer()
        labels = {f"{layer}:{id_}": named.get(layer.casefold(), {}).get(id_, f"{layer} {id_}") for layer, id_ in areas}
        self._offer("area", labels, forms.SelectMultiple)
        for name, field in self.fields.items():
            if isinstance(field, AreaLayer):
                layers = _as_they_are(layer for layer, _ in groupby(areas, lambda area: area[0]))
                self._offer(name, layers or {"": "No area layer is loaded"}, forms.Select)

    def _offer(self, name: str, choices: Mapping[str, str], widget: Any = forms.CheckboxSelectMultiple) -> None:
        """What was given stays chosen even if it is not on the list, as a source code is not."""
        given = {text.casefold(): text for text in self.data.getlist(name) if text}  # type: ignore[attr-defined]
        listed = [(given.pop(value.casefold(), value), label) for value, label in choices.items()]
        self.fields[name].widget = widget(choices=[*_as_they_are(given.values()).items(), *listed])


def _as_they_are(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}


def _texts(value: object) -> list[str]:
    return [str(one) for one in (value if isinstance(value, list | tuple) else [value]) if one not in (None, "")]


def _is_set(field: forms.BoundField) -> bool:
    return bool(field.errors) or _texts(field.value() or None) != _texts(field.field.initial)


def as_query(parameters: Mapping[str, list[str]]) -> QueryDict:
    query = QueryDict(mutable=True)
    for name, texts in parameters.items():
        query.setlist(name, texts)
    return query
