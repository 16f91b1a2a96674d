"""Upload, preview and commit through the site, and the watched folder."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dmap.errors import Refusal
from dmap.geobase.models import Attributes, Layer
from dmap.imports import watching
from dmap.records.models import Batch, Record, Source

MAY = (
    "Incident Number,Date,Offense,Address,Note\n7,03/04/2024 10:00,THEFT,100 OAK ST,<b>hi</b>\n"
    "8,03/05/2024 11:00,RAPE,102 OAK ST,\n9,someday,=1+1,104 OAK ST,\n"
)


@pytest.fixture
def admin(town, client_as):
    return client_as("admin")


@pytest.fixture
def upload(admin, work):
    def send(text, **fields):
        file = SimpleUploadedFile("may.csv", text.encode())
        url = admin.post("/data/upload/", {"file": file, "into": "incidents", **fields}).url
        work()
        return url

    return send


@pytest.fixture
def press(admin, work):
    """Submit the preview's form as it stands, with some changes."""

    def submit(url, **changes):
        values = {field.name: field.value() for field in admin.get(url).context["form"] if field.value()}
        admin.post(url, values | changes)
        work()
        return admin.get(url)

    return submit


def test_a_preview_changes_nothing_and_commit_does_what_it_showed(admin, upload, press):
    url = upload(MAY)
    page = admin.get(url)
    assert dict(page.context["counts"]) == {"read": 3, "added": 2, "rejected": 1, "located": 2}
    assert "Mon 04 Mar 2024, 10:00" in page.text and "<b>hi" not in page.text
    assert page.context["hours"].series[0].values[10:12] == [1, 1]
    assert len(page.context["map"].layers[0].marks) == 2
    assert not Record.objects.exists()
    assert dict(press(url, commit="").context["counts"]) == dict(page.context["counts"])
    assert Record.objects.count() == 2
    assert Batch.objects.first().report["preview"] == {}


def test_a_changed_choice_is_previewed_before_it_is_imported(upload, press):
    url = upload(MAY)
    assert "Wed 03 Apr 2024" in press(url, commit="", date_order="dmy", keep=["Note"]).text
    assert not Record.objects.exists()
    press(url, commit="")
    record = Record.objects.get(key="7")
    assert (record.local_date.month, record.extra) == (4, {"Note": "<b>hi</b>"})


def test_a_question_is_answered_on_the_page(admin, upload, press):
    url = upload("Date,Offense,X,Y\n2024-05-03 10:00,THEFT,418490,4761300\n2024-05-03 11:00,THEFT,418590,4761400\n")
    assert [field.name for field in admin.get(url).context["form"].groups()["asked"]] == ["crs"]
    assert press(url, crs="EPSG:32616").context["report"]["located"] == 2


def test_next_month_takes_one_click_unless_the_layout_changed(admin, upload, press):
    press(upload(MAY), commit="")
    source = Source.objects.get(kind="incidents").id
    upload(MAY.replace("\n7,", "\n17,"), into=source, at_once="")
    assert Record.objects.count() == 3
    url = upload(MAY.replace("\n7,", "\n27,").replace("Note", "Remark"), into=source, at_once="")
    assert Record.objects.count() == 3 and "&quot;Note&quot; is gone" in admin.get(url).text
    press(url, commit="", confirmed="on")
    assert Record.objects.count() == 4


def test_the_original_and_the_rejected_rows_download(admin, upload):
    url = upload(MAY)
    assert admin.get(url + "original/").getvalue() == MAY.encode()
    rejected = admin.get(url + "rejected/").getvalue().decode()
    assert "someday" in rejected and "is not a date" in rejected and ",=1+1" not in rejected


def test_another_admin_sees_a_files_rows_only_with_both_clearances(upload, client_as):
    url, other = upload(MAY), client_as("admin", sees_restricted=True)
    assert "102 OAK" not in other.get(url).text and "someday" not in other.get(url).text
    assert other.get(url + "original/").status_code == other.get(url + "rejected/").status_code == 403
    assert "102 OAK" in client_as("admin", sees_restricted=True, sees_persons=True).get(url).text


def test_undo_and_discard(admin, upload, press, work):
    url = upload(MAY)
    press(url, commit="")
    admin.post(url + "undo/")
    work()
    assert "2 removed" in admin.get(url).text and not Record.objects.exists()
    second = upload(MAY)
    admin.post(second + "discard/")
    assert admin.get(second).status_code == 404


def test_an_undone_file_is_previewed_again_with_its_choices(admin, upload, press, work, client_as):
    url = upload(MAY)
    press(url, date_order="dmy", keep=["Note"])
    press(url, commit="")
    assert admin.post(url + "redo/").status_code == 404
    admin.post(url + "undo/")
    work()
    assert client_as("admin", sees_restricted=True).post(url + "redo/").status_code == 403
    again = admin.post(url + "redo/").url
    work()
    assert not Record.objects.exists()
    press(again, commit="")
    record = Record.objects.get(key="7")
    assert (record.local_date.month, record.extra) == (4, {"Note": "<b>hi</b>"})


def test_figures_by_area_are_given_their_layer_and_names_on_the_page(admin, upload, press):
    Layer.objects.create(kind="areas", name="tracts")
    table = "name,B25\n1,7\n2,9\n"
    unnamed = {"file": SimpleUploadedFile("census.csv", table.encode()), "into": "attributes"}
    assert "these figures describe: beats, tracts." in admin.post("/data/upload/", unnamed).text
    url = upload(table, into="attributes", name="beats")
    assert "takes KEY=VALUE" in admin.post(url, {"source_name": "beats", "labels": "Vacant"}).text
    press(url, labels="B25=Vacant")
    press(url, commit="")
    assert Attributes.objects.get(name="1").values == {"Vacant": 7}


def test_a_watched_folder_imports_finished_files_only(town, load, work, monkeypatch, tmp_path):
    monkeypatch.setattr("django.conf.settings.INCOMING", tmp_path / "incoming")
    load(MAY)
    watching.look()
    folder = watching.folder_of(Source.objects.get(kind="incidents"))
    for name in ("june.csv", "july.csv.part"):
        (folder / name).write_text(MAY.replace("\n7,", f"\n{name},"))
    (folder / "broken.csv").write_text("Name,Colour\nAnn,red\n")
    (folder / "link.csv").symlink_to(tmp_path / "file1.csv")
    watching.look()
    assert Batch.objects.filter(kind="incidents").count() == 1  # too fresh
    monkeypatch.setattr(watching, "STILL_S", 0)
    watching.look()
    work()
    assert set(Record.objects.values_list("key", flat=True)) == {"7", "8", "june.csv"}
    assert {path.name for path in folder.iterdir()} == {"july.csv.part", "link.csv"}
    assert Batch.objects.get(status="waiting").run.status == "failed"


def test_the_demo_and_an_agencys_data_never_mix(demo, load):
    with pytest.raises(Refusal, match="must not mix"):
        load(MAY)


def test_the_demo_will_not_load_over_an_agency(town, dmap):
    with pytest.raises(Refusal, match="must not mix"):
        dmap("prepare", "--demo")
