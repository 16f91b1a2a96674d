"""Geobases as agencies have them. Expected points are planted."""

import polars as pl
import pytest
import shapely
from pytest import approx

from geocoding import Gazetteer, Geobase, Precision
from tests.geocoding.town import blocks, build, door, segment


def parcel(name, *bounds):
    return {"parcel": name, "wkb": shapely.box(*bounds).wkb}


@pytest.mark.parametrize(
    ("address", "numbers"), [("411-5 OAK ST", [411, 413, 415]), ("100-106 OAK ST #2", [100, 102, 104, 106])]
)
def test_a_property_range_is_expanded_by_parity(address, numbers):
    town = build(addresses=[door(address, parcel="007")], parcels=[parcel("007", 0, 0, 20, 30)])
    exact = {n: match for n in range(90, 420) if (match := town.geocode(f"{n} OAK ST")).method == "exact"}
    assert list(exact) == numbers
    assert {(match.x, match.y, match.parcel) for match in exact.values()} == {(10, 15, "007")}


def test_a_large_parcel_is_entered_at_each_address_s_frontage():
    town = build(
        addresses=[door("151 OAK ST", parcel="A"), door("451 OAK ST", parcel="A")],
        parcels=[parcel("A", 100, 12, 500, 612)],
        streets=blocks("OAK ST", 0),
    )
    for number in (151, 451):
        match = town.geocode(f"{number} OAK ST")
        assert shapely.Point(match.x, match.y).distance(shapely.Point(number, 12)) == approx(20, abs=0.1)
        assert match.y > 12 and "frontage" in match.reason


def test_frontage_needs_no_ranges():
    streets = [segment("OAK ST", (0, 0), (900, 0))]
    town = build(addresses=[door("1 OAK ST", parcel="A")], parcels=[parcel("A", 100, 12, 200, 612)], streets=streets)
    assert town.geocode("1 OAK ST").y < 35


def test_a_building_s_own_point_beats_its_parcel_and_stays_deep_in_the_site():
    town = build(
        addresses=[door("151 OAK ST", parcel="A"), door("151 Oak Street", 160, 300)],
        parcels=[parcel("A", 100, 12, 500, 612)],
        streets=blocks("OAK ST", 0),
    )
    match = town.geocode("151 OAK ST")
    assert (match.x, match.y, match.parcel) == (160, 300, "A")


def test_a_point_shared_by_a_large_site_moves_a_third_of_the_way_to_the_frontage():
    town = build(addresses=[door("151 OAK ST", 151, 310), door("251 OAK ST", 151, 310)], streets=blocks("OAK ST", 0))
    assert town.geocode("151 OAK ST")[:2] == approx((151, 210), abs=0.1)


def test_a_point_kilometres_from_its_street_is_not_believed():
    town = build(addresses=[door("151 OAK ST", 151, 5000), door("153 OAK ST", 153, 15)], streets=blocks("OAK ST", 0))
    assert town.geocode("151 OAK ST")[:2] == approx((151, 10), abs=0.1)


def test_a_range_that_all_its_doors_contradict_is_not_believed():
    doors = [door(f"{n} OAK ST", n, 5000) for n in (151, 153, 155)]
    town = build(addresses=doors, streets=blocks("OAK ST", 0))
    assert [town.geocode(f"{n} OAK ST").y for n in (151, 154)] == [5000, 5000]


def test_one_address_in_two_villages_is_ambiguous():
    town = build(addresses=[door("1 MAIN ST", 0, 0, zip="11101"), door("1 MAIN ST", 9000, 0, zip="11102")])
    assert town.geocode("1 MAIN ST").method == "ambiguous"
    assert town.geocode("1 MAIN ST", "11102").x == 9000


def test_a_unit_with_its_own_point():
    town = build(addresses=[door("14A OAK ST", 0, 40), door("14 OAK ST", 0, 0), door("14 OAK ST #7", 30, 0)])
    matches = town.geocode_many(["14 OAK ST", "14A OAK ST", "14 OAK ST APT 7", "14B OAK ST"])
    assert [match[:2] for match in matches] == [(0, 0), (0, 40), (30, 0), (0, 0)]
    assert {match.key for match in matches} == {"14 OAK ST"}


