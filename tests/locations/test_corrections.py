"""What a ruling does to records. Expected points are those of the hand-sized town."""

import threading
from contextlib import contextmanager

import pytest
from django.db import connections
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dmap.accounts.models import AuditEntry
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.jobs.models import Run
from dmap.locations.matching import Matcher
from dmap.locations.models import Correction, Location, Membership
from tests.imports.conftest import ADDRESSES, lon_of
from tests.review.conftest import _town, desk, exported, load, report, town  # noqa: F401

# ruff: noqa: F811
PIN = {"lon": lon_of(300), "lat": 43.002}


def points(address):
    return set(Location.objects.filter(address=address).values_list("lon", "lat"))


def at(number, lat=43.0):
    return {(lon_of(number), lat)}


NOWHERE = {(None, None)}


def test_a_ruling_moves_past_and_future_records_whatever_their_zone_or_zip_and_is_undone(desk, report):
    report("THE DEPOT", "The  Depot", zone=["1", "2"], zip=["11101", "11102"])
    before = sorted(Location.objects.values_list("id", "method", "key", "reason", "lon"))
    ruling = desk.accept("THE DEPOT", desk.search("120 oak")[0])
    assert points("THE DEPOT") == points("The Depot") == at(120)
    assert set(Membership.objects.values_list("area__name", flat=True)) == {"1"}
    assert set(Location.objects.values_list("key", flat=True)) == {"120 OAK ST"}

    report("the depot.", source="later")
    assert points("the depot.") == at(120)
    desk.undo(ruling)
    assert points("the depot.") == NOWHERE
    assert sorted(Location.objects.values_list("id", "method", "key", "reason", "lon"))[:2] == before
    assert "already" in desk.undo(ruling, 400)["error"]
    logged = AuditEntry.objects.filter(subject=f"correction {ruling['id']}").order_by("id")
    assert [(one.who, one.action) for one in logged] == [
        ("analyst1", "correct address"),
        ("analyst1", "undo correction"),
    ]


def test_a_ruling_covers_units_and_this_town_but_no_other_town_or_number(desk, report):
    Agency.objects.update(towns=["HOME"])
    covered = ["7 QUAY RD", "7 QUAY RD #3", "7 Quay Rd, Apt 4", "7 QUAY RD,HOME", "7 QUAY RD REAR UPPER"]
    others = ["7 QUAY RD, FARVILLE", "77 QUAY RD", "7 QUAY RD EXT", "7 QUAY RD (BY THE BRIDGE)"]
    report(*covered, *others)
    assert desk.listed()[0] == ("7 QUAY RD", 5)
    desk.rule("7 QUAY RD", "pin", **PIN)
    assert set(Location.objects.exclude(lon=None).values_list("address", flat=True)) == set(covered)
    assert Location.objects.get(address="7 QUAY RD #3").unit == "3"


def test_a_ruling_on_one_unit_leaves_the_building_alone_and_outranks_a_later_one_on_it(desk, report):
    report("120 OAK ST", "120 OAK ST APT 3", "120 OAK ST #4")
    desk.rule("120 OAK ST #3", "pin", **PIN)
    assert points("120 OAK ST") == points("120 OAK ST #4") == at(120)
    desk.accept("120 OAK ST", desk.search("122 oak")[0])
    assert (points("120 OAK ST #4"), points("120 OAK ST APT 3")) == (at(122), at(300, 43.002))


def test_undoing_the_latest_ruling_restores_the_one_before(desk, report):
    report("THE DEPOT")
    desk.rule("THE DEPOT", "pin", **PIN)
    later = desk.rule("THE DEPOT", "not_a_place")
    assert points("THE DEPOT") == NOWHERE
    assert desk.listed() == []
    desk.undo(later)
    assert points("THE DEPOT") == at(300, 43.002)


def test_a_pin_keeps_the_history_of_the_address_as_written_and_a_block_stays_a_block(desk, report):
    report("120 OAK ST", "120 OAK AVE", "100 BLK OAK ST", "OAK ST / QUAY RD")
    for text in Location.objects.values_list("address", flat=True):
        desk.rule(text, "pin", **PIN)
    assert set(Location.objects.values_list("key", "precision")) == {
        ("120 OAK ST", "address"),
        ("120 OAK AVE", "address"),
        ("100 BLOCK OAK ST", "block"),
        ("OAK ST & QUAY RD", "intersection"),
    }


