"""A fitted filter in words, maps and tables."""

from typing import NamedTuple

import numpy as np
import polars as pl

from analysis import classes
from analysis.adaptive import additive
from analysis.adaptive.common import Floats
from analysis.classes import show
from dmap import phrases
from dmap.outputs import maps
from dmap.outputs.kinds import Findings, Result, Table
from dmap.phrases import capitalised, some
from dmap.studies.areas import explaining, showing
from dmap.studies.areas.explaining import per_cent, said_p
from dmap.studies.areas.table import AreaTable, areas
from dmap.studies.declared.wsaf.fitting import LEVEL, Fitted

METHODS = {"additive": "the additive filter", "wsaf": "WSAF", "saf": "SAF"}
SLIGHT = 0.1  # of the largest: the share of the fit that a coefficient's variation must make to count as more


class Shown(NamedTuple):
    """A coefficient in units that a reader can picture."""

    at: int
    title: str
    sign: str  # "%", or nothing
    meaning: str  # words that follow a value
    values: Floats
    overall: float
    reach: float  # the SD of what its variation adds to the fit

    def said(self, value: float) -> str:
        return f"{'+' * bool(value > 0)}{show(value)}{self.sign}"


def result(table: AreaTable, fitted: Fitted) -> Result:
    found, terms = fitted.filtered, ["intercept", *table.variables]
    varying = sorted(
        (_shown(table, fitted, at) for at in np.flatnonzero(found.damping).tolist()), key=lambda one: -one.reach
    )
    pictures = [
        picture
        for one in varying
        for picture in showing.choropleth(
            table,
            f"coefficient_{one.at}",
            one.title,
            one.values,
            unit=f"{'Per cent change' if one.sign else 'Change'} {one.meaning}"
            if one.at or not one.overall
            else one.meaning,
            notes=[f"One regression for all areas gives {one.said(one.overall)}."] * bool(one.at),
        )
    ]
    quantiles = np.quantile(found.coefficients, [0, 0.25, 0.5, 0.75, 1], axis=0)
    spread = dict(zip(("lowest", "lower_quartile", "median", "upper_quartile", "highest"), quantiles, strict=True))
    summary = pl.DataFrame(
        {"term": terms, "varies": found.damping > 0, "mu": found.damping, "overall": found.overall} | spread
    )
    scale = ["Coefficients are those of the log of the rate."] * fitted.is_count
    each = {"observed": fitted.y, "fitted": found.fitted, "overall_fitted": found.overall_fitted}
    fit = _fit(fitted)
    tables = [
        fit,
        Table("summary", "How much each coefficient varies", summary, [*scale, "Mu is the damping that was chosen."]),
        Table(
            "coefficients",
            "Coefficients by area",
            showing.by_area(table, zip(terms, found.coefficients.T, strict=True)),
            scale,
        ),
        Table("fitted", "Observed and fitted values by area", showing.by_area(table, each)),
        showing.data(table),
    ]
    figures = {
        "method": fitted.method,
        "family": "count" if fitted.is_count else "continuous",
        "areas": len(table.names),
        "mu": dict(zip(terms, found.damping.tolist(), strict=True)),
        "iterations": found.iterations,
        "varying": [terms[one.at] for one in varying],
        "variation_p": fitted.variation_p,
        "islands": table.named(table.graph.islands),
    }
    findings = Findings(_says(table, fitted, varying), _cautions(table, fitted), table.left_out, figures)
    return Result(findings, [*pictures, *_errors(table, fitted), *tables, *showing.neighbour_outputs(table)])


def _shown(table: AreaTable, fitted: Fitted, at: int) -> Shown:
    found, x = fitted.filtered, table.x[:, 0]
    sign, scale = ("%", per_cent) if fitted.is_count else ("", np.asarray)
    if at:
        label = list(table.variables)[at - 1]
        size, reach = explaining.step(table, label), found.coefficients[:, at].std() * x[:, at - 1].std()
        values = scale(size * np.r_[found.coefficients[:, at], found.overall[at]])
        meaning = f"in {fitted.y_label} for {size:,g} more"
        return Shown(at, f"The link with {label}", sign, meaning, values[:-1], values[-1], reach)
    if fitted.method != "additive":
        values = found.coefficients[:, 0]
        return Shown(0, "The level (intercept)", "", fitted.y_label, values, found.overall[0], values.std())
    above = (found.coefficients - found.overall) @ np.r_[1, x.mean(axis=0)]
    title = "The level" + ", with the variables allowed for" * bool(table.variables)
    return Shown(0, title, sign, "against the overall level", scale(above), 0, above.std())


def _named(table: AreaTable, terms: list[int]) -> str:
    labels = [list(table.variables)[at - 1] for at in terms if at]
    links = [f"the link{'s' * (len(labels) > 1)} with {phrases.listed(labels)}"] * bool(labels)
    return " and ".join(["the level"] * (0 in terms) + links)