def test_a_street_renamed_in_one_layer_is_recognised():
    doors = [door(f"{n} NEW NAME AVE", n, 15) for n in (111, 131, 151)]
    town = build(addresses=doors, streets=[*blocks("OLD RD", 0), segment("ASH ST", (200, -90), (200, 90))])
    assert town.geocode("131 OLD RD").key == "131 NEWNAME AVE"
    assert town.geocode("NEW NAME AVE & ASH ST")[:2] == (200, 0)
    assert town.geocode("190 NEW NAME AVE").method == "range"


def test_centreline_aliases_and_descending_ranges():
    street = segment("OAK ST", (100, 0), (0, 0), left=(98, 0), right=(99, 1), alias="Mill Rd, Old Mill Rd")
    assert build(streets=[street]).geocode("25 Old Mill Road")[:2] == approx((25, 10), abs=0.1)


def test_by_parcel():
    parcels = [parcel("0012003", 0, 0, 20, 30), {"parcel": "9", "wkb": shapely.Point(5, 6).wkb}]
    town = build(
        addresses=[door(text, parcel="0012003") for text in ("2 PINE ST", "16 OAK ST", "14 OAK ST")], parcels=parcels
    )
    assert town.by_parcel(" 0012003")[:2] == (10, 15)
    assert town.by_parcel("0012003").key == "14 OAK ST"
    assert (town.by_parcel("9").x, town.by_parcel("9").key) == (5, "PARCEL 9")
    assert town.by_parcel("12003").precision == town.by_parcel("zz").precision == Precision.none


def test_damaged_rows_are_passed_over():
    nan = float("nan")
    crooked = shapely.Polygon([(0, 0), (200, 200), (200, 0), (0, 200)])
    pieces = shapely.MultiLineString([[(0, 900), (50, 900)], [(50, 900), (100, 900)]])
    town = build(
        addresses=[
            door("14 OAK ST", 14, -15),
            door("16 OAK ST", nan, nan),
            door("18 OAK ST", parcel="missing"),
            door("21 OAK ST", parcel="crooked"),
            *(
                door(text, 0, 0)
                for text in (None, "", "OAK ST", "12", "9" * 30 + " OAK ST", "1-999999 ASH ST", "X" * 9999)
            ),
        ],
        parcels=[
            {"parcel": "crooked", "wkb": crooked.wkb},
            {"parcel": "empty", "wkb": shapely.Polygon().wkb},
            {"parcel": "junk", "wkb": b"junk"},
            {"parcel": None, "wkb": None},
        ],
        streets=[
            *blocks("OAK ST", 0),
            segment(None, (0, 0), (9, 9)),
            segment("", (0, 0), (9, 9)),
            segment("DOT ST", (5, 5), (5, 5), left=(1, 9)),
            segment("NONE ST", (0, 50), (90, 50), left=(-1, -1), right=(0, 0)),
            segment("TWICE ST", (0, 700), (0, 700), (100, 700), (100, 700), left=(1, 99)),
            {"name": "PIECES ST", "wkb": pieces.wkb, "left_from": 1, "left_to": 99},
            {"name": "POND", "wkb": crooked.wkb},
            {"name": "GONE ST", "wkb": None},
        ],
        places=[{"name": None}, {"name": "Nowhere", "address": "1 NO SUCH ST"}],
        aliases=[{"alias": "", "street": "OAK ST"}, {"alias": "X ST", "street": "NO SUCH ST"}],
    )
    methods = [match.method for match in town.geocode_many(f"{n} OAK ST" for n in (14, 16, 18, 21))]
    assert methods == ["exact", "range", "range", "exact"]
    assert [match.x for match in town.geocode_many(["75 PIECES ST", "75 TWICE ST"])] == approx([75, 75], abs=0.1)
    assert {match.x for match in town.geocode_many(["1 DOT ST", "1 NONE ST", "Nowhere", "1 X ST"])} == {None}


def test_layers_without_rows_or_optional_columns():
    addresses = pl.DataFrame({"address": ["14 OAK ST"], "x": [1], "y": [2]})
    town = Gazetteer.build(Geobase(addresses, parcels=pl.DataFrame(), streets=pl.DataFrame({"name": [], "wkb": []})))
    assert town.geocode("14 OAK ST")[:2] == (1, 2)
