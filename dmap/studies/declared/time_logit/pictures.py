"""Where each block is likeliest, the profiles compared, and what each variable does to the day."""

from dataclasses import replace

import numpy as np

from analysis.classes import show
from dmap.outputs import map_keys, maps
from dmap.outputs.kinds import Chart, Output, Series, numbers
from dmap.studies.areas import showing
from dmap.studies.declared.time_logit.fitting import TIMES, Fitted

MOST_CHARTED = 6  # variables
# Round the clock from 01:00 in steps of two hours, on a light ground and on a dark one. Neighbours differ in lightness.
_DAY = ("#2f6fd0", "#8cc4ea", "#d3eef2", "#7fd1a8", "#2e9a6b", "#fbf3b0", "#f7cf4a", "#ef8a33", "#c22f32", "#f3a3c4")
CLOCK = tuple((*_DAY, "#b5359a", night, _DAY[0]) for night in ("#3b1053", "#55339c"))
HOURS = [f"{hour:02}:00" for hour in range(24)]


def of(fitted: Fitted) -> list[Output]:
    charted = list(dict.fromkeys([*fitted.linked, *fitted.table.variables]))[:MOST_CHARTED]
    return [*_maps(fitted), _profiles(fitted), *(_variable(fitted, label) for label in charted)]


def _maps(fitted: Fitted) -> list[maps.Map]:
    table, day, shares = fitted.table, fitted.day, fitted.model.fit.shares
    notes = ["From each area's variables, not from its own records."]
    notes += ["The differences between areas could be chance."] * (not fitted.linked)
    block = int(shares.std(axis=0).argmax())
    title = f"Expected share from {day.labels[block]}"
    unit, varies = f"Per cent of {fitted.noun}", "This block varies the most between areas."
    (by_share,) = showing.choropleth(
        table, "share_map", title, 100 * shares[:, block], unit=unit, notes=[varies, *notes]
    )

    colours, peaks = map_keys.steps(CLOCK, 49), dict(zip(table.names, shares.argmax(axis=1).tolist(), strict=True))
    keys = {
        at: maps.Key(day.labels[at], "area", *colours[(2 * day.first_hour + (2 * at + 1) * day.hours - 2) % 48])
        for at in sorted(set(peaks.values()))
    }
    looks = {area: (keys[at], keys[at].label) for area, at in peaks.items()}
    by_peak = showing.repainted(
        by_share, "peak_map", "Each area's likeliest block", "Likeliest hours", [*keys.values()], looks
    )
    by_peak = replace(by_peak, notes=(*notes, "A narrow lead is enough to change the colour."))
    return [by_peak, by_share] if fitted.linked else [by_peak]


def _profiles(fitted: Fitted) -> Chart:
    series = [Series("Aoristic", numbers(100 * fitted.aoristic))]
    for model in fitted.models:
        name = f"Logit, {TIMES[model.times]}" if fitted.other else "Logit"
        series.append(Series(name, numbers(100 * fitted.day.hourly(model.fit.profile)), "line"))
    notes = ["A block's share is split evenly among its hours."] * (fitted.day.hours > 1)
    if found := fitted.iterated:
        estimate, low, high = (numbers(100 * shares) for shares in (found.estimate, found.low, found.high))
        series.append(Series("Iterated", estimate, "line", low, high))
        notes.append("The band holds 95% of iterated estimates from resampled records.")
    return Chart("profiles", "The fitted day and the aoristic one", HOURS, series, f"Per cent of {fitted.noun}", notes)


def _variable(fitted: Fitted, label: str) -> Chart:
    effect, number = fitted.model.effects[label], list(fitted.table.variables).index(label) + 1
    change, low, high = (numbers(100 * (effect.difference + side * effect.margin)) for side in np.array([0, -1, 1]))
    verdict = "is beyond chance" if fitted.model.matters(label) else "could be chance"
    return Chart(
        f"variable_{number}",
        f"The change in the day with {label}, from {show(effect.low)} to {show(effect.high)}",
        [span[:5] for span in fitted.day.labels],
        [Series("Change", change, "line", low, high)],
        "Change in each block's share, in points",
        [f"Blocks are named by their start. The band is a 95% interval. Over the whole day the shift {verdict}."],
    )
