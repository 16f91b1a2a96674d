"""A result as people read it, with each area's name in place of its id. What is kept and downloaded has the ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from dmap.geobase.names import LONG_ID, by_layer
from dmap.jobs.models import Run
from dmap.outputs.kinds import Chart, Findings, Grid, Output, Result, Table
from dmap.outputs.maps import Map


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
        long = {id_: name for names in layers.values() for id_, name in names.items() if LONG_ID.fullmatch(id_)}
        return cls(long | layers.get("".join(given.get("layer", ())).casefold(), {}))

    def area(self, id_: str) -> str:
        return self._by_id.get(id_, id_)

    def text(self, text: str) -> str:
        return re.sub(r"\b[Aa]rea (?=Tract )", "", LONG_ID.sub(lambda found: self.area(found[0]), text))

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
