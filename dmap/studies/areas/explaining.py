"""What regression and the adaptive filters share: one figure for each area to explain, and the words for an effect."""

import math
from collections.abc import Sequence

import numpy as np
from django import forms

from analysis import design
from dmap.errors import Refusal
from dmap.phrases import listed
from dmap.studies.areas.form import AreaForm
from dmap.studies.areas.table import AreaTable, Floats

NOT_CAUSE = "These are associations between areas. They do not show what causes what, nor anything about individuals."


class ExplainingForm(AreaForm):
    column_keys = ("y",)
    ready_only = ("y",)

    y = forms.CharField(required=False, label="Column to explain")

    def describe(self) -> str:
        if self.reads_records and self.cleaned_data["y"]:
            return f"{self.cleaned_data['y']}, by {self.cleaned_data['layer'].name}"
        return super().describe()


def checked(table: AreaTable, spare: int) -> AreaTable:
    table = table.complete()
    table.check_variables(spare)
    if design.is_constant(table.y):
        found = f'"{table.y_label}" is constant: it is {table.y.flat[0]:g} in every area'
        raise Refusal(f"{found}, so there is nothing to explain.")
    return table


def is_count(table: AreaTable) -> bool:
    """An attribute such as income may be in whole numbers too. Of a ready table, only the numbers are known."""
    return table.is_count and (not table.layer or table.y_label in table.counts)


def step(table: AreaTable, label: str) -> float:
    """A round change in a variable that is common between areas: the power of ten at or under its SD."""
    size = 10.0 ** math.floor(math.log10(table.variables[label].std()))
    return max(size, 1) if label in table.counts or (table.variables[label] % 1 == 0).all() else size


def per_cent(log_ratio: Floats | float) -> Floats:
    return 100 * np.expm1(np.clip(log_ratio, -30, 30))


def nearly_collinear(labels: Sequence[str], x: Floats) -> list[str]:
    """A caution, if any of these variables are."""
    inflated = [labels[at] for at in design.nearly_collinear(x)]
    return [f"Nearly collinear, and so hard to tell apart: {listed(inflated)}. Try leaving one out."] * bool(inflated)


def stars(p: float | None) -> str:
    return "" if p is None else "*" * sum(bool(p < level) for level in (0.05, 0.01, 0.001))


def said_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"
