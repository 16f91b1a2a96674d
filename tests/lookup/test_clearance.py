"""Cases 24-0002 and 24-0004 of conftest.py are restricted, and with them their calls, persons and addresses."""

from dmap.records.models import Person, Record


def test_restricted_records_change_nothing_that_an_uncleared_user_reads(street, reader, add):
    officer, vera = reader(sees_persons=True), Person.objects.get(case_number="24-0001", role="Victim")

    def everything():
        tabs = ("history", "nearby", "property", "persons")
        pages = [officer.read(q=place, tab=tab) for place in ("100 oak", "120 oak #5", "88 far ln") for tab in tabs]
        pages += [
            officer.read(key="88 FAR LN"),
            officer.read("/nearby/", lon=-87.998, lat=43),
            officer.read(q="24-0009"),
            officer.read(q="C1099"),
            officer.read(q="vera lindqvist"),
            officer.read("/owner/", name="Quill Holdings"),
            officer.read(f"/person/{vera.id}/"),
        ]
        return pages, [officer.suggested(typed) for typed in ("88 fa", "24-00", "C100", "lindq", "zelda", "C1099")]

    before = everything()
    add("incidents", "24-0009,2024-03-05 10:00,RAPE,120 OAK ST #5,Open\n")
    add("calls", "C1099,24-0009,2024-03-05 10:00,SHOTS FIRED,88 FAR LN,\n")
    add("calls", "C1098,24-0009,2024-03-05 10:01,STABBING,100 BLOCK OAK ST,\n")
    add(
        "persons",
        "24-0009,Vera Lindqvist,1980-01-02,Victim,136 OAK ST\n24-0009,Zelda Orr,1970-01-01,Suspect,100 OAK ST\n",
    )
    assert everything() == before
    cleared = reader(sees_restricted=True, sees_persons=True)
    assert cleared.timeline(q="120 oak #5") == cleared.timeline(q="88 far ln") == [["SHOTS FIRED", "STABBING", "RAPE"]]
    assert cleared.suggested("zelda") == [("Person", "Zelda Orr")]


def test_a_hidden_case_or_person_is_answered_as_one_that_does_not_exist(street, reader):
    client = reader(sees_persons=True).client
    record, person = Record.objects.get(key="C1007"), Person.objects.get(name="Hilda Secretan")
    for path in ("/case/?number=24-0002", "/case/?number=24-9999", f"/record/{record.id}/", f"/person/{person.id}/"):
        assert client.get(path).status_code == 404


def test_names_need_the_persons_clearance_whatever_the_role(street, reader):
    admin = reader("admin", sees_restricted=True)
    assert admin.suggested("lindqvist") == admin.suggested("tolland") == []
    assert "Lindqvist" not in admin.read(q="24-0001") + admin.read(q="100 oak")
    person = Person.objects.earliest("id")
    for path in ("/address/?q=100+oak&tab=persons", f"/person/{person.id}/", "/owner/?name=Mira+Tolland"):
        assert admin.client.get(path).status_code == 403


def test_an_earlier_version_is_shown_unless_its_own_code_is_restricted(street, reader, add):
    rows = (
        "24-0003,2024-03-08 08:00,THEFT,120 OAK ST,Closed\n24-0002,2024-03-07 13:00,SIMPLE ASSAULT,100 OAK ST,Closed\n"
    )
    add("incidents", rows, "--as-of", "2024-04-01")
    officer = reader()
    assert "ROBBERY; Fri 8 Mar 2024, 08:00; 120 OAK ST → Open" in officer.read(q="24-0003")
    page = officer.read(q="24-0002")
    assert "SIMPLE ASSAULT" in page and "RAPE" not in page and "Earlier version" not in page
    assert "RAPE" in reader(sees_restricted=True).read(q="24-0002")


def test_hidden_addresses_push_no_other_off_the_suggestions(street, reader, add):
    add("incidents", "".join(f"25-{n + 1},2024-03-05 10:00,RAPE,55 RIVA{n:03} CT,Open\n" for n in range(250)))
    assert reader().suggested("55 riv") == reader().suggested("55") == [("In the records", "55 RIVER RD")]


def test_a_restricted_call_hides_no_other_that_has_the_same_filler_for_a_case(street, reader, add):
    filed = "".join(f"F{n},24-10{n:02},2024-03-05 09:00,ALARM,132 OAK ST,\n" for n in range(20))
    add("calls", filed + "D1,0,2024-03-05 10:00,THEFT,136 OAK ST,\nD2,0,2024-03-06 10:00,RAPE,134 OAK ST,\n")
    assert reader().timeline(q="136 oak st") == [["THEFT"]]
