"""Which filter suits a table, and its fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.adaptive import additive, common, percentage
from analysis.adaptive.common import Filtered, Floats
from analysis.graph import Graph
from dmap.errors import Refusal
from dmap.phrases import counted, some
from dmap.studies.areas import explaining
from dmap.studies.areas.table import AreaTable, areas
from dmap.studies.areas.variables import Catalogue
from dmap.studies.declaration import Inputs

LEVEL = 0.05
MANY_VARIABLES = 4  # from here on the percentage rule smears a jump in level over the slopes
PER = 1000
# Combinations of mu times areas, each about half a microsecond of work for every iteration.
QUICK_GRID, LONGEST_GRID = 500_000, 200_000_000
MOST_WORK = 20_000_000  # areas times coefficients squared: a few minutes
USUAL_NEIGHBOURS = 8  # an area with more counts as several
PERCENTAGE_KEYS = {"start": "auto", "search": "auto", "tracking": "off", "least_gain": None}


@dataclass(frozen=True)
class Fitted:
    method: str
    why: str
    is_count: bool  # and so the coefficients are those of a log
    y: Floats
    y_label: str
    filtered: Filtered
    variation_p: float
    free: NDArray[np.bool_]


def fit(table: AreaTable, inputs: Inputs) -> Fitted:
    values, x, graph = inputs.values, table.x[:, 0], table.graph
    if values["family"] == "count" and (table.y < 0).any():
        raise Refusal(f'"{table.y_label}" is below zero in some areas, so it is not a count. Set family to continuous.')
    is_count = values["family"] == "count" or (values["family"] == "auto" and explaining.is_count(table))
    method, why = _method(table, values, is_count)
    size = max(graph.size, 2 * len(graph.edges) // USUAL_NEIGHBOURS)
    if size * (1 + x.shape[1]) ** 2 > MOST_WORK:
        raise Refusal(
            f"{counted(x.shape[1], 'variable')} on {areas(graph.size)} with {len(graph.edges):,} pairs of neighbours "
            "would take too long. Choose fewer variables, larger areas or fewer neighbours."
        )
    is_count &= method == "additive"
    y, y_label, exposure = table.y[:, 0], table.y_label, None if table.exposure is None else table.exposure[:, 0]
    if exposure is not None and not is_count:
        y, y_label, exposure = PER * y / exposure, f"{y_label} per {PER:,} {table.exposure_label}", None

    def progress(share: float) -> None:
        inputs.progress(0.2 + 0.7 * share, "Searching for the best damping")

    def run(free: NDArray[np.bool_]) -> Filtered:
        if method == "additive":
            return additive.fit(
                x, y, graph, is_count=is_count, exposure=exposure, free=free, seed=seed, progress=progress
            )
        gain = max((values["least_gain"] or 0) / 100, percentage.UNCHANGED)
        return percentage.fit(
            x,
            y,
            graph,
            percentage.Rules(method == "wsaf", values["tracking"] == "on", gain),
            from_differences=values["start"] == "difference" or values["start"] == values["method"] == "auto",
            whole_grid=whole_grid,
            free=free,
            progress=progress,
        )

    # The folds are the same from run to run unless a seed is given, so that one table has one answer.
    seed, free = values["seed"] or 0, _free(table, inputs)
    whole_grid = _is_whole_grid(values["search"], int(free.sum()), size)
    filtered = run(np.zeros_like(free))
    residuals = (y - filtered.overall_fitted) / (np.sqrt(filtered.overall_fitted) if is_count else 1)
    is_exact = np.allclose(y, filtered.overall_fitted, rtol=1e-9, atol=0)
    p = 1.0 if is_exact else common.variation_p(x, residuals, graph, free)
    if p < LEVEL or (values["method"] != "auto" and not is_exact):
        filtered = run(free)
    return Fitted(method, why, is_count, y, y_label, filtered, p, free)


def compile_now() -> None:
    """Both filters on a tiny lattice, which fills numba's cache and imports statsmodels."""
    x, graph = np.arange(16.0)[:, None], Graph.of_lattice(4, 4)
    additive.fit(x, 1 + x[:, 0] % 3, graph, is_count=True)
    percentage.fit(x, 1 + x[:, 0] % 3, graph, whole_grid=False)


def _method(table: AreaTable, values: Mapping[str, Any], is_count: bool) -> tuple[str, str]:
    method, why = values["method"], ""
    if method == "auto":
        reasons = {
            "these are counts": is_count,
            "some values are not above zero": (table.y <= 0).any(),
            "there are many variables": len(table.variables) >= MANY_VARIABLES,
        }
        why = next((reason for reason, holds in reasons.items() if holds), "")
        method = "additive" if why else "wsaf"
    if method == "additive":
        for key in (key for key, default in PERCENTAGE_KEYS.items() if values[key] != default):
            raise Refusal(f'"{key}" is a setting of SAF and WSAF, and this fit is additive. Set method to wsaf or saf.')
    elif zeros := table.named(table.y[:, 0] == 0):
        raise Refusal(
            f'{method.upper()} works in percentages of "{table.y_label}", which is zero in {areas(len(zeros))} '
            f"({some(zeros)}). Set method to additive."
        )
    return method, why


def _is_whole_grid(search: str, free: int, size: int) -> bool:
    work = len(percentage.DAMPINGS) ** free * max(size, 100)
    if search == "grid" and work > LONGEST_GRID:
        raise Refusal(
            f"Every combination of damping for {free} coefficients on these areas would take too long. "
            "Set search to coordinate, or hold some coefficients fixed."
        )
    return search == "grid" or (search == "auto" and work <= QUICK_GRID)


def _free(table: AreaTable, inputs: Inputs) -> NDArray[np.bool_]:
    terms = [label.casefold() for label in ("intercept", *table.variables)]
    free = np.ones(len(terms), bool)
    for text in inputs.values["fixed"]:
        label = text.casefold()
        if table.layer and label not in terms:
            label = Catalogue(table.layer, inputs.clearance).parse(text).label.casefold()
        if label not in terms:
            raise Refusal(
                f'"{text}" cannot be held fixed, since it is not in the model. Choose from: {some(terms, 40)}.'
            )
        free[terms.index(label)] = False
    if not free.any():
        raise Refusal("Every coefficient is held fixed, so nothing can vary. Free one, or run the regression study.")
    return free