def test_a_new_geobase_keeps_corrections(desk, report, load):
    report("THE DEPOT", "THE YARD", "THE MILL", "500 OAK ST", "10 MAIN ST")
    desk.accept("THE DEPOT", desk.search("120 oak")[0])
    desk.accept("THE YARD", desk.search("130 elm")[0])
    desk.rule("THE MILL", "not_a_place")
    desk.rule("500 OAK ST", "pin", **PIN)
    desk.accept("10 MAIN ST", next(one for one in desk.detail("10 MAIN ST")["options"] if " S " in one["label"]))

    kept = [row for row in ADDRESSES.splitlines() if not row.startswith(("120 OAK", "10 S MAIN")) and "ELM" not in row]
    added = [f"120 OAK ST,{lon_of(120)},43.0003", f"500 OAK ST,{lon_of(500)},43.0"]
    load("\n".join([*kept, *added, ""]), "--yes", kind="addresses", name="addresses.csv")
    assert points("THE DEPOT") == at(120, 43.0003)  # follows its address
    assert points("THE YARD") == at(130, 43.004)  # its street is gone
    assert points("THE MILL") == NOWHERE
    assert points("500 OAK ST") == at(300, 43.002)
    assert points("10 MAIN ST") == at(390, 42.995)  # not the only 10 MAIN ST that is left


@pytest.mark.parametrize("lat", [43.008, 42.993])
def test_one_of_two_places_with_one_name_sticks(desk, report, load, lat):
    twins = {one: f"5 TWIN LN,{lon_of(200)},{one}\n" for one in (43.008, 42.993)}
    load(ADDRESSES + "".join(twins.values()), kind="addresses", name="addresses.csv")
    report("5 TWIN LN")
    options = desk.detail("5 TWIN LN")["options"]
    assert [one["label"] for one in options] == ["5 TWIN LN"] * 2
    desk.accept("5 TWIN LN", next(one for one in options if one["lat"] == lat))
    assert points("5 TWIN LN") == at(200, lat)
    del twins[lat]
    load(ADDRESSES + "".join(twins.values()), kind="addresses", name="addresses.csv")
    assert points("5 TWIN LN") == at(200, lat)


def test_an_alias_locates_every_address_on_the_street_until_it_is_undone(desk, report, work):
    report("120 MAYOR QUIMBY BLVD", "300 Mayor Quimby Blvd #2")
    assert desk.detail("120 MAYOR QUIMBY BLVD")["street"] == "MAYOR QUIMBY BLVD"
    assert "no street" in desk.rule("MAYOR QUIMBY BLVD", "alias", 400, target="ASH ST")["error"]
    assert "no number" in desk.rule("120 MAYOR QUIMBY BLVD", "alias", 400, target="ELM ST")["error"]
    ruling = desk.rule("MAYOR QUIMBY BLVD", "alias", target="Elm Street")
    work()
    assert (points("120 MAYOR QUIMBY BLVD"), points("300 Mayor Quimby Blvd #2")) == (at(120, 43.004), at(300, 43.004))
    desk.undo(ruling)
    work()
    assert points("120 MAYOR QUIMBY BLVD") == NOWHERE


def test_a_named_place_is_found_by_its_name_and_shares_one_history(desk, report, work):
    report("MCCC", "County Courthouse")
    ruling = desk.rule("MCCC", "place", target="County Courthouse", **PIN)
    work()
    assert points("MCCC") == points("County Courthouse") == at(300, 43.002)
    assert len(set(Location.objects.values_list("key", "precision"))) == 1
    assert desk.search("county cou")[0]["label"] == "COUNTY COURTHOUSE"
    assert desk.search("MCCC") == []  # the record's own text is not published
    assert "already" in desk.rule("CCH", "place", 400, target="county courthouse", lon=lon_of(100), lat=43)["error"]

    over = desk.rule("MCCC", "not_a_place")
    work()
    assert points("County Courthouse") == NOWHERE
    desk.undo(over)
    work()
    assert points("County Courthouse") == at(300, 43.002)
    desk.undo(ruling)
    work()
    assert points("MCCC") == points("County Courthouse") == NOWHERE


