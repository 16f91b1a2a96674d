"""Expected values are counted by eye from the rows below, which are dated back from today."""

from datetime import date, timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry, Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.records import coverage
from dmap.records.models import Batch, Person, Record
from dmap.records.selection import Selection
from dmap.reports import making
from dmap.reports.models import Pack
from dmap.sealing import retention


def ago(days):
    return Agency.current().today - timedelta(days)


def reports(*rows):
    lines = (f"{case},{ago(days)} 10:00,{offence},{address}\n" for case, days, offence, address in rows)
    return "Case Number,Date,Offense,Address\n" + "".join(lines)


def test_expired_records_go_everywhere_and_do_not_come_back(town, load, dmap, places_of, client_as, work):
    daily = [(f"D{days}", days, "THEFT", "100 OAK ST") for days in range(20, 41)]
    first = reports(*daily, ("OLD9901", 35, "RAPE", "9 FERNGLOW CT"), ("REDATED77", 25, "THEFT", "102 OAK ST"))
    load(first)
    second = load(reports(("REDATED77", 36, "THEFT", "102 OAK ST"), daily[0]))["imports"][0]
    persons = "Case Number,Name,Birth Date,Role\nD40,Orla Wintergast,1970-01-01,Victim\n"
    persons += f"D20,Ann Other,1970-01-01,Victim\nD31,Kit Young,{ago(3000)},Victim\n"
    load(persons, kind="persons")
    admin = client_as("admin", sees_restricted=True, sees_persons=True)

    chosen = {"incidents": "30 days", "persons": "32d", "exports": "30 days"}
    page = admin.post("/sealing/retention/", chosen | {"save": ""})  # nothing is saved before it is seen
    assert {line.label: line.count for line in page.context["lines"] if line.count} == {"Incidents": 12, "Persons": 1}
    assert retention.lengths()["incidents"] == ""
    admin.post("/sealing/retention/", chosen | {"save": "", "previewed": page.context["previewed"]})
    admin.post("/sealing/retention/", {"apply": ""})
    work()
    assert "12 incidents, 1 persons" in AuditEntry.objects.get(action="apply retention").subject
    gone = ("OLD9901", "fernglow", "REDATED77", "Wintergast")
    assert places_of(*gone) == {} and Record.objects.count() == 11
    assert not coverage.of(Selection("incidents", first=ago(40), last=ago(31))).overlaps
    assert coverage.of(Selection("incidents", first=ago(29), last=ago(25))).overlaps

    dmap("undo", second)
    counts = load(first.replace("REDATED77", "ANOTHER"))
    assert [counts[name] for name in ("read", "added", "unchanged", "rejected")] == [23, 1, 11, 11]
    assert load(persons, kind="persons")["rejected"] == 1
    assert places_of(*gone) == {}

    # What made these cases restricted has expired; their other parts, old or new, stay hidden.
    load(f"Call Number,Case Number,Date,Call Type,Address\n1,OLD9901,{ago(5)} 10:00,ALARM,100 OAK ST\n", kind="calls")
    assert not Record.objects.visible_to(Clearance()).filter(kind="calls")
    assert [one.name for one in Person.objects.visible_to(Clearance(persons=True))] == ["Ann Other"]


@pytest.mark.parametrize("is_set_first", [False, True])
def test_nothing_expires_before_the_last_day_that_it_can_mean(town, load, dmap, places_of, monkeypatch, is_set_first):
    def keep_from(day):
        monkeypatch.setattr("dmap.imports.models.Period.cutoff", lambda length, today: day)
        lines = retention.preview(retention.lengths() | {"incidents": "1y", "persons": "1y"})
        dmap("retention", "--set", "incidents=1y", "--set", "persons=1y", "--yes", "--apply")
        return sum(line.count for line in lines)

    rows = {
        "MONTH3": "2021-03,,",
        "FIRST3": "2021-03-01,,",
        "LONG77": "2020-11-05 10:00,2021-03-31 23:00,",
        "LATELY": "2015-06-05 10:00,,2021-03-31 23:00",
        "MONTH2": "2021-02,,",
        "TIMED1": "2021-03-01 10:00,,",
        "DAY302": "2021-03-30,,",
        "OPENED": "2021-01-05 10:00,2099-12-31 00:00,",
        "RECENT": "2021-04-01 00:30,,",
    }
    incidents = "Case Number,Start Date,End Date,Report Date,Offense,Address\n"
    incidents += "".join(f"{case},{dates},THEFT,100 OAK ST\n" for case, dates in rows.items())
    persons = "Case Number,Name,Role,Date\n" + "".join(f"{case},Ann {case},Victim,\n" for case in rows)
    persons += "OWNDAY,Bo Month,Victim,2021-03\n"
    if is_set_first:
        keep_from(date(2021, 3, 31))
    load(incidents)
    load(persons, kind="persons")
    assert keep_from(date(2021, 3, 31)) == (0 if is_set_first else 8)
    kept = {"MONTH3", "FIRST3", "LONG77", "LATELY", "RECENT"}
    assert {one.case_number for one in Record.objects.all()} == kept
    assert {one.case_number for one in Person.objects.all()} == kept | {"OWNDAY"}
    files = [set(held) for place, held in places_of(*rows).items() if "/" in place]
    assert len(files) == 4 and all(held == kept for held in files)  # two uploads, as they came and as parsed

    assert keep_from(date(2021, 4, 1)) == 9
    assert {case for held in places_of(*rows, "OWNDAY").values() for case in held} == {"RECENT"}


