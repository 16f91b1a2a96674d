from datetime import date, timedelta

import pytest

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.jobs import schedules
from dmap.jobs.models import Schedule
from dmap.reports.models import Pack
from dmap.reports.weekly import packs

SETTINGS = {"is_on": "on", "day": 1, "at": "06:00", "stale_days": 10, "publish": "on"}


@pytest.fixture
def turn(town, short_plan, client_as, work, monkeypatch):
    """Let the schedule come due on a given day. Gives the newest pack. The town's data ends on 30 June."""

    def take(today):
        monkeypatch.setattr(Agency, "today", today)
        schedules.start_due(Schedule.objects.get().since + timedelta(8))
        work()
        return Pack.objects.first()

    take.analyst, take.officer = client_as("analyst", sees_restricted=True), client_as("officer")
    take.analyst.post("/reports/weekly/schedule/", SETTINGS)
    return take


def test_a_scheduled_pack_is_published_once_for_each_weeks_data(turn):
    pack = turn(date(2024, 7, 1))
    assert (pack.status, pack.ending, pack.clearance) == ("published", date(2024, 6, 30), Clearance())
    again = turn(date(2024, 7, 8))
    assert again.status == "held" and "nothing has come in since" in again.reason
    assert turn.officer.user.inbox.get().link == packs.link(pack)


def test_a_scheduled_pack_on_stale_data_is_held_and_says_so(turn, work):
    turn(date(2024, 7, 15))
    pack = turn(date(2024, 7, 22))
    assert Pack.objects.get().status == "held" and turn.officer.get(packs.link(pack)).status_code == 404
    said = "complete only through 30 Jun 2024, 22 days ago"
    assert said in turn.analyst.user.inbox.get().title and said in turn.analyst.get(packs.link(pack)).text
    turn.analyst.post(f"{packs.link(pack)}rebuild/")
    work()
    turn.analyst.post(f"{packs.link(pack)}publish/")
    assert turn.officer.get(packs.link(pack)).status_code == 200


def test_a_schedule_may_leave_a_draft_for_review(turn):
    turn.analyst.post("/reports/weekly/schedule/", SETTINGS | {"publish": ""})
    assert turn(date(2024, 7, 1)).status == "draft"
    assert "ready to review" in turn.analyst.user.inbox.get().title and not turn.officer.user.inbox.exists()


def test_only_the_cleared_schedule_restricted_packs_and_addresses_are_checked(db, client_as):
    client = client_as("admin")
    assert client.post("/reports/weekly/schedule/?restricted", SETTINGS).status_code == 404
    assert "is not a mail address" in client.post("/reports/weekly/schedule/", SETTINGS | {"addresses": "chief"}).text
    assert not Schedule.objects.exists()
