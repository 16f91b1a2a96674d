"""Expected distances are those laid out in `town`, or pyproj's geodesic."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.agency.projection import Projection
from dmap.errors import Refusal
from dmap.geobase.models import Place
from dmap.reports import subject
from dmap.reports.school_zone import datums, grounds, measuring, survey
from dmap.reports.school_zone.measuring import ORIGIN, Position, Verdict
from geocoding import houses
from tests.reports.town import GEOD, at, layer, load, point

FOOT = 0.3048


def measured(address, limit_m=1000 * FOOT):
    agency = Agency.current()
    found = survey.of(subject.find(address, "", "", Clearance(), agency), limit_m, agency)
    return {one.grounds.names[0]: one for one in found.measures}


def school(shape):
    return grounds.Grounds(["School"], "school", True, "", frozenset(), shape)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    lon=st.floats(-179, 179),
    lat=st.floats(-70, 70),
    bearing=st.floats(0, 360),
    away=st.floats(310, 3500),
    radii=st.lists(st.floats(5, 300), min_size=3, max_size=8),
)
def test_a_distance_is_within_a_foot_of_the_geodesic_to_the_nearest_point_of_the_boundary(
    lon, lat, bearing, away, radii
):
    centre = GEOD.fwd(lon, lat, bearing, away)[:2]
    outline = shapely.Polygon([GEOD.fwd(*centre, 360 * n / len(radii), far)[:2] for n, far in enumerate(radii)])
    edge = shapely.get_coordinates(shapely.segmentize(outline, 2e-6))  # a point every 20 cm or less
    geodesic = GEOD.inv(np.full(len(edge), lon), np.full(len(edge), lat), *edge.T)[2].min()
    shape = Projection(lon, lat).shapes_to_metres(np.array([outline]))[0]
    assert measuring.measure(Position(ORIGIN, 0), school(shape), 300, 0).metres == pytest.approx(geodesic, abs=FOOT)


@pytest.mark.parametrize(
    ("metres", "datum_error_m", "verdict"),
    [
        (281, 0, Verdict.WITHIN),  # 281 + 15 for the position + 3.05 for the drawing is under 300
        (283, 0, Verdict.UNDECIDED),
        (281, 10, Verdict.UNDECIDED),
        (317, 0, Verdict.UNDECIDED),
        (319, 0, Verdict.OUTSIDE),
        (319, 10, Verdict.UNDECIDED),
        (10, math.inf, Verdict.UNDECIDED),
    ],
)
def test_nothing_is_concluded_where_the_uncertainty_spans_the_limit(metres, datum_error_m, verdict):
    land = school(shapely.box(metres, -50, metres + 100, 50))
    assert measuring.measure(Position(ORIGIN, 15), land, 300, datum_error_m).verdict == verdict


def test_each_way_of_knowing_a_boundary(town):
    own, under = measured("100 Oak St")["Outline School"], measured("160 Oak St")["Under School"]
    assert (own.metres, own.verdict) == (pytest.approx(150, abs=FOOT), Verdict.WITHIN)
    assert (under.metres, under.verdict) == (pytest.approx(200, abs=FOOT), Verdict.WITHIN)  # its point is at 380
    assert (under.least_m, under.most_m) == pytest.approx((190 - 3.05, 210 + 3.05), abs=FOOT)  # the address's parcel

    split = measured("220 Oak St")["Split School"]  # its owner's other parcel is within the limit, and its own is not
    assert (split.metres, split.verdict) == (pytest.approx(350, abs=FOOT), Verdict.UNDECIDED)
    assert (split.nearer[0].id, split.nearer[1]) == ("ANNEX", pytest.approx(250, abs=FOOT))
    assert measured("220 Oak St", 200)["Split School"].verdict == Verdict.OUTSIDE

    kerb = measured("280 Oak St")["Kerb School"]  # its point is in a street that the parcel layer draws
    assert (kerb.metres, kerb.grounds.basis) == (pytest.approx(220, abs=FOOT), "The parcel KERB of its address")

    dots = [measured("130 Oak St", limit)["Dot School"] for limit in (300, 220, 100)]
    assert [dot.verdict for dot in dots] == [Verdict.WITHIN, Verdict.UNDECIDED, Verdict.UNDECIDED]
    assert dots[0].grounds.is_point and dots[0].metres == pytest.approx(200, abs=FOOT)


def test_a_rough_location_supports_less_or_nothing(town, report):
    assert measured("100 Ash St", 400)["Outline School"].verdict == Verdict.WITHIN  # about 220 m, give or take 155
    assert measured("100 Ash St")["Outline School"].verdict == Verdict.UNDECIDED
    assert {one.verdict for one in measured("100 block Oak St", 2000).values()} == {Verdict.UNDECIDED}
    said = report("school-zone", "address=100 block Oak St", "limit=1mi")
    assert "No conclusion is drawn, because only the block is known" in said and "is within" not in said


def test_the_pdf_gives_the_finding_its_precision_and_what_could_not_be_measured(town, report, tmp_path):
    load(tmp_path / "schools.csv", "name,address\nLost School,9 Nowhere Rd\n")
    said = report("school-zone", "address=112 Oak St")
    assert f"112 OAK ST is within 1,000 ft of Outline School ({math.hypot(70, 150) / FOOT:.0f} ft)" in said
    for phrase in ("Only a point is known", "for want of a location: Lost School", "holds no playgrounds", "EPSG:4326"):
        assert phrase in said
    for phrase in ("Oakton Police", "Prepared by system:", "Data date", "Method", "Page 1 of"):
        assert phrase in said


def test_a_layer_on_an_old_datum_widens_the_range_by_its_stated_accuracy(town, report, tmp_path):
    from pyproj import Transformer

    before = measured("100 Oak St")["Outline School"]
    x, y = Transformer.from_crs(4326, 32054, always_xy=True).transform(*at(0, 900))
    load(tmp_path / "addresses.csv", f"address,x,y\n1 FAR RD,{x},{y}\n", "--crs", "EPSG:32054")
    stated = datums.at("EPSG:32054", -88, 43).accuracy_m
    assert 0 < stated <= 10  # EPSG gives 10 m for NAD27 to WGS 84 (4), and less where its grids are installed
    assert measured("100 Oak St")["Outline School"].most_m == pytest.approx(before.most_m + stated)
    assert f"{stated:g} m (" in report("school-zone", "address=100 Oak St")


def test_datums_that_need_no_change_or_state_no_accuracy():
    assert datums.at("EPSG:32616", -88, 43) == datums.Datum("EPSG:32616 (WGS 84 / UTM zone 16N)", "", 0)
    assert datums.at("+proj=tmerc +lon_0=-88 +ellps=clrk66 +type=crs", -88, 43).accuracy_m == math.inf


@pytest.mark.parametrize(
    ("layer_name", "category", "name", "expected"),
    [
        ("public_schools", None, "Tobin", ("school", True)),
        ("landmarks", "PRIVATE SCHOOL", "Ecole Bilingue", ("school", True)),
        ("schools", "Playground", None, ("playground", True)),
        ("landmarks", "Municipal", "Morse School", ("school", False)),
        ("parks", None, "4TH & OAK PLAY AREA", ("playground", False)),
        ("landmarks", "Municipal", "School Administration Building", None),
        ("bars", "bar", "Old School Tavern", None),
        ("school_districts", None, "North", None),
    ],
)
def test_what_counts_as_a_school_or_playground(layer_name, category, name, expected):
    assert grounds.kind_of(layer_name, category, name) == expected


def test_a_place_in_two_layers_is_listed_once(town, tmp_path):
    again = [(point(590, 300), {"name": "Under School", "category": "School"})]
    load(
        tmp_path / "landmarks.geojson",
        layer(*again, (point(0, 140), {"name": "The Outline School", "category": "School"})),
    )
    names = [name for one in measured("130 Oak St", 1000).values() for name in one.grounds.names]
    assert sorted(names) == ["Dot School", "Kerb School", "Outline School", "Split School", "Under School"]


def test_every_reason_for_moving_an_address_is_recognised():
    assert all(survey.MOVED.search(reason) for reason in houses._MOVED.values() if reason)


def test_with_no_schools_there_is_no_finding(town, report):
    Place.objects.all().delete()
    with pytest.raises(Refusal, match="No schools or playgrounds are loaded"):
        report("school-zone", "address=100 Oak St")
