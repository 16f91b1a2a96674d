"""Calls, reports and persons joined by case. Expected values are worked by hand."""

from dmap.accounts.models import FULL_CLEARANCE, Clearance
from dmap.records.models import Person, Record

REPORTS = """Report Number,Case Number,Report Type,Date,Offense,Address
R1,C1,Offense,2024-05-03 10:00,BURGLARY,100 OAK ST
R2,C1,Arrest,2024-05-04 10:00,BURGLARY,
R3,C1,Supplemental,2024-05-05 10:00,BURGLARY,
R4,C2,Offense,2024-05-06 10:00,RAPE,300 ELM ST
R5,C3,Offense,2024-05-07 10:00,THEFT,302 ELM ST
"""
CALLS = """Call Number,Case Number,Date,Call Type,Address
K1,C1,2024-05-03 09:50,ALARM,100 OAK ST
K2,C2,2024-05-06 09:50,DISTURBANCE,300 ELM ST
K3,C3,2024-05-07 09:50,DISTURBANCE,302 ELM ST
K4,,2024-05-08 09:50,DISTURBANCE,302 ELM ST
"""
PERSONS = """Case Number,Name,Birth Date,Role,Home Address
C1,Ann Example,1980-02-20,Victim,100 OAK ST
C1,Bob Example,2006-05-03,Arrestee,398 ELM ST
C3,Cy Example,2006-05-08,Victim,396 ELM ST
"""
COLUMNS = ("--column", "id=Report Number")


def visible(clearance=None):
    return set(Record.objects.visible_to(clearance or Clearance()).values_list("key", flat=True))


def test_arrests_and_supplements_are_no_further_crimes_and_take_their_cases_place(town, load, exported):
    assert load(REPORTS, *COLUMNS)["located"] == 5
    assert exported("id") == ["R1", "R4", "R5"]
    assert exported("id", "address", kind="arrests") == [("R2", "100 OAK ST")]


def test_an_inherited_place_follows_the_offence_report_and_goes_with_it(town, dmap, load):
    head = "Arrest Number,Case Number,Arrest Date,Charge,Address\n"
    load(head + "A1,C1,2024-05-04 10:00,BURGLARY,\nA2,C9,2024-05-04 10:00,THEFT,104 OAK ST\n", kind="arrests")
    reports = load(REPORTS, *COLUMNS)
    assert Record.objects.get(key="A1").location.address == "100 OAK ST"
    dmap("undo", *reports["imports"])
    assert Record.objects.get(key="A1").location.lon is None


def test_one_restricted_offence_hides_its_whole_case_until_it_is_undone(town, dmap, load):
    load(CALLS, kind="calls")
    reports = load(REPORTS, *COLUMNS)
    assert visible(FULL_CLEARANCE) - visible() == {"R4", "K2"}
    dmap("undo", *reports["imports"])
    assert visible() == {"K1", "K2", "K3", "K4"}


def test_a_person_under_18_on_the_day_restricts_the_case(town, load):
    load(CALLS, kind="calls")
    load(PERSONS, kind="persons")  # Bob turned 18 on the day of C1; Cy was a day short at C3
    load(REPORTS, *COLUMNS)
    assert visible(FULL_CLEARANCE) - visible() == {"R4", "K2", "R5", "K3"}
    assert not Person.objects.visible_to(Clearance(restricted=True)).exists()
    assert {person.name for person in Person.objects.visible_to(Clearance(persons=True))} == {
        "Ann Example",
        "Bob Example",
    }


def test_a_residence_is_no_crime_location_and_persons_do_not_double(town, load, exported):
    load(REPORTS, *COLUMNS)
    load(PERSONS, kind="persons")
    assert load(PERSONS, kind="persons")["unchanged"] == 3
    assert Person.objects.get(name="Bob Example").location.label == "398 ELM ST"
    assert "398 ELM ST" not in exported("address")


def test_a_name_alone_does_not_make_two_persons_one(town, load):
    load("Case Number,Name,Role\nC1,Al Example,Victim\nC1,Al Example,Victim\nC2,Al Example,Victim\n", kind="persons")
    assert list(Person.objects.values_list("identity", flat=True)) == [None] * 3


def test_a_flag_or_an_unreadable_code_restricts(town, load):
    load(
        "Incident Number,Date,Offense,Address,Juvenile\n1,2024-05-03 10:00,THEFT,100 OAK ST,Y\n"
        "2,2024-05-03 11:00,THEFT,100 OAK ST,N\n3,2024-05-03 12:00,9471,100 OAK ST,N\n"
    )
    assert visible() == {"2"}


def test_a_calls_first_type_still_restricts_it(town, load):
    rows = "1,2024-05-03 10:00,SEXUAL ASSAULT,100 OAK ST,In Progress\n1,2024-05-03 10:00,NOISE,100 OAK ST,Advised\n"
    load("Call Number,Date,Call Type,Address,Status\n" + rows, kind="calls")
    assert visible() == set()


def test_with_only_case_numbers_a_case_is_one_crime_and_each_later_report_is_its_own(town, load, exported):
    head = "Case Number,Report Type,Date,Offense,Address\n"
    rows = "".join(
        f"C{n},Offense,2024-05-01 10:00,THEFT,100 OAK ST\nC{n},Offense,2024-05-01 10:00,VANDALISM,100 OAK ST\n"
        f"C{n},Supplemental,2024-05-05 10:00,THEFT,\nC{n},Supplemental,2024-05-09 10:00,THEFT,\n"
        for n in range(1, 4)
    )
    assert load(head + rows)["added"] == 9
    assert exported("id") == ["C1", "C2", "C3"] and len(exported("start", kind="supplements")) == 6
    corrected = load(head + rows.replace("VANDALISM", "ROBBERY"))
    assert (corrected["added"], corrected["updated"]) == (0, 3)
