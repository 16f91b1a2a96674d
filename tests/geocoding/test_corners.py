"""Intersections. Expected points are worked out from the plan in town.py."""

import pytest
from pytest import approx

from geocoding import Precision
from tests.geocoding.town import blocks, build, door, riverton, segment


@pytest.mark.parametrize(
    "text",
    [
        "OAK ST/2ND AVE",
        "Second Ave & Oak",
        "OAK AT 2ND",
        "OAK ST \\ 2ND AV",
        "2 AVE and Oak St, Riverton",
        "2/OAK",
        "OAK ST @ 2ND AVE",
        "OAK ST &amp; 2ND AVE",
        "Oak St, 2nd Ave",
        "CORNER OF OAK ST AND 2 ND AVE",
        "OAK ST & 2ND AVE Riverton, NJ 11101",
        "9900 OAK ST / 2ND AVE",
    ],
)
def test_one_intersection(text):
    match = riverton().geocode(text)
    assert (match.x, match.y, match.key, match.precision) == (200, 0, "2ND AVE & OAK ST", Precision.intersection)
    assert not match.doubtful


def test_streets_that_cross_twice_are_ambiguous_until_a_zip_settles_it():
    match = riverton().geocode("ELM ST & BOW RD")
    assert (match.x, match.method, match.key) == (None, "ambiguous", "BOW RD & ELM ST")
    assert sorted(other.x for other in match.candidates) == [100, 800]
    assert riverton().geocode("ELM ST & BOW RD", "11102").x == 800


def test_streets_that_do_not_meet():
    match = riverton().geocode("OAK ST & ELM ST")
    assert (match.x, match.method, match.key) == (None, "no_crossing", "ELM ST & OAK ST")


@pytest.mark.parametrize("text", ["I94 NB AT OAK ST", "Interstate 94 / Oak"])
def test_a_freeway_crosses_without_a_node(text):
    assert riverton().geocode(text)[:2] == (650, 0)


def test_the_cross_street_bears_out_a_loose_spelling():
    match = riverton().geocode("OAK ST & HAWTHORNDALE RD")
    assert (match.x, match.doubtful) == (300, True)
    assert riverton().geocode("OAK ST & 3RD AVE").x is None


def test_a_divided_road_is_one_corner():
    streets = [segment("WIDE AVE", (x, -100), (x, 100)) for x in (180, 220)]
    assert build(streets=streets + blocks("OAK ST", 0)).geocode("OAK & WIDE")[:2] == (200, 0)


def test_a_street_that_stops_short_meets_but_a_parallel_one_does_not():
    streets = [segment("STUB ST", (250, 300), (250, 80)), *blocks("OAK ST", 0), *blocks("ASH ST", -90)]
    town = build(streets=streets)
    match = town.geocode("STUB & OAK")
    assert (match.x, match.y) == approx((250, 40), abs=0.1)  # halfway across the gap
    assert match.doubtful
    assert town.geocode("OAK & ASH").x is None


def test_address_points_alone_give_corners():
    doors = [door(f"{n} OAK ST", n, 15) for n in range(10, 400, 20)]
    doors += [door(f"{n} ASH ST", 210, n) for n in range(35, 400, 20)]
    assert build(addresses=doors).geocode("OAK & ASH")[:2] == approx((210, 25))


def test_a_cross_street_chooses_between_two_houses():
    streets = [*blocks("N ELM ST", 0), *blocks("S ELM ST", 2000), segment("ASH ST", (100, 1900), (100, 2100))]
    assert build(streets=streets).geocode("120 ELM ST / ASH ST").label == "120 S ELM ST"
