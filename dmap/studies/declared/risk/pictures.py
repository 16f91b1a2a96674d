"""Maps and charts, drawn from the result's tables so that a page can redraw them for any period or area."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from dmap.errors import Refusal
from dmap.outputs import map_keys, maps
from dmap.outputs.kinds import Chart, Output, Result, Series, Table, numbers
from dmap.outputs.maps import FALLING, RISING, Key, Legend, Map, MapLayer
from dmap.phrases import some
from dmap.studies.areas import AreaTable, showing

_BLUE, _RED = map_keys.steps(FALLING, 5), map_keys.steps(RISING, 5)
_EVEN = ("#f4f1ea", "#3a3f4a")
_UNSURE = Key("Uncertain: could be 1", "hatched", "#4b5565", "#c3cad6")
# Each class by its lowest value.
_RISKS = {0: ("Under 0.5", _BLUE[3]), 0.5: ("0.5 to 0.8", _BLUE[1]), 0.8: ("0.8 to 1.25", _EVEN)}
_RISKS |= {1.25: ("1.25 to 2", _RED[1]), 2: ("2 to 4", _RED[3]), 4: ("4 or more", _RED[4])}
_CHANCES = {0: ("Under 2.5%", _BLUE[3]), 0.025: ("2.5 to 20%", _BLUE[1]), 0.2: ("20 to 80%", _EVEN)}
_CHANCES |= {0.8: ("80 to 97.5%", _RED[1]), 0.975: ("97.5% or more", _RED[4])}
_STANDINGS = {
    "High and rising": _RED[4],
    "High": _RED[2],
    "Rising": maps.POINT_COLOURS[3],
    "Neither, or not sure": _EVEN,
    "Low": _BLUE[1],
}
Classes = Mapping[float, tuple[str, tuple[str, str]]]


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def verdicts(standing: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The areas with each verdict, the most marked first."""
    found = {"high": standing.filter(level="high"), "low": standing.filter(level="low").reverse()}
    if "trend" in standing:
        found["rising"] = standing.filter(trend="rising").sort("change", descending=True)
        found["falling"] = standing.filter(trend="falling").sort("change")
    return found


def unknown(values: Mapping[str, Any], periods: Sequence[str], areas: Sequence[str]) -> dict[str, str]:
    """By key, a sentence for what was asked to be shown and is not there."""
    return {
        key: f'The model has no {noun} "{values[key]}" to show. It has: {some(known)}.'
        for key, noun, known in (("show", "period", periods), ("focus", "area", areas))
        if values[key] and values[key] not in known
    }


def of_run(table: AreaTable, risk: Table, standing: Table, trend: Table, values: Mapping[str, Any]) -> list[Output]:
    grounds = showing.choropleth(table, "", "", np.zeros(len(table.names)), unit="")
    grounds = [replace(one, legend=Legend("", tuple(map(_faded, one.legend.keys)))) for one in grounds]
    drawn = _picked(grounds[0] if grounds else None, risk.frame, standing.frame, values)
    for ground in grounds:
        drawn.insert(1, _standing(ground, standing.frame))
    if len(table.periods) > 1:
        level = Series("All areas", numbers(trend.frame["mean"]), "line", *map(numbers, trend.frame["lower", "upper"]))
        drawn.append(Chart(trend.name, trend.title, trend.frame["period"].to_list(), [level], "Times the average"))
    for ground in grounds * (values["maps"] == "every"):
        for period in table.periods:
            of_period = _of_period(ground, risk.frame, period.label)
            drawn += [
                replace(one, name=f"{one.name}_{period.label}") for one in of_period if one.name != "structure_map"
            ]
    return drawn


def _faded(key: Key) -> Key:
    """Suburbs should not outweigh the city."""
    return replace(key, colour="#e2e5ea", dark="#1a1f28") if key.label.startswith("Outside") else key


def redraw(result: Result, values: Mapping[str, Any]) -> list[Output]:
    risk, standing = (result.find(Table, name) for name in ("risk", "areas"))
    assert risk and standing
    if faults := unknown(values, periods_of(risk.frame), standing.frame["area"].to_list()):
        raise Refusal(" ".join(faults.values()))
    return _picked(result.find(Map, "standing_map"), risk.frame, standing.frame, values)


def periods_of(risk: pl.DataFrame) -> list[str]:
    return risk["period"].unique(maintain_order=True).to_list()


def _picked(ground: Map | None, risk: pl.DataFrame, standing: pl.DataFrame, values: Mapping[str, Any]) -> list[Output]:
    periods = periods_of(risk)
    drawn: list[Output] = [*_of_period(ground, risk, values["show"] or periods[-1])] if ground else []
    if len(periods) > 1:
        drawn.insert(1, _of_area(risk, values["focus"] or standing["area"][0]))
    return drawn


