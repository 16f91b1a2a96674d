"""The address styles of other cities. Every street has the same doors, so only the name can keep a string off one."""

from functools import cache

import pytest

from geocoding import home_towns
from tests.geocoding.town import blocks, build, door, segment

STREETS = """S 300 E, S 300 W, E 300 S, E ST NW, K ST NW, K ST NE, AVENUE N, E AVENUE J, NE 8TH ST, 148TH AVE NE,
    CAMINO DEL RIO, AVENIDA DE LA PLAYA, VIA DE LA VALLE, CALLE DEL SUR, CALLE 5, US HWY 41, STATE ROUTE 9, US HWY 9,
    COUNTY RD 12, COUNTY HWY K, HWY 7, I-35, 8 MILE RD, BEACH 116TH ST, MARTIN L KING DR, EXIT RD, OAK ST"""
NAMES = [name.strip() for name in STREETS.split(",")]


@cache
def town():
    return build(
        towns=["Riverton", "UT"],
        addresses=[door(f"{n} {name}", n, 1000 * i, zip="84111") for i, name in enumerate(NAMES) for n in (14, 450)],
        streets=[row for i, name in enumerate(NAMES) for row in blocks(name, 1000 * i)]
        + [segment("RIDGE RD", (500, 0), (500, 30_000))],
        places=[{"name": "I-35 MM 99", "x": 1.0, "y": 2.0}],
    )


@pytest.mark.parametrize(
    ("text", "street"),
    [
        ("South 300 East", "S 300 E"),
        ("S 300E", "S 300 E"),
        ("S 300 EAST ST", "S 300 E"),
        ("S 300 E RIVERTON UT 84111", "S 300 E"),
        ("E 300 S #4", "E 300 S"),
        ("E Street, NW", "E ST NW"),
        ("K St., N.W., Riverton, UT", "K ST NW"),
        ("K St. N. W.", "K ST NW"),
        ("K St, NE", "K ST NE"),
        ("N.E. 8 ST", "NE 8TH ST"),
        ("AVE N", "AVENUE N"),
        ("CAM DEL RIO", "CAMINO DEL RIO"),
        ("AVDA DE LA PLAYA", "AVENIDA DE LA PLAYA"),
        ("US-41", "US HWY 41"),
        ("HWY 41 RIVERTON", "US HWY 41"),
        ("SR 9", "STATE ROUTE 9"),
        ("US 9", "US HWY 9"),
        ("CR 12", "COUNTY RD 12"),
        ("CTH K", "COUNTY HWY K"),
        ("STATE HWY 7", "HWY 7"),
        ("EIGHT MILE RD", "8 MILE RD"),
        ("BEACH 116 ST", "BEACH 116TH ST"),
        ("MARTIN LUTHER KING DR", "MARTIN L KING DR"),
        ("EXIT RD", "EXIT RD"),
        ("OAK ST, BUS STOP", "OAK ST"),
        ("OAK ST, UPPER LEVEL", "OAK ST"),
        ("OAK ST APT 3 RIVERTON UT", "OAK ST"),
        ("OAK ST, RIVERTON, LAKE COUNTY, UT", "OAK ST"),
        ("OAK ST, OLD TOWN, UT 84111", "OAK ST"),  # the door's own ZIP code
    ],
)
def test_found(text, street):
    match = town().geocode(f"450 {text}")
    assert (match.label, match.doubtful) == (f"450 {street}", False)


@pytest.mark.parametrize(
    "text",
    [
        "450 W 300 S",
        "450 148TH AVE SE",
        "450 AVE T",
        "450 E AVE J-8",
        "450 CALLE 7",
        "450 CALLE DEL MAR",
        "450 VIA DE LA VISTA",
        "450 SR 41",
        "450 US 12",
        "450 HWY 9",
        "450 COUNTY HWY L",
        "450 OAK ST EXT",
        "HWY 14 OAK ST",
        "APT 14 OAK ST",
        "120-55 OAK ST",
    ],
)
def test_a_lookalike_gets_no_point(text):
    assert town().geocode(text).x is None


@pytest.mark.parametrize(
    "ending", [" APT 3 SANDY UT 84070", ", FEDERAL WAY, UT", ", UPPER DARBY", ", OLD TOWN, UT 84070", ",SW", ",WB"]
)
def test_another_town(ending):
    assert town().geocode(f"450 OAK ST{ending}").method == "out_of_town"


@pytest.mark.parametrize(
    "text", ["I-35 NB MM 14", "MM 14 I-35", "14 MP US HWY 41", "MILEPOST 14 HWY 7", "EXIT 14 I-35", "14.5 HWY 7"]
)
def test_a_mile_marker_is_no_house(text):
    assert town().geocode(text)[:3] == (None, None, "mile_marker")


def test_a_mile_marker_may_be_a_known_place():
    assert town().geocode("I 35 MM 99")[:2] == (1, 2)


def test_a_stretch_of_road_is_doubtful_at_its_corner():
    assert not town().geocode("I35 NB @ RIDGE RD").doubtful
    assert town().geocode("HWY 7 N OF RIDGE RD").doubtful
    assert town().geocode("HWY 7 BETWEEN RIDGE RD AND OAK ST").doubtful


def test_hyphenated_house_numbers():
    """House a-b stands at x = 100 a + b. The same street has plain numbers in another borough."""
    houses = [door(f"{a}-{b:02} 80TH ST", 100 * a + b, 5) for a in (35, 37, 38) for b in (2, 12, 39, 41, 61)]
    borough = build(addresses=[*houses, door("37 80TH ST", 0, 9000), door("104-10 BAY BLVD", 7, 7)])
    found = borough.geocode_many(["37-02 80 ST", "37-39 80TH ST APT 2", "3712 80TH ST", "37-51 80TH ST", "37 80TH ST"])
    assert [(match.x, match.key, match.unit) for match in found] == [
        (3702, "37-02 80TH ST", ""),
        (3739, "37-39 80TH ST", "2"),
        (3712, "37-12 80TH ST", ""),
        (3751, "37-51 80TH ST", ""),
        (0, "37 80TH ST", ""),
    ]
    assert borough.geocode("36-12 80TH ST").x is None
    assert borough.geocode("104-10 BAY BLVD").key == "104-10 BAY BLVD"
    assert borough.suggest("37-39 80")[0].label == "37-39 80TH ST"


def test_units_written_with_a_hyphen_stay_units():
    flats = build(addresses=[door(f"{n}-{unit} OAK ST", 10 * n, 5) for n in (50, 70, 90) for unit in (11, 13, 15)])
    assert flats.geocode("70-13 OAK ST").key == flats.geocode("70 OAK ST").key == "70 OAK ST"


def test_a_rare_suffix_is_learned_if_the_geobase_has_its_doors():
    usual = [f"{n} OAK ST, RIVERTON" for n in range(1, 899)]
    village = [f"{n} {name}, UPTON" for name in NAMES[:6] for n in (14, 450)]
    neighbour = [f"{n} {name}, LAKESIDE" for name in NAMES[:6] for n in (16, 452)]
    assert home_towns(usual + village + neighbour, town()) == ["RIVERTON", "UPTON"]
