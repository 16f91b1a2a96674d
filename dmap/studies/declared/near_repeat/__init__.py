"""Near repeats: whether one event makes another nearby more likely, for how far and how long, and where that is now."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from django import forms

from dmap.agency import projection
from dmap.errors import Refusal
from dmap.outputs.kinds import Axis, Findings, Grid, Result, Table, numbers
from dmap.phrases import counted
from dmap.studies import periods, recent
from dmap.studies.declaration import Inputs, Study
from dmap.studies.declared.near_repeat import events, zones
from dmap.studies.forms import Length

if TYPE_CHECKING:
    from analysis.knox import Knox

FEWEST_EVENTS, FEW_EVENTS, MOST_EVENTS = 10, 100, 500_000
MOST_STEPS = 10**12  # pairs times permutations times time bands: about a minute and a half
SAME_ADDRESS = "Same address"


class Form(recent.RecentForm):
    default_days = 364
    advanced = ("distance_bands", "day_bands", "permutations")

    distance = Length(15, 5000, label="Look as far as", help_text="Blank: 800ft, or 240m.")
    days = forms.IntegerField(initial=28, min_value=1, max_value=366, label="And for as many days as")
    distance_bands = forms.IntegerField(initial=4, min_value=1, max_value=12, help_text="Of equal width.")
    day_bands = forms.IntegerField(initial=4, min_value=1, max_value=14, help_text="Of whole days.")
    permutations = forms.IntegerField(initial=999, min_value=99, max_value=9999, help_text="Shuffles of the dates.")


def compute(inputs: Inputs) -> Result:
    from analysis import knox

    values, agency = inputs.values, inputs.agency
    reach_m = values["distance"] or projection.usual_m(agency, feet=800, metres=240)
    edges_m = reach_m * np.arange(1, values["distance_bands"] + 1) / values["distance_bands"]
    edges_days = np.unique(-(-values["days"] * np.arange(1, values["day_bands"] + 1) // values["day_bands"]))
    inputs.progress(0.05, "Reading the records")
    found = events.studied(inputs, FEWEST_EVENTS, MOST_EVENTS)
    x, y, day, address = (found.frame[name].to_physical().to_numpy() for name in ("x", "y", "day", "address"))
    if np.ptp(day) <= values["days"] or np.ptp(day) > knox.LONGEST_DAYS:
        raise Refusal(
            f"The records span {np.ptp(day) + 1:,} days. To look {values['days']} days ahead they must span more than "
            f"that, and at most {knox.LONGEST_DAYS:,}. Change the dates, or the number of days."
        )
    if (pairs := knox.close_pairs(x, y, reach_m)) * values["permutations"] * len(edges_days) > MOST_STEPS:
        raise Refusal(
            f"These records make {pairs:,} pairs within reach, which would take too long. Choose a category, a shorter "
            "period, a shorter distance or fewer permutations."
        )

    def progress(share: float) -> None:
        inputs.progress(0.2 + 0.65 * share, "Shuffling the dates")

    tested = knox.knox(x, y, day, address, edges_m, edges_days, values["permutations"], inputs.seed, progress)
    far = [projection.show_length(edge, agency) for edge in edges_m]
    rows = [SAME_ADDRESS, *(f"{low.split()[0]} to under {high}" for low, high in pairwise(["0", *far]))]
    columns = [f"{low} to under {_days(high)}" for low, high in pairwise([0, *edges_days.tolist()])]
    lasting_days = np.r_[0, edges_days][tested.lasting]
    at_risk = zones.of(inputs, lasting_days, edges_m)
    figures = {
        "events": len(day),
        "pairs": pairs,
        "period": [str(day) for day in (found.spans[0][0], found.spans[-1][1])],
        "edges_m": edges_m.tolist(),
        "edges_days": edges_days.tolist(),
        "raised_cells": int(tested.raised.sum()),
        "raised_for_days": dict(zip(rows, lasting_days.tolist(), strict=True)),
        "zones": at_risk.count,
    }
    says = [*_sentences(tested, rows, far, edges_days, lasting_days, found, inputs), *at_risk.says]
    cautions = [*_cautions(tested, found)]
    if not inputs.selection.category:
        cautions.append("All kinds are mixed here, which can hide a pattern. Choose one, such as burglary.")
    findings = Findings(says, cautions, [*recent.others(inputs), *found.left_out], figures)
    shuffles = f"{values['permutations']:,} shuffles of the dates"
    return Result(findings, [_grid(tested, rows, columns, shuffles), *at_risk.outputs, _table(tested, rows, columns)])


def _sentences(
    tested: "Knox",
    rows: list[str],
    far: list[str],
    edges_days: np.ndarray,
    lasting_days: np.ndarray,
    found: events.Events,
    inputs: Inputs,
) -> list[str]:
    period = periods.said((found.spans[0][0], found.spans[-1][1]))
    basis = f"{found.frame.height:,} {recent.noun(inputs.selection)}, {period}"
    reach = f"under {far[-1]} and under {_days(edges_days[-1])} apart"
    if not lasting_days.any():
        later = ["Some later bands are above chance, which may be a cycle, such as pay days, or a shift in the map."]
        return [
            f"No clear sign of near repeats among {basis}.",
            f"Pairs {reach} were counted. Soon after an event, at no distance is another both a fifth more likely than "
            "usual and beyond chance.",
            *later * bool(tested.raised.any()),
        ]

    def excess(row: int) -> str:
        observed, expected = (cell[row, : tested.lasting[row]].sum() for cell in (tested.observed, tested.expected))
        return (
            f"another is {observed / expected:,.1f} times as likely as usual in the first {_days(lasting_days[row])} "
            f"({observed:,} pairs, where chance gives {expected:,.{0 if expected >= 10 else 1}f})"
        )

    raised = np.flatnonzero(lasting_days).tolist()
    where = f"within {far[raised[-1] - 1]}" if raised[-1] else "at the same address"
    said = [f"One event makes another more likely {where}, for up to {_days(lasting_days.max())} ({basis})."]
    said += [f"{'At the same address' if not row else f'From {rows[row]} away'}, {excess(row)}." for row in raised]
    if not raised[-1]:
        said.append("Next door and beyond, no rise is beyond chance.")
    return [*said, f"Pairs {reach} were counted."]


def _days(count: int) -> str:
    return counted(count, "day")


def _cautions(tested: "Knox", found: events.Events) -> list[str]:
    said = []
    if found.frame.height < FEW_EVENTS:
        said.append(f"With only {found.frame.height} events, a real pattern could well be missed.")
    if tested.raised.shape[1] > 1 and tested.raised.all(axis=1).any():
        said.append(
            "Some of the excess lasts through every time band. Hot spots that come and go over months give that too, "
            "so it need not be one event leading to the next."
        )
    at_address = found.frame.filter(pl.col("address") >= 0).group_by("address", "day").len()["len"].cast(pl.Int64)
    same_day = int((at_address * (at_address - 1) // 2).sum())
    if tested.raised[0, 0] and same_day > (tested.observed - tested.expected)[0, 0] / 2:
        said.append(
            f"{same_day:,} of the {tested.observed[0, 0]:,} earliest pairs at the same address fall on one day, and "
            "may be one event reported twice."
        )
    return said


def _grid(tested: "Knox", rows: list[str], columns: list[str], shuffles: str) -> Grid:
    return Grid(
        "knox",
        "How much more often than by chance",
        Axis("Distance", rows),
        Axis("Time apart", columns),
        [numbers(row) for row in tested.ratio.round(2)],
        "Pairs of events, over the number expected by chance",
        np.argwhere(tested.raised).tolist(),
        [f"Outlined cells are at least 1.2, and beyond chance at 5% for the whole table, by {shuffles}."],
    )


def _table(tested: "Knox", rows: list[str], columns: list[str]) -> Table:
    names = ("observed", "expected", "ratio", "p", "p_table", "raised")
    labels = {"distance": np.repeat(rows, len(columns)), "time": np.tile(columns, len(rows))}
    frame = pl.DataFrame(labels | {name: getattr(tested, name).ravel() for name in names})
    notes = ["P is for the cell alone; p table allows for the number of cells. Time is between calendar dates."]
    return Table("knox", "Pairs by distance and time (Knox table)", frame, notes)


def warm() -> None:
    from analysis import knox

    knox.knox(np.zeros(2), np.zeros(2), np.arange(2), np.arange(2), np.ones(1), np.ones(1, int), 1, 0)


STUDY = Study(
    name="near-repeat",
    title="Near repeats",
    purpose=(
        "Whether one burglary or shooting makes another nearby more likely, for how far and how long, and which zones "
        "are at raised risk now. With no dates it takes the last 52 weeks of complete data."
    ),
    form=Form,
    compute=compute,
    place=5,
    warm=warm,
)
