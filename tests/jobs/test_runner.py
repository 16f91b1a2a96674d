import threading
from contextlib import suppress

import pytest
from django.db import connections, transaction

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs import kinds, runner
from dmap.jobs.models import Run


@pytest.fixture
def submit(db, monkeypatch):
    """Queue a function as a run."""
    kinds.every_kind()

    def queue(function, clearance=None):
        monkeypatch.setitem(kinds._KINDS, "trial", kinds.Kind(function, Role.ANALYST, "studies", None))
        return runner.submit("trial", "A trial", Actor("kim", "here", clearance or Clearance()), {"n": 2})

    return queue


def elsewhere(function):
    """Call it on another connection, as another process would."""
    results = []

    def call():
        results.append(function())
        connections.close_all()

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    return results[0]


def test_a_run_is_done_once_however_often_it_is_delivered(submit):
    calls = []

    def double(work):
        calls.append(elsewhere(lambda: runner.execute(work.run.id)))
        return {"twice": 2 * work.run.parameters["n"]}

    run = submit(double)
    runner.execute(run.id)
    runner.execute(run.id)
    run.refresh_from_db()
    assert (len(calls), run.status, run.outputs, run.attempts) == (1, "done", {"twice": 4}, 1)


def test_progress_is_seen_and_cancelling_rolls_back_while_the_transaction_is_open(submit):
    seen = []

    def rename(work):
        with transaction.atomic():
            Agency.objects.update(name="changed")
            work.progress(0.5, "Halfway")
            seen.append(elsewhere(lambda: Run.objects.values_list("progress", "stage").get()))
            elsewhere(lambda: runner.cancel(work.run, Actor.system()))
            work.progress(0.6, "Further")

    runner.execute(submit(rename).id)
    assert (seen, Run.objects.get().status, Agency.current().name) == ([(0.5, "Halfway")], "cancelled", "")


@pytest.mark.parametrize(
    ("error", "shown"), [(Refusal("Too few."), "Too few."), (KeyError("Ann Example"), "(KeyError)")]
)
def test_a_failure_is_recorded_without_the_data_in_its_exception(submit, error, shown):
    def fail(work):
        raise error

    run = submit(fail)
    with suppress(KeyError):  # it goes on to the worker's log
        runner.execute(run.id)
    run.refresh_from_db()
    assert run.status == "failed" and shown in run.error and "Ann" not in run.error


def test_the_sweep_sends_a_lost_run_again_and_gives_up_on_one_that_keeps_dying(submit, monkeypatch):
    lost, deadly = submit(dict), submit(dict)
    Run.objects.update(status="running", attempts=1)
    Run.objects.filter(id=deadly.id).update(attempts=runner.MOST_ATTEMPTS)
    sent = []
    monkeypatch.setattr(runner, "_send", sent.append)
    runner.sweep()
    assert sent == [lost]
    assert Run.objects.get(id=deadly.id).status == "failed"


def test_a_run_opens_only_with_its_role_and_clearance(submit, client_as):
    url = f"/runs/{submit(dict, Clearance(restricted=True)).id}/"
    assert client_as("analyst", sees_restricted=True).get(url).status_code == 200
    assert client_as("admin", sees_persons=True).get(url).status_code == 404
    assert client_as("officer", sees_restricted=True).get(url).status_code == 404
    assert b"A trial" not in client_as("analyst").get("/runs/").content
