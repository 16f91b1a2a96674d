"""Keys, towns, suggestions, saving, and strings of any kind."""

import math
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from geocoding import Gazetteer, Geobase, Precision, home_towns
from geocoding.likeness import NearNames
from tests.geocoding.town import build, door, layers, riverton

SAMPLES = ["14 Oak Street #2", "400 blk Oak St", "Second Av / Oak St", "651 OAK ST", "9900 5TH AVE", "14 MCKINLEY BL"]
PIECES = """14 400 0 999999 1234567 14A 1/2 411-5 4XX 13-Nov ONE BLK N S W NORTH OAK ELM PINE 2ND 5 ST AVE HWY AND AT OF
    APT REAR RIVERTON NJ 11101 CITY HALL NB THE DR JR # , , & / - . ( ) ½ ٣ ² É"""
address_like = st.lists(st.sampled_from(PIECES.split()), max_size=8).map(" ".join)


def test_keys_need_no_geobase():
    empty = Gazetteer.from_bytes(Gazetteer.build(Geobase()).to_bytes())
    assert [empty.geocode(text).key for text in SAMPLES] == [riverton().geocode(text).key for text in SAMPLES]
    assert empty.geocode("2100 Block Ash AV Lakeside, PA 15210").key == "2100 BLOCK ASH AVE"
    assert empty.suggest("14 O") == [] and empty.by_parcel("1").x is None


def test_the_order_of_rows_changes_no_answer():
    shuffled = {name: random.Random(1).sample(rows, len(rows)) for name, rows in layers().items()}
    for ours, theirs in zip(build(**shuffled).geocode_many(SAMPLES), riverton().geocode_many(SAMPLES), strict=True):
        assert ours[2:] == theirs[2:] and ours[:2] == pytest.approx(theirs[:2])


def test_a_saved_gazetteer_answers_alike():
    texts = [*SAMPLES, "CITY HALL", "14 DEPOT RD", "14 OAK ST, LAKESIDE"]
    assert Gazetteer.from_bytes(riverton().to_bytes()).geocode_many(texts) == riverton().geocode_many(texts)


def test_damaged_or_outdated_bytes_are_refused(monkeypatch):
    saved = riverton().to_bytes()
    with pytest.raises(ValueError, match="damaged"):
        Gazetteer.from_bytes(saved[:-100])
    monkeypatch.setattr(Gazetteer, "FORMAT", Gazetteer.FORMAT + 1)
    with pytest.raises(ValueError, match="format"):
        Gazetteer.from_bytes(saved)


def test_many_keeps_order_and_each_row_s_zip():
    matches = riverton().geocode_many(["12 PINE ST"] * 3, ["11102", None, "11101"])
    assert [match.label for match in matches] == ["12 S PINE ST", "", "12 N PINE ST"]


@pytest.mark.parametrize(
    "text",
    [
        "14 OAK ST, LAKESIDE",
        "14 OAK ST,LKS",
        "14 OAK ST, WEST RIVERTON",
        "14 Oak St Lakeside, NY 10710",
        "14 Oak St Oak Park IL",
        "14 Oak St New Riverton, NJ",
        "14 OAK ST, ST FRANCIS",
        "OAK ST / 2ND AVE, LAKESIDE",
        "650 OAK ST,WA",
    ],
)
def test_another_town_gets_no_point_and_its_own_history(text):
    match = riverton().geocode(text)
    assert (match.x, match.method) == (None, "out_of_town")
    assert match.key not in ("", "14 OAK ST", "650 OAK ST", "2ND AVE & OAK ST")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("100 ASH ST NW RIVERTON", "100 ASH ST NW"),
        ("100 OAK PARKWAY SOUTH 11101", "100 OAK PKWY S"),
        ("100 LA SALLE 11101", "100 LASALLE"),
        ("100 N DR ANNA COLE, NJ 11101", "100 N DRANNACOLE"),
        ("100 7TH ST BRDG RIVERTON, NJ", "100 7THST BRG"),
        ("ASH ST & RIVERTON", "ASH ST & RIVERTON AVE"),
    ],
)
def test_the_end_of_a_street_s_name_is_not_taken_for_a_town(text, key):
    assert riverton().geocode(text).key == key


