"""A fit as tables. Every picture is drawn from these."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from analysis.risk.comparison import DIC_DIFFERENCE
from analysis.risk.fitting import Fit
from analysis.risk.model import Model
from dmap.outputs.kinds import Output, Table
from dmap.studies.declared.risk.counts import Counts

SURE = 0.975
WORTH_SAYING = 1.1  # a smaller excess or change is of no use, however sure
TRACED = 200  # draws of each chain
TERMS = {
    "u": "Shared with neighbours (u)",
    "v": "The area's own (v)",
    "g": "Time (g)",
    "d": "One area in one period (d)",
    "x": "Variables (x)",
}


def named(model: Model) -> str:
    return " + ".join(["time" if "g" in model.terms else "intercept", *model.terms.replace("g", "")]).capitalize()


def risk(counts: Counts, fit: Fit) -> Table:
    assert fit.risks
    panel, cells = counts.panel, fit.risks.cells
    is_known = panel.expected > 0
    columns = {name: getattr(cells, name) for name in ("mean", "lower", "upper", "exceedance", "sd")}
    columns |= {"observed": panel.observed, "expected": panel.expected}
    columns["raw"] = panel.observed / np.where(is_known, panel.expected, 1)
    if len(fit.u):
        columns["u"] = np.broadcast_to(fit.u, is_known.shape)
    columns |= {"mc_error": cells.error, "rhat": cells.rhat, "ess": cells.ess.round()}
    periods, areas = is_known.shape
    frame = pl.DataFrame(
        {"area": np.repeat(counts.table.names, periods), "period": np.tile(counts.labels, areas)}
        | {name: _short(np.where(is_known, values, np.nan).T.ravel()) for name, values in columns.items()}
    )
    frame = frame.with_columns(observed=pl.Series(np.where(is_known, panel.observed, np.nan).T.ravel())).fill_nan(None)
    notes = ["Lower and upper bound the 95% interval. Exceedance is the chance that the risk is above 1."]
    title = "Risk in each area and period"
    return Table("risk", title, frame.cast({"observed": pl.Int64, "ess": pl.Int64}), notes, on_page=False)


def _short(values: np.ndarray) -> pl.Series:
    """More figures would be noise, and would double the size of the stored result."""
    return pl.Series(values).round_sig_figs(6)


def standing(counts: Counts, fit: Fit) -> Table:
    assert fit.risks
    overall, change, cells = fit.risks.overall, fit.risks.change, fit.risks.cells
    is_known = counts.panel.expected > 0
    periods = is_known.sum(axis=0)
    high, low = (((chance >= 0.5) & is_known).sum(axis=0) for chance in (cells.exceedance, 1 - cells.exceedance))
    level = _verdicts(overall.mean, overall.exceedance, ("high", "low"))
    level[((level == "high") & (high < 0.75 * periods)) | ((level == "low") & (low < 0.75 * periods))] = "mixed"
    frame = pl.DataFrame(
        {
            "area": counts.table.names,
            "level": level.tolist(),
            "risk": overall.mean,
            "lower": overall.lower,
            "upper": overall.upper,
            "exceedance": overall.exceedance,
            "observed": counts.panel.observed.sum(axis=0).astype(int),
            "expected": counts.panel.expected.sum(axis=0),
        }
    )
    notes = [
        f"Risk is the area's average over the periods. High: at least {SURE:.1%} sure to be above 1, at least "
        f"{WORTH_SAYING:g}, and above 1 in three periods out of four. Mixed: all but the last. Low is the reverse."
    ]
    if len(is_known) > 1:
        changes = {"change": change.mean, "change_lower": change.lower, "change_upper": change.upper}
        trend = np.where(periods > 1, _verdicts(change.mean, change.exceedance, ("rising", "falling")), "unclear")
        frame = frame.with_columns(
            trend=pl.Series(trend.tolist()),
            **{name: pl.Series(np.where(periods > 1, one, np.nan)).fill_nan(None) for name, one in changes.items()},
        )
        notes.append(
            "Change is from the first period to the last along a fitted line, as a ratio to the average area's."
        )
    return Table("areas", "Each area over all periods", frame.sort("risk", descending=True, maintain_order=True), notes)


def _verdicts(ratio: np.ndarray, exceedance: np.ndarray, words: tuple[str, str]) -> np.ndarray:
    above, below = (
        (exceedance >= SURE) & (ratio >= WORTH_SAYING),
        (exceedance <= 1 - SURE) & (ratio <= 1 / WORTH_SAYING),
    )
    return np.select([above, below], words, "unclear").astype(object)


def trend(counts: Counts, fit: Fit) -> Table:
    observed, level = counts.panel.observed.sum(axis=1).astype(int), {"mean": counts.rates * fit.time.mean}
    # A period's own rate is itself an estimate, which the model takes as known.
    of_rate = 0 if np.allclose(counts.rates, 1) else 1.96 / np.sqrt(observed)
    for name, sign in (("lower", -1), ("upper", 1)):
        level[name] = level["mean"] * np.exp(sign * np.hypot(np.log(getattr(fit.time, name) / fit.time.mean), of_rate))
    frame = pl.DataFrame({"period": counts.labels, "observed": observed, **level, "exp_g": fit.time.mean})
    note = "The level of all areas in each period, as a multiple of the average. Exp g is the time term's part."
    return Table("time_trend", "The trend of all areas together", frame, [note])


def terms(fit: Fit) -> Table:
    total = sum(fit.variances.values()) or 1
    rows = []
    for term, variance in fit.variances.items():
        sd = fit.parameter(f"sd_{term}") if term != "x" else None
        rows.append((TERMS[term], variance / total, *((sd.mean, sd.lower, sd.upper) if sd else [None] * 3)))
    schema = {"term": pl.String, **dict.fromkeys(("share", "sd", "lower", "upper"), pl.Float64)}
    note = "Share is of the variation in log risk. The SDs of u and g are those of a step between neighbours."
    return Table("terms", "Where the variation comes from", pl.DataFrame(rows, schema, orient="row"), [note])


def _as_given(counts: Counts, fit: Fit) -> tuple[list[str], np.ndarray]:
    """The parameters' names, and what to divide each by to undo the scaling of the variables."""
    labels = [f"beta {label}" for label in counts.table.variables]
    names = [fit.names[0], *labels, *fit.names[1 + len(labels) :]]
    return names, np.r_[1, counts.spreads, np.ones(len(names) - 1 - len(labels))]


