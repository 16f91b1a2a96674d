from datetime import UTC, datetime, time, timedelta

import pytest

from dmap.accounts.models import Clearance, Message, Role, User
from dmap.agency.models import Agency
from dmap.jobs import schedules
from dmap.jobs.kinds import job
from dmap.jobs.models import Run, Schedule


@job("tick", role=Role.ANALYST, queue="studies")
def tick(work):
    return work.run.parameters


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("every", "day", "at", "since", "due"),
    [  # Denver is 7 hours behind UTC, and 6 from 8 March to 1 November 2026
        ("week", 1, time(6), "2026-03-02 12:59", "2026-03-02 13:00"),
        ("week", 1, time(6), "2026-03-02 13:00", "2026-03-09 12:00"),
        ("week", 7, time(23), "2026-03-02 05:00", "2026-03-02 06:00"),  # still Sunday there
        ("day", 1, time(2, 30), "2026-03-07 10:00", "2026-03-08 09:30"),  # skipped: it comes at 03:30
        ("day", 1, time(1, 30), "2026-11-01 07:30", "2026-11-02 08:30"),  # repeated: not again at 08:30 that day
        ("month", 31, time(0), "2026-02-01 00:00", "2026-02-28 07:00"),
    ],
)
def test_a_schedule_keeps_the_agencys_clock(every, day, at, since, due):
    schedule = Schedule(every=every, day=day, at=at, since=utc(since))
    assert schedules.next_due(schedule, Agency(timezone="America/Denver")) == utc(due)


@pytest.fixture
def daily(db):
    user = User.objects.create(username="ann", role="analyst", sees_restricted=True)
    since = utc("2026-01-01 00:00")
    return Schedule.objects.create(kind="tick", user=user, every="day", at=time(6), since=since, parameters={"n": 1})


def test_missed_turns_start_one_run_with_the_schedules_own_clearance(daily, work):
    schedules.start_due(utc("2026-01-01 05:59"))
    assert not Run.objects.exists()
    for days in (20, 20, 21):  # on the 21st day the first run is still open
        schedules.start_due(daily.since + timedelta(days))
    work()
    run = Run.objects.get()
    assert (run.who, run.clearance, run.outputs) == ("ann", Clearance(), {"n": 1})
    schedules.start_due(daily.since + timedelta(21))
    assert Run.objects.count() == 2


@pytest.mark.parametrize("change", [{"is_active": False}, {"role": "officer"}, {"sees_restricted": False}])
def test_a_schedule_does_no_more_than_its_owner_still_may(daily, change):
    Schedule.objects.update(sees_restricted=True)
    User.objects.update(**change)
    schedules.start_due(daily.since + timedelta(1))
    assert not Run.objects.exists() and "ann, who set it" in Schedule.objects.get().fault


def test_a_turn_waits_for_a_locked_owner_and_admins_are_told_once(daily):
    User.objects.update(locked_at=daily.since)
    admin = User.objects.create(username="root", role="admin")
    for _ in range(2):
        schedules.start_due(utc("2026-01-01 06:00"))
    assert not Run.objects.exists() and "is locked" in Message.objects.get(user=admin).title
    User.objects.update(locked_at=None)
    schedules.start_due(utc("2026-01-01 06:10"))
    assert Run.objects.count() == 1 and Schedule.objects.get().fault == ""
