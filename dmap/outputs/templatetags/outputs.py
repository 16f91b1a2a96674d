"""Any output as HTML: `{% load outputs %}{% output one %}`, on a page that links css/outputs.css."""

from itertools import groupby
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from dmap.outputs import scales
from dmap.outputs.kinds import Chart, Grid, Numbers, Output, Table, kind_of

register = template.Library()
ROWS_SHOWN = 200


@register.simple_tag
def output(one: Output) -> SafeString:
    kind = kind_of(one)
    laid_out = {"table": _table, "chart": _chart, "grid": _grid}.get(kind, lambda _: {})(one)  # type: ignore[operator]
    return render_to_string(f"outputs/{kind}.html", {kind: one, **laid_out})


def _table(table: Table) -> dict[str, Any]:
    numeric, headings, shown = table.is_numeric, scales.headings(table), table.to_read(ROWS_SHOWN).frame
    rows = [list(zip(map(scales.cell_text, row), numeric, strict=True)) for row in shown.iter_rows()]
    return {"headings": zip(headings, numeric, strict=True), "rows": rows, "height": table.frame.height}


def _grid(grid: Grid) -> dict[str, Any]:
    marked = set(map(tuple, grid.marked))
    rows = [
        (label, [(shade, text, (row, column) in marked) for column, (shade, text) in enumerate(cells)])
        for row, (label, cells) in enumerate(zip(grid.rows.labels, scales.cells(grid), strict=True))
    ]
    return {"rows": rows, "choices": {axis.key: axis.values for axis in (grid.rows, grid.columns) if axis.key}}


def _chart(chart: Chart) -> dict[str, Any]:
    """Positions are percentages, so that the drawing stretches to any width while its text keeps its size."""
    ticks, slot = scales.ticks(chart), 100 / max(len(chart.labels), 1)
    bars = [series for series in chart.series if series.look == "bars"]

    def y(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    def runs(values: Numbers) -> list[list[str]]:
        points = [value is not None and f"{(at + 0.5) * slot:.2f},{y(value)}" for at, value in enumerate(values)]
        return [list(map(str, run)) for is_drawn, run in groupby(points, bool) if is_drawn]

    drawn = []
    for series in chart.series:
        if series.look == "bars":
            width = 0.8 * slot / len(bars)
            left = 0.1 * slot + width * bars.index(series)
            path = "".join(
                f"M{left + at * slot:.3f},{y(0)}V{y(value)}h{width:.3f}V{y(0)}z"
                for at, value in enumerate(series.values)
                if value is not None
            )
        else:
            path = "".join(f"M{' '.join(run)}h0" for run in runs(series.values))
        edges = zip(runs(series.low), runs(series.high), strict=True)
        drawn.append((series, path, "".join(f"M{' '.join(low + high[::-1])}z" for low, high in edges)))

    slots = []
    for at, label in enumerate(chart.labels):
        values = [series.values[at] for series in chart.series]
        said = ", ".join(
            f"{one.label} {scales.cell_text(value)}" for one, value in zip(chart.series, values, strict=True)
        )
        slots.append((f"{at * slot:.3f}", f"{label}: {said}", all(value is None for value in values)))
    labels = {
        size: [(f"{(at + 0.5) * slot:.2f}", chart.labels[at]) for at in range(0, len(chart.labels), step)]
        for size, step in (
            ("narrow", scales.label_step(chart.labels, 34)),
            ("wide", scales.label_step(chart.labels, 66)),
        )
    }
    return {
        "ticks": [(str(y(tick)), scales.tick_text(tick)) for tick in ticks],
        "drawn": drawn,
        "slots": slots,
        "slot": f"{slot:.3f}",
        "labels": labels,
    }
