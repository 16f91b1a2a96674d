"""What the fit says, in plain words."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from analysis.risk.fitting import Fit
from dmap import phrases
from dmap.outputs.kinds import Findings, Table
from dmap.studies.areas import table as words
from dmap.studies.declared.risk import pictures
from dmap.studies.declared.risk.counts import Counts
from dmap.studies.declared.risk.form import STRUCTURES

MOST_NAMED = 3
FEW_EVENTS = 30
_SOURCES = {
    "u": "a pattern that neighbouring areas share",
    "v": "lasting differences between single areas",
    "g": "change over time in all areas together",
    "d": "single areas' ups and downs",
    "x": "the variables",
}


def of(counts: Counts, fit: Fit, standing: pl.DataFrame, parameters: pl.DataFrame, checks: Sequence[Table]) -> Findings:
    table = counts.table
    figures: dict[str, Any] = {
        "converged": fit.converged,
        "rhat": fit.rhat if np.isfinite(fit.rhat) else None,
        "ess": fit.ess,
        "iterations": fit.iterations,
        "areas": len(table.names),
        "periods": len(table.periods),
        "events": int(counts.panel.observed.sum()),
    }
    mixing = f"the largest R-hat is {fit.rhat:.3f} and the smallest effective sample size is {fit.ess:,.0f}"
    left_out = [*table.left_out, *table.island_notes("An island borrows nothing from neighbours.")]
    if not fit.converged:
        says = ["The model did not converge, so it has no map and names no areas."]
        caution = (
            f"Do not use these figures. After {fit.iterations:,} iterations {mixing}; the targets are 1.01 and 400. "
            "Allow more iterations, or try longer periods or fewer terms."
        )
        return Findings(says, [caution, *table.cautions], left_out, figures)

    lists = pictures.verdicts(standing)
    figures |= {verdict: rows["area"].to_list() for verdict, rows in lists.items()} | vars(fit.criteria)
    figures["parameters"] = {name: {"mean": mean, "sd": sd} for name, mean, sd in parameters[:, :3].iter_rows()}
    says = [_high(lists["high"], len(table.names), len(table.periods))]
    if len(table.periods) > 1:
        says += _moving(lists, counts.labels)
    says += [counts.basis, *_variables(counts, parameters)]
    if total := sum(fit.variances.values()):
        term = max(fit.variances, key=fit.variances.__getitem__)
        if lists["high"].height or lists["low"].height:
            says.append(f"The largest share of the variation, {fit.variances[term] / total:.0%}, is {_SOURCES[term]}.")
    says.append(f"The model converged: {mixing}.")
    cautions = [*table.cautions, *_drift(counts, fit), *_cautions(counts, lists["high"], checks)]
    return Findings(says, cautions, left_out, figures)


def _drift(counts: Counts, fit: Fit) -> list[str]:
    """Unless u is linked over time, the model takes an area's ups and downs as independent. Say if they are not."""
    expected = counts.panel.expected
    periods, is_whole = len(expected), (expected > 0).all(axis=0)
    if (fit.model.form == "linked" and "u" in fit.model.terms) or periods < 4 or is_whole.sum() < 2:
        return []
    logs = np.log(fit.mean_risk[:, is_whole])
    left = logs - logs.mean(axis=0) - logs.mean(axis=1, keepdims=True) + logs.mean()
    if (square := (left**2).sum()) < 1e-9:
        return []
    persistence = (left[1:] * left[:-1]).sum() / square + 1 / periods  # centring alone makes it -1 / periods
    said = (
        "Areas' ups and downs last from one period to the next, which this form of the model plays down. To find more "
        f'of the rising areas, set the shared pattern to "{STRUCTURES["linked"]}" (structure=linked).'
    )
    return [said] * bool(persistence > max(0.1, 4 / np.sqrt(left.size)) and "x" not in fit.model.terms)


