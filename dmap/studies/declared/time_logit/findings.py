"""The model in plain words, and when not to trust it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from analysis import aoristic, iterated
from analysis.classes import show
from analysis.logit.events import is_known
from dmap import phrases
from dmap.outputs.kinds import Findings, numbers
from dmap.phrases import capitalised, listed
from dmap.studies import windows
from dmap.studies.areas.explaining import NOT_CAUSE, nearly_collinear, said_p
from dmap.studies.areas.table import areas
from dmap.studies.declared.time_logit.fitting import LEVEL, TIMES, Fitted, Model
from dmap.studies.windows import PEAK_HOURS

LOOSE = 1  # a standard error of the log odds, for one SD of a variable
FEW = 10  # areas, or events in a block, for each variable


def of(fitted: Fitted) -> Findings:
    says = [_headline(fitted), *(_shift(fitted, label) for label in fitted.linked)]
    rest = [label for label in fitted.table.variables if label not in fitted.linked]
    hinted = [label for label in rest if fitted.model.effects[label].p_independent < LEVEL / 5]
    says += [_hint(fitted, label) for label in hinted]
    if fitted.linked and (rest := [label for label in rest if label not in hinted]):
        says.append(f"There is no shift beyond chance with {' or '.join(rest)}.")
    says += [_peaks(fitted), _profiles(fitted), _fit(fitted)]
    return Findings(says, list(_cautions(fitted)), fitted.table.left_out, _figures(fitted))


def _headline(fitted: Fitted) -> str:
    model, labels = fitted.model, list(fitted.table.variables)
    among = f"Across {model.statistics['events']:,} {fitted.noun} in {areas(len(fitted.table.names))}"
    if not fitted.linked:
        return f"{among}, no shift in the time of day with {' or '.join(labels)} can be told from chance."
    return f"{among}, the time of day shifts with {listed(fitted.linked)}."


def _shift(fitted: Fitted, label: str) -> str:
    effect, other = fitted.model.effects[label], fitted.other

    def share(at: int) -> str:
        return f"{effect.at_low[at]:.1%} to {effect.at_high[at]:.1%}"

    up, down = int(effect.difference.argmax()), int(effect.difference.argmin())
    said = (
        f"{capitalised(label)}: going from an area with {show(effect.low)} to a like one with {show(effect.high)}, the "
        f"share at {fitted.day.labels[up]} rises from {share(up)}, and at {fitted.day.labels[down]} falls from "
        f"{share(down)} ({said_p(effect.p)})."
    )
    doubts = ["allowing for the number of variables tried"] * (effect.p * len(fitted.table.variables) >= LEVEL)
    if other and other.effects[label].difference @ effect.difference < 0:
        doubts.append(f"in the fit to {TIMES[other.times]}")
    return f"{said} This is not firm: it does not hold {' or '.join(doubts)}." if doubts else said


def _hint(fitted: Fitted, label: str) -> str:
    said, values = f"The records hint at a shift with {label}", fitted.table.variables[label][:, 0]
    if fitted.model.effects[label].deciding_areas >= min(FEW, len(values) / FEW):
        return f"{said}, but areas differ so much in other ways that it could be chance."
    extreme = listed(fitted.table.named(np.argsort(-abs(values - values.mean()))[:2]))
    text = fitted.inputs.values["x"][list(fitted.table.variables).index(label)]
    remedy = f" To lessen their pull, use log:{text} in its place." * (bool(values.min() >= 0) and "log:" not in text)
    return f"{said}, but it rests on a few extreme areas, such as {extreme}.{remedy}"


def _peaks(fitted: Fitted) -> str:
    counts = np.bincount(fitted.model.fit.shares.argmax(axis=1), minlength=fitted.day.blocks)
    first, second = np.argsort(-counts, kind="stable")[:2]
    if not counts[second]:
        return f"The likeliest block is {fitted.day.labels[first]} in every area."
    return (
        f"The likeliest block is {fitted.day.labels[first]} in {areas(int(counts[first]))}, and "
        f"{fitted.day.labels[second]} in {counts[second]:,}."
        + " Those differences could be chance."
        * (not fitted.linked)
    )


def _profiles(fitted: Fitted) -> str:
    hourly = fitted.day.hourly(fitted.model.fit.profile)
    first, plain = aoristic.busiest_run(fitted.aoristic, PEAK_HOURS)
    hours, span = np.arange(first, first + PEAK_HOURS) % 24, phrases.hours(first, PEAK_HOURS)
    if is_known(fitted.spans).all():
        return f"The busiest {PEAK_HOURS} hours overall are {span}, with {plain:.0%} of the {fitted.noun}."
    shares = [f"{plain:.0%} by aoristic weighting"]
    shares += [f"{fitted.iterated.estimate[hours].sum():.0%} by the iterated estimate"] if fitted.iterated else []
    shares.append(f"{hourly[hours].sum():.0%} by the model")
    return f"The busiest {PEAK_HOURS} hours overall, {span}, hold {listed(shares)}."


def _fit(fitted: Fitted) -> str:
    figures = fitted.model.statistics
    index = f"McFadden's index is {figures['mcfadden']:.4f}, where 0 is no help and 1 is perfect."
    if figures["share_right"] is None:
        return index
    return (
        f"The model names the right block for {figures['share_right']:.1%} of the known times; always naming the "
        f"busiest block is right for {figures['share_right_constant']:.1%}. {index}"
    )


def _cautions(fitted: Fitted) -> Iterator[str]:
    table, model, spans, selection = fitted.table, fitted.model, fitted.spans, fitted.inputs.selection
    yield from windows.cautions(fitted.timed, fitted.noun)
    if not (known := is_known(spans)).all():
        share = spans.weight[known].sum() / spans.weight.sum()
        if model.times == "known":
            yield f"Only {share:.0%} of the times are known, and they may not be typical: someone was there to notice."
        elif iterated.follow_routines(spans):
            yield (
                "The windows open or close at set hours, as when people leave for work or go to bed. The fit assumes "
                "that a window says nothing about the time except that it lies inside, so it may mislead here."
            )
        else:
            yield "The fit assumes that a window says nothing about the time except that it lies inside."
        if not fitted.other:
            yield f"No fit to {TIMES['known' if model.times == 'all' else 'all']} could be made to check this one."
    if selection.hours or selection.weekdays:
        yield "The selection keeps only windows that start at certain hours or on certain days, which shapes the fit."
    totals = model.fit.expected.sum(axis=0)
    if totals.min() < FEW * len(table.variables):
        yield (
            f"The block from {fitted.day.labels[int(totals.argmin())]} has about {totals.min():.0f} {fitted.noun}, "
            f"under {FEW} for each variable, so the estimates are unsteady. Try fewer blocks."
        )
    elif (model.fit.errors(model.fit.covariance)[:, 1:] * table.x[:, 0].std(axis=0)).max() > LOOSE:
        yield "Some coefficients are barely determined, as their standard errors show. Try fewer blocks or variables."
    if len(table.names) < FEW * len(table.variables):
        yield f"There are under {FEW} areas for each variable, so a real shift can easily be missed."
    yield from nearly_collinear(list(table.variables), table.x[:, 0])
    yield from (caution for caution in table.cautions if "exposure" not in caution)  # shares need none
    yield NOT_CAUSE


def _figures(fitted: Fitted) -> dict[str, Any]:
    terms = ["intercept", *fitted.table.variables]

    def of_model(model: Model) -> dict[str, Any]:
        fit = model.fit
        arrays = {
            "coefficients": fit.coefficients,
            "standard_errors": fit.errors(fit.covariance),
            "clustered_errors": fit.errors(fit.clustered),
        }
        by_term = {name: dict(zip(terms, map(numbers, array.T), strict=True)) for name, array in arrays.items()}
        tests = {label: effect.p for label, effect in model.effects.items()}
        return {"times": model.times, **model.statistics, **by_term, "p_values": tests}

    blocks = {"blocks": fitted.day.labels, "base": fitted.day.labels[fitted.model.fit.base]}
    return blocks | of_model(fitted.model) | {"other_fit": fitted.other and of_model(fitted.other)}
