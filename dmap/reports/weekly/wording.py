"""Changes in plain sentences."""

from collections.abc import Iterable

from analysis.periods import Compared
from dmap.reports.weekly.tally import Cell, Tally

ARROWS = {True: "▲", False: "▼"}
RARE = 0.01
WATCH = " Worth watching."
WATCH_NOTE = "Worth watching: a swing so large is rare, but among so many comparisons a few are expected."
FEWEST = 5  # events in two periods together, for a change within chance to be worth a sentence


def percent(count: float, baseline: float) -> str:
    """Such as "+125%". A change from nothing has no percentage."""
    if count == baseline:
        return "0%"
    if baseline <= 0:
        return f"{count - baseline:+,.0f}"
    change = 100 * (count - baseline) / baseline
    return f"{change:+,.0f}%" if abs(change) >= 1 else f"{change:+.1f}%"


def verdict(compared: Compared, name: str, cell: Cell) -> str:
    """Such as "+125%, within chance"."""
    if compared.count is None or name not in compared.baselines:
        return "no data"
    baseline = compared.baselines[name]
    chance = "beyond chance" if baseline.flagged[cell.row] else "within chance"
    if compared.may_be_short and compared.count[cell.row] < baseline.value[cell.row]:
        chance = "may be late reports"
    return f"{percent(compared.count[cell.row], baseline.value[cell.row])}, {chance}"


def normal_range(compared: Compared, cell: Cell) -> str:
    if not (normal := compared.normal):
        return "no data"
    low, high = normal.low[cell.row], normal.high[cell.row]
    return f"{low:,.0f}" if low == high else f"{low:,.0f}–{high:,.0f}"


def flags(compared: Compared, cell: Cell) -> dict[str, bool]:
    """Whether it rose, by the name of each baseline from which it differs beyond chance."""
    return {
        name: bool(one.contrast.rises[cell.row]) for name, one in compared.baselines.items() if one.flagged[cell.row]
    }


def beyond_chance(tally: Tally, cells: Iterable[Cell]) -> list[str]:
    """A sentence for each flagged cell and period: the latest period first, and within it the surest."""
    cells, said = list(cells), []
    for compared in tally.compared:
        flagged = {cell: names for cell in cells if (names := flags(compared, cell))}
        surest = {
            cell: min(compared.baselines[name].contrast.p_value[cell.row] for name in names)
            for cell, names in flagged.items()
        }
        said += [_sentence(compared, cell, flagged[cell]) for cell in sorted(surest, key=surest.__getitem__)]
    return said


def largest_within_chance(tally: Tally, cells: Iterable[Cell], most: int) -> list[str]:
    """The week's most striking changes that have no flag, which someone is sure to ask about."""
    week = tally.compared[0]
    if week.count is None or not (before := week.baselines.get("before")):
        return []
    sizes = week.count + before.value
    is_changed = week.count > before.value if week.may_be_short else week.count != before.value
    quiet = [cell for cell in cells if not cell.is_sum and not flags(week, cell)]
    quiet = [cell for cell in quiet if sizes[cell.row] >= FEWEST and is_changed[cell.row]]
    return [
        f"{_subject(cell)}: {before.value[cell.row]:,.0f} in the week before, then {week.count[cell.row]:,.0f}: "
        f"{verdict(week, 'before', cell)}.{WATCH * bool(before.contrast.p_value[cell.row] < RARE)}"
        for cell in sorted(quiet, key=lambda cell: before.contrast.p_value[cell.row])[:most]
    ]


def _subject(cell: Cell) -> str:
    return f"{cell.label} in {cell.place}" if cell.area else f"{cell.label}, citywide"


def _sentence(compared: Compared, cell: Cell, rises: dict[str, bool]) -> str:
    assert compared.count is not None
    period, count = compared.period, compared.count[cell.row]

    def against(name: str) -> str:
        baseline = compared.baselines[name]
        value, way = baseline.value[cell.row], "up" if rises[name] else "down"
        if name == "normal":
            return f"{'above' if rises[name] else 'below'} the normal {normal_range(compared, cell)} for the season"
        if name == "recent":
            average = f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
            return f"{way} from an average of {average} over the {baseline.periods * period.days // 7} weeks before"
        when = f"in the {period.days} days before" if name == "before" else "a year ago"
        return f"{way} from {value:,.0f} {when} ({percent(count, value)})"

    # Of two that say much the same, the plainer is enough.
    names = [name for name in rises if {"recent": "before", "normal": "last year"}.get(name) not in rises]
    when = f"in {period.name}" if period.recent else "so far this year"
    return f"{ARROWS[rises[names[0]]]} {_subject(cell)}: {count:,.0f} {when}, {', and '.join(map(against, names))}."
