"""Expected values are planted: strings that occur nowhere else, and rows that can be counted by eye."""

import errno
import gzip
import io
import json
import zipfile
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import override_settings
from django.urls import reverse
from django.utils import timezone

from dmap.accounts import audit, inbox
from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry, Clearance
from dmap.errors import Refusal
from dmap.imports import jobs, loading, stored, watching
from dmap.imports.options import Options
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.lookup.models import Caution
from dmap.records.models import Batch, Person, Record, Source
from dmap.reports.models import Pack
from dmap.sealing import clearing, copies, outputs
from dmap.sealing.models import Seal
from dmap.studies.areas import uploads
from tests.backups.conftest import written
from tests.sealing.conftest import stored_files

MAY = """Case Number,Date,Offense,Address,Note,Victim Phone
24-770101,2024-05-01 10:00,THEFT OF A ZITHERHARP,100 OAK ST REAR GAZEBO,blue xylocart,
24-770101,2024-05-01 10:00,THEFT,100 OAK ST REAR GAZEBO,second offence,
24-000202,2024-05-02 11:00,BURGLARY,102 OAK ST,spoke to Quillon Vexmoor,555-0142
24-000303,2024-05-03 12:00,THEFT,104 OAK ST,see 24770101,
24-000404,2024-05-04 13:00,THEFT,106 OAK ST,plain,
24-770101,someday,THEFT,100 OAK ST,rejected xylocart,
24-000505,someday,THEFT,108 OAK ST,rejected and kept,
"""
JUNE = "\n".join([*MAY.splitlines()[:1], "24-770101,2024-05-01 10:00,ROBBERY,100 OAK ST,red xylocart,"])
JUNE += "\n24-000606,2024-06-06 09:00,THEFT,110 OAK ST,,\n"
PERSONS = """Person ID,Case Number,Name,Birth Date,Role,Home Address
N900771,24-000202,"Vexmoor, Quillon A.",2010-03-17,Suspect,77 HOLLOWFEN MEWS
N900771,24-000404,Quillon Vexmoor,2010-03-17,Witness,77 HOLLOWFEN MEWS
N100002,24-000202,Ann Other,1970-01-02,Victim,102 OAK ST
N900882,24-770101,Brisa Thornquist,1980-08-09,Victim,5 GLIMMERWICK WALK
N100002,24-770101,Ann Other,1970-01-02,Witness,102 OAK ST
"""
CASE = ("770101", "zitherharp", "xylocart", "gazebo", "Thornquist", "900882", "1980-08-09", "glimmerwick", "C5550001")
PERSON = ("Vexmoor", "Quillon", "900771", "2010-03-17", "hollowfen", "555-0142")
SEAL_CASE = ("seal", "case", "24770101", "--order", "Order 1", "--yes")
SEAL_PERSON = ("seal", "person", "quillon vexmoor", "--order", "Order 2", "--yes")


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for title, text in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(pl.read_csv(text.encode(), has_header=False, infer_schema=False).rows()):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return data.getvalue()


@pytest.fixture
def send(dmap, tmp_path):
    def run(kind, name, data, *flags):
        (tmp_path / name).write_bytes(data)
        counts = json.loads(dmap("import", kind, tmp_path / name, "--json", *flags))
        assert counts["read"] == sum(counts[k] for k in ("added", "updated", "unchanged", "duplicate", "rejected"))
        return counts

    return run


def visible(clearance=None):
    records = Record.objects.visible_to(clearance) if clearance else Record.objects.all()
    return sorted(records.filter(kind="incidents").values_list("key", flat=True))


