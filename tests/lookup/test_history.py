"""Expected values are counted by hand from the street in conftest.py, unless a test plants its own."""

from datetime import date, datetime, timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.lookup import history, patterns, timeline
from dmap.lookup.scopes import Scope
from dmap.records import ahead

SHOOTING = ["SHOTS FIRED", "AGGRAVATED ASSAULT", "FELON IN POSSESSION OF FIREARM"]


def test_unit_building_parcel_block_and_nearby_are_kept_apart(street, reader):
    officer = reader()
    assert officer.timeline(q="100 oak st apt 3") == [SHOOTING]
    assert officer.timeline(q="100 oak st apt 3", scope="building") == [["NOISE COMPLAINT"], SHOOTING]
    assert officer.timeline(q="100 oak", show="officer") == [["TRAFFIC STOP"]]
    assert officer.timeline(q="100 oak", scope="parcel") == [["BURGLARY"]]
    assert officer.timeline(q="100 block of oak st") == [["THEFT"]]
    assert "Some records give only this block" in officer.read(q="100 oak")
    # 120 Oak St is 163 m from 100, and the arrest at 130 is 245 m away.
    near = {radius: officer.timeline(q="100 oak", tab="nearby", radius=radius) for radius in ("162m", "164m", "250m")}
    assert ["FIGHT"] not in near["162m"] and ["FIGHT"] in near["164m"]
    assert SHOOTING not in near["164m"] and SHOOTING in near["250m"]
    assert ["BURGLARY"] not in near["250m"] and ["NOISE COMPLAINT"] not in near["250m"]


def test_a_case_is_one_entry_with_outcomes_and_says_where_its_other_parts_were(street, reader):
    officer = reader()
    page = officer.read(q="100 oak st")
    assert "Call: SHOTS FIRED → Report taken" in page
    assert "Arrest, 4 Mar 2024, at 130 OAK ST: FELON IN POSSESSION OF FIREARM" in page
    assert "1 in the last 12 months of data" in page  # the call and its report are one event
    assert "Charge FELON IN POSSESSION OF FIREARM" in officer.read(q="24-0001")


def test_no_records_never_reads_as_safe(street, reader):
    page = reader().read(q="136 oak st")
    assert "None on record here. That does not mean it is safe." in page
    assert "years ago" in page  # the data's age


def test_a_filler_in_the_case_column_joins_nothing(street, reader, add):
    add("calls", "D1,0,2024-03-05 10:00,THEFT,136 OAK ST,\nD2,0,2024-03-06 10:00,FIGHT,136 OAK ST,\n")
    assert reader().timeline(q="136 oak st") == [["FIGHT"], ["THEFT"]]


def test_equal_points_do_not_join_histories_and_no_geobase_is_needed(db, dmap, add, reader):
    dmap("configure", "--timezone", "America/Chicago")
    rows = """\
1,2024-03-01 10:00,THEFT,12 N Birchwood Avenue,-88.0,43.0
2,2024-03-02 10:00,FIGHT,12 N BIRCHWOOD AVE #2,-88.0001,43.0
3,2024-03-03 10:00,ALARM,14 N BIRCHWOOD AVE,-88.0,43.0
4,2024-03-04 10:00,NOISE,ELM ST / BIRCHWOOD AVE,-88.001,43.001
"""
    add("calls", rows, header="call_id,date,call_type,address,lon,lat\n")
    officer = reader()
    assert officer.timeline(q="12 north birchwood ave") == [["FIGHT"], ["THEFT"]]
    assert officer.timeline(q="12 north birchwood ave", tab="nearby", radius="50m") == [["ALARM"]]
    assert officer.timeline(q="birchwood ave and elm st") == [["NOISE"]]
    for typed in ("12 n bir", "12 birchwood", "12 n brichwood"):
        assert officer.suggested(typed) == [("In the records", "12 N BIRCHWOOD AVE")]