def _are(count: int) -> str:
    return f"{words.areas(count)} {'is' if count == 1 else 'are'}"


def _high(high: pl.DataFrame, count: int, periods: int) -> str:
    if high.is_empty():
        return f"None of the {count:,} areas is high beyond chance."
    named = ", ".join(f"{row['area']} (risk {row['risk']:,.1f})" for row in high.head(MOST_NAMED).iter_rows(named=True))
    lead = f"{len(high):,} of {count:,} areas {'is' if len(high) == 1 else 'are'} really high"
    lead += ", period after period" * (periods > 1)
    return f"{lead}{'. The highest are' if len(high) > MOST_NAMED else ':'} {named}."


def _moving(lists: dict[str, pl.DataFrame], labels: Sequence[str]) -> list[str]:
    said, span = [], f"from {labels[0]} to {labels[-1]}"
    for verdict in ("rising", "falling"):
        if not (rows := lists[verdict]).is_empty():
            some = ", ".join(
                f"{area} ({change - 1:+.0%})" for area, change in rows["area", "change"][:MOST_NAMED].rows()
            )
            most = ", most of all" if len(rows) > MOST_NAMED else ":"
            said.append(f"{_are(len(rows))} really {verdict} against the rest, {span}{most} {some}.")
        elif verdict == "rising":
            said.append(f"No area is rising against the rest beyond chance, {span}.")
    both = lists["rising"].filter(level="high")["area"].to_list()
    return [said[0], *[f"Both high and rising: {phrases.some(both, 5)}."] * bool(both), *said[1:]]


def _variables(counts: Counts, parameters: pl.DataFrame) -> list[str]:
    said = []
    for label, spread in zip(counts.table.variables, counts.spreads, strict=True):
        row = parameters.row(by_predicate=pl.col("parameter") == f"beta {label}", named=True)
        mean, lower, upper = (np.exp(min(row[name] * spread, 20)) - 1 for name in ("mean", "lower", "upper"))
        interval = f"95% interval {lower:+.0%} to {upper:+.0%}"
        where = f"Where {label} is higher by {pictures.figure(spread)} (one SD), risk"
        said.append(
            f"{where} is not clearly different ({interval})."
            if lower < 0 < upper
            else f"{where} is {abs(mean):.0%} {'higher' if mean > 0 else 'lower'} ({interval}). That is not a cause."
        )
    return said


def _cautions(counts: Counts, high: pl.DataFrame, checks: Sequence[Table]) -> list[str]:
    table, panel, said = counts.table, counts.panel, []
    events, expected = panel.observed.sum(), panel.expected.sum()
    if events < FEW_EVENTS:
        said.append(f"With only {events:.0f} events, the risks owe more to the model's assumptions than to the data.")
    if not 0.5 < events / expected < 2:
        said.append(
            f"{events:,.0f} events were observed and {expected:,.0f} expected, so risks are far from 1 everywhere. "
            f'If "{table.exposure_label}" is a population, give it as the exposure.'
        )
    small = high.filter(pl.col("expected") < 0.2 * np.median(panel.expected.sum(axis=0)))["area"].to_list()
    if small and table.exposure_label == "residents":
        said.append(f"Few people live in {phrases.some(small)}, so visitors may account for much of the risk there.")
    for before, after in pairwise(table.periods):
        if before.last and after.first and (after.first - before.last).days > 1:
            said.append(
                f"The periods have gaps, as between {before.label} and {after.label}. They are taken as adjacent."
            )
            break
    for check in checks:
        if names := check.frame.filter(~pl.col("converged"))[:, 0].to_list():
            said.append(f"These checks did not converge, so their rows are rough: {', '.join(names)}.")
        if check.name == "sensitivity":
            for label in check.frame.filter(pl.col("usual_shift") > 0.5, "converged")["change"]:
                said.append(f'The risks depend on the priors: under "{label}" most move by half an SD or more.')
    return said
