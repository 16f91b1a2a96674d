"""The observed and expected counts, with a stated rule for everything that cannot be modelled."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.risk.model import Floats, Panel, expected_counts
from dmap import phrases
from dmap.errors import Refusal
from dmap.studies import areas
from dmap.studies.areas import AreaTable, stored
from dmap.studies.areas import table as words
from dmap.studies.declaration import Inputs

MOST_AREAS, MOST_PERIODS, MOST_CELLS, MOST_EVENTS = 10_000, 600, 50_000, 1e9
ENOUGH_PERIODS = 4


@dataclass(frozen=True)
class Counts:
    table: AreaTable
    panel: Panel  # its covariates are divided by `spreads`
    spreads: Floats
    rates: Floats  # what each period's expected counts already allow for, as a multiple of the rate over all periods
    basis: str  # a sentence: what a risk of 1 means

    @property
    def labels(self) -> list[str]:
        return [period.label for period in self.table.periods]


def read(inputs: Inputs) -> Counts:
    values = inputs.values
    given, period = (values[key] if values[key] != "none" else "" for key in ("expected", "period"))
    if values["table"]:
        table = areas.build(inputs, y=values["observed"], exposure=given or None, period=period)
    else:
        table = areas.build(inputs, period=_unit(inputs) if period in ("", "auto") else period.removesuffix("all"))
    _check(table)
    one_rate = values["rate"] == "one"
    table = _with_data(table, needs_events=not given and not one_rate)
    is_known = _known(table).T
    observed = np.where(is_known, table.y.T, 0)
    size = np.where(is_known, 1.0 if table.exposure is None else table.exposure.T, 0)
    expected = size if given else expected_counts(observed, size, one_rate)
    overall = size if given else expected_counts(observed, size, one_rate=True)

    known = {label: one.T[is_known][:, None] for label, one in table.variables.items()}
    if known:
        replace(table, y=observed[is_known][:, None], variables=known).check_variables()
    spreads = np.array([one.std() for one in known.values()])
    filled = (np.where(is_known, one.T, known[label].mean()) for label, one in table.variables.items())
    covariates = tuple(one / spread for one, spread in zip(filled, spreads, strict=True))
    panel = Panel(observed, expected, table.graph.edges, covariates)
    return Counts(table, panel, spreads, expected.sum(axis=1) / overall.sum(axis=1), _basis(table, given, one_rate))


def _unit(inputs: Inputs) -> str:
    """The longest period of which the data covers a few."""
    for unit in ("year", "quarter", "month"):
        if sum(is_whole for _, is_whole in stored.whole_periods(inputs.selection, unit)) >= ENOUGH_PERIODS:
            return unit
    return ""


def _check(table: AreaTable) -> None:
    count, periods = table.y.shape
    if count > MOST_AREAS or periods > MOST_PERIODS or count * periods > MOST_CELLS:
        raise Refusal(
            f"{words.areas(count)} in {periods:,} periods are past this model's limits: {MOST_AREAS:,} areas, "
            f"{MOST_PERIODS} periods and {MOST_CELLS:,} areas times periods. Choose larger areas or longer periods."
        )
    counted = np.nan_to_num(table.y)
    faults = [(table.y_label, table.y, (counted < 0) | (counted > MOST_EVENTS) | (counted != counted.round()))]
    if table.exposure is not None:
        faults.append((table.exposure_label, table.exposure, table.exposure < 0))
    for (label, values, is_wrong), rule in zip(faults, ("a count: a whole number, ", ""), strict=False):
        for area, period in np.argwhere(is_wrong)[:1]:
            where = table.names[area] + f" in {table.periods[period].label}" * (periods > 1)
            raise Refusal(f'"{label}" is {values[area, period]:g} for {where}. It must be {rule}zero or more.')


def _known(table: AreaTable) -> np.ndarray:
    is_known = np.isfinite(table.y) & np.isfinite(table.x).all(axis=2)
    return is_known if table.exposure is None else is_known & (table.exposure > 0) & np.isfinite(table.exposure)


def _never(is_so: np.ndarray) -> np.ndarray:
    return is_so.sum(axis=1) == 0


def _with_data(table: AreaTable, needs_events: bool) -> AreaTable:
    """Without the areas and periods that have nothing to model. A gap in one area's series reads "no data"."""
    if table.exposure is not None:
        remedy = "A rate needs an exposure; another, such as parcels or surface, would keep them." * bool(table.layer)
        table = table.without(_never(table.exposure > 0), f"No {table.exposure_label}", remedy)
    for label in table.variables:
        table = table.without(_never(np.isfinite(table.variables[label])), f"Missing {label}")
    table = table.without(_never(_known(table)), f"Missing {table.y_label}")
    if len(table.names) < 2:
        raise Refusal(" ".join(["Areas are compared with each other, so at least two are needed.", *table.left_out]))
    is_known = _known(table)
    events = np.where(is_known, table.y, 0).sum(axis=0)
    if not events.any():
        raise Refusal(
            " ".join([f"There is nothing to model: every count of {table.y_label} is zero.", *table.left_out])
        )

    notes, kept = list(table.left_out), events > 0 if needs_events else ~_never(is_known.T)
    if gaps := int((~is_known).sum()):
        held = np.nansum(table.y[~is_known])
        notes.append(
            f"Of the {is_known.size:,} area-periods, {gaps:,} lack a count, an exposure or a variable. "
            f'They read "no data"{f", and the {held:,.0f} events in them are left out" * bool(held)}.'
        )
    if empty := [period.label for period, is_kept in zip(table.periods, kept, strict=True) if not is_kept]:
        notes.append(
            f"With no events in any area there is nothing to compare, so these are left out: {phrases.some(empty)}."
        )
    table = replace(
        table,
        periods=[period for period, is_kept in zip(table.periods, kept, strict=True) if is_kept],
        y=table.y[:, kept],
        exposure=None if table.exposure is None else table.exposure[:, kept],
        variables={label: values[:, kept] for label, values in table.variables.items()},
        left_out=notes,
    )
    return table.without(_never(_known(table)), f"Missing {table.y_label}")


def _basis(table: AreaTable, given: str, one_rate: bool) -> str:
    if given:
        return f'A risk of 1 means as many as the column "{table.exposure_label}" expects, and 2 means twice as many.'
    when = "" if len(table.periods) == 1 else " over all periods" if one_rate else " in the same period"
    if table.exposure is None:
        return f"A risk of 1 is the count of the average area{when}. No allowance is made for an area's size."
    return f"A risk of 1 is the overall rate{when}, allowing for {table.exposure_label}; 2 is twice that."
