"""The neighbour graph of an area layer, which regression, the adaptive filters and the risk model share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from django.core.cache import cache
from numpy.typing import NDArray

from analysis import graph
from analysis.graph import Graph
from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase import shapes
from dmap.geobase.models import Area, Feature, Layer

SNAP_M = 1.0
MOST_PAIRS = 500_000


@dataclass(frozen=True)
class Rule:
    corners: bool = False  # whether a shared corner is enough (queen), or it takes a border (rook)
    snap_m: float = SNAP_M  # a gap up to this wide is no gap
    radius_m: float | None = None  # in place of touching: centres this close
    barrier: str = ""  # a context layer, such as rivers, that no link may cross


@dataclass(frozen=True)
class Neighbours:
    graph: Graph
    cut: Graph  # the links that the barrier removed
    centres: NDArray  # longitude and latitude of a point in each area


def of(layer: Layer, names: Sequence[str], rule: Rule) -> Neighbours:
    """Among these areas of the layer, numbered in this order."""
    key = f"neighbours:{Agency.current().geobase_revision}:{layer.id}:{_identity(rule)}"
    if (saved := cache.get(key)) is None:
        saved = _find(layer, rule)
        cache.set(key, saved, 7 * 86400)
    every, centres, *edge_lists = saved
    stored = pl.Series(names, dtype=pl.String).replace_strict(every, range(len(every)), return_dtype=pl.Int64)
    number = np.full(len(every), -1)
    number[stored.to_numpy()] = np.arange(len(names))
    kept, cut = (Graph.of(len(names), number[edges][(number[edges] >= 0).all(axis=1)]) for edges in edge_lists)
    return Neighbours(kept, cut, centres[stored.to_numpy()])


def _identity(rule: Rule) -> str:
    return f"{rule.corners}:{rule.snap_m}:{rule.radius_m}:{rule.barrier and barrier_layer(rule.barrier).id}"


def barrier_layer(name: str) -> Layer:
    layers = {layer.name.casefold(): layer for layer in Layer.objects.filter(kind="context")}
    if name.casefold() not in layers:
        known = ", ".join(layer.name for layer in layers.values()) or "none yet"
        raise Refusal(f'There is no context layer named "{name}" to use as a barrier. The layers are: {known}.')
    return layers[name.casefold()]


def _find(layer: Layer, rule: Rule) -> tuple[list[str], NDArray, NDArray, NDArray]:
    areas = shapes.read(Area.objects.filter(layer=layer), name=pl.String)
    outlines = _in_metres(areas)
    if not rule.radius_m:
        whole = graph.touching(outlines, rule.snap_m, rule.corners)
    elif (close := graph.within(outlines, rule.radius_m, MOST_PAIRS)) is None:
        raise Refusal(f"That radius makes more than the limit of {MOST_PAIRS:,} pairs of neighbours. Shorten it.")
    else:
        whole = close
    kept = whole
    if rule.barrier:
        barriers = _in_metres(shapes.read(Feature.objects.filter(layer=barrier_layer(rule.barrier))))
        if rule.radius_m:
            kept = graph.not_crossing(whole, outlines, barriers)
        else:  # snapping must not bridge the barrier itself
            kept = graph.touching(graph.dry_land(outlines, barriers), min(rule.snap_m, graph.BANK_M), rule.corners)
    stays = np.isin(whole.edges @ [whole.size, 1], kept.edges @ [whole.size, 1])
    centres = np.column_stack(shapes.points_of(shapes.of(areas)))
    return areas["name"].to_list(), centres, whole.edges[stays], whole.edges[~stays]


def _in_metres(frame: pl.DataFrame) -> NDArray:
    return shapely.make_valid(projection.local().shapes_to_metres(shapes.of(frame)))
