"""From records to the result. Importing this imports numba and scikit-learn."""

from typing import Any

import numpy as np
import polars as pl

from analysis.forecast import backtest, published, scores
from dmap.agency import projection
from dmap.geobase import grid as grids
from dmap.outputs.kinds import Findings, Output, Result, numbers
from dmap.phrases import counted
from dmap.studies import periods, places, recent
from dmap.studies.declaration import Inputs
from dmap.studies.declared.forecast import form, live, reading, residents, tables
from dmap.studies.declared.forecast import timeline as timelines
from dmap.studies.declared.forecast.flags import Flags
from dmap.studies.declared.forecast.outcome import Outcome

NAMED = 3


def result(inputs: Inputs) -> Result:
    selection, values = inputs.selection, inputs.values
    timeline = timelines.of(selection, values)
    grid = reading.grid_of(inputs, timeline)
    inputs.progress(0.02, "Counting the records")
    read = reading.read(inputs, timeline, grid)

    def progress(share: float, stage: str) -> None:
        inputs.progress(0.1 + 0.75 * share, stage)

    tested = backtest.run(read.history, timeline.holdout, inputs.seed, values["published"] == "yes", progress)
    inputs.progress(0.85, "Scoring")
    outcome = Outcome(timeline, grid, read.history, tested, values["patrol"] / 100)
    series, noun = form.series(selection, values, inputs.clearance), recent.noun(selection)
    flags, measured, card = Flags.of(outcome, read), tables.measures(outcome), live.scorecard(series, outcome)
    figures = _figures(outcome, flags, measured, card)

    ground, part = grids.ground_m(inputs.agency), places.selected_m(selection)
    flagged = {"cells_to_patrol": outcome.cells[flags.patrol], "flare_ups": outcome.cells[flags.flare_ups]}
    who = residents.table(grid, ground if part is None else ground & part, flagged)
    width = projection.show_length(grid.cell_m, inputs.agency)
    size = f"Cells are {width} wide{'' if values['cell'] else ', chosen automatically'}."
    drawn = flags.pictures(outcome, noun, [size, _against_long_mean("In the test", figures["test"])])
    patrol, flare_ups, cells = flags.tables(timeline.unit)
    outputs: list[Output] = [
        *(places.outlined(one, selection) for one in drawn),
        live.chart(card, outcome, noun),
        patrol,
        flare_ups,
        live.table(card, outcome),
        *filter(None, [who]),
    ]
    outputs += [
        tables.methods(outcome, measured),
        *(tables.as_published(outcome, tested.paper) if tested.paper else []),
    ]

    is_live = timelines.is_live(selection, timeline)
    says = [
        *_warnings(outcome, flags, noun, places.ground_said(selection)),
        *_record(outcome, figures, is_live),
        size,
    ]
    left_out = [*recent.others(inputs), *read.counted.notes(), *read.counted.coarse_notes()]
    left_out += ["No population is loaded, so who lives in the flagged cells cannot be shown."] * (who is None)
    cautions = [*_cautions(outcome, figures, inputs), *_piles(read, flags)]
    findings = Findings(says, cautions, left_out, figures | {"live_forecast": is_live})
    made = Result(findings, [*outputs, cells, tables.backtest(outcome)])
    inputs.progress(0.93, "Storing the forecast")
    if is_live:
        live.issue(series, outcome)
    return made


def compile_now() -> None:
    """For the usual indicators, less any one that is itself forecast."""
    for indicators in (len(reading.LEADING), len(reading.LEADING) - 1):
        published.compile_for(indicators)


def _figures(
    outcome: Outcome, flags: Flags, measured: dict[str, dict[str, float]], card: pl.DataFrame
) -> dict[str, Any]:
    timeline, observed, forecast = outcome.timeline, outcome.observed, outcome.tested["default"]
    spread = outcome.backtest.spread[:-1]
    covered, is_busy = spread.covered(forecast, observed), outcome.tested["mean_36"] >= 1
    low, high = (end[:-1] for end in outcome.interval)
    intervals = {
        "pit_coverage": covered.mean(),
        "pit_coverage_busy_cells": covered[is_busy].mean() if is_busy.any() else None,
        "share_within": np.mean((low <= observed) & (observed <= high)),
        "log_score": -spread.log_chance(forecast, observed).mean(),
        "long_mean_poisson_log_score": scores.poisson_log_score(outcome.tested["mean_36"], observed),
    }
    return {
        "period": timeline.label(timeline.coming),
        "history": [timeline.label(0), timeline.label(timeline.coming - 1)],
        "holdout": [timeline.label(timeline.holdout[0]), timeline.label(timeline.holdout[-1])],
        "cell_m": outcome.grid.cell_m,
        "cells": len(outcome.cells),
        "cells_to_patrol": outcome.patrolled,
        "expected": float(outcome.coming().sum()),
        "leading": list(outcome.history.leading),
        "land_use": outcome.history.land_use is not None,
        "mix": outcome.backtest.mix,
        "methods": {name: _plain(row) for name, row in measured.items()},
        "intervals": _plain(intervals),
        "flare_ups": flags.record,
        **{made: live.totals(card, made) for made in ("test", "live")},
    }


