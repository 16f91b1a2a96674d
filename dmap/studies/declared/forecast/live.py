"""The scorecard: the test's periods, and the forecasts that were stored before their period's data arrived."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.forecast import scores
from dmap.outputs.kinds import Chart, Series, Table
from dmap.studies.declared.forecast.outcome import Outcome
from dmap.studies.forecast_models import Issued

# A cell is known by its centre, since its number changes with the jurisdiction's outline.
CELL = np.dtype([("x_m", "<i4"), ("y_m", "<i4"), ("forecast", "<f4"), ("long_mean", "<f4")])
_COLUMNS = ("observed", "expected", "caught", "long_mean_caught", "SSE", "long_mean_SSE")


def issue(series: str, outcome: Outcome) -> None:
    """The first forecast for a period stands. It is written outside the run's snapshot, where a race would fail it."""
    columns = [*_centres(outcome), outcome.coming(), outcome.coming("mean_36")]
    first = outcome.timeline.first(outcome.timeline.coming)
    made = Issued(series=series, first=first, cells=np.rec.fromarrays(columns, CELL).tobytes())
    Issued.objects.using("aside").bulk_create([made], ignore_conflicts=True)


def scorecard(series: str, outcome: Outcome) -> pl.DataFrame:
    """Stored forecasts are scored against the records as they now stand, late reports included."""
    timeline, tested = outcome.timeline, outcome.tested
    period_of = {timeline.first(period): period for period in range(timeline.coming)}
    rows = []
    for made in Issued.objects.filter(series=series, first__in=period_of).order_by("-first"):
        stored, period = np.frombuffer(made.cells, CELL), period_of[made.first]
        keys = (x + 1j * y for x, y in ((stored["x_m"], stored["y_m"]), _centres(outcome)))
        _, then, now = np.intersect1d(*keys, return_indices=True)
        if len(now) >= 0.9 * len(stored):  # otherwise it was made on another grid
            observed = outcome.history.counts[period, now]
            rows.append(
                (
                    timeline.label(period),
                    "live",
                    *_row(outcome, stored["forecast"][then], stored["long_mean"][then], observed),
                )
            )
    for at, period in reversed(list(enumerate(timeline.holdout))):
        rows.append(
            (
                timeline.label(period),
                "test",
                *_row(outcome, tested["default"][at], tested["mean_36"][at], outcome.observed[at]),
            )
        )
    return pl.DataFrame(rows, ["period", "made", *_COLUMNS], orient="row")


def _centres(outcome: Outcome) -> NDArray:
    return np.round(outcome.grid.centres_m(outcome.cells)).astype(int)


def _row(outcome: Outcome, forecast: NDArray, long_mean: NDArray, observed: NDArray) -> tuple[float, ...]:
    caught = (outcome.catch(by, observed).caught for by in (forecast, long_mean))
    errors = (scores.sse(by, observed) for by in (forecast, long_mean))
    return int(observed.sum()), round(float(forecast.sum())), *caught, *errors


def table(card: pl.DataFrame, outcome: Outcome) -> Table:
    notes = [
        "Live: stored before the period's data arrived. Test: made now, from earlier periods alone.",
        f"Caught: in the {outcome.patrolled:,} highest cells. SSE, the sum of squared errors, is better when lower.",
    ]
    whole = pl.col("caught", "long_mean_caught").round().cast(pl.Int64)
    return Table("scorecard", "Scorecard against the long mean", card.with_columns(whole), notes)


def chart(card: pl.DataFrame, outcome: Outcome, noun: str) -> Chart:
    """Live where there is a live forecast."""
    rows = card.unique("period", keep="first").sort("period").tail(36)
    series = [
        Series("The forecast's cells", rows["caught"].round(1).to_list()),
        Series("The long mean's cells", rows["long_mean_caught"].round(1).to_list(), "line"),
    ]
    title = f"Caught in the {outcome.patrolled:,} cells to patrol, {outcome.timeline.unit} by {outcome.timeline.unit}"
    return Chart("scorecard", title, rows["period"].to_list(), series, noun.capitalize())


def totals(card: pl.DataFrame, made: str) -> dict[str, float]:
    rows = card.filter(made=made)
    return {"periods": rows.height} | rows.select(_COLUMNS).sum().row(0, named=True)