def _of_area(risk: pl.DataFrame, area: str) -> Chart:
    rows = risk.filter(area=area)
    observed, expected = rows["observed", "expected"].sum().row(0)
    series = [
        Series("Raw ratio", numbers(rows["raw"])),
        Series("Risk", numbers(rows["mean"]), "line", numbers(rows["lower"]), numbers(rows["upper"])),
        Series("As expected", [1.0] * len(rows), "line"),
    ]
    notes = [f"The band is the 95% interval. Observed: {observed:,}; expected: {figure(expected)}."]
    return Chart("area_risk", f"{area}: risk over time", rows["period"].to_list(), series, "Relative risk", notes)


def _of_period(ground: Map, risk: pl.DataFrame, period: str) -> list[Map]:
    rows, when = risk.filter(period=period), f", {period}" * (len(periods_of(risk)) > 1)
    known = rows.drop_nulls("mean")
    said = {
        area: f"risk {figure(mean)} ({figure(lower)} to {figure(upper)})"
        for area, mean, lower, upper in known["area", "mean", "lower", "upper"].rows()
    }
    counted = {
        area: f"{observed:,} against {figure(expected)} expected"
        for area, observed, expected in known["area", "observed", "expected"].rows()
    }

    def classed(name: str, title: str, unit: str, column: str, classes: Classes, texts: Mapping[str, str]) -> Map:
        keys = [Key(label, "area", *colours) for label, colours in classes.values()]
        at = np.maximum(np.searchsorted(list(classes), known[column].to_numpy(), side="right") - 1, 0)
        looks = {area: (keys[index], texts[area]) for area, index in zip(known["area"], at, strict=True)}
        return showing.repainted(
            ground, name, title, unit, keys, dict.fromkeys(rows["area"], (map_keys.LEFT_OUT, "no data")) | looks
        )

    smoothed = classed("risk_map", "", "Relative risk", "mean", _RISKS, said)
    unsure = set(known.filter(pl.col("lower") < 1, pl.col("upper") > 1)["area"])
    hatched = MapLayer(
        "Uncertain", tuple(replace(one, key=0) for one in smoothed.layers[0].marks if one.label in unsure)
    )
    panels = {
        "Risk, smoothed": smoothed.under(Map("", "", (hatched,), Legend("", (_UNSURE,)))),
        "Raw: observed over expected": classed("risk_map", "", "Relative risk", "raw", _RISKS, counted),
    }
    chances = {area: f"{chance:.0%}" for area, chance in known["area", "exceedance"].rows()}
    low, high = np.quantile(known["mean"].to_numpy(), [1 / 3, 2 / 3]).tolist()
    thirds = {
        -1.0: (f"Lowest: under {figure(low)}", _RED[0]),
        low: (f"Middle: {figure(low)} to {figure(high)}", _RED[2]),
    }
    thirds[high] = (f"Highest: {figure(high)} or more", _RED[4])
    drawn = [
        maps.side_by_side(f"Risk beside the raw rates{when}", panels),
        classed("exceedance_map", f"How sure that risk is above 1{when}", "Chance", "exceedance", _CHANCES, chances),
        classed("tercile_map", f"Risk in thirds{when}", "Third of the areas", "mean", thirds, said),
    ]
    if "u" in known:
        known = known.with_columns(pl.col("u").exp())
        factors = {area: f"{figure(factor)} times" for area, factor in known["area", "u"].rows()}
        title = f"The pattern that neighbours share (u){when}"
        drawn.append(classed("structure_map", title, "Multiplies risk by", "u", _RISKS, factors))
    return drawn


def _standing(ground: Map, standing: pl.DataFrame) -> Map:
    has_trend = "trend" in standing
    keys = {label: Key(label, "area", *colours) for label, colours in _STANDINGS.items()}
    looks = {}
    for row in standing.iter_rows(named=True):
        is_high, is_rising = row["level"] == "high", row.get("trend") == "rising"
        label = [*keys][(1 - is_rising) if is_high else 2 if is_rising else 4 if row["level"] == "low" else 3]
        change = f", change {row['change'] - 1:+.0%}" if row.get("change") else ""
        looks[row["area"]] = (keys[label], f"risk {figure(row['risk'])}{change}")
    listed = [key for label, key in keys.items() if has_trend or "ising" not in label]
    title = "Really high and really rising" if has_trend else "Really high and really low"
    return showing.repainted(ground, "standing_map", title, "Over all periods" * has_trend, listed, looks)


def trace(draws: Table, parameter: str) -> Chart:
    chains = draws.frame.partition_by("chain")
    series = [Series(f"Chain {rows['chain'][0]}", numbers(rows[parameter]), "line") for rows in chains]
    return Chart("trace", f"Trace of {parameter}", chains[0]["draw"].cast(str).to_list(), series, "", from_zero=False)
