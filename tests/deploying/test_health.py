import errno
from datetime import time, timedelta

import psycopg
import pytest
import redis
from django.test import Client
from django.utils import timezone

from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE, Role
from dmap.jobs import health, kinds, pulse, runner, schedules, views
from dmap.jobs.models import Run, Schedule
from dmap.runtime import faults, parts

FULL = OSError(errno.ENOSPC, "full")


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.fixture
def declare(db, monkeypatch):
    def trial(function, **more):
        monkeypatch.setattr(kinds, "every_kind", lambda: kinds._KINDS)
        monkeypatch.setattr(kinds, "_KINDS", {"trial": kinds.Kind(function, Role.ADMIN, "quick", None, **more)})

    return trial


def test_health_follows_workers_waits_and_redis(declare, client_as, monkeypatch):
    def answers():
        plain = Client().get("/health")
        failing = [name for name, is_well in plain.json()["checks"].items() if not is_well]
        return plain.status_code, Client().get("/health?all").status_code, failing

    declare(dict)
    monkeypatch.setattr(health, "LOW_BYTES", 0)
    for part in health.WORK:
        pulse.send(part, 2)
    runner.submit("trial", "A trial", Actor.system(), {})
    assert answers() == (200, 200, [])
    Run.objects.update(created=timezone.now() - timedelta(hours=2))
    assert answers() == (200, 503, ["waiting"])
    page = client_as("admin").get("/runs/health/").text
    assert "1 waiting, the oldest for 2\xa0hours" in page and "for 2 runs at a time" in page
    monkeypatch.setattr(parts, "SILENT_S", -1)
    assert answers() == (200, 503, [*health.WORK, "waiting"])
    monkeypatch.setattr(pulse, "living", raising(redis.ConnectionError()))
    assert answers()[0] == 503


def test_the_page_asks_for_backups_until_they_are_scheduled_and_made(declare, client_as, monkeypatch):
    admin = client_as("admin")
    monkeypatch.setattr(health, "LOW_BYTES", 0)
    for part in health.WORK:
        pulse.send(part, 2)

    def says(*sentences):
        page = admin.get("/runs/health/").text
        assert Client().get("/health").status_code == 200
        return all(sentence in page for sentence in sentences)

    assert says("One thing needs attention", "No backup has ever been made. No backup is scheduled.")
    Schedule.objects.create(kind="backup", every=Schedule.Every.DAY, at=time(3))
    assert says("One thing needs attention", "No backup has ever been made.")
    Run.objects.create(kind="backup", status="done", finished=timezone.now() - timedelta(2))
    assert says("One thing needs attention", "made 2\xa0days ago")
    Run.objects.update(finished=timezone.now())
    assert says("Everything is working")
    Schedule.objects.all().delete()
    assert says("One thing needs attention", "No backup is scheduled.")


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [(FULL, 507, "The disk is full"), (psycopg.OperationalError(), 503, "The database is not answering")],
)
def test_a_page_names_a_fault_of_the_machine(db, client_as, monkeypatch, error, status, said):
    monkeypatch.setattr(views, "run_or_404", raising(error))
    client = client_as("analyst")
    client.raise_request_exception = False
    answer = client.get("/runs/1/")
    assert answer.status_code == status and said in answer.text


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (FULL, (1, faults.FULL_DISK)),
        (psycopg.errors.DiskFull(), (1, faults.FULL_DISK)),
        (redis.ConnectionError(), (3, "The run was interrupted 3 times.")),
    ],
)
def test_a_run_fails_on_a_full_disk_and_is_repeated_after_an_outage(declare, error, ending):
    declare(raising(error))
    run = runner.submit("trial", "A trial", Actor.system(), {})
    for _ in range(5):
        runner.execute(run.id)
    run.refresh_from_db()
    assert (run.status, run.attempts) == ("failed", ending[0]) and run.error.startswith(ending[1])


def test_a_run_leaves_the_last_of_the_disk_to_the_site(declare, monkeypatch):
    def fill(work):
        monkeypatch.setattr(faults, "free_bytes", lambda _: 99 << 20)
        work.progress(0.5, "Writing")

    declare(fill)
    runner.execute(runner.submit("trial", "A trial", Actor.system(), {}).id)
    assert "99 MB are free" in Run.objects.get().error


def test_a_daily_kind_schedules_itself_once(declare):
    declare(dict, daily=time(3))
    schedules.set_daily()
    schedules.set_daily()
    schedules.start_due(Schedule.objects.get().since + timedelta(1))
    assert (Run.objects.get().kind, Run.objects.get().clearance) == ("trial", FULL_CLEARANCE)
