"""Maps and tables that every study of areas shares."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from dmap.outputs import maps, packing
from dmap.outputs.kinds import Output, Table
from dmap.studies.areas.table import AreaTable

MOST_DRAWN = 20_000  # links


def choropleth(table: AreaTable, name: str, title: str, values: NDArray, **options: Any) -> list[maps.Map]:
    """One value for each area, with the reason for each that is left out. A ready table has no map."""
    if not table.layer:
        return []
    by_name = dict(zip(table.names, values.tolist(), strict=True))
    return [maps.choropleth(name, title, table.layer, by_name, reasons=table.reasons, **options)]


def repainted(
    ground: maps.Map, name: str, title: str, unit: str, keys: list[maps.Key], looks: Mapping[str, tuple[maps.Key, str]]
) -> maps.Map:
    """A choropleth's areas, each with its key and its words. Those that were left out keep their own."""
    index, marks = {key: at for at, key in enumerate(keys)}, []
    for mark in ground.layers[0].marks:
        key, value = looks.get(mark.label) or (ground.legend.keys[mark.key], mark.value)
        marks.append(replace(mark, key=index.setdefault(key, len(index)), value=value))
    layer = replace(ground.layers[0], marks=tuple(marks))
    return maps.Map(name, title, (layer,), maps.Legend(unit, tuple(index)), bounds=ground.bounds)


def frame(columns: Iterable[tuple[str, Any]]) -> pl.DataFrame:
    """A label that is taken gets a mark."""
    named: dict[str, Any] = {}
    for label, values in columns:
        while label in named:
            label += "_"
        named[label] = values
    return pl.DataFrame(named)


def by_area(table: AreaTable, columns: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> pl.DataFrame:
    """The names as `area`, then these columns."""
    return frame([("area", table.names), *(columns.items() if isinstance(columns, Mapping) else columns)])


def data(table: AreaTable) -> Table:
    """A table of one period as it was fitted. With the pairs of neighbours, it can be given back as a ready table."""
    columns = ((label, values[:, 0]) for label, values in table.columns())
    return Table("data", "The table of areas", by_area(table, columns), on_page=False)


def neighbour_outputs(table: AreaTable) -> list[Output]:
    """The graph as a map and as a file of edges, and every area that is left out."""
    edges = pl.DataFrame(
        {end: table.named(table.graph.edges[:, at]) for at, end in enumerate("ab")}, dict.fromkeys("ab", pl.String)
    )
    outputs: list[Output] = [Table("neighbours", "Pairs of neighbours", edges, on_page=False)] * bool(len(edges))
    return [*_links(table), *outputs, *left_out(table)]


def left_out(table: AreaTable) -> list[Table]:
    reasons = pl.DataFrame({"area": list(table.reasons), "reason": list(table.reasons.values())})
    return [Table("left_out", "Areas left out", reasons)] * bool(table.reasons)


def _links(table: AreaTable) -> list[maps.Map]:
    near, graph = table.neighbours, table.graph
    if not near or len(graph.edges) > MOST_DRAWN:
        return []
    notes = [f"{len(graph.edges):,} links; an area has {graph.degree.mean():.1f} neighbours on average."]
    notes += [f"The barrier cuts {len(near.cut.edges):,} more."] * bool(len(near.cut.edges))
    outlines = maps.area_outlines(table.layer) if table.layer else {}
    edge = maps.Key("Area", "area", "#e4e9f0", "#2a3443")
    island = maps.Key("Island, with no neighbour", "area", *maps.POINT_COLOURS[3])
    keys = [edge, *[island] * bool(len(graph.islands))]
    marks = [
        maps.Mark(outlines[name][0], int(not degree), name, f"Neighbours: {degree}", box=outlines[name][1])
        for name, degree in zip(table.names, graph.degree.tolist(), strict=True)
    ]
    lines = []
    for edges, key in (
        (graph.edges, maps.Key("Neighbours", "line", *maps.POINT_COLOURS[1], 1.2)),
        (near.cut.edges, maps.Key("Cut by the barrier", "dashed", *maps.POINT_COLOURS[2], 2)),
    ):
        if len(edges):
            drawn = shapely.MultiLineString(list(near.centres[edges]))
            lines.append(maps.Mark(packing.pack(np.array([drawn]))[0], len(keys), key.label))
            keys.append(key)
    layers = (maps.MapLayer("Areas", tuple(marks)), maps.MapLayer("Links", tuple(lines)))
    bounds = maps.around(np.reshape([mark.box for mark in marks], (-1, 2)))
    return [maps.Map("neighbours", "Which areas are neighbours", layers, maps.Legend("", (*keys,)), (*notes,), bounds)]
