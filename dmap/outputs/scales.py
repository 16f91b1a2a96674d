"""The axes, shades and number formats that an output has on a page and in print alike."""

import math
from collections.abc import Sequence

from dmap.outputs.kinds import Chart, Grid, Table
from dmap.phrases import capitalised

# From weak to strong, on a light ground; outputs.css has the same and their dark counterparts.
SHADES = ("#f3f7fd", "#dbe8f9", "#b9d2f2", "#8fb6e8", "#6198da", "#2f6cc0", "#1d4f9a", "#12356b")
FIRST_DARK_SHADE = 5  # the text on it and those above is white
COLOURS = ("#5b8fd6", "#c2410c", "#0f766e", "#86198f")


def ticks(chart: Chart) -> list[float]:
    """A few round values that take in everything drawn, and usually zero."""
    drawn = [value for one in chart.series for value in (*one.values, *one.low, *one.high) if value is not None]
    drawn += [0] * (chart.from_zero or len(set(drawn)) < 2)
    low, high = min(drawn), max(drawn)
    if low == high:
        return [0, 1]
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= high - low)
    return [round(step * number, 12) for number in range(math.floor(low / step), math.ceil(high / step) + 1)]


def label_step(labels: Sequence[str], characters: int) -> int:
    """Every how many labels to write, where a line has room for this many characters."""
    return max(math.ceil(len(labels) * (max(map(len, labels), default=0) + 1) / characters), 1)


def extent(grid: Grid) -> tuple[float, float]:
    """The values of the weakest and the strongest shade. Starting at zero keeps an even grid looking even."""
    values = [value for row in grid.values for value in row if value is not None]
    return min([0, *values]), max([0, *values])


def cells(grid: Grid) -> list[list[tuple[int | None, str]]]:
    """Each cell's shade and text."""
    low, high = extent(grid)
    whole = max(-low, high) >= 100 or all(float(value or 0).is_integer() for row in grid.values for value in row)
    decimals = 0 if whole else 1 if max(-low, high) >= 1 else 2

    def cell(value: float | None) -> tuple[int | None, str]:
        if value is None:
            return None, "no data"
        return min(int((value - low) / (high - low or 1) * len(SHADES)), len(SHADES) - 1), f"{value:,.{decimals}f}"

    return [[cell(value) for value in row] for row in grid.values]


def tick_text(value: float) -> str:
    return f"{value:,.10g}"


def headings(table: Table) -> list[str]:
    return [capitalised(name.replace("_", " ")) for name in table.frame.columns]


def cell_text(value: object) -> str:
    match value:
        case None:
            return "no data"
        case bool():
            return "yes" if value else "no"
        case float() if abs(value) >= 1000:  # no lower, since a longitude needs its decimals
            return f"{value:,.1f}" if abs(value) < 100_000 else f"{value:,.0f}"
        case float():
            return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:,.3f}"
    return str(value)
