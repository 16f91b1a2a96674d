"""The models in plain words."""

from typing import Any

import numpy as np

from analysis.classes import show
from dmap.outputs.kinds import Findings, numbers
from dmap.phrases import capitalised, listed, some
from dmap.studies.areas import explaining
from dmap.studies.areas.explaining import per_cent, said_p
from dmap.studies.areas.table import AreaTable, areas
from dmap.studies.declared.regression import tables
from dmap.studies.declared.regression.fitting import Fitted, Model

LEVEL = 0.05
FEW_AREAS = 10  # for each variable


def of(fitted: Fitted) -> Findings:
    table, quoted = fitted.design.table, _quoted(fitted)
    linked = sorted((label for label in table.variables if quoted.p_of(label) < LEVEL), key=quoted.p_of)
    says = [_headline(fitted, linked), *(_link(fitted, label) for label in linked)]
    if linked and (rest := [label for label in table.variables if label not in linked]):
        says.append(f"With those allowed for, there is no link beyond chance with {listed(rest)}.")
    says += [*_fit(fitted), *_what_if(fitted, linked), *_neighbours(fitted), *_outliers(fitted)]
    return Findings(says, _cautions(fitted), table.left_out, _figures(fitted))


def _is_uneven(fitted: Fitted) -> bool:
    return any(test.p < LEVEL for name, test in fitted.full.tests.items() if name in ("koenker_bassett", "white"))


def _quoted(fitted: Fitted) -> Model:
    return fitted.of_counts[-1] if fitted.is_by_ratio else fitted.full


def _doubts(fitted: Fitted, label: str) -> list[str]:
    """The checks in which a link is within chance, or changes its sign."""
    checks = {
        "by least squares": fitted.full if fitted.is_by_ratio else None,
        "allowing for unequal variances": fitted.robust if _is_uneven(fitted) else None,
        "allowing for neighbours": fitted.spatial,
        "without the influential areas": fitted.refit,
    }
    quoted = _quoted(fitted)
    is_marginal = quoted.p_of(label) * len(fitted.design.table.variables) >= LEVEL
    doubts = [how for how, one in checks.items() if one and not _holds(one, quoted, label)]
    if len(np.unique(fitted.design.table.variables[label][fitted.influence.criteria < 2])) < 2:
        doubts.append("without the influential areas")
    return ["allowing for the number of variables tried"] * bool(is_marginal) + doubts


def _holds(check: Model, quoted: Model, label: str) -> bool:
    return bool(check.p_of(label) < LEVEL and check.estimate_of(label) * quoted.estimate_of(label) > 0)


def _headline(fitted: Fitted, linked: list[str]) -> str:
    table, quoted = fitted.design.table, _quoted(fitted)
    across = f"Across {areas(len(table.names))}"
    if not linked:
        alone = " by itself, though together they are" * bool(
            not fitted.design.size and fitted.full.fit.statistics["f_p"] < LEVEL
        )
        return f"{across}, no variable is linked with {table.y_label} beyond chance{alone}."
    firm = [label for label in linked if not _doubts(fitted, label)]
    ways = [_more(table, label, quoted.estimate_of(label) > 0) for label in firm or linked]
    verb = "may go" if not firm else "go" if table.y_label in table.counts else "goes"
    size = f", allowing for each area's {table.exposure_label}" * (table.exposure is not None)
    return f"{across}, {_more(table, table.y_label, True)} {verb} with {listed(ways)}{size}."


def _more(table: AreaTable, label: str, is_up: bool) -> str:
    words = ("fewer", "more") if label in table.counts else ("lower", "higher")
    return f"{words[bool(is_up)]} {label}"


def _link(fitted: Fitted, label: str) -> str:
    table, quoted = fitted.design.table, _quoted(fitted)
    at, size = quoted.terms.index(label, 1), explaining.step(table, label)
    change = size * np.array([figures[at] for figures in (quoted.fit.estimates, *quoted.fit.interval)])
    sign, unit = "%" * fitted.is_by_ratio, table.y_label
    if fitted.is_by_ratio:
        change = per_cent(change)
    else:
        unit = fitted.design.transform.wording.format(unit)
    low, high = sorted(np.abs(change[1:]))
    effect = f"{show(abs(change[0]))}{sign} {_more(table, unit, change[0] > 0)}"
    sure = f"95% interval {show(low)}{sign} to {show(high)}{sign}; {said_p(quoted.p_of(label))}"
    said = f"{capitalised(label)}: with the rest equal, {size:,g} more goes with {effect} ({sure})."
    if doubts := _doubts(fitted, label):
        return f"{said} This is not firm: it does not hold {' or '.join(doubts)}."
    held = sum(_holds(year, quoted, label) for year in fitted.years)
    return said + f" It holds in {held} of {len(fitted.years)} years taken singly." * bool(fitted.years)


