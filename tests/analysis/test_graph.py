import numpy as np
import pytest
import shapely
from shapely import box

from analysis import graph
from analysis.graph import Graph


def pairs(found):
    return set(map(tuple, found.edges.tolist()))


def test_areas_a_centimetre_apart_are_neighbours_and_one_offshore_is_an_island():
    areas = np.array([box(0, 0, 100, 100), box(100.01, 0, 200, 100), box(500, 0, 600, 100)])
    found = graph.touching(areas, 1, corners=False)
    assert pairs(found) == {(0, 1)}
    assert found.islands.tolist() == [2]
    assert found.components().tolist() == [0, 0, 1]


@pytest.mark.parametrize("gap", [0, 0.01, 0.6, -0.2])
def test_rook_needs_a_border_and_queen_takes_a_corner(gap):
    areas = np.array([box(x, y, x + 50 - gap, y + 50 - gap) for y in (0, 50, 100) for x in (0, 50, 100)])
    assert pairs(graph.touching(areas, 1, corners=False)) == pairs(Graph.of_lattice(3, 3))
    assert len(graph.touching(areas, 1, corners=True).edges) == 12 + 8  # two diagonals in each of four blocks


@pytest.mark.parametrize(
    ("river", "expected"),
    [
        (box(980, -10, 1020, 1010), {(1, 2)}),
        (shapely.LineString([(1000, -10), (1003, 1010)]), {(1, 2)}),
        (box(1025, -10, 1100, 1010), {(1, 2)}),  # the border runs a little inland of the far bank
        (box(980, 400, 1020, 600), {(0, 1), (1, 2)}),  # a pond on the border leaves a way round
        (box(1480, -10, 1520, 1010), {(0, 1), (1, 2)}),  # the middle area lies on both banks
    ],
)
def test_a_barrier_cuts_the_areas_that_meet_only_across_it(river, expected):
    areas = np.array([box(x, 0, x + 1000, 1000) for x in (0, 1000, 2000)])
    assert pairs(graph.touching(graph.dry_land(areas, np.array([river])), 1, corners=False)) == expected


def test_neighbours_within_a_radius_and_their_limit():
    areas = np.array([box(x, 0, x + 10, 10) for x in (0, 100, 200, 900)])
    close = graph.within(areas, 250, 3)
    assert pairs(close) == {(0, 1), (0, 2), (1, 2)}
    assert pairs(graph.not_crossing(close, areas, np.array([box(50, -50, 60, 50)]))) == {(1, 2)}
    assert graph.within(areas, 250, 2) is None


def test_pairs_are_tidied_and_renumbered():
    found = Graph.of(4, [(3, 1), (1, 3), (2, 2), (0, 1), (2, 3)])
    assert pairs(found) == {(0, 1), (1, 3), (2, 3)}
    assert pairs(found.among(np.array([False, True, True, True]))) == {(0, 2), (1, 2)}