def _says(table: AreaTable, fitted: Fitted, varying: list[Shown]) -> list[str]:
    found = fitted.filtered
    used = f"This used {METHODS[fitted.method]}" + (f", because {fitted.why}." if fitted.why else ".")
    where = f"{fitted.y_label} across {areas(len(table.names))}"
    chance = said_p(fitted.variation_p)
    if not varying and fitted.variation_p >= LEVEL:
        return [
            f"Nothing varies: one regression describes {where} as well as any that changes from place to place.",
            f"Neighbouring areas depart from it together no more than by chance ({chance}). {used}",
        ]
    if not varying:
        advice = " The additive method may do better." * (fitted.method != "additive")
        return [
            f"Nothing varies enough to map: for {where}, the filter predicts no better than one regression.",
            f"Neighbouring areas do depart from that regression together ({chance}). {used}{advice}",
        ]

    clear = [one for one in varying if one.reach >= SLIGHT * varying[0].reach]
    changing = f"{_named(table, [one.at for one in clear])} {'changes' if len(clear) == 1 else 'change'}"
    if fitted.variation_p < LEVEL:
        says = [f"For {where}, {changing} from place to place, beyond chance ({chance})."]
    else:
        says = [
            f"Nothing varies beyond chance ({chance}). For {where} the filter has it that "
            f"{changing}, but that may be noise."
        ]
    for one in clear:
        (low, high), order = np.quantile(one.values, [0.05, 0.95]), np.argsort(one.values, kind="stable")
        says.append(
            f"In nine areas out of ten, {_named(table, [one.at])} lies between {one.said(low)} and {one.said(high)} "
            f"{one.meaning}. It is highest in {some(table.named(order[:-4:-1]))}, and lowest in "
            f"{some(table.named(order[:3]))}."
        )
    if slight := [one.at for one in varying[len(clear) :]]:
        says.append(f"Varying only slightly: {_named(table, slight)}.")
    if same := np.flatnonzero((found.damping == 0) & fitted.free).tolist():
        says.append(f"The same everywhere: {_named(table, same)}.")
    gain = 1 - found.score / found.overall_score
    test = (
        "On areas held out of the fit" if fitted.method == "additive" else "Forecasting each area from its neighbours"
    )
    compared = f"{abs(gain):.0%} {'lower' if gain > 0 else 'higher'}"
    return [*says, f"{test}, the error is {compared} than with one regression for all areas. {used}"]


def _cautions(table: AreaTable, fitted: Fitted) -> list[str]:
    cautions = [*table.cautions, *table.island_notes("An island keeps the starting coefficients.")]
    cautions += explaining.nearly_collinear(list(table.variables), table.x[:, 0])
    if fitted.filtered.damping.any():
        cautions.append(f"One area's coefficient has no margin of error: read the pattern. {explaining.NOT_CAUSE}")
    return cautions


def _fit(fitted: Fitted) -> Table:
    found, y = fitted.filtered, fitted.y
    held_out = "Held-out deviance" if fitted.is_count else "Held-out squared error"
    rows = {held_out if fitted.method == "additive" else "SMAPE, per cent": [found.overall_score, found.score]}
    both = np.array([found.overall_fitted, found.fitted])
    if fitted.is_count:
        rows["Deviance"] = additive.deviance(y, both).mean(axis=1)
    elif y.all():
        rows["MAPE, per cent"] = 100 * np.abs(both / y - 1).mean(axis=1)
    squares = ((y - both) ** 2).mean(axis=1)
    rows |= {"RMSE": np.sqrt(squares), "R2": 1 - squares / y.var()}
    overall, filtered = np.array(list(rows.values())).T
    frame = pl.DataFrame({"measure": list(rows), "poisson" if fitted.is_count else "ols": overall, "filter": filtered})
    note = "Go by the first row. The others are measured on the values that were fitted, which flatters the filter."
    return Table("fit", "The fit, against one regression for all areas", frame, [note])


def _errors(table: AreaTable, fitted: Fitted) -> list[maps.Map]:
    found = fitted.filtered
    errors = {"One regression": fitted.y - found.overall_fitted, "The filter": fitted.y - found.fitted}
    title, breaks = "Observed less fitted", classes.mirrored_breaks(errors["One regression"])
    panels = {
        caption: picture
        for caption, values in list(errors.items())[: 1 + bool(found.damping.any())]
        for picture in showing.choropleth(
            table, "errors", title, values, unit=capitalised(fitted.y_label), breaks=breaks, diverging=True
        )
    }
    return [maps.side_by_side(title, panels)] if len(panels) > 1 else list(panels.values())
