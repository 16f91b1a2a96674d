"""Fit the model and those that it is checked against, and put the result together. Importing this imports numba."""

from dataclasses import replace

from analysis.risk import comparison, fitting, graph
from dmap.errors import Refusal
from dmap.outputs.kinds import Output, Result, Table
from dmap.studies.areas import showing
from dmap.studies.declaration import Inputs
from dmap.studies.declared.risk import checking, findings, form, pictures, tables
from dmap.studies.declared.risk import counts as counting

MOST_CELL_ITERATIONS = 200_000_000  # by default: a few minutes
MOST_ASKED_CELL_ITERATIONS = 10 * MOST_CELL_ITERATIONS
MOST_MAPPED = 36


def run(inputs: Inputs) -> Result:
    values = inputs.values
    inputs.progress(0.02, "Counting by area and period")
    counts = counting.read(inputs)
    # What was last looked at comes along with "run again", and need not exist under the new settings.
    stale = pictures.unknown(values, counts.labels, counts.table.names)
    values = {**values, **dict.fromkeys(stale, "")}
    counts = replace(counts, table=replace(counts.table, cautions=[*counts.table.cautions, *stale.values()]))
    if values["maps"] == "every" and len(counts.labels) > MOST_MAPPED:
        raise Refusal(f"Maps of every period are kept for up to {MOST_MAPPED} periods. Keep those of the one shown.")
    model = form.model_of(values).on(counts.panel)
    most = values["iterations"] or min(MOST_CELL_ITERATIONS // counts.panel.observed.size, fitting.MOST_ITERATIONS)
    if most > (limit := MOST_ASKED_CELL_ITERATIONS // counts.panel.observed.size):
        raise Refusal(f"With these areas and periods the limit is {limit:,} iterations. Give fewer, or leave it blank.")
    simpler = [comparison.Variant(tables.named(one), one) for one in comparison.ladder(model)]
    others = comparison.sensitivity(model)
    wanted = [*others, *simpler] if values["checks"] == "all" else []  # the slowest first
    try:
        graph.arranged(len(counts.table.names), counts.panel.edges)  # so that not every thread has to find out
        fit, found = checking.fit_beside(counts.panel, model, wanted, inputs.seed, most, inputs.progress)
    except graph.TooDense:
        raise Refusal("The areas have too many neighbours for this model. Use those that share a border.") from None
    rungs, variants = found[len(others) :], dict(zip((one.label for one in others), found, strict=False))

    inputs.progress(0.9, "Drawing the maps")
    risk, standing, trend = tables.risk(counts, fit), tables.standing(counts, fit), tables.trend(counts, fit)
    parameters, draws, terms = tables.parameters(counts, fit), tables.draws(counts, fit), tables.terms(fit)
    checks = [
        *[tables.ladder([*rungs, fit])] * bool(rungs),
        *[tables.sensitivity(counts, fit, variants)] * bool(variants),
    ]
    outputs: list[Output] = []
    if fit.converged:
        outputs += pictures.of_run(counts.table, risk, standing, trend, values)
    else:
        outputs.append(pictures.trace(draws, parameters.frame.sort("rhat", nulls_last=False)["parameter"][-1]))
    outputs += [risk, standing, trend, terms, parameters, *checks, draws]
    outputs += [one for one in showing.neighbour_outputs(counts.table) if isinstance(one, Table)]
    if not fit.converged:
        outputs = tables.unconverged(outputs)
    return Result(findings.of(counts, fit, standing.frame, parameters.frame, checks), outputs)