def test_a_long_history_is_counted_paged_and_not_read_again(street, reader, add):
    """1,100 calls, one a day at 23:00 up to 2024-03-10."""
    days = [datetime(2024, 3, 10, 23) - timedelta(n) for n in range(1100)]
    add("calls", "".join(f"B{n},,{day},NOISE COMPLAINT,138 OAK ST,Advised\n" for n, day in enumerate(days)))
    agency, scope, officer = Agency.current(), Scope(key="138 OAK ST"), reader()
    ahead.read(agency, is_settled=False)
    with CaptureQueriesContext(connection) as queries:
        known = history.of(scope, Clearance(), agency)
    assert not queries
    assert known.tallies["citizen"] == (1100, 365, 0)
    assert known.months["citizen"][date(2024, 2, 1)] == 29
    assert known.hours["citizen"] == {23: 1100}
    for page in (1, 10, 11, 55):
        numbers = [entry.lead.number for entry in officer.get(key=scope.key, page=page).context["entries"]]
        assert numbers == [f"B{n}" for n in range(20 * page - 20, 20 * page)]
    february = Scope(key=scope.key, first=date(2024, 2, 1), last=date(2024, 2, 29))
    assert len(timeline.of(february, Clearance(), agency)) == 29
    add("calls", "B9999,,2024-03-10 23:30,STABBING,138 OAK ST,\n")
    assert officer.timeline(key=scope.key)[0] == ["STABBING"]


def test_the_busiest_hours_may_run_past_midnight():
    assert patterns.busiest_hours({22: 3, 23: 4, 0: 5, 1: 2, 12: 9}) == (22, 14)


def test_the_demos_busiest_address_has_the_calls_that_were_planted_there(demo):
    planted = demo.truth.records("calls").filter(address=demo.truth.busiest_address.address)
    planted = planted.filter(~planted["form"].is_in(["block", "intersection", "unknown"]))
    known = history.of(
        Scope(key=demo.truth.busiest_address.address.upper()), Clearance(restricted=True), Agency.current()
    )
    assert sum(known.tallies[sort].ever for sort in ("citizen", "officer", "administrative")) == planted.height


def test_property_licence_and_the_owners_other_addresses(street, reader):
    officer = reader()
    page = officer.read(q="100 oak", tab="property")
    facts = "Owner Quill Holdings Parcel P-102 Land use Apartments Zoning R-3 Value 450,000"
    assert f"{facts} Last sale 1 May 2019, for 390,000 Tax status Delinquent" in page
    assert "120 Oak St Tavern 1 1" in page  # the fight and the robbery
    assert "Licence LQ-77 Nuisance flag Yes" in officer.read(q="copper kettle", tab="property")
    assert "Owner Mira Tolland" in officer.read(q="124 oak", tab="property")  # by address, as it has no parcel id


def test_residents_are_as_of_a_date_and_namesakes_keep_their_own_roles(street, reader):
    detective = reader(sees_persons=True)
    then = detective.get(q="100 oak", tab="persons", as_of="2024-03-05").context
    assert [(one.here.person.name, one.roles) for one in then["residents"]] == [("Vera Lindqvist", [("victim", 1, 0)])]
    now = detective.get(q="100 oak", tab="persons").context
    [moved] = now["moved"]
    assert now["residents"] == [] and moved.later.person.location.key == "124 OAK ST"
    assert (moved.roles, moved.repeats) == ([("victim", 1, 1)], ["victim"])  # the suspect of that name is another
    involved = {role: [one.person.name for one in group] for role, group in now["roles"].items()}
    assert involved == {"victim": ["Vera Lindqvist"], "arrestee": ["Anton Brandt"]}
    assert detective.timeline(q="110 oak") == []  # a residence is never a crime location


def test_a_blocks_records_are_pointed_to_and_never_join_the_house_at_that_number(street, reader, add):
    forms = ("100 BLK OAK ST", "100-BLK OAK", "1XX OAK ST", "001XX OAK ST", "100 - 199 BLK OAK ST", "700 BLOCK ELM ST")
    add("calls", "".join(f"K{n},,2024-03-09 10:00,STABBING,{form},\n" for n, form in enumerate(forms)))
    officer = reader()
    assert officer.timeline(q="100 oak st") == [["NOISE COMPLAINT"], SHOOTING]
    assert officer.timeline(q="100 oak st", scope="parcel") == [["BURGLARY"]]
    assert officer.timeline(q="100 block oak st") == [["STABBING"]] * 5 + [["THEFT"]]
    page = officer.read(q="136 oak st")
    assert "None on record here" in page and "On this block, with no house number Latest 9 Mar 2024" in page
    assert officer.suggested("715 elm st") == [("In the records", "700 BLOCK ELM ST")]  # a street that no layer has


def test_an_owners_busiest_property_comes_first(street, reader, add):
    add("calls", "".join(f"E{n},,2024-03-05 10:00,NOISE,120 OAK ST,\n" for n in range(2)))
    holdings = reader(sees_persons=True).get("/owner/", name="quill holdings").context["holdings"]
    assert [(one.key, one.calls.ever, one.incidents.ever) for one in holdings] == [
        ("120 OAK ST", 3, 1),
        ("100 OAK ST", 2, 1),  # without the traffic stop and the restricted case
    ]
