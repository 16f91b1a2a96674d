"""Counts, exposure and variables by area and period, and the checks that every model of them needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from analysis import design
from analysis.graph import Graph
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.geobase.neighbours import Neighbours
from dmap.phrases import counted, some

Floats = NDArray[np.float64]
MOST_AREAS = 50_000
MOST_CELLS = 2_000_000  # areas times periods


@dataclass(frozen=True)
class Period:
    label: str
    first: date | None = None  # a ready table's periods have no dates
    last: date | None = None


@dataclass(frozen=True, eq=False)
class AreaTable:
    """Every array has a row for each area and a column for each period. NaN is missing, until `complete`."""

    names: list[str]
    periods: list[Period]  # in order; those that the data does not cover whole are absent, so there may be gaps
    y_label: str
    y: Floats
    variables: dict[str, Floats]  # by label, in the order given
    graph: Graph
    exposure_label: str = ""
    exposure: Floats | None = None  # scaled to the share of each area that the counts come from
    layer: Layer | None = None  # none for a ready table, which has no maps
    neighbours: Neighbours | None = None  # a layer's: `graph` again, with what a map of it needs
    counts: frozenset[str] = frozenset()  # the labels of the variables that count places or records
    left_out: Sequence[str] = ()  # sentences
    cautions: Sequence[str] = ()
    reasons: Mapping[str, str] = field(default_factory=dict)  # by area that is left out, why, as for a legend

    @property
    def x(self) -> Floats:
        """By area, period and variable."""
        return np.dstack([np.empty((*self.y.shape, 0)), *self.variables.values()])

    @property
    def is_count(self) -> bool:
        return bool((self.y >= 0).all() and (self.y == self.y.round()).all())

    def without(self, dropped: NDArray, reason: str, remedy: str = "") -> "AreaTable":
        """These areas are named in `left_out`. `reason` is a few words, such as "No residents"."""
        if not dropped.any():
            return self
        kept, names = ~dropped, self.named(dropped)
        held = np.nansum(self.y[dropped])
        holding = (
            f", holding {held:,.0f} of the {self.y_label}"
            if self.layer and self.y_label in self.counts and held
            else ""
        )
        sentence = f"{reason}: {areas(len(names))} left out{holding} ({some(names)}). {remedy}".strip()
        if not kept.any():
            raise Refusal(f"No area is left to model. {sentence}")
        near = self.neighbours
        return replace(
            self,
            names=self.named(kept),
            y=self.y[kept],
            exposure=None if self.exposure is None else self.exposure[kept],
            variables={label: values[kept] for label, values in self.variables.items()},
            graph=self.graph.among(kept),
            neighbours=near and Neighbours(near.graph.among(kept), near.cut.among(kept), near.centres[kept]),
            left_out=[*self.left_out, sentence],
            reasons={**self.reasons, **dict.fromkeys(names, reason)},
        )

    def complete(self) -> "AreaTable":
        """Without the areas that have no exposure, or lack a value in any period."""
        table = self
        if self.exposure is not None:
            table = table.without(np.any(self.exposure <= 0, axis=1), f"No {self.exposure_label}")
        for at in range(len(self.columns())):
            label, values = table.columns()[at]
            table = table.without(np.any(~np.isfinite(values), axis=1), f"Missing {label}")
        return table

    def named(self, chosen: NDArray) -> list[str]:
        """The names of areas given by a mask or by their numbers."""
        return np.array(self.names, object)[chosen].tolist()

    def check_variables(self, spare: int = 2) -> None:
        """Refuse a complete table whose variables cannot be told apart, or leave fewer than `spare` rows over."""
        labels, x = list(self.variables), self.x.reshape(self.y.size, -1)
        if len(x) < len(labels) + 1 + spare:
            found = f"There are too many variables for the areas: {len(labels)} for {areas(len(self.names))}."
            remedy = f"This needs at least {len(labels) + 1 + spare} areas. Choose fewer variables or smaller areas."
            raise Refusal(" ".join([found, remedy, *self.left_out]))
        for label, values in zip(labels, x.T, strict=True):
            if design.is_constant(values):
                raise Refusal(f'"{label}" is constant: it is {values[0]:g} in every area. Leave it out.')
        if tied := design.collinear(x):
            *others, last = (f'"{labels[at]}"' for at in tied)
            raise Refusal(
                f"{', '.join(others)} and {last} are collinear: one can be worked out exactly from the "
                f"{'other' if len(others) == 1 else 'others'}, so their effects cannot be told apart. Leave one out."
            )

    def island_notes(self, rule: str) -> list[str]:
        """A sentence that names the islands, if there are any, followed by what the model does with them."""
        names = self.named(self.graph.islands)
        verb = "is an island" if len(names) == 1 else "are islands"
        return [f"{areas(len(names))} {verb}, with no neighbour: {some(names)}. {rule}"] if names else []

    def columns(self) -> list[tuple[str, Floats]]:
        exposure = [] if self.exposure is None else [(self.exposure_label, self.exposure)]
        return [(self.y_label, self.y), *exposure, *self.variables.items()]


def areas(count: int) -> str:
    return counted(count, "area")


def check_size(count: int, periods: int) -> None:
    if count > MOST_AREAS or count * periods > MOST_CELLS:
        raise Refusal(
            f"{areas(count)} in {periods:,} periods are past the limit of {MOST_AREAS:,} areas, and of "
            f"{MOST_CELLS:,} areas times periods. Choose larger areas or longer periods."
        )
