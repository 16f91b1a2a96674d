"""The profile of the day for each category and each area."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from analysis import aoristic
from analysis.aoristic import DAY_S, Blocks, Windows
from dmap import phrases
from dmap.outputs.kinds import Axis, Grid, Output, Table, numbers
from dmap.records import categories, counting
from dmap.records.models import Code, CodeSet
from dmap.records.selection import NOUNS
from dmap.studies import windows
from dmap.studies.declaration import Inputs
from dmap.studies.declared.aoristic.where import CELLS, ByArea
from dmap.studies.windows import PEAK_HOURS

MOST_DRAWN, MOST_NAMED = 15, 4
PART_HOURS = 4
CHANCE = 0.05


@dataclass
class Compared:
    says: list[str] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)


def of(inputs: Inputs, timed: windows.Timed, spans: Windows, areas: ByArea | None) -> Compared:
    compared, noun = Compared(), NOUNS[inputs.selection.records]
    if timed.is_untimed.all():
        return compared
    names, group = _categories(inputs, timed.codesets)
    note = "A record with several offences or types counts once, under the first that is selected."
    kinds = [
        ("category", "categories", names, aoristic.spread_by_group(spans, Blocks(24, DAY_S), group, len(names)), [note])
    ]
    if areas:
        frame = areas.table.frame.drop_nulls()
        sums = frame.select(CELLS).to_numpy().reshape(-1, 7, 24).sum(axis=1)
        kinds.append(("area", f"areas ({areas.layer.name})", frame["area"].to_list(), sums, [*areas.table.notes]))
    for kind, plural, names, sums, notes in kinds:
        if sums.any(axis=1).sum() > 1:
            frame = _profiles(kind, names, sums, spans.weight)
            compared.says.append(_said(frame, plural))
            compared.outputs += _outputs(frame, kind, noun, notes)
    return compared


def _categories(inputs: Inputs, codesets: pl.Series) -> tuple[list[str], np.ndarray]:
    """Their names, and the number of each record's."""
    asked = {code for name in inputs.selection.category for code in categories.codes_named(name, inputs.clearance)}
    named = dict(Code.objects.values_list("id", "category__name"))
    sets = dict(CodeSet.objects.filter(id__in=codesets.unique().to_list()).values_list("id", "codes"))
    first = [
        next((named[code] for code in codes if code in asked or not asked), "None given") for codes in sets.values()
    ]
    names, group = np.unique(first, return_inverse=True)
    of_records = counting.of_locations(pl.DataFrame({"codeset": list(sets), "group": group}), codesets)
    return names.tolist(), of_records.to_numpy().astype(np.int64)


def _profiles(kind: str, names: list[str], sums: np.ndarray, weight: np.ndarray) -> pl.DataFrame:
    """A row for each group, the largest first: its busiest hours, whether it stands out, and its share by hour."""
    totals = sums.sum(axis=1, keepdims=True)
    shares = sums / np.where(totals > 0, totals, np.nan)
    busiest = [aoristic.busiest_run(row, PEAK_HOURS) for row in shares]
    chance = aoristic.chance_of_differing(sums.reshape(len(sums), -1, PART_HOURS).sum(axis=2), weight)
    columns = {
        kind: names,
        "events": totals[:, 0].round().astype(int),
        "busiest_hours": [phrases.hours(first, PEAK_HOURS) if share > 0 else None for first, share in busiest],
        "their_share": [share for _, share in busiest],
        "p": np.minimum(chance * np.isfinite(chance).sum(), 1),  # Bonferroni's
    }
    frame = pl.DataFrame(columns | {f"{hour:02}:00": shares[:, hour] for hour in range(24)}).fill_nan(None)
    return frame.sort("events", descending=True, maintain_order=True)


def _said(frame: pl.DataFrame, plural: str) -> str:
    apart, count = frame.filter(pl.col("p") < CHANCE), (frame["events"] > 0).sum()
    if not frame["p"].count():
        return f"The {count:,} {plural} have too few records to compare their hours."
    if apart.is_empty():
        return f"The differences in hours between the {count:,} {plural} could be chance."
    sums = frame[:, -24:].fill_null(0).to_numpy() * frame["events"].to_numpy()[:, None]
    usual = sums.sum(axis=0) / sums.sum()
    displaced = abs(apart[:, -24:].to_numpy() - usual).sum(axis=1) * apart["events"].to_numpy()
    most = apart[np.argsort(-displaced)[:MOST_NAMED]].rows()
    named = ", ".join(f"{name} (busiest {hours})" for name, _, hours, *_ in most)
    found = f"In {len(apart):,} of the {count:,} {plural} the hours differ from the rest beyond chance"
    return f"{found}{', most of all' * (len(apart) > MOST_NAMED)}: {named}."


def _outputs(frame: pl.DataFrame, kind: str, noun: str, notes: list[str]) -> list[Output]:
    drawn, title = frame.filter(pl.col("events") > 0).head(MOST_DRAWN), f"Through the day, by {kind}"
    parts = 100 * drawn[:, -24:].to_numpy().reshape(len(drawn), -1, PART_HOURS).sum(axis=2)
    rest = [f"These are the {MOST_DRAWN} largest; the table has all."] * ((frame["events"] > 0).sum() > MOST_DRAWN)
    grid = Grid(
        f"{kind}_profiles",
        title,
        Axis(kind.capitalize(), [f"{name} ({events:,})" for name, events in drawn[kind, "events"].rows()]),
        Axis("Hours", [f"{hour:02}-{hour + PART_HOURS:02}" for hour in range(0, 24, PART_HOURS)]),
        [numbers(row) for row in parts.round()],
        f"Per cent of each {kind}'s {noun}, whose number is in brackets",
        notes=[*rest, *notes],
    )
    meaning = "P tests the profile against the rest's, allowing for the number of rows. Each hour holds its share."
    return [grid, Table(grid.name, title, frame, [meaning, *notes])]
