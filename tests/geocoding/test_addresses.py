"""Houses, blocks and street names. Expected points are worked out from the plan in town.py."""

import pytest
from pytest import approx

from geocoding import Precision
from tests.geocoding.town import EAST_WEST, blocks, build, door, riverton


def geocode(text, zip_code=""):
    return riverton().geocode(text, zip_code)


@pytest.mark.parametrize(
    "text", ["UNKNOWN", "NO LOCATION ENTERED", "", "  ", None, "N/A", "-", "1 W UNKNOWN WAY", "ZONE 2", "???", "12"]
)
def test_junk_has_no_point_and_no_key(text):
    match = geocode(text)
    assert (match.x, match.y, match.precision, match.key) == (None, None, Precision.none, "")


@pytest.mark.parametrize(
    "text",
    [
        "14 OAK ST",
        " 14  oak   street. ",
        "0014 Oak St",
        "#14 OAK ST",
        "14, Oak St",
        "14\u00a0Oak\tSt",
        "Fourteen Oak St",
        "14-16 OAK ST",
        "14 - 16 OAK ST",
        "14- OAK ST",
        "14 OAK ST, RIVERTON",
        "14 Oak St Riverton",
        "14 Oak St Riverton, NJ 11101",
        "14 Oak St Riverton NJ 11101-1234",
        "14 Oak St, Riverton, New Jersey, 11101, USA",
        "14 OAK ST 11101",
        "14 OAK ST (BY THE SCHOOL)",
        "14 OAK ST @CORNER STORE",
        "CORNER STORE, 14 OAK ST",
        "IN FRONT OF 14 OAK ST",
    ],
)
def test_ways_of_writing_one_house(text):
    match = geocode(text)
    assert (match.x, match.y, match.key, match.method, match.doubtful) == (14, -15, "14 OAK ST", "exact", False)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("14 1/2 OAK ST", "1/2"),
        ("14½ OAK ST", "1/2"),
        ("14.5 OAK ST", "1/2"),
        ("14A OAK ST", "A"),
        ("14-A OAK ST", "A"),
        ("14 A OAK ST", "A"),
        ("14-1 OAK ST", "1"),
        ("14 OAK ST #3", "3"),
        ("14 OAK ST #101/2", "101/2"),
        ("14 OAK ST REAR", "REAR"),
        ("14 OAK ST APT 3B", "3B"),
        ("14 OAK ST, Apt. 3, Riverton", "3"),
        ("14 OAK ST 2ND FL", "2ND FL"),
        ("14 OAK ST 3", "3"),
        ("14 OAK ST, PARKING LOT", "PARKING LOT"),
    ],
)
def test_a_unit_is_kept_and_shares_the_building(text, unit):
    match = geocode(text)
    assert (match.x, match.key, match.unit, match.precision) == (14, "14 OAK ST", unit, Precision.address)
    assert not match.doubtful


@pytest.mark.parametrize(
    ("text", "street"),
    [
        ("ST JAMES ST", "ST JAMES ST"),
        ("Saint James's", "ST JAMES ST"),
        ("NORTH AVE", "NORTH AVE"),
        ("W NORTH AV", "W NORTH AV"),
        ("WEST NORTH AVENUE", "W NORTH AV"),
        ("NORTH AVE W", "W NORTH AV"),
        ("AVENUE B", "AVENUE B"),
        ("AVE B", "AVENUE B"),
        ("MC KINLEY", "MC KINLEY BLVD"),
        ("MCKINLEY BL", "MC KINLEY BLVD"),
        ("FIFTH AVE", "5TH AVE"),
        ("5 AVE", "5TH AVE"),
        ("5 TH AV", "5TH AVE"),
        ("THIRTY-FIRST STREET", "31ST ST"),
        ("31 ST", "31ST ST"),
        ("31STST", "31ST ST"),
        ("MOUNT VERNON ROAD", "MT VERNON RD"),
        ("LEWIS & CLARK DR", "LEWIS AND CLARK DR"),
        ("LEWIS AND CLARK DR", "LEWIS AND CLARK DR"),
        ("STATE HIGHWAY 100", "STATE HWY 100"),
        ("ROUTE 100", "STATE HWY 100"),
        ("RIVERTON", "RIVERTON AVE"),
        ("OAK STRE", "OAK ST"),
        ("DR ANNA BELLE COLERI", "DR ANNA BELLE COLERIDGE JR PKWY"),  # cut at 20 characters
        ("ANNA B COLERIDGE PKWY", "DR ANNA BELLE COLERIDGE JR PKWY"),
        ("ABC PKWY", "DR ANNA BELLE COLERIDGE JR PKWY"),
        ("DEPOT RD", "ELM ST"),  # renamed
    ],
)
def test_the_street_of_that_name(text, street):
    match = geocode(f"14 {text}")
    assert (match.label, match.y) == (f"14 {street}", EAST_WEST[street] - 15)
    assert match.key == geocode(f"14 {street}").key


@pytest.mark.parametrize(
    "text", ["14 MCKINLY BLVD", "14 MCKINLEY ST", "14 MCKINLEY BVLD", "14 MCKINLEY BLVD PLAYGROUND"]
)
def test_a_slip_is_matched_but_doubtful(text):
    match = geocode(text)
    assert (match.label, match.doubtful) == ("14 MC KINLEY BLVD", True)


def test_two_guesses_at_once_need_the_very_door():
    assert geocode("14 N MCKINLY BLVD").label == "14 MC KINLEY BLVD"
    assert geocode("550 MCKINLY").label == "550 MC KINLEY BLVD"  # an omitted type is no guess
    assert geocode("550 N MCKINLY BLVD").x is None


