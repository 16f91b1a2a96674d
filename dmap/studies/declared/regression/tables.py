"""The statistics, as numbers to download and as models side by side to read."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from analysis import design
from dmap.outputs.kinds import Table
from dmap.studies.areas import explaining, showing
from dmap.studies.declared.regression.fitting import Fitted, Model

STATISTICS = {
    "r2": "R2",
    "adjusted_r2": "Adjusted R2",
    "pseudo_r2": "Pseudo R2",
    "f": "F",
    "rmse": "RMSE",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "condition_index": "Condition index",
    "dispersion": "Pearson dispersion",
    "alpha": "Alpha",
}
TESTS = {
    "shapiro_wilk": "Shapiro-Wilk",
    "jarque_bera": "Jarque-Bera (Kiefer-Salmon)",
    "breusch_pagan": "Breusch-Pagan",
    "koenker_bassett": "Koenker-Bassett",
    "white": "White",
    "moran_i": "Moran's I",
    "moran_z": "Moran's z",
    "lm_error": "LM-error",
    "lm_lag": "LM-lag",
    "robust_lm_error": "Robust LM-error",
    "robust_lm_lag": "Robust LM-lag",
    "sarma": "SARMA",
    "kelejian_robinson": "Kelejian-Robinson",
}
STARS = "Standard errors are in brackets. * p < 0.05, ** p < 0.01, *** p < 0.001."


def of(fitted: Fitted) -> list[Table]:
    table, full = fitted.design.table, fitted.full
    explained = f"Least squares explains {fitted.design.transform.wording.format(table.y_label)}."
    others = [one for one in (fitted.robust, fitted.refit, fitted.spatial, *fitted.of_counts) if one]
    per = f" per unit of {table.exposure_label}" * (table.exposure is not None)
    counted = [f"The count models explain the log of the mean{per}, so their AIC compares only with each other's."]
    every = [*fitted.nested, *others, *fitted.years]
    return [
        _side_by_side("nested", "Nested models", fitted.nested, [explained]),
        what_if(fitted),
        _side_by_side(
            "alternatives",
            "The full model, fitted in other ways",
            [full, *others],
            [explained, *counted * bool(fitted.of_counts)],
        ),
        *([_side_by_side("years", "The full model, year by year", fitted.years, [explained])] if fitted.years else []),
        Table("coefficients", "Coefficients of the full model", _coefficients(full), [explained]),
        Table("diagnostics", "Fit and tests of the full model", _diagnostics(full)),
        *_described(fitted),
        _residuals(fitted),
        Table("all_coefficients", "Coefficients of every model", _stacked(every, _coefficients), on_page=False),
        Table("all_diagnostics", "Fit and tests of every model", _stacked(every, _diagnostics), on_page=False),
        showing.data(table),
    ]


def _coefficients(model: Model) -> pl.DataFrame:
    fit, (lower, upper) = model.fit, model.fit.interval
    columns = {"estimate": fit.estimates, "standard_error": fit.errors, "t": fit.estimates / fit.errors, "p": fit.p}
    return pl.DataFrame({"term": model.terms, **columns, "lower": lower, "upper": upper})


def _rows(model: Model) -> dict[str, tuple[float, int | None, float | None]]:
    """By label: the statistic, its degrees of freedom and its p."""
    found = model.fit.statistics
    rows = {label: (found[key], None, found.get(f"{key}_p")) for key, label in STATISTICS.items() if key in found}
    tests = {
        label: (one.statistic, one.degrees, one.p) for key, label in TESTS.items() if (one := model.tests.get(key))
    }
    return {"Areas": (len(model.fit.fitted), None, None), **rows, **tests}


def _diagnostics(model: Model) -> pl.DataFrame:
    schema = {"statistic": pl.String, "value": pl.Float64, "df": pl.Int64, "p": pl.Float64}
    return pl.DataFrame([(label, *row) for label, row in _rows(model).items()], schema, orient="row")


def _stacked(models: Sequence[Model], frame_of: Callable[[Model], pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frame_of(one).select(pl.lit(one.name).alias("model"), pl.all()) for one in models)


def _side_by_side(name: str, title: str, models: Sequence[Model], notes: list[str]) -> Table:
    columns = {}
    for model in models:
        terms = zip(model.terms, model.fit.estimates, model.fit.errors, model.fit.p, strict=True)
        cells = {
            (0, term): f"{_figure(estimate)}{explaining.stars(p)} ({_figure(error)})"
            for term, estimate, error, p in terms
        }
        columns[model.name] = cells | {
            (1, label): _figure(row[0]) + explaining.stars(row[2]) for label, row in _rows(model).items()
        }
    rows = [(0, term) for term in dict.fromkeys(term for model in models for term in model.terms)]
    rows += [
        (1, label)
        for label in ("Areas", *STATISTICS.values(), *TESTS.values())
        if any((1, label) in cells for cells in columns.values())
    ]
    frame = {"term": [label for _, label in rows]} | {
        model: [cells.get(row, "") for row in rows] for model, cells in columns.items()
    }
    return Table(name, title, pl.DataFrame(frame), [*notes, STARS])


def _figure(value: float) -> str:
    """With a true minus sign, since a spreadsheet takes text that starts with a hyphen for a formula."""
    return "−" * bool(value < 0) + (f"{abs(value):,.0f}" if abs(value) >= 1000 else f"{abs(value):.4g}")


def _described(fitted: Fitted) -> list[Table]:
    table = fitted.design.table
    labels = [table.y_label, *fitted.design.terms[1:]]
    values = np.column_stack([table.y[:, 0], fitted.design.x])
    described = {
        "variable": labels,
        "mean": values.mean(axis=0),
        "standard_deviation": values.std(axis=0, ddof=1),
        "lowest": values.min(axis=0),
        "median": np.median(values, axis=0),
        "highest": values.max(axis=0),
        "variance_inflation": np.r_[np.nan, design.inflation(fitted.design.x)],
    }
    correlations = showing.frame([("variable", labels), *zip(labels, np.corrcoef(values.T), strict=True)])
    return [
        Table("descriptives", "The variables", pl.DataFrame(described)),
        Table("correlations", "Correlations", correlations),
    ]


def _residuals(fitted: Fitted) -> Table:
    whole, fit, sway = fitted.design, fitted.full.fit, fitted.influence
    columns = {
        "observed": whole.table.y[:, 0],
        "fitted": whole.transform.back(fit.fitted),
        "residual": whole.y - fit.fitted,
        "in_rmse": (whole.y - fit.fitted) / fit.statistics["rmse"],
        **sway._asdict(),
        "influential": sway.criteria >= 2,
    }
    note = "Residuals are on the transformed scale. An influential area meets two or more of the four criteria."
    return Table("residuals", "Residuals and influence, by area", showing.by_area(whole.table, columns), [note])


def what_if(fitted: Fitted) -> Table:
    """Each variable a step lower and a step higher with the others held, on the scale of the counts."""
    whole, (where, rows) = fitted.design, fitted.profile
    table, labels = whole.table, list(whole.table.variables)
    profile = np.quantile(whole.x[rows], 0.5, axis=0, method="lower")
    own, steps = profile[len(whole.size) :], np.array([explaining.step(table, label) for label in labels])
    estimates = fitted.full.fit.estimates
    scales = {"Least squares": (estimates @ np.r_[1, profile], estimates[-len(own) :], whole.transform.back)}
    for model in fitted.of_counts[-1:]:
        size = 1 if table.exposure is None else np.quantile(table.exposure[rows], 0.5, method="lower")
        counted = {model.name: (np.log(size) + model.fit.estimates @ np.r_[1, own], model.fit.estimates[1:], np.exp)}
        scales = counted | scales if fitted.is_by_ratio else scales | counted
    can_fall = (own - steps >= 0) | (table.x[:, 0].min(axis=0) < 0)
    frames = []
    for name, (level, slopes, back) in scales.items():
        lower, same, higher = back(level + np.outer([-1, 0, 1], slopes * steps)).clip(0 if table.is_count else -np.inf)
        columns = {"with_a_step_fewer": np.where(can_fall, lower, np.nan), "expected": same, "with_a_step_more": higher}
        frames.append(pl.DataFrame({"model": name, "variable": labels, "value": own, "step": steps, **columns}))
    notes = ["It has the median of each variable over the busiest tenth of the areas."] * (len(rows) > 1)
    notes += ["A step that would take a variable below zero has no figure."] * (not can_fall.all())
    notes.append("This compares areas that differ in one variable. It does not forecast what a change would do.")
    return Table("what_if", f"What if: {table.y_label} in {where}", pl.concat(frames), notes)