def test_nothing_of_a_sealed_case_or_person_is_stored_or_comes_back(
    town, send, dmap, places_of, client_as, work, incoming, tmp_path
):
    send("incidents", "may.csv.gz", gzip.compress(MAY.encode()), "--keep", "Note,Victim Phone")
    june = send("incidents", "june.xlsx", workbook(data=JUNE, notes="Ask Quillon Vexmoor\n"))["imports"][0]
    send("persons", "persons.zip", zipped(persons_csv=PERSONS.encode("utf_16"), readme_txt="About 24-770101"))
    calls = [("C5550001", "24-770101"), ("C5550002", None)]
    features = [
        {
            "type": "Feature",
            "properties": {"Call Number": id_, "Case": case, "Date": "2024-05-01 09:50", "Call Type": "ALARM"},
            "geometry": {"type": "Point", "coordinates": [-87.99, 43.0]},
        }
        for id_, case in calls
    ]
    layer = json.dumps({"type": "FeatureCollection", "features": features}).encode()
    calls_id = send("calls", "calls.geojson", layer, "--column", "case=Case")["imports"][0]
    admin, system = client_as("admin", sees_restricted=True, sees_persons=True), Actor.system()
    waiting = loading.receive("incidents", ContentFile(MAY, "about 24-770101.csv"), "later", Options(), system)
    jobs.start_import([waiting], system, commit=False, here=True)
    loading.receive("persons", ContentFile(workbook(a=PERSONS, b=PERSONS), "two.xlsx"), None, Options(), system)
    watched = watching.folder_of(Source.objects.get(kind="persons"))
    watched.mkdir(parents=True)
    (watched / "lost.csv.part").write_text(PERSONS)
    (watched / "next.csv").write_text(PERSONS)
    (tmp_path / "ready.csv").write_text("area,who\n1,Quillon Vexmoor\n2,nobody\n")
    uploads.keep(tmp_path / "ready.csv", "ready.csv")
    export = runner.run_here("export", "Export", system, {"selection": "records=incidents", "ending": ".xlsx"})
    june_only = {"selection": "records=incidents&from=2024-06-01", "ending": ".csv"}
    innocent = runner.run_here("export", "Export", system, june_only)
    dmap("report", "address", "--set", "address=100 OAK ST", "--out", tmp_path / "dossier.pdf")
    table = ContentFile("Name,Address\nQuillon Vexmoor,100 OAK ST\n", "list.csv")
    geocoded = admin.post(reverse("review:batch"), {"file": table, "ending": ".csv"}).url
    work()
    pack = Pack.objects.create(ending=date(2024, 5, 5), plan=[{"kind": "note", "key": "n", "text": "Quillon Vexmoor"}])
    default_storage.save(f"packs/{pack.id}/n.json", ContentFile("Quillon Vexmoor"))
    for text in ("Vexmoor, Quillon has a dog", "Loose step"):
        Caution.objects.create(key="k", address="102 OAK ST", text=text, expires=date(2030, 1, 1))
    inbox.send(admin.user, "About 24-770101", "/", Clearance())
    for typed in ("vexmo", "Vexmoor", "q=Brisa%20Thornquist", "77 Hollowfen Mews", "24 770101", "102 oak"):
        audit.log(system, "search", text=typed)
    assert {one for held in places_of(*CASE, *PERSON).values() for one in held} == {*CASE, *PERSON}
    entries = AuditEntry.objects.count()

    dmap(*SEAL_CASE)
    dmap(*SEAL_PERSON)
    assert places_of(*CASE, *PERSON, "vexmo") == {}
    work()  # the import of the watched file

    rest = ["24-000202", "24-000303", "24-000404", "24-000606"]
    assert visible() == rest and visible(Clearance()) == ["24-000303", "24-000606"]  # the boy's cases stay restricted
    assert list(Person.objects.values_list("name", "case_number")) == [("Ann Other", "24-000202")]
    assert len(places_of("rejected and kept")) == 3  # two uploads, and the rejected rows of the one that is imported
    assert "accounts_audittext" in places_of("102 oak") and AuditEntry.objects.count() > entries
    assert list(Caution.objects.values_list("text", flat=True)) == ["Loose step"]
    assert "cannot be sure" in admin.get(f"/runs/{export.id}/").text
    assert "it mentioned" in admin.get(geocoded).text
    assert Run.objects.get(id=innocent.id).status == "done" and Pack.objects.get().status == "withdrawn"
    assert "replaced by the remaining rows" in admin.get(f"/data/imports/{calls_id}/").text
    assert (
        "C5550002,,2024-05-01T09:50:00,ALARM,POINT (-87.99 43)"
        in admin.get(f"/data/imports/{calls_id}/original/").getvalue().decode()
    )

    with override_settings(SECRET_KEY="another"):
        again = send("incidents", "may.csv", MAY.encode())
        assert [again[name] for name in ("read", "added", "updated", "unchanged", "rejected")] == [7, 0, 0, 3, 4]
        respelt = MAY.replace("24-770101", "024 770101").replace("Quillon Vexmoor", "VEXMOOR QUILLÓN")
        assert send("incidents", "other.xlsx", workbook(data=respelt), "--source", "other")["added"] == 3
        assert send("calls", "calls.geojson", layer, "--source", "other", "--column", "case=")["added"] == 1
        renumbered = PERSONS.replace("N900771", "X1").replace("Quillon Vexmoor", "QUILLON VEXMOOR JR")
        assert send("persons", "persons.csv", renumbered.encode(), "--source", "other")["rejected"] == 4
        jobs.start_import([waiting], system, here=True)
        assert [Batch.objects.get(id=waiting.id).report[name] for name in ("read", "rejected")] == [7, 4]
        dmap("undo", june)
    assert places_of(*CASE, *PERSON) == {}
    assert set(visible()) == set(rest[:3]) and set(visible(Clearance())) == {"24-000303"}