def test_a_number_past_the_end_goes_to_no_other_number_or_street():
    match = geocode("9900 5TH AVE")
    assert (match.x, match.method, match.key) == (None, "no_number", "9900 5TH AVE")
    assert [other.label for other in match.candidates] == ["9900 5TH ST"]


def test_a_dropped_direction_is_the_reason():
    match = geocode("12 N ELM ST")
    assert (match.label, match.key, match.doubtful) == ("12 ELM ST", "12 ELM ST", False)
    assert "direction N" in match.reason


def test_a_missing_direction_is_ambiguous_until_a_zip_settles_it():
    match = geocode("12 PINE ST")
    assert (match.x, match.method, match.key) == (None, "ambiguous", "12 PINE ST")
    assert {other.label for other in match.candidates} == {"12 N PINE ST", "12 S PINE ST"}
    assert geocode("12 PINE ST", "11102").label == geocode("12 PINE ST, 11102-0001").label == "12 S PINE ST"


def test_the_opposite_direction_is_never_taken():
    assert geocode("14 E NORTH AV").label != "14 W NORTH AV"
    assert build(streets=blocks("N ELM ST", 0)).geocode("14 S ELM ST").x is None


def test_a_door_beats_a_range_on_the_other_half_but_is_doubtful():
    town = build(addresses=[door("12 N ELM ST", 12, 0)], streets=blocks("S ELM ST", 900))
    match = town.geocode("12 ELM ST")
    assert (match.label, match.doubtful, match.candidates[0].label) == ("12 N ELM ST", True, "12 S ELM ST")


@pytest.mark.parametrize("text", ["120 21ST ST", "120 TWENTY FIRST ST", "120 13TH ST", "120 STATE HWY 10", "0 OAK ST"])
def test_numbers_are_never_fuzzy(text):
    assert geocode(text).x is None


@pytest.mark.parametrize(
    "text",
    [
        "400 - 499 BLK OAK ST",
        "400-BLK OAK",
        "4XX OAK ST",
        "004XX OAK ST",
        "400 Block of Oak St",
        "400BLK OAK ST",
        "4XX BLOCK OF OAK ST",
        "400-499 OAK ST",
    ],
)
def test_a_block_is_not_the_house_at_its_first_number(text):
    match = geocode(text)
    assert (match.precision, match.key) == (Precision.block, "400 BLOCK OAK ST")
    assert (match.x, match.y) == approx((450, 0), abs=2)
    assert geocode("400 OAK ST").key == "400 OAK ST"


@pytest.mark.parametrize("text", ["0 BLOCK OAK ST", "UNIT BLOCK OAK ST", "XX OAK ST", "0000X OAK ST"])
def test_the_first_block(text):
    match = geocode(text)
    assert match.precision == Precision.block and 0 < match.x < 55


def test_interpolation_keeps_its_own_number_and_side():
    odd, even = geocode("651 OAK ST"), geocode("650 OAK ST")
    assert (odd.x, odd.y, even.x, even.y) == approx((651, 10, 651, -10), abs=0.1)  # 51/100 of the block; 10 m back
    assert (odd.precision, odd.key, even.key) == (Precision.interpolated, "651 OAK ST", "650 OAK ST")


def test_close_neighbours_beat_the_range():
    town = build(addresses=[door("10 OAK ST", 60, -15), door("20 OAK ST", 90, -15)], streets=blocks("OAK ST", 0))
    assert town.geocode("14 OAK ST").x == approx(72)  # 4/10 of the way


def test_nearest_number_keeps_its_own_key_and_has_a_reach():
    town = build(addresses=[door(f"{n} OAK ST", n, 0, parcel=f"p{n}") for n in (2, 40, 41)])
    match = town.geocode("44 OAK ST")
    assert (match.x, match.method, match.key, match.parcel) == (40, "nearest", "44 OAK ST", "")
    assert town.geocode("100 OAK ST").doubtful
    assert town.geocode("160 OAK ST").x is None


@pytest.mark.parametrize("text", ["14-Dec OAK ST", "Dec-14 OAK ST"])
def test_a_range_that_a_spreadsheet_made_a_date(text):
    match = geocode(text)
    assert match.key == "12 OAK ST" and "spreadsheet" in match.reason


def test_a_county_grid_number():
    town = build(addresses=[door("N12W34567 OAK RD", 5, 6)])
    assert town.geocode("N12 W34567 Oak Road")[:2] == (5, 6)


def test_an_address_after_a_name():
    match = geocode("CORNER STORE 14 OAK ST")
    assert (match.key, match.doubtful) == ("14 OAK ST", True)


@pytest.mark.parametrize(
    ("text", "x", "key"),
    [
        ("the city hall", 120, "120 OAK ST"),
        ("CITY HALL RM 4", 120, "120 OAK ST"),
        ("AREA OF CITY HALL", 120, "120 OAK ST"),
        ("CITY HALL / OAK ST", 120, "120 OAK ST"),
        ("D2,RIVERTON", 700, "PLACE D2"),
        ("7 ELEVEN", 600, "PLACE 7ELEVEN"),
    ],
)
def test_named_places(text, x, key):
    match = geocode(text)
    assert (match.x, match.key, match.precision) == (x, key, Precision.place)


def test_a_street_alone_gets_no_point():
    assert geocode("OAK ST")[:3] == (None, None, "street_only")
