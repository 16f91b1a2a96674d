from datetime import date, timedelta

import pytest
from django.core.management import CommandError
from django.urls import reverse

from dmap.accounts.models import AuditEntry
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Address
from dmap.imports import health, watching
from dmap.records.models import Batch, Source
from tests.records.feeds import load, load_codes, steady


def status(client):
    return client.get(reverse("imports:status"))


def done(page):
    return [step.done for step in page.context["steps"]]


def test_a_new_installation_shows_the_checklist_and_ticks_it_off(db, client_as, tmp_path):
    admin = client_as("admin")
    page = admin.get("/", follow=True)
    assert "From here to your first map" in page.text
    assert done(page) == [False] * 8
    assert {admin.get(step.link, follow=True).status_code for step in page.context["steps"]} == {200}
    load_codes(tmp_path, ["THEFT"])
    assert done(status(admin)) == [True, False, False, False, False, True, False, False]
    admin.post(reverse("backups:backups"), {"is_on": "on", "at": "03:00", "folder": tmp_path, "keep": 7})
    assert done(status(admin))[-1]
    assert status(client_as("analyst")).status_code == 403


def test_gaps_drops_staleness_and_unreviewed_codes_are_named(db, client_as, tmp_path):
    stretches = [("01-01", "03-01", 20), ("03-01", "04-01", 6), ("04-01", "06-01", 20), ("07-01", "09-01", 20)]
    starts = [time for first, until, rate in stretches for time in steady(f"2024-{first}", f"2024-{until}", rate)]
    load(tmp_path, {"start": starts})
    page = status(client_as("admin"))
    [feed] = page.context["feeds"]
    assert [month.state for month in feed.months] == [
        "whole",
        "whole",
        "drop",
        "whole",
        "whole",
        "gap",
        "whole",
        "whole",
    ]
    assert sum(month.records for month in feed.months) == len(starts)
    for said in ("No data from 1 Jun 2024 to 30 Jun 2024", "usual records in Mar 2024", "Stale", "Review 1 code<"):
        assert said in page.text


def test_a_weekly_feed_is_stale_sooner_than_a_monthly_one_and_a_replaced_one_never(db, client_as, tmp_path):
    def behind(source):
        return health.of(Source.objects.get(name=source), client_as("admin").user.clearance).days_behind

    today = Agency.current().today
    load(tmp_path, {"start": steady("2020-01-01", "2020-02-01", 10)}, source="old")
    for week in range(5):
        first = today - timedelta(60 - 7 * week)
        load(tmp_path, {"start": steady(str(first), str(first + timedelta(7)), 10)}, source="new", name=f"{week}.csv")
    assert (behind("old"), behind("new")) == (None, None)
    for batch in Batch.objects.filter(source_name="new"):
        Batch.objects.filter(id=batch.id).update(uploaded=batch.uploaded - timedelta(7 * batch.id))
    assert 25 <= behind("new") <= 27


def test_counts_leave_out_what_the_admin_may_not_see(db, client_as, tmp_path):
    load_codes(tmp_path, ["THEFT", "RAPE", "RAPE"])
    for cleared, records in ((True, 3), (False, 1)):
        [feed] = status(client_as("admin", sees_restricted=cleared)).context["feeds"]
        assert (feed.records, feed.months[0].records, feed.outside) == (records, records, 0)


def test_a_failed_load_shows_its_reason(db, dmap, client_as, tmp_path):
    dmap("configure", "--timezone", "America/Denver")
    (tmp_path / "empty.csv").write_text("id,date\n")
    with pytest.raises((Refusal, CommandError)):
        dmap("import", "incidents", tmp_path / "empty.csv")
    for cleared in (True, False):  # a reason can quote a row
        page = status(client_as("admin", sees_restricted=cleared, sees_persons=True)).text
        assert "Failed" in page and ("empty.csv has no rows of data" in page) == cleared


def test_the_complete_through_date_is_stated_audited_and_taken_back(db, client_as, tmp_path):
    source = load(tmp_path, {"start": steady("2024-01-01", "2024-03-01", 20)})
    admin, page = client_as("admin"), reverse("imports:source", args=[source.id])
    revision = Agency.current().data_revision
    assert str(watching.folder_of(source)) in admin.post(page, {"through": "2024-02-10"}, follow=True).text
    for bad in ("", "10/02/2024", "2023-01-01", "2999-01-01"):
        assert admin.post(page, {"through": bad}).status_code == 400
    assert Source.objects.get().complete_through == date(2024, 2, 10)
    assert Agency.current().data_revision > revision
    assert AuditEntry.objects.get(action="set complete-through").subject.endswith("2024-02-29 -> 2024-02-10")
    admin.post(page, {"proposed": ""})
    assert Source.objects.get().complete_through == date(2024, 2, 29)


def test_the_demo_has_whole_sources_and_its_layers_are_sized(demo, client_as):
    admin = client_as("admin")
    page = status(admin)
    assert all(done(page)[:5])
    assert [feed.gaps + feed.drops for feed in page.context["feeds"]] == [[]] * len(page.context["feeds"]) != []
    assert {layer["kind"]: layer["size"] for layer in page.context["layers"]}["addresses"] == Address.objects.count()
    assert {admin.get(reverse("imports:source", args=[each.id])).status_code for each in Source.objects.all()} == {200}