def test_the_pages_show_what_would_go_and_the_list_names_no_one(town, load, client_as, work, places_of):
    load(PERSONS + "N5,24-000303,Quillon Vexmoor,1955-01-01,Victim,104 OAK ST\n", kind="persons")
    load("Call Number,Date,Call Type,Address\n1,2024-05-01 10:00,ALARM,HOME OF QUILLON VEXMOOR\n", kind="calls")
    uncleared, admin = client_as("admin"), client_as("admin", sees_restricted=True, sees_persons=True)
    search = {"of": "person", "text": "vexmoor"}
    assert "Quillon" not in uncleared.post("/sealing/", search).text
    boy, namesake = admin.post("/sealing/", search).context["found"]
    url = admin.post("/sealing/", {"preview": "", "subject": boy.token}).url
    files = set(stored_files())
    work()
    preview = admin.get(url)
    assert [row[0] for row in preview.context["listings"][0].rows] == ["24-000202", "24-000404"]
    assert "HOME OF QUILLON VEXMOOR" in preview.text  # it stays, and the admin is told
    assert Person.objects.count() == 6 and set(stored_files()) == files and "Quillon" not in uncleared.get(url).text
    assert "cannot hold the name" in admin.post(url, {"reference": "State v. Vexmoor", "confirmed": "on"}).text
    admin.post(url, {"reference": "2024 EX 17", "confirmed": "on"})
    work()
    done = admin.get(url).context["tally"]
    assert done == preview.context["tally"] and "2024 EX 17" in uncleared.get("/sealing/").text
    assert Person.objects.get(name__contains="Vexmoor").case_number == "24-000303" and "1955" in namesake.detail
    assert places_of("900771", "2010-03-17", "hollowfen") == {}

    load(MAY)  # the reports come after the seal, and he was fourteen
    assert visible(Clearance()) == ["24-000303", "24-770101"]


def test_a_seal_that_fails_at_any_step_damages_nothing_and_can_be_finished(town, load, dmap, places_of, monkeypatch):
    """In a storage that has no paths, as on another machine."""

    def full(*arguments, **named):
        raise OSError(errno.ENOSPC, "No space left on device")

    def second_save_fails(name, content, save=stored.save, saved=[]):  # noqa: B006
        saved.append(name)
        save(name, content) if len(saved) != 2 else full()

    elsewhere = {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    with override_settings(STORAGES=settings.STORAGES | elsewhere):
        load(MAY, "--keep", "Note")
        load(JUNE)
        before = visible(), places_of(*CASE).keys() | {"accounts_audittext"}, set(stored_files())
        with monkeypatch.context() as patch, pytest.raises((OSError, Refusal)):
            patch.setattr(stored, "save", second_save_fails)
            dmap(*SEAL_CASE)
        assert (visible(), places_of(*CASE).keys() | {"accounts_audittext"}, set(stored_files())) == before
        for module, step in ((clearing, "_clear_files"), (outputs, "withdraw"), (clearing, "clear_copies")):
            with monkeypatch.context() as patch, pytest.raises((OSError, Refusal)):
                patch.setattr(module, step, full)
                dmap("seal", "finish")
            assert "Unfinished" in dmap("seal", "list") and "24-770101" not in visible()
        dmap("retention", "--apply")  # the nightly run
        assert Seal.objects.get().status == "done" and Seal.objects.get().counts["records"] == 1
        assert places_of(*CASE) == {}
        dmap("undo", Batch.objects.filter(kind="incidents").last().id)
        assert visible() == ["24-000606"]


def test_rows_that_only_resemble_a_sealed_case_stay(town, load, dmap):
    reports = "Case Number,Date,Offense,Address,Beat\n"
    load(reports + "102,2024-05-01 10:00,THEFT,100 OAK ST,1\n1020,2024-05-01 11:00,THEFT,102 OAK ST,102\n")
    load(reports + "102,2024-05-01 10:00,ROBBERY,100 OAK ST,1\n", "--replace", "2024-05-02", "2024-05-03")
    load("Call Number,Date,Call Type,Address\n102,2024-05-01 10:00,ALARM,102 OAK ST\n", kind="calls")
    assert "Nothing is sealed yet" in dmap("seal", "case", "102") and len(visible()) == 2
    dmap("seal", "case", "102", "--order", "Order 3", "--yes")
    assert sorted(Record.objects.values_list("kind", "key")) == [("calls", "102"), ("incidents", "1020")]
    dmap("undo", Batch.objects.filter(kind="incidents").first().id)  # it has no rows left
    assert visible() == ["1020"]


def test_a_seal_names_the_backups_that_it_does_not_reach(db, dmap, client_as, tmp_path, monkeypatch):
    monkeypatch.setenv("DMAP_BACKUPS", str(tmp_path))
    admin = client_as("admin", sees_restricted=True, sees_persons=True)
    upgrade = written(tmp_path / "before-upgrade-1.dmap", taken="2020-01-01T00:00:00+00:00")
    dmap("backup", tmp_path / "monday")
    under_way = Run.objects.create(kind="backup", status="running", started=timezone.now())
    assert str(upgrade) in dmap(*SEAL_CASE)
    dmap("backup", tmp_path / "after.dmap")

    def listed():
        (listing,) = admin.get(Seal.objects.get().get_absolute_url()).context["listings"]
        return [where for _, where in listing.rows]

    assert listed() == [str(upgrade), str(tmp_path / "monday"), copies.UNDER_WAY]
    under_way.delete()
    dmap("backup", tmp_path / "monday")
    assert listed() == [str(upgrade)]