def test_a_person_outlasts_an_expired_report_by_its_last_day(town, load, dmap):
    rows = f"LONG1,{ago(90)} 10:00,{ago(40)} 10:00,THEFT,100 OAK ST\nNEW2,{ago(2)} 10:00,,THEFT,100 OAK ST\n"
    load("Case Number,Start Date,End Date,Offense,Address\n" + rows)
    load("Case Number,Name,Role\nLONG1,Ann Other,Victim\n", kind="persons")
    dmap("retention", "--set", "incidents=30d", "--set", "persons=40d", "--yes", "--apply")
    assert Record.objects.count() == Person.objects.count() == 1
    dmap("retention", "--set", "persons=39d", "--yes", "--apply")
    assert not Person.objects.exists()


def test_by_default_only_exports_expire_and_undo_needs_no_original(town, load, dmap, places_of, client_as, work):
    batch = load(reports(("A1", 900, "THEFT", "100 OAK ST")) + "UNREAD5,someday,THEFT,100 OAK ST\n")["imports"][0]
    admin = client_as("admin")
    export = runner.run_here("export", "Export", Actor.system(), {"selection": "", "ending": ".csv"})
    long_ago = timezone.now() - timedelta(40)
    Run.objects.update(finished=long_ago)
    Batch.objects.filter(id=batch).update(uploaded=long_ago)
    assert "Removed: 1 exports." in dmap("retention", "--apply")
    assert Run.objects.get(id=export.id).status == "withdrawn" and not any("runs/" in one for one in places_of("A1"))
    assert "Removed: 1 originals." in dmap("retention", "--set", "originals=1 month", "--yes", "--apply")
    assert places_of("UNREAD5") == {} and admin.get(f"/data/imports/{batch}/original/").status_code == 404
    dmap("undo", batch)
    assert not Record.objects.exists()


@pytest.mark.parametrize(
    ("what", "text"), [("audit", "11 months"), ("audit", "364d"), ("calls", "0d"), ("calls", "7"), ("calls", "5m")]
)
def test_a_period_that_is_too_short_or_unclear_is_refused(what, text):
    with pytest.raises(Refusal):
        retention.parse(what, text)


def test_a_seal_withdraws_the_outputs_of_a_case_that_has_expired(town, load, dmap, places_of):
    load(reports(("OLD9901", 35, "THEFT", "100 OAK ST"), ("NEW9902", 5, "THEFT", "102 OAK ST")))
    listing, innocent = (
        runner.run_here("export", "Export", Actor.system(), {"selection": selection, "ending": ".csv"})
        for selection in ("", f"from={ago(10)}")
    )
    report = Run.objects.create(kind=making.KIND, status="done", started=timezone.now())
    pack = Pack.objects.create(ending=ago(30))
    default_storage.save(f"packs/{pack.id}/list.json", ContentFile('{"rows": [["OLD9901"]]}'))
    dmap("retention", "--set", "incidents=30d", "--yes", "--apply")
    assert len(places_of("OLD9901")) == 2
    dmap("seal", "case", "OLD9901", "--order", "Order 1", "--yes")
    assert places_of("OLD9901") == {} and Run.objects.get(id=innocent.id).status == "done"
    assert set(Run.objects.filter(status="withdrawn")) == {listing, report}
