"""What an analysis may return. Each kind is a description, which pages and pictures only paint."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeVar

import polars as pl

from dmap.outputs.maps import Map

Numbers = Sequence[float | None]  # None is "no data", which is not zero
_COLUMN_TYPES = {str(kind): kind for kind in (pl.String, pl.Int64, pl.Float64, pl.Boolean, pl.Date)}
_IDENTIFIES = re.compile(r"(?i)(^|[ _])(id|key|code|zip|number|row|seed|run)$|^(cell|area|period|year([ _]built)?)$")


def numbers(values: Iterable[Any]) -> list[float | None]:
    """Plain floats from an array or a series. What is not finite becomes None."""
    return [float(value) if value is not None and math.isfinite(value) else None for value in values]


@dataclass(frozen=True)
class Findings:
    """Whole sentences in plain words, and the numbers underneath them."""

    says: Sequence[str]
    cautions: Sequence[str] = ()  # when not to trust it
    left_out: Sequence[str] = ()  # how many records, and why
    figures: Mapping[str, Any] = field(default_factory=dict)  # for scripts; any JSON


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for its file and its element's id
    title: str
    frame: pl.DataFrame  # of text, numbers, booleans and dates; any other column is kept as text
    notes: Sequence[str] = ()
    on_page: bool = True  # otherwise it is only downloaded

    @property
    def is_numeric(self) -> list[bool]:
        return [kind.is_numeric() for kind in self.frame.dtypes]

    def to_read(self, rows: int) -> "Table":
        """Its first rows, with whole numbers as text with thousands separators. Years and ids get none."""

        def is_amount(column: pl.Series) -> bool:
            return column.dtype.is_integer() and not _IDENTIFIES.search(column.name)

        def grouped(column: pl.Series) -> pl.Series:
            return pl.Series(column.name, [None if value is None else f"{value:,}" for value in column], pl.String)

        return replace(
            self, frame=pl.DataFrame([grouped(one) if is_amount(one) else one for one in self.frame.head(rows)])
        )

    def to_json(self) -> dict[str, Any]:
        floats = pl.selectors.float()
        frame = self.frame.with_columns(
            pl.selectors.integer().cast(pl.Int64), pl.when(floats.is_finite()).then(floats).cast(pl.Float64)
        )
        plain = (column if str(column.dtype) in _COLUMN_TYPES else column.cast(pl.String) for column in frame)
        columns = [[column.name, str(column.dtype), column.to_physical().to_list()] for column in plain]
        return vars(self) | {"frame": columns, "notes": list(self.notes)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Table":
        columns = [pl.Series(name, values).cast(_COLUMN_TYPES[kind]) for name, kind, values in data["frame"]]
        return cls(**{**data, "frame": pl.DataFrame(columns)})


@dataclass(frozen=True)
class Series:
    label: str
    values: Numbers
    look: Literal["bars", "line"] = "bars"
    low: Numbers = ()  # with `high`, a band around a line
    high: Numbers = ()


@dataclass(frozen=True)
class Chart:
    """Bars and lines over evenly spaced labels. Its figures should also be in a table, for those who cannot see it."""

    name: str
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    unit: str
    notes: Sequence[str] = ()
    from_zero: bool = True  # bars need it

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Chart":
        return cls(**{**data, "series": [Series(**series) for series in data["series"]]})


@dataclass(frozen=True)
class Axis:
    title: str
    labels: Sequence[str]
    # For a grid whose cells can be chosen: the form field to fill, and what to put in it for each row or column.
    key: str = ""
    values: Sequence[str] = ()


@dataclass(frozen=True)
class Grid:
    """A chart of shaded cells, such as hour by weekday."""

    name: str
    title: str
    rows: Axis
    columns: Axis
    values: Sequence[Numbers]  # row by row
    unit: str
    marked: Sequence[Sequence[int]] = ()  # the row and column of each cell to outline
    notes: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Grid":
        return cls(**{**data, "rows": Axis(**data["rows"]), "columns": Axis(**data["columns"])})


Output = Table | Chart | Grid | Map
Kind = TypeVar("Kind", Table, Chart, Grid, Map)
KINDS: dict[str, type[Output]] = {"table": Table, "chart": Chart, "grid": Grid, "map": Map}


def kind_of(output: Output) -> str:
    return type(output).__name__.lower()


@dataclass(frozen=True)
class Result:
    """A table may share its name with a picture, but no two tables and no two pictures may."""

    findings: Findings
    outputs: Sequence[Output]

    def find(self, kind: type[Kind], name: str) -> Kind | None:
        return next((output for output in self.outputs if isinstance(output, kind) and output.name == name), None)

    def with_outputs(self, changed: Iterable[Output]) -> "Result":
        """These in place of the outputs that have their kind and name."""
        new = {(type(output), output.name): output for output in changed}
        return replace(self, outputs=[new.get((type(output), output.name), output) for output in self.outputs])

    def to_json(self) -> dict[str, Any]:
        return {"findings": asdict(self.findings), "outputs": [[kind_of(one), one.to_json()] for one in self.outputs]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Result":
        return cls(Findings(**data["findings"]), [KINDS[kind].from_json(one) for kind, one in data["outputs"]])