def _plain(figures: dict[str, Any]) -> dict[str, float | None]:
    return dict(zip(figures, numbers(figures.values()), strict=True))


def _warnings(outcome: Outcome, flags: Flags, noun: str, ground: str) -> list[str]:
    expected, timeline, record = outcome.coming(), outcome.timeline, flags.record
    share = outcome.patrolled / outcome.grid.share_inside.sum()
    top = "; ".join(
        f"no. {row['number']}, around {row['around']} ({row['expected']:.1f})"
        for row in flags.patrol_rows.head(NAMED).to_dicts()
        if row["number"] == 1 or round(row["expected"], 1)
    )
    flares = ". ".join(
        f"{row['letter']}, around {row['around']}: {row['reasons']}" for row in flags.flare_rows.head(NAMED).to_dicts()
    )
    says = [
        f"About {expected.sum():,.0f} {noun} are expected in {timeline.said(timeline.coming)}, "
        f"{expected[flags.patrol].sum() / expected.sum():.0%} of them in the "
        f"{counted(outcome.patrolled, 'cell')} to patrol ({share:.1%} of the {ground}).",
        f"The highest: {top}.",
    ]
    if not flares:
        return [*says, "No quiet cell stands out as likely to flare up."]
    says.append(f"Quiet cells that may flare up. {flares}.")
    if not record["flagged_cells"]:
        return says
    return [
        *says,
        "In the test, {flagged:.0%} of the {flagged_cells} quiet cells so flagged then had something, against "
        "{long_mean:.0%} of those that the long mean would pick and {quiet:.0%} of all quiet cells.".format(**record),
    ]


def _against_long_mean(opening: str, totals: dict[str, float]) -> str:
    change = totals["SSE"] / totals["long_mean_SSE"] - 1 if totals["long_mean_SSE"] else 0
    return (
        f"{opening}, the cells to patrol caught {totals['caught']:,.0f} of {totals['observed']:,} and the long mean's "
        f"caught {totals['long_mean_caught']:,.0f}. Squared error was "
        f"{abs(change):.1%} {'above' if change > 0 else 'below'} the long mean's."
    )


def _record(outcome: Outcome, figures: dict[str, Any], is_live: bool) -> list[str]:
    timeline, scored = outcome.timeline, figures["live"]["periods"]
    says = [
        _against_long_mean(f"Tested on {periods.said(timeline.span(timeline.holdout))}", figures["test"])
        + " The long mean is each cell's average over up to 36 months.",
        f"{figures['intervals']['share_within']:.0%} of the counts in the test fell within their 90% intervals.",
    ]
    if scored:
        says.insert(0, _against_long_mean(f"Live, over {timeline.count(scored)}", figures["live"]))
    elif is_live:
        says.append(f"There is no live score yet. This forecast is stored, to be scored once its {timeline.unit} ends.")
    return says


def _cautions(outcome: Outcome, figures: dict[str, Any], inputs: Inputs) -> list[str]:
    timeline, said = outcome.timeline, list(outcome.timeline.cautions)
    for made, where in (("live", "So far live"), ("test", "In the test")):
        totals = figures[made]
        lost = ["had the smaller error"] * (totals["SSE"] > totals["long_mean_SSE"])
        lost += ["caught more"] * (round(totals["caught"]) < round(totals["long_mean_caught"]))
        if lost:
            said.append(f"{where}, the forecast lost to the plain long mean, which {' and '.join(lost)}.")
    if not inputs.selection.last and timeline.first(timeline.coming + 1) <= inputs.agency.today:
        said.append(f"This is for {timeline.said(timeline.coming)}, which is over. Import later records to look ahead.")
    if set(inputs.selection.initiator) - {"citizen"}:
        said.append(
            "This counts records that officers start. Patrols find those where they are sent, so it can confirm itself."
        )
    elif inputs.selection.records == "incidents":
        said.append(
            "Incidents include those that officers find, as most drug and weapon offences are, "
            "so patrols can confirm this forecast."
        )
    return said


def _piles(read: reading.Read, flags: Flags) -> list[str]:
    """Records written up at a station would send patrols to the station."""
    at, patrolled = read.counted.places, flags.patrol_rows.select("number", "around", "cell")
    by_cell = at.group_by(pl.col("cell").cast(pl.Int64)).agg(most=pl.max("drawn"), total=pl.sum("drawn"))
    piled = patrolled.join(by_cell, on="cell").filter(places.is_pile("most", "total")).sort("number")
    named = ["no. {number}, {around} ({most:,} of {total:,})".format(**row) for row in piled.head(NAMED).to_dicts()]
    named += [f"and {piled.height - NAMED:,} more"] * (piled.height > NAMED)
    said = f"One place supplies much of the history of a cell to patrol: {'; '.join(named)}. {places.PILE_ADVICE}"
    return [said] if named else []
