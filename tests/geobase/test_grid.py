import numpy as np
import pytest
import shapely
from pytest import approx

from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase import grid, jurisdiction
from dmap.geobase.models import Jurisdiction


@pytest.fixture
def ground(db):
    """A ring with an island, whose straight side lies along the edges of cells."""
    Agency.objects.filter(id=Agency.current().id).update(centre_lon=0, centre_lat=0)
    ring = shapely.Point(0, 0).buffer(0.01) - shapely.Point(0.002, 0.001).buffer(0.003) - shapely.box(-1, -1, 1, 0)
    jurisdiction.store(ring | shapely.box(0.02, 0.02, 0.0201, 0.0203), Jurisdiction.Origin.BOUNDARY)
    return grid.ground_m(Agency.current())


def test_shares_are_those_of_intersecting_every_cell(ground):
    laid = grid.of(100)
    squares, part = laid.squares_m(np.arange(laid.share_inside.size)), ground & shapely.box(-230, 0, 400, 950)
    for shares, shape in ((laid.share_inside, ground), (laid.within(part).share_inside, part)):
        assert shares.ravel() == approx(shapely.area(shapely.intersection(squares, shape)) / 100**2, abs=1e-5)
    assert laid.west_m % 100 == laid.south_m % 100 == 0


def test_a_point_in_a_hole_off_the_grid_or_missing_has_no_cell(ground):
    laid = grid.of(100)
    cells = laid.cell_of([-500, 220, 9e9, np.nan], [300, 110, 0, 0])
    assert cells[1:].tolist() == [-1, -1, -1]
    assert laid.centres_m(cells[0]) == (-450, 350)


def test_sizes_are_round_in_the_agencys_units_and_limited(ground):
    assert grid.suited(100).cell_m == approx(500 * 0.3048)  # 1.7 square km: 114 cells of 400 ft, 73 of 500
    jurisdiction.store(shapely.box(0, 0, 1, 1), Jurisdiction.Origin.BOUNDARY)
    with pytest.raises(Refusal, match="Give a size from 400 ft"):
        grid.of(30)