def test_a_ruling_overrides_supplied_coordinates_only_where_they_are_far_from_it(desk, report):
    near, far = (lon_of(122), 43.0001), (lon_of(390), 43.004)
    report("120 OAK ST", "120 OAK ST", x=[near[0], far[0]], y=[near[1], far[1]])
    assert desk.listed() == [("120 OAK ST", 1)]
    desk.accept("120 OAK ST", desk.detail("120 OAK ST")["options"][0])
    assert points("120 OAK ST") == {near, *at(120)}


@contextmanager
def another_writer():
    holding, done = threading.Event(), threading.Event()

    def write():
        with revisions.writing():
            holding.set()
            done.wait(60)
        connections.close_all()

    thread = threading.Thread(target=write)
    thread.start()
    holding.wait(60)
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_rulings_made_during_an_import_are_applied_after_it(desk, report, work):
    report("THE DEPOT", "THE YARD")
    with another_writer():
        assert "background" in desk.rule("THE DEPOT", "pin", **PIN)["said"]
        desk.undo(desk.rule("THE YARD", "pin", **PIN))
        assert desk.listed() == [("THE YARD", 1)]
    assert points("THE DEPOT") == NOWHERE
    assert Run.objects.filter(kind="corrections").count() == 1
    work()
    assert (points("THE DEPOT"), points("THE YARD")) == (at(300, 43.002), NOWHERE)
    assert not Correction.objects.filter(applied=False).exists()


def test_a_ruling_whose_run_was_cancelled_is_offered_again(desk, report):
    report("THE DEPOT")
    with another_writer():
        desk.rule("THE DEPOT", "pin", **PIN)
    desk.client.post(f"/runs/{Run.objects.get(kind='corrections').id}/cancel/")
    assert "Apply now" in desk.client.get("/geocoding/").text
    desk.client.post("/geocoding/corrections/")
    assert points("THE DEPOT") == at(300, 43.002)


WORDS = [
    "12",
    "14A",
    "OAK",
    "st.",
    "N",
    "#3",
    "APT",
    "REAR",
    ",",
    "HOME",
    "FARVILLE",
    "/",
    "@",
    "(x)",
    "1/2",
    "É",
    "11101",
]


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=7))
def test_a_ruling_made_from_the_queue_reaches_the_text_that_it_was_made_for(desk, words):
    Agency.objects.update(towns=["HOME"])
    Correction.objects.all().delete()
    text = " ".join(words)
    if any(map(str.isalnum, text)):
        desk.rule(desk.detail(Matcher().rulings.forms(text)[0])["text"], "not_a_place")
        assert Matcher().match(text).method == "not_a_place"


def test_an_ending_is_ruled_to_be_no_other_town_and_that_is_undone(desk, report, work):
    Agency.objects.update(towns=["HOME"])
    report(*(f"{n} OAK ST, HOME" for n in (100, 102, 104)))
    report("120 OAK ST, OLD TOWN", "130 ELM ST, Old Town", "140 OAK ST, FARVILLE")
    assert desk.detail("120 OAK ST, OLD TOWN")["ending"] == "OLD TOWN"
    assert "another town" in desk.rule("120 OAK ST, HOME", "town", 400)["error"]
    ruling = desk.rule("120 OAK ST, OLD TOWN", "town")
    work()
    assert (points("130 ELM ST, Old Town"), points("140 OAK ST, FARVILLE")) == (at(130, 43.004), NOWHERE)
    desk.undo(ruling)
    work()
    assert points("120 OAK ST, OLD TOWN") == points("130 ELM ST, Old Town") == NOWHERE


def test_until_this_town_has_a_name_any_other_than_the_agency_s_is_doubtful(desk, report, work):
    Agency.objects.update(name="Home Police")
    report("120 OAK ST", "122 OAK ST", "124 OAK ST, HOME", "126 OAK ST, FARVILLE")
    assert desk.listed() == [("126 OAK ST, FARVILLE", 1)]
    desk.rule("124 OAK ST, HOME", "town")
    work()
    assert (points("124 OAK ST, HOME"), points("126 OAK ST, FARVILLE")) == (at(124), NOWHERE)