def test_the_home_suffix_is_learned_from_a_file():
    texts = [f"{n} OAK ST,RVT" for n in range(1, 800)] + [f"{n} OAK ST,LKS" for n in range(880, 892)]
    assert home_towns(texts, riverton()) == ["RVT"]
    taught = riverton().with_towns(["RVT"])
    assert [taught.geocode(f"14 OAK ST,{town}").x for town in ("RVT", "RIVERTON", "LKS")] == [14, 14, None]
    assert riverton().geocode("14 OAK ST,RVT").x is None


def test_a_suffix_that_only_other_towns_carry_is_not_learned():
    assert home_towns([f"{n} OAK ST" for n in range(1, 50)] + ["14 OAK ST, LAKESIDE"], riverton()) == []
    assert home_towns([f"{n} BIRCH ST, LAKESIDE" for n in range(1, 50)], riverton()) == []


def test_postal_names_and_the_state_are_learned():
    texts = [
        f"{n} {street}, {town}, NJ"
        for n in range(1, 50)
        for street, town in (("OAK ST", "UPTON"), ("ELM ST", "LOWTON"))
    ]
    assert home_towns(texts, riverton()) == ["UPTON", "LOWTON", "NJ"]


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("14 o", "14 OAK ST"),
        ("14 mck", "14 MC KINLEY BLVD"),
        ("14 kinl", "14 MC KINLEY BLVD"),
        ("14 mckn", "14 MC KINLEY BLVD"),
        ("14 s pi", "14 S PINE ST"),
        ("14 south pi", "14 S PINE ST"),
        ("14 fif", "14 5TH AVE"),
        ("651 oa", "651 OAK ST"),
        ("400 blk oa", "400 BLOCK OAK ST"),
        ("oak & 2", "2ND AVE & OAK ST"),
        ("city h", "CITY HALL"),
        ("elm", "12 ELM ST"),
    ],
)
def test_suggestions(typed, label):
    first = riverton().suggest(typed)[0]
    assert first.label == label
    assert riverton().geocode(first.label).key == first.key


def test_a_word_is_no_slip_for_a_direction_a_name_and_a_type_run_together():
    town = build(addresses=[door("14 W ALMA ST", 0.0, 0.0)], places=[{"name": "Woodys", "x": 5.0, "y": 5.0}])
    assert town.suggest("walmart") == town.suggest("wendys") == []
    assert [town.suggest(typed)[0].label for typed in ("alme", "w alme", "woodis")] == ["14 W ALMA ST"] * 2 + ["WOODYS"]


def test_suggestions_keep_to_the_limit():
    assert len(riverton().suggest("oak", limit=3)) == 3
    assert riverton().suggest("") == []


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(st.one_of(st.text(), address_like, address_like.map(lambda text: text.replace(" ", ""))))
def test_any_string_gets_a_coherent_answer(text):
    match = riverton().geocode(text)
    assert match.reason
    assert (match.x is None) == (match.y is None) == (match.precision == Precision.none)
    assert match.x is None or (math.isfinite(match.x + match.y) and match.key and match.label)
    assert len(riverton().suggest(text)) <= 8


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1000), st.sampled_from(["OAK ST", "N ELM", "PINE ST", "5 AVE", ""]), address_like)
def test_the_short_cut_for_a_street_seen_before_changes_no_answer(number, street, rest):
    for text in (f"{number} {street} {rest}", f"{number} {street}"):
        assert riverton().geocode(text) == riverton().geocode(f" {text}")  # the space bypasses the short cut


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("AABQ1Ñ", max_size=7), min_size=1, max_size=12), st.integers(1, 3))
def test_the_glance_at_letters_rules_out_no_name_that_is_near(names, slips):
    near = [name for name in names[1:] if OSA.distance(names[0], name) <= slips]  # by rapidfuzz alone
    assert [name for name in NearNames(names[1:]).within(names[0], slips) if name in near] == near


@pytest.mark.parametrize("piece", ["1 ", "A", "OAK ST & ", ",", "(", "1-", "ST ", "ﷺ", "\0", "\ud800"])
def test_long_strings_get_no_point(piece):
    for length in (299, 1_000_000):
        assert riverton().geocode((piece * length)[:length]).x is None


def test_importing_is_light():
    code = "import sys, geocoding; print(sorted({'numpy', 'polars', 'shapely'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True) == "[]\n"
