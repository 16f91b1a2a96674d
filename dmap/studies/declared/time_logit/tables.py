"""The statistics."""

import numpy as np
import polars as pl
from scipy import special

from dmap.outputs.kinds import Table
from dmap.studies.areas import explaining, showing
from dmap.studies.declared.time_logit.fitting import TIMES, Fitted, Model

STATISTICS = {
    "events": "Events",
    "known_times": "Known times",
    "areas": "Areas",
    "log_likelihood": "Log-likelihood",
    "log_likelihood_constant": "Log-likelihood with no variable",
    "mcfadden": "McFadden's index",
    "share_right": "Share of known times predicted right",
    "share_right_constant": "The same with no variable",
}


def of(fitted: Fitted) -> list[Table]:
    model, other, table = fitted.model, fitted.other, fitted.table
    base = f"A coefficient is the change in the log odds of a block against {fitted.day.labels[model.fit.base]}."
    coefficients = _coefficients(fitted, model)
    tables = [
        _tests(fitted),
        _by_block(fitted, coefficients, base),
        Table("coefficients", "Coefficients, with both standard errors", coefficients, [base]),
        _differences(fitted),
        Table("fit", "Fit of the model", _statistics(fitted)),
        Table("profiles", "The fitted day and the aoristic one", _profiles(fitted)),
        _areas(fitted),
    ]
    if other:
        title = f"Coefficients of the fit to {TIMES[other.times]}"
        tables.append(Table("other_coefficients", title, _coefficients(fitted, other), [base]))
    return [*tables, showing.data(table), *showing.left_out(table)]


def _coefficients(fitted: Fitted, model: Model) -> pl.DataFrame:
    fit, terms = model.fit, ["intercept", *fitted.table.variables]
    estimate, plain, clustered = (
        np.delete(array, fit.base, axis=0).ravel()
        for array in (fit.coefficients, fit.errors(fit.covariance), fit.errors(fit.clustered))
    )
    columns = {
        "block": np.delete(fitted.day.labels, fit.base).repeat(len(terms)),
        "term": terms * (fitted.day.blocks - 1),
        "coefficient": estimate,
        "standard_error": plain,
        "p": 2 * special.ndtr(-abs(estimate) / plain),
        "clustered_error": clustered,
        "clustered_p": 2 * special.stdtr(fit.spare_areas, -abs(estimate) / clustered.clip(1e-300)),
    }
    return pl.DataFrame(columns)


def _by_block(fitted: Fitted, coefficients: pl.DataFrame, base: str) -> Table:
    def cell(term: str, estimate: float, error: float, p: float) -> str:
        return f"{estimate:.3g}{explaining.stars(p) * (term in fitted.linked)} ({error:.2g})"

    shown = coefficients.select("term", "coefficient", "clustered_error", pl.max_horizontal("p", "clustered_p"))
    cells = [cell(*row) for row in shown.rows()]
    blocks = coefficients["block"].unique(maintain_order=True)
    count = len(cells) // len(blocks)
    columns = ((term, cells[at::count]) for at, term in enumerate(coefficients["term"][:count]))
    stars = (
        "Errors clustered by area are in brackets. For a variable that matters over the whole day, * p < 0.05, "
        "** p < 0.01 and *** p < 0.001."
    )
    return Table("coefficients_by_block", "Coefficients", showing.frame([("block", blocks), *columns]), [base, stars])


def _tests(fitted: Fitted) -> Table:
    rows = [
        (label, TIMES[model.times], abs(one.difference).sum() / 2, one.p_independent, one.p_by_area)
        for model in fitted.models
        for label, one in model.effects.items()
    ]
    texts = dict.fromkeys(["variable", "fitted_to"], pl.String)
    schema = texts | dict.fromkeys(["share_moved", "p_by_record", "p_by_area"], pl.Float64)
    note = (
        "Share moved: how much of the day's total changes block between a low and a high value. Each p tests all "
        "blocks at once. The findings use the larger, since the records of one area are not independent."
    )
    return Table("tests", "Whether each variable matters", pl.DataFrame(rows, schema, orient="row"), [note])


def _differences(fitted: Fitted) -> Table:
    frames = [
        pl.DataFrame(
            {
                "variable": label,
                "low": one.low,
                "high": one.high,
                "block": fitted.day.labels,
                "share_at_low": one.at_low,
                "share_at_high": one.at_high,
                "difference": one.difference,
                "lower_95": one.difference - one.margin,
                "upper_95": one.difference + one.margin,
                "per_unit": one.per_unit,
            }
        )
        for label, one in fitted.model.effects.items()
    ]
    note = "Low and high are the 10th and 90th percentiles of areas. Per unit is the average marginal effect."
    return Table("differences", "Probability differences", pl.concat(frames), [note])


def _statistics(fitted: Fitted) -> pl.DataFrame:
    by_model = {
        TIMES[model.times].replace(" ", "_"): pl.Series([model.statistics[key] for key in STATISTICS], dtype=pl.Float64)
        for model in fitted.models
    }
    return pl.DataFrame({"statistic": list(STATISTICS.values()), **by_model})


def _profiles(fitted: Fitted) -> pl.DataFrame:
    columns = {"hour": np.arange(24), "aoristic": fitted.aoristic}
    columns["logit"] = fitted.day.hourly(fitted.model.fit.profile)
    if other := fitted.other:
        columns[f"logit_{other.times}"] = fitted.day.hourly(other.fit.profile)
    if found := fitted.iterated:
        columns |= {"iterated": found.estimate, "iterated_low": found.low, "iterated_high": found.high}
    return pl.DataFrame(columns)


def _areas(fitted: Fitted) -> Table:
    fit, labels = fitted.model.fit, fitted.day.labels
    ranked = np.sort(fit.shares, axis=1)
    columns = {
        "events": fit.by_area.round().astype(int),
        "peak_block": np.take(labels, fit.shares.argmax(axis=1)),
        "lead": ranked[:, -1] - ranked[:, -2],
        **dict(zip(labels, fit.shares.T, strict=True)),
    }
    note = "Lead: by how much the peak block's probability passes the next."
    return Table("areas", "Each area's fitted day", showing.by_area(fitted.table, columns), [note])
