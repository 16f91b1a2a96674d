"""The variables that a layer offers, and the words that name them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from django.db.models import Func, TextField
from django.http import QueryDict

from analysis import transforms
from dmap import commands
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.geobase.models import Attributes, Layer, Parcel, Place, Property
from dmap.phrases import some
from dmap.records import categories
from dmap.records.selection import NOUNS, Selection, SelectionForm

Kind = Literal["attribute", "population", "surface", "places", "parcels", "land_use", "records", "log", "lag", "ratio"]
MOST_LISTED = 40  # of land uses, and of the categories in a layer of places
MOST_DEPTH = 3


@dataclass(frozen=True)
class Variable:
    kind: Kind
    label: str
    name: str = ""  # of the attribute, the layer of places, the land use or the transform
    year: int | None = None  # of an attribute; none is the nearest to the period
    only: str = ""  # of places: "nuisance", or a category
    selection: Selection | None = None
    parts: tuple["Variable", ...] = ()

    @property
    def is_count(self) -> bool:
        return self.parts[0].is_count if self.kind == "lag" else self.kind in ("places", "parcels", "records")


class Catalogue:
    def __init__(self, layer: Layer, clearance: Clearance) -> None:
        self.layer, self.clearance = layer, clearance
        self.tables = Attributes.objects.filter(layer__name__iexact=layer.name)

    @cached_property
    def attributes(self) -> dict[str, list[int]]:
        """The years of each column."""
        keys = Func("values", function="jsonb_object_keys", output_field=TextField())
        years: dict[str, list[int]] = {}
        for name, year in self.tables.annotate(key=keys).values_list("key", "year").distinct().order_by("key", "year"):
            years.setdefault(name, []).extend([year] if year else [])
        return years

    @cached_property
    def has_population(self) -> bool:
        return self.tables.filter(population__isnull=False).exists()

    @cached_property
    def places(self) -> list[str]:
        return list(Layer.objects.filter(kind="places").values_list("name", flat=True))

    @cached_property
    def land_uses(self) -> list[str]:
        uses = Property.objects.exclude(land_use=None).values_list("land_use", flat=True)
        return [*map(str, uses.distinct().order_by("land_use"))]

    def categories_of(self, places: str) -> list[str]:
        stored = Place.objects.filter(layer__name=places, category__isnull=False)
        return [*map(str, stored.values_list("category", flat=True).distinct().order_by("category"))]

    def has_nuisances(self, places: str) -> bool:
        return Place.objects.filter(layer__name=places, nuisance=True).exists()

    def sizes(self) -> list[str]:
        """What counts may be set against, apart from attributes."""
        has_parcels = Parcel.objects.exists() or Property.objects.exists()
        return [*["population"] * self.has_population, *["parcels"] * has_parcels, "surface"]

    def offered(self) -> dict[str, dict[str, str]]:
        """By heading, the label of each variable that a page lists."""
        dated = [f"{name}@{year}" for name, years in self.attributes.items() if len(years) > 1 for year in years]
        per_resident = [name for name in self.attributes if self.has_population and name.lower() != "population"]
        places = []
        for name in self.places:
            kinds = self.categories_of(name)
            kinds = ["nuisance"] * self.has_nuisances(name) + kinds * (1 < len(kinds) <= MOST_LISTED)
            places += [f"places:{name}", *(f"places:{name}:{kind}" for kind in kinds)]
        uses = [f"land_use:{use}" for use in self.land_uses] * (len(self.land_uses) <= MOST_LISTED)
        sizes = [size for size in self.sizes() if size not in map(str.lower, self.attributes)]
        written = {
            "Attributes": [*self.attributes, *dated, *sizes],
            "Attributes per 100 residents": [f"{name}/population" for name in per_resident],
            "Places and land use": [*places, *uses],
        }
        offered = {heading: {text: self.parse(text).label for text in texts} for heading, texts in written.items()}
        records: dict[str, str] = {}
        for kind, noun in NOUNS.items():
            if sources := Selection(kind).sources_seen(self.clearance):
                groups, names = categories.choices(self.clearance, sources)
                records |= {kind: f"all {noun}"} | {f"{kind}:{name}": f"{name} {noun}" for name in [*groups, *names]}
        offered["Other records"] = records
        offered["Records in neighbouring areas"] = {f"lag:{text}": label for text, label in records.items()}
        return {heading: labels for heading, labels in offered.items() if labels}

    def parse(self, text: str, depth: int = 0) -> Variable:
        text = text.strip()
        prefix, _, rest = text.partition(":")
        if (
            prefix.lower() in ("log", "loglog", "lag")
            and rest
            and depth < MOST_DEPTH
            and not _among(text, [*self.attributes])
        ):
            inner = self.parse(rest, depth + 1)
            if prefix.lower() != "lag":
                label = transforms.named(prefix.lower(), inner.is_count).wording.format(inner.label)
                return Variable("log", label, prefix.lower(), parts=(inner,))
            return Variable("lag", f"{inner.label} in neighbouring areas", parts=(inner,))
        try:
            return self._plain(text)
        except Refusal:
            for slash in [*re.finditer("/", text)][:MOST_DEPTH]:  # a name may hold a slash of its own
                try:
                    above, below = self._plain(text[: slash.start()].strip()), self._plain(text[slash.end() :].strip())
                except Refusal:
                    continue
                per = "sq km" if below.kind == "surface" else f"100 {below.label}"
                return Variable("ratio", f"{above.label} per {per}", parts=(above, below))
            raise

    def _plain(self, text: str) -> Variable:
        prefix, _, rest = text.partition(":")
        if text.lower() == "population" and self.has_population:
            return Variable("population", "residents")
        if name := _among(text, [*self.attributes]):
            return Variable("attribute", name, name)
        if (dated := re.fullmatch(r"(.+)@(\d{4})", text)) and (name := _among(dated[1], [*self.attributes])):
            if int(dated[2]) not in self.attributes[name]:
                years = ", ".join(map(str, self.attributes[name])) or "none"
                raise Refusal(f'"{name}" has no figures for {dated[2]}. Its years are: {years}.')
            return Variable("attribute", f"{name} in {dated[2]}", name, int(dated[2]))
        if text.lower() == "surface":
            return Variable("surface", "sq km")
        if text.lower() == "parcels" and "parcels" in self.sizes():
            return Variable("parcels", "parcels")
        if prefix.lower() == "places":
            return self._places(rest)
        if prefix.lower() == "land_use":
            use = _one_of(rest, self.land_uses, "land use")
            return Variable("land_use", f"per cent of parcels that are {use}", use)
        if records := re.fullmatch(rf"(?is)({'|'.join(NOUNS)})(?::([^?]+))?(?:\?(.*))?", text):
            return self._records(records[1].lower(), records[2], records[3])
        known = some([*self.attributes, *self.sizes(), *(f"places:{name}" for name in self.places)], 40)
        raise Refusal(f'"{text}" is not a variable of {self.layer.name}. Choose from: {known}, or calls:CATEGORY.')

    def _places(self, text: str) -> Variable:
        layer, _, only = (text, "", "") if _among(text, self.places) else text.partition(":")
        name = _one_of(layer, self.places, "layer of places")
        if only and only.lower() != "nuisance":
            only = _one_of(only, self.categories_of(name), f"category of {name}")
            return Variable("places", f"{name} ({only})", name, only=only)
        return Variable("places", f"nuisance {name}" if only else name, name, only=only.lower())

    def _records(self, kind: str, category: str | None, filters: str | None) -> Variable:
        query = QueryDict(filters, mutable=True)
        query["records"] = kind
        if category:
            query.appendlist("category", category)
        form = SelectionForm(query, clearance=self.clearance)
        commands.checked(form)
        chosen = form.selection()
        _, _, said = replace(chosen, category=()).describe().partition(": ")
        label = f"{' or '.join(chosen.category) or 'all'} {NOUNS[kind]}" + (f" ({said})" if said else "")
        return Variable("records", label, selection=chosen)


def _among(text: str, names: list[str]) -> str | None:
    return text if text in names else next((name for name in names if name.casefold() == text.casefold()), None)


def _one_of(text: str, names: list[str], noun: str) -> str:
    if (name := _among(text.strip(), names)) is None:
        raise Refusal(f'There is no {noun} named "{text}". Choose from: {some(names, 40) or "none yet"}.')
    return name