def parameters(counts: Counts, fit: Fit) -> Table:
    (names, units), found = _as_given(counts, fit), fit.parameters
    columns = {name: getattr(found, name) / units for name in ("mean", "sd", "lower", "upper")}
    mixing = {"mc_error": found.error / units, "rhat": found.rhat, "ess": found.ess.round().astype(int)}
    note = (
        f"Four chains of {fit.iterations:,} iterations. Over these and every risk, the largest R-hat is {fit.rhat:.3f} "
        f"and the smallest effective sample size (ESS) is {fit.ess:,.0f}; the targets are 1.01 and 400."
    )
    return Table(
        "parameters", "Parameters and convergence", pl.DataFrame({"parameter": names} | columns | mixing), [note]
    )


def draws(counts: Counts, fit: Fit) -> Table:
    names, units = _as_given(counts, fit)
    kept = fit.draws[:: -(-len(fit.draws) // TRACED)] / units
    draw, chain = np.indices(kept.shape[:2]).reshape(2, -1) + 1
    columns = {name: _short(kept[:, :, at].ravel()) for at, name in enumerate(names)}
    frame = pl.DataFrame({"draw": draw, "chain": chain} | columns)
    return Table("draws", "Evenly spaced draws from each chain", frame, on_page=False)


def _dic_error(fit: Fit) -> float:
    return 2 * float(fit.parameter("deviance").error)


def ladder(fits: Sequence[Fit]) -> Table:
    rows = []
    for before, fit in zip([None, *fits], fits, strict=False):
        criteria, verdict = fit.criteria, "starting point"
        change = criteria.dic - (before or fit).criteria.dic
        if before:
            least = max(DIC_DIFFERENCE, 2 * np.hypot(_dic_error(fit), _dic_error(before)))
            verdict = "better" if change <= -least else "worse" if change >= least else "no difference"
        figures = {"DIC": criteria.dic, "change": change, "DIC_error": _dic_error(fit), "pD": criteria.pd}
        figures["WAIC"] = criteria.waic
        rounded = {name: round(value, 1) for name, value in figures.items()}
        rows.append({"model": named(fit.model), "fit": verdict, **rounded, "converged": fit.converged})
    note = (
        f"Each model adds a term to the one above. A smaller DIC or WAIC is better. A change counts if it is at least "
        f"{DIC_DIFFERENCE} points and twice its Monte Carlo error. pD is the effective number of parameters."
    )
    return Table("ladder", "The ladder of models", pl.DataFrame(rows), [note])


def sensitivity(counts: Counts, fit: Fit, variants: Mapping[str, Fit]) -> Table:
    assert fit.risks
    rows, is_known = [], counts.panel.expected > 0
    for label, other in {"As fitted": fit, **variants}.items():
        names, units = _as_given(counts, other)
        moved = np.abs(other.mean_risk - fit.mean_risk)[is_known] / fit.risks.cells.sd[is_known]
        means = dict(zip(names[:-1], other.parameters.mean / units, strict=False))
        shifts = {"usual_shift": float(np.median(moved)), "largest_shift": moved.max()}
        rows.append(
            {"change": label, **means, "DIC": round(other.criteria.dic, 1), **shifts, "converged": other.converged}
        )
    note = "A shift is how far a risk moves, in its own posterior SDs. Under a Laplace CAR, sd u is a scale, not an SD."
    return Table("sensitivity", "Sensitivity to priors and starting values", pl.DataFrame(rows), [note])


def unconverged(outputs: Sequence[Output]) -> list[Output]:
    """Without the verdicts on areas, and with a mark on every row that might be taken for an answer."""

    def marked(table: Table) -> Table:
        return replace(table, frame=table.frame.with_columns(converged=False), on_page=table.name == "parameters")

    kept = [one for one in outputs if one.name != "areas"]
    answers = ("risk", "time_trend", "terms", "parameters")
    return [marked(one) if isinstance(one, Table) and one.name in answers else one for one in kept]
