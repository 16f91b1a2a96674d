"""A result as people read it, with each area's name in place of its id. What is kept and downloaded has the ids."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
from django.core.cache import cache

from dmap.agency.models import Agency
from dmap.geobase.models import Area
from dmap.jobs.models import Run
from dmap.outputs.kinds import Chart, Findings, Grid, Output, Result, Table
from dmap.outputs.maps import Map

# The census's GEOID: state, county, tract with two decimals, and perhaps a block group or a block.
_GEOID = re.compile(r"(\d\d)(\d{3})(\d{4})(\d\d)(\d|\d{4})?")
_NAME_COLUMN = re.compile(r"(?i)name|label|title")
_LONG_ID = re.compile(r"(?<![\w.])\w*\d{6}\w*")  # no count or year in a sentence looks so


class Names:
    def __init__(self, by_id: Mapping[str, str]) -> None:
        self._by_id = by_id

    @classmethod
    def of(cls, run: Run) -> "Names":
        """A sentence may speak of any layer's areas, but a short id is known only in the study's own."""
        given = run.parameters["set"]
        if any(given.get("table", ())):
            return cls({})
        layers = by_layer()
        long = {id_: name for names in layers.values() for id_, name in names.items() if _LONG_ID.fullmatch(id_)}
        return cls(long | layers.get("".join(given.get("layer", ())).casefold(), {}))

    def area(self, id_: str) -> str:
        return self._by_id.get(id_, id_)

    def text(self, text: str) -> str:
        return re.sub(r"\b[Aa]rea (?=Tract )", "", _LONG_ID.sub(lambda found: self.area(found[0]), text))

    def result(self, result: Result) -> Result:
        return Result(self.findings(result.findings), list(map(self.output, result.outputs)))

    def findings(self, findings: Findings) -> Findings:
        says, cautions, left_out = map(self._texts, (findings.says, findings.cautions, findings.left_out))
        return Findings(says, cautions, left_out, findings.figures)

    def output(self, one: Output) -> Output:
        if not self._by_id:
            return one
        one = replace(one, title=self.text(one.title), notes=self._texts(one.notes))
        match one:
            case Table(on_page=True) if one.frame.schema.get("area") == pl.String:
                named = [id_ and (self._by_id.get(id_) or self.text(id_)) for id_ in one.frame["area"]]
                return replace(one, frame=one.frame.with_columns(area=pl.Series(named, dtype=pl.String)))
            case Chart():
                return replace(one, series=[replace(each, label=self.text(each.label)) for each in one.series])
            case Grid():
                return replace(one, rows=replace(one.rows, labels=self._texts(one.rows.labels)))
            case Map():
                layers = (
                    replace(layer, marks=tuple(replace(mark, label=self.area(mark.label)) for mark in layer.marks))
                    for layer in one.layers
                )
                return replace(one, layers=tuple(layers))
        return one

    def _texts(self, texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(self.text, texts))


def by_layer() -> dict[str, dict[str, str]]:
    """By each layer's name in lower case, the names of those of its areas that have one, by id."""
    return cache.get_or_set(f"area-names:{Agency.current().geobase_revision}", _read, 7 * 86400) or {}


def _read() -> dict[str, dict[str, str]]:
    kept: dict[str, dict[str, dict]] = {}
    for layer, id_, extra in Area.objects.values_list("layer__name", "name", "extra"):
        kept.setdefault(layer.casefold(), {})[id_] = extra or {}
    return {layer: _of_kept_column(areas) or _of_census(list(areas)) for layer, areas in kept.items()}


def _of_kept_column(areas: Mapping[str, Mapping[str, str | None]]) -> dict[str, str]:
    """From a column of names that was kept beside the ids. Sentences keep a short id, so it stays in brackets."""
    if any(re.search(r"[^\W\d]{3}", id_) for id_ in areas):
        return {}
    for column in filter(_NAME_COLUMN.search, sorted({column for kept in areas.values() for column in kept})):
        names = {id_: name for id_, kept in areas.items() if re.search(r"[^\W\d]", name := kept.get(column) or "")}
        if 2 * len(names) > len(areas):
            uses = Counter(names.values())
            return {
                id_: name if uses[name] == 1 and _LONG_ID.fullmatch(id_) else f"{name} ({id_})"
                for id_, name in names.items()
            }
    return {}


def _of_census(ids: Sequence[str]) -> dict[str, str]:
    """As the census names them. A tract's number is unique only in its county."""
    codes = list(filter(None, map(_GEOID.fullmatch, ids)))
    if len(codes) < len(ids):
        return {}
    names = {}
    for code in codes:
        tract, decimals, part = code.group(3, 4, 5)
        within = f" {'group' if len(part) == 1 else 'block'} {part}" if part else ""
        names[code[0]] = f"Tract {int(tract)}{f'.{decimals}' * (decimals != '00')}{within}"
    uses = Counter(names.values())
    return {id_: name + f" of county {id_[:5]}" * (uses[name] > 1) for id_, name in names.items()}