def _fit(fitted: Fitted) -> list[str]:
    share = fitted.full.fit.statistics["adjusted_r2"]
    what = "The variables" + f" and {fitted.design.table.exposure_label}" * bool(fitted.design.size)
    return [f"{what} account for {max(share, 0):.0%} of the differences between areas (adjusted R2)."]


def _what_if(fitted: Fitted, linked: list[str]) -> list[str]:
    """For a firm link with something that is counted one by one, such as bars."""
    table, frame = fitted.design.table, tables.what_if(fitted).frame.fill_nan(None)
    for label in linked:
        _, _, value, size, fewer, expected, more = frame.filter(variable=label).row(0)
        if label in table.counts and size == 1 and not _doubts(fitted, label):
            other = f"one more, {show(more)}" if fewer is None else f"one fewer, {show(fewer)}"
            return [
                f"{capitalised(fitted.profile[0])} ({label}: {value:,g}) is expected to have {show(expected)} "
                f"{table.y_label}; an area like it with {other}."
            ]
    return []


def _neighbours(fitted: Fitted) -> list[str]:
    if not (moran := fitted.full.tests.get("moran_i")):
        return []
    figures = f"Moran's I {moran.statistic:.2f}, {said_p(moran.p)}"
    if fitted.spatial:
        name = fitted.spatial.name.lower()
        if moran.p >= LEVEL:
            return [f"One test hints that neighbours are related, so each link was checked in a {name} model."]
        return [
            f"What is left over is related between neighbours ({figures}), so each link was checked in a {name} model."
        ]
    if moran.p < LEVEL:
        return [f"What is left over is related between neighbours ({figures}), so the margins may be too narrow."]
    return [f"What is left over shows no pattern between neighbours ({figures})."]


def _outliers(fitted: Fitted) -> list[str]:
    table, above = fitted.design.table, (fitted.design.y - fitted.full.fit.fitted) / fitted.full.fit.statistics["rmse"]
    names = table.named(np.argsort(-above)[: (above > 2).sum()])
    return [f"Well above what the variables suggest: area{'s' * (len(names) > 1)} {some(names)}."] * bool(names)


def _cautions(fitted: Fitted) -> list[str]:
    table = fitted.design.table
    cautions = [*table.cautions, *fitted.notes]
    if len(table.graph.edges):
        cautions += table.island_notes("An island stays in every model, with nothing from next door.")
    elif table.layer:
        cautions.append("Every area is an island, so there are no spatial tests. Ignore wider gaps, or give a radius.")
    else:
        cautions.append("No neighbours were given, so there are no spatial tests. Add a file of edges.")
    cautions += explaining.nearly_collinear(fitted.design.terms[1:], fitted.design.x)
    if fitted.of_counts and table.y.mean() < 1:
        cautions.append(f"The counts total only {table.y.sum():,.0f}, so little can be shown. Try a longer period.")
    if len(table.names) < FEW_AREAS * len(table.variables):
        cautions.append(f"There are under {FEW_AREAS} areas for each variable, so a real link can easily be missed.")
    return [*cautions, explaining.NOT_CAUSE]


def _figures(fitted: Fitted) -> dict[str, Any]:
    def of_model(model: Model) -> dict[str, Any]:
        return {
            "coefficients": dict(zip(model.terms, numbers(model.fit.estimates), strict=True)),
            "standard_errors": dict(zip(model.terms, numbers(model.fit.errors), strict=True)),
            **dict(zip(model.fit.statistics, numbers(model.fit.statistics.values()), strict=True)),
        }

    table = fitted.design.table
    return {
        "areas": len(table.names),
        **of_model(fitted.full),
        "tests": {
            name: dict(zip(test._fields, numbers(test), strict=True)) for name, test in fitted.full.tests.items()
        },
        **{one.name.lower().replace(" ", "_"): of_model(one) for one in (*fitted.of_counts, fitted.spatial) if one},
        "influential": table.named(fitted.influence.criteria >= 2),
        "islands": table.named(table.graph.islands) if table.layer or len(table.graph.edges) else [],
    }
