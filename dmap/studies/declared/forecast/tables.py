"""The back-test in full: every forecast, every method's scores, and the dissertation's tables."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.forecast import scores
from analysis.forecast.published import Published
from dmap.outputs.kinds import Table
from dmap.studies.declared.forecast.outcome import Outcome

METHODS = {
    "default": "The forecast",
    "mean_36": "Long mean",
    "ccf_modern": "Modern CCF",
    "boosting": "Boosting",
    "blend": "Blend of long memories",
    "ccf": "CCF as published",
    "ccf_shared": "CCF, shared weights",
    "ols": "OLS",
    "ols_own": "OLS, no neighbours",
    "poisson": "Poisson",
    "poisson_own": "Poisson, no neighbours",
    "tobit": "Tobit",
    "tobit_own": "Tobit, no neighbours",
    "random_walk": "Random walk",
}


def backtest(outcome: Outcome) -> Table:
    labels, (low, high) = [*map(outcome.timeline.label, outcome.timeline.holdout)], outcome.interval
    columns = {
        "observed": outcome.observed.astype(int),
        "forecast": outcome.tested["default"],
        "low": low[:-1],
        "high": high[:-1],
    }
    columns |= {name: outcome.tested[name] for name in METHODS if name in outcome.tested and name != "default"}
    frame = pl.DataFrame(
        {"period": pl.Series(labels).gather(np.arange(len(labels)).repeat(len(outcome.cells)))}
        | {"cell": np.tile(outcome.cells, len(labels))}
        | {name: values.ravel() for name, values in columns.items()}
    )
    frame = frame.with_columns(pl.selectors.float().cast(pl.Float64).round_sig_figs(6))
    return Table("backtest", "Every forecast of the test, by every method", frame, on_page=False)


def measures(outcome: Outcome) -> dict[str, dict[str, float]]:
    observed, found = outcome.observed, {}
    for name in filter(outcome.tested.__contains__, METHODS):
        forecast = outcome.tested[name]
        catch = outcome.catch(forecast, observed)
        found[name] = {
            "SSE": scores.sse(forecast, observed),
            "squared_correlation": scores.squared_correlation(forecast, observed),
            "deviance": scores.deviance(forecast, observed),
            "share_caught": catch.share,
            "PAI": catch.pai,
            "PEI": catch.pei,
            "emerging_caught": scores.emerging_caught(forecast, observed, outcome.before, outcome.patrolled),
        }
    return found


def methods(outcome: Outcome, measured: dict[str, dict[str, float]]) -> Table:
    frame = pl.DataFrame(
        [
            {"method": METHODS[name], "column": name.replace("default", "forecast")} | row
            for name, row in measured.items()
        ]
    )
    against = {"of_long_mean": "mean_36", "of_OLS": "ols"}
    ratios = {title: pl.col("SSE") / measured[name]["SSE"] for title, name in against.items() if name in measured}
    frame = frame.with_columns(**ratios).select(
        "method", "column", "SSE", *ratios, pl.exclude("method", "column", "SSE", *ratios)
    )
    notes = [
        "SSE is the sum of squared errors; it and deviance are better when lower.",
        f"Share caught, PAI and PEI* are for each method's {outcome.patrolled:,} highest cells.",
        "Emerging caught: of as many cells, the highest that had just had nothing, those that then had something.",
    ]
    return Table("methods", "Every method in the test", frame, notes)


def as_published(outcome: Outcome, paper: Published) -> list[Table]:
    counts, trained = outcome.history.counts, np.array(paper.trained)
    samples = {
        "training": (paper.fitted | {"random_walk": counts[trained - 1]}, counts[trained], counts[trained - 1]),
        "holdout": (outcome.tested, outcome.observed, outcome.before),
    }
    fits, emerging = [], []
    for sample, (forecasts, observed, before) in samples.items():
        is_zero, is_new = observed == 0, (before == 0) & (observed > 0)
        for name in filter(forecasts.__contains__, METHODS):
            forecast, row = forecasts[name], {"sample": sample, "method": METHODS[name]}
            fits.append(
                row
                | {
                    "SSE": scores.sse(forecast, observed),
                    "squared_correlation": scores.squared_correlation(forecast, observed),
                }
                | {"SSE_zero_cells": scores.sse(forecast[is_zero], observed[is_zero])}
                | {"SSE_other_cells": scores.sse(forecast[~is_zero], observed[~is_zero])}
                | {"p_against_CCF": scores.wilcoxon_p(forecast, forecasts["ccf"], observed)}
            )
            emerging.append(row | _emerging(forecast[is_new], forecasts["ccf"][is_new], observed[is_new]))
    test = "The p value is Wilcoxon's signed-rank test of the squared errors against those of CCF as published."
    rounds = "CCF trained for {ccf:,} iterations, and with shared weights {ccf_shared:,}.".format(**paper.iterations)
    names = ["constant", *paper.names]
    coefficients = {"input": names} | {
        name: np.pad(values, (0, len(names) - len(values)), constant_values=np.nan)
        for name, values in paper.coefficients.items()
    }
    return [
        Table("published_fit", "As published: fit, and zero against other cells", pl.DataFrame(fits), [test, rounds]),
        Table("published_emerging", "As published: cells that go from zero to more", pl.DataFrame(emerging), [test]),
        Table("published_coefficients", "As published: the regressions", pl.DataFrame(coefficients)),
    ]


def _emerging(forecast: NDArray, ccf: NDArray, observed: NDArray) -> dict[str, float]:
    return {
        "cells": len(observed),
        "SSE": scores.sse(forecast, observed),
        "mean_percent_error": float(100 * np.mean(abs(forecast - observed) / observed)) if len(observed) else np.nan,
        "p_against_CCF": scores.wilcoxon_p(forecast, ccf, observed),
    }
