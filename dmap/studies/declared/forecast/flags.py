"""The cells to patrol and those that may flare up: their tables, their reasons and their maps."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.forecast import scores, warning
from analysis.forecast.warning import Rise
from dmap.outputs import maps
from dmap.outputs.kinds import Table
from dmap.outputs.map_keys import INK
from dmap.outputs.maps import Key, Map, Point
from dmap.records.cells import Cells
from dmap.studies import places
from dmap.studies.declared.forecast.outcome import Outcome
from dmap.studies.declared.forecast.reading import Read

MOST_FLARE_UPS, NUMBERED, MOST_REASONS = 10, 10, 2
KEYS = [Key("Patrol", "area", "#dd5a33", "#e2703f"), Key("Quiet, and may flare up", "area", "#a21caf", "#f0a6f7")]
LETTERS = "ABCDEFGHIJ"


@dataclass(frozen=True)
class Flags:
    patrol: NDArray  # indices of cells, the highest first
    flare_ups: NDArray
    every_cell: pl.DataFrame
    patrol_rows: pl.DataFrame
    flare_rows: pl.DataFrame
    record: dict[str, float]  # of the same rule for flare-ups, in the test

    @classmethod
    def of(cls, outcome: Outcome, read: Read) -> "Flags":
        forecasts, counts = outcome.backtest.forecasts, outcome.history.counts
        quiet = warning.quiet(forecasts["default"], np.vstack([outcome.before, counts[-1]]), outcome.patrolled)
        quiet &= warning.has_history(outcome.history)[[*outcome.timeline.holdout, -1]]
        wanted = min(max(outcome.patrolled, 3), MOST_FLARE_UPS)
        patrol = warning.highest(outcome.coming(), outcome.patrolled)
        flare_ups = warning.highest(outcome.coming(), wanted, quiet[-1])
        chosen = {
            "flagged": scores.flagged(outcome.tested["default"], wanted, quiet[:-1]),
            "long_mean": scores.flagged(outcome.tested["mean_36"], wanted, quiet[:-1]),
            "quiet": quiet[:-1],
        }
        record = {name: float((one * (outcome.observed > 0)).sum() / max(one.sum(), 1)) for name, one in chosen.items()}
        record["flagged_cells"] = round(chosen["flagged"].sum())

        cells = _every_cell(outcome, patrol, flare_ups)
        listed = cells.with_columns(around=_names(outcome, read, np.r_[patrol, flare_ups]))
        shown = ("around", "expected", "low", "high", "long_mean", f"last_{outcome.timeline.unit}", "cell")
        patrol_rows = listed[patrol].select(pl.int_range(1, pl.len() + 1).alias("number"), *shown)
        flare_rows = listed[flare_ups].select(
            pl.Series("letter", list(LETTERS[: len(flare_ups)]), pl.String),
            "around",
            pl.Series("reasons", _reasons(outcome, read, flare_ups), pl.String),
            *("chance_of_any", "expected", "long_mean", "cell"),
        )
        return cls(patrol, flare_ups, cells, patrol_rows, flare_rows, record)

    def tables(self, unit: str) -> list[Table]:
        around = (
            "Around: the cell's busiest place, to find it by. The forecast is for the cell and not for that address."
        )
        interval = f"The count lies from low to high in at least nine {unit}s of ten."
        rule = f"Of the cells that had nothing last {unit} and are not to patrol, these are the likeliest to have some."
        causes = "The reasons are changes in what the model takes in, and need not be causes."
        return [
            Table("patrol", "The cells to patrol", self.patrol_rows, [interval, around]),
            Table("flare_ups", "Quiet cells that may flare up", self.flare_rows, [rule, causes]),
            Table("cells", "The forecast for every cell", self.every_cell, [interval], on_page=False),
        ]

    def pictures(self, outcome: Outcome, noun: str, notes: list[str]) -> list[Map]:
        lattice, when = outcome.history.lattice, outcome.timeline.said(outcome.timeline.coming)
        kinds = np.zeros(len(outcome.cells), int)
        kinds[self.patrol], kinds[self.flare_ups] = 1, 2
        shaded = maps.cell_kinds(
            "early_warning", f"Early warning for {when}", outcome.grid, lattice.on_grid(kinds) - 1, KEYS, notes=notes
        )
        marks = [
            *self._marks(
                outcome,
                self.flare_rows,
                "letter",
                Key("Letter in the table of flare-ups", "circle", KEYS[1].colour, KEYS[1].dark),
            ),
            *self._marks(
                outcome, self.patrol_rows.head(NUMBERED), "number", Key("Number in the table to patrol", "circle", *INK)
            ),
        ]
        expected = outcome.coming()
        least = float(f"{np.quantile(expected, 0.5):.1g}")
        drawn = lattice.on_grid(np.where(expected >= least, expected, 0))
        clear = [f"Cells that expect under {least:g} are left clear."]
        counts = maps.cells(
            "expected", f"Expected in {when}", outcome.grid, drawn, unit=f"{noun.capitalize()} per cell", notes=clear
        )
        return [shaded.under(maps.points("numbers", "Numbers", marks)), counts]

    @staticmethod
    def _marks(outcome: Outcome, rows: pl.DataFrame, label: str, key: Key) -> list[Point]:
        lon, lat = outcome.grid.centres(rows["cell"].to_numpy())
        return [
            Point(
                x,
                y,
                f"Around {row['around']}",
                key,
                str(row[label]),
                value=row.get("reasons") or f"{row['expected']:.1f} expected",
            )
            for row, x, y in zip(rows.to_dicts(), lon, lat, strict=True)
        ][::-1]


def _every_cell(outcome: Outcome, patrol: NDArray, flare_ups: NDArray) -> pl.DataFrame:
    (lon, lat), (low, high), backtest = outcome.grid.centres(outcome.cells), outcome.interval, outcome.backtest
    flag = np.full(len(outcome.cells), "none", "U8")
    flag[patrol], flag[flare_ups] = "patrol", "flare-up"
    return pl.DataFrame(
        {
            "period": outcome.timeline.label(outcome.timeline.coming),
            "cell": outcome.cells,
            "lon": lon.round(6),
            "lat": lat.round(6),
            "share_inside": outcome.history.lattice.area,
            "expected": outcome.coming(),
            "low": low[-1],
            "high": high[-1],
            "chance_of_any": backtest.spread.chance_of_any(backtest.forecasts["default"])[-1],
            "long_mean": outcome.coming("mean_36"),
            f"last_{outcome.timeline.unit}": outcome.history.counts[-1].astype(int),
            "flag": flag,
        }
    ).with_columns(pl.col("expected", "chance_of_any", "long_mean").round_sig_figs(6))


def _names(outcome: Outcome, read: Read, chosen: NDArray) -> pl.Series:
    def busiest(counted: Cells) -> dict[int, int]:
        rows = counted.places.filter(pl.col("cell").is_in(outcome.cells[chosen].tolist())).sort("drawn", "location")
        return dict(rows.select("cell", "location").iter_rows())

    location = busiest(read.everything) | busiest(read.counted)
    named = places.names(location.values())
    return pl.Series([named[location[cell]] if cell in location else f"cell {cell}" for cell in outcome.cells.tolist()])


def _reasons(outcome: Outcome, read: Read, chosen: NDArray) -> list[str]:
    history, timeline, target = outcome.history, outcome.timeline, read.counted.selection
    own = f"{' or '.join(target.category).lower()} {target.records}".strip().replace("drugs", "drug")
    kind = read.everything.selection.records

    def said(rise: Rise) -> str:
        ratio = rise.count / rise.usual if rise.usual >= 0.5 else 0
        change = "tripled" if 2.75 <= ratio < 3.5 else "doubled" if 1.85 <= ratio < 2.5 else "rose"
        what, where = f"{rise.series} {kind}" if rise.series else own, "next door" if rise.is_next_door else "here"
        usual = f"{rise.usual:.1f}" if rise.usual < 10 else f"{rise.usual:,.0f}"
        return f"{what} {where} {change} ({rise.count:,} in {timeline.count(rise.periods)}, usually {usual})"

    year = min(history.lattice.periods_in(12), timeline.coming)
    here = history.counts[-year:].sum(axis=0)
    around = history.lattice.next_door(here)
    return [
        "; ".join(map(said, rises[:MOST_REASONS]))
        or f"no sharp rise, but {here[cell]:,.0f} here and {around[cell]:,.0f} next door in {timeline.count(year)}"
        for cell, rises in zip(chosen, warning.rises(history, chosen, outcome.backtest.reliance), strict=True)
    ]
