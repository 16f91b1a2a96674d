"""Outputs as pictures for print. matplotlib is imported only when one is drawn."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dmap.outputs import map_drawing, scales
from dmap.outputs.kinds import Chart, Grid
from dmap.outputs.maps import Map

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH_IN, DPI = 8, 200
ABOVE_IN, BELOW_IN = 0.34, 0.4  # room for a legend or headings, and for the labels of an axis
INK, MUTED, LINE = "#1b2230", "#566072", "#d8dce3"


def png(output: Chart | Grid | Map, caption: Sequence[str] = ()) -> bytes:
    """`caption` goes before its own notes, since a picture travels without the page that says what it is of."""
    notes = tuple(dict.fromkeys([*caption, *output.notes]))
    if isinstance(output, Map):
        return map_drawing.png(replace(output, notes=notes))
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    plot_in = 3.28 if isinstance(output, Chart) else 0.28 * len(output.rows.labels)
    height_in = BELOW_IN + plot_in + ABOVE_IN
    figure = Figure((WIDTH_IN, height_in), DPI)
    axes = figure.add_axes((0.1, BELOW_IN / height_in, 0.88, plot_in / height_in))
    axes.tick_params(length=0, labelsize=9, colors=MUTED)
    axes.spines[:].set_visible(False)
    _chart(axes, output) if isinstance(output, Chart) else _grid(axes, output)
    title, footer = textwrap.fill(output.title, 70), textwrap.fill(" ".join(notes), 135)
    figure.text(0.02, 1, title, size=13, weight="bold", color=INK, va="bottom", parse_math=False)
    figure.text(0.02, 0, footer, size=7.5, color=MUTED, va="top", parse_math=False, linespacing=1.5)
    picture = io.BytesIO()
    # Asked for a "tight" box, savefig would draw everything twice.
    figure.savefig(
        picture, format="png", bbox_inches=figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.2)
    )
    return picture.getvalue()


def _chart(axes: "Axes", chart: Chart) -> None:
    places, ticks = np.arange(len(chart.labels)), scales.ticks(chart)
    bars = [series for series in chart.series if series.look == "bars"]
    for number, series in enumerate(chart.series):
        values, colour = np.array(series.values, float), scales.COLOURS[number % len(scales.COLOURS)]
        if series.look == "bars":
            width = 0.8 / len(bars)
            left = places - 0.4 + width * bars.index(series)
            axes.bar(left, values, width, align="edge", color=colour, label=series.label)
        else:
            axes.plot(places, values, color=colour, label=series.label)
        if series.low:
            low, high = np.array([series.low, series.high], float)
            axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0, zorder=2)
    for place in places[np.isnan(np.array([series.values for series in chart.series], float)).all(axis=0)]:
        axes.axvspan(place - 0.5, place + 0.5, facecolor="none", edgecolor=LINE, hatch="////", linewidth=0)
    step = scales.label_step(chart.labels, 90)
    axes.set_xticks(places[::step], chart.labels[::step], parse_math=False)
    axes.set_yticks(ticks, [scales.tick_text(tick) for tick in ticks])
    axes.set(xlim=(-0.6, len(places) - 0.4), ylim=(ticks[0], ticks[-1]), axisbelow=True)
    axes.set_ylabel(chart.unit, color=MUTED, size=9, parse_math=False)
    axes.grid(axis="y", color=LINE)
    if len(chart.series) > 1:
        for text in axes.legend(loc="lower right", bbox_to_anchor=(1, 0.99), ncols=4, frameon=False).get_texts():
            text.set(parse_math=False, size=9)


def _grid(axes: "Axes", grid: Grid) -> None:
    from matplotlib.patches import Rectangle

    for row, cells in enumerate(scales.cells(grid)):
        for column, (shade, text) in enumerate(cells):
            colour = "white" if shade is None else scales.SHADES[shade]
            ink = "white" if (shade or 0) >= scales.FIRST_DARK_SHADE else INK
            axes.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=colour, edgecolor="white"))
            axes.text(column, row, text, ha="center", va="center_baseline", size=8, color=ink)
    for row, column in grid.marked:
        axes.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor=scales.COLOURS[1]))
    axes.set_xticks(range(len(grid.columns.labels)), grid.columns.labels, parse_math=False)
    axes.set_yticks(range(len(grid.rows.labels)), grid.rows.labels, parse_math=False)
    axes.set(xlim=(-0.52, len(grid.columns.labels) - 0.48), ylim=(len(grid.rows.labels) - 0.45, -0.55))
    axes.tick_params(labeltop=True, labelbottom=False)
    axes.set_xlabel(grid.unit, color=MUTED, size=9, parse_math=False)
