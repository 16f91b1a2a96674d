"""The comparison table, for reading and for the workbook."""

from collections.abc import Sequence

import polars as pl

from analysis.periods import Compared
from dmap.outputs.kinds import Table
from dmap.records import eras
from dmap.reports.weekly import wording
from dmap.reports.weekly.blocks import Rows
from dmap.reports.weekly.scope import dates
from dmap.reports.weekly.tally import Cell, Tally

HEADINGS = {"count": "Count", "before": "Before", "change": "Change", "last year": "Last year", "normal": "Normal"}
_MISSING = {"before": "the period before", "last year": "last year", "normal": "a normal range"}
INDENT = "\u2003"
RECENT_ONLY = "Categories with nothing lately are only in the workbook."
KEY = "▲ and ▼ mark what is beyond chance. Every other change is within chance."


def table(tally: Tally, cells: Sequence[Cell], by_place: bool = False, recent_only: bool = False) -> Rows:
    """A column with no data is left out and named below. A category with no record has no row."""
    columns = [(compared, name) for compared in tally.compared for name in _columns(compared)]
    cells = [cell for cell in cells if by_place or not cell.category or _has_any(tally, cell, recent_only)]
    rows, said = [], []
    tinted: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
    for row, cell in enumerate(cells):
        rows.append([cell.place if by_place else INDENT * cell.is_under_sum + cell.label])
        for column, (compared, name) in enumerate(columns, 1):
            flags, against = wording.flags(compared, cell), _against(compared)
            rose = (
                next(iter(flags.values()), None)
                if name == "count"
                else flags.get(against)
                if name == "change"
                else None
            )
            text = _text(compared, name, cell)
            rows[-1].append(text if rose is None else f"{wording.ARROWS[rose]}\u00a0{text}")
            if rose is not None:
                tinted[rose].append((row, column))
            if name == "change":
                said.append((row, column, wording.verdict(compared, against, cell)))
    return Rows(
        ["Area" if by_place else "Category", *(HEADINGS[name] for _, name in columns)],
        rows,
        right=list(range(1, len(columns) + 1)),
        strong=[row for row, cell in enumerate(cells) if (not cell.area if by_place else cell.is_sum)],
        notes=[
            " ".join(
                [KEY, *[eras.THINNING] * tally.history.may_be_short, *missing(tally), *[RECENT_ONLY] * recent_only]
            )
        ],
        over=[("", 1), *((compared.period.name, len(_columns(compared))) for compared in tally.compared)],
        rises=tinted[True],
        falls=tinted[False],
        said=said,
    )


def missing(tally: Tally) -> list[str]:
    """Sentences on the baselines that have no data."""
    periods: dict[str, list[str]] = {}
    for compared in tally.compared:
        absent = [
            said for name, said in _MISSING.items() if name in _wanted(compared) and name not in compared.baselines
        ]
        if absent and compared.count is not None:
            periods.setdefault(" or ".join(absent), []).append(compared.period.name.lower())
    return [f"There is no data for {absent} ({', '.join(names)})." for absent, names in periods.items()]


def _wanted(compared: Compared) -> list[str]:
    return list(HEADINGS) if compared.period.recent else ["count", "last year", "change", "normal"]


def _against(compared: Compared) -> str:
    """What its percentage is of."""
    return "before" if compared.period.recent else "last year"


def _columns(compared: Compared) -> list[str]:
    known = {"count", *compared.baselines} | ({"change"} if _against(compared) in compared.baselines else set())
    return [name for name in _wanted(compared) if name in known]


def _has_any(tally: Tally, cell: Cell, recent_only: bool) -> bool:
    shown = ("before",) if recent_only else ("before", "last year")
    return any(
        (compared.count is None and compared.period.days == 7)
        or (compared.count is not None and compared.count[cell.row] and (compared.period.recent or not recent_only))
        or wording.flags(compared, cell)
        or any(one.value[cell.row] for name, one in compared.baselines.items() if name in shown)
        for compared in tally.compared
    )


def _text(compared: Compared, name: str, cell: Cell) -> str:
    if compared.count is None:
        return "no data"
    if name == "normal":
        return wording.normal_range(compared, cell)
    if name == "change":
        return wording.percent(compared.count[cell.row], compared.baselines[_against(compared)].value[cell.row])
    return f"{(compared.count if name == 'count' else compared.baselines[name].value)[cell.row]:,.0f}"


def sheet(tally: Tally, name: str, title: str) -> Table:
    """A row for each cell and period, with the figures behind each verdict."""
    rows = []
    for cell in tally.cells:
        for compared in tally.compared:
            period, normal = compared.period, compared.normal
            row = {
                "area": cell.place,
                "category": cell.label,
                "period": period.name,
                "from": period.first,
                "to": period.last,
            }
            row["count"] = None if compared.count is None else int(compared.count[cell.row])
            for against in ("before", "last year", "recent", "normal"):
                baseline, column = compared.baselines.get(against), against.replace(" ", "_")
                value = baseline and round(float(baseline.value[cell.row]), 1)
                row[f"{column}_mean" if against in ("recent", "normal") else column] = value
                row[f"change_on_{column}"] = wording.verdict(compared, against, cell)
                row[f"p_{column}"] = baseline and float(f"{baseline.contrast.p_value[cell.row]:.3g}")
            row["normal_low"], row["normal_high"] = (
                (int(normal.low[cell.row]), int(normal.high[cell.row])) if normal else (None, None)
            )
            rows.append(row)
    frame = pl.DataFrame(rows, infer_schema_length=3).with_columns(pl.col(pl.Null).cast(pl.Float64))
    said = "; ".join(f"{compared.period.name}: {dates(compared.period)}" for compared in tally.compared)
    return Table(name, title, frame, [f"{said}."])
