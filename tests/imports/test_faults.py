"""Kills and races against a running site. Each leaves all of a file or none, and the site answering."""

import json
import os
import signal
import subprocess
import urllib.request

import psycopg
import pytest

from dmap.runtime.services import Services
from tests.imports.conftest import ADDRESSES
from tests.runtime.processes import DMAP, environ, family, living, until

ROWS = 60_000
# Holds an import just after its records are written and before it commits, since that step writes this table.
HOLD = "LOCK records_coverage IN SHARE MODE"
HELD = "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'records_coverage'::regclass"
QUEUE = """
from pathlib import Path
from django.db import transaction
from dmap.accounts.audit import Actor
from dmap.imports import files, jobs, loading, options
with files.opened(Path({path!r})) as upload, transaction.atomic():
    jobs.start_import([loading.receive("calls", upload, {source!r}, options.Options(), Actor.system())], Actor.system())
"""


class Trial:
    def __init__(self, site, path):
        self.site, self.path = site, path
        self.url = Services(site.folder).environ()["DATABASE_URL"]

    def ask(self, sql, *parameters):
        try:
            with psycopg.connect(self.url) as connection:
                return (connection.execute(sql, parameters).fetchone() or [None])[0]
        except psycopg.OperationalError:  # it is being restarted
            return None

    def stored(self, source):
        return self.ask(
            "SELECT count(*) FROM records_record JOIN records_source s ON s.id = source_id AND name = %s", source
        )

    def start(self, source):
        command = [*DMAP, "import", "calls", self.path, "--source", source, "--json"]
        return subprocess.Popen(
            command, env=environ(self.site.folder), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def queue(self, source):
        self.site.dmap("shell", "-c", QUEUE.format(path=str(self.path), source=source))

    def hold(self):
        connection = psycopg.connect(self.url)
        connection.execute(HOLD)
        return connection

    def answers(self):
        return urllib.request.urlopen(f"{self.site.url}/health", timeout=20).status == 200


@pytest.fixture(scope="module")
def trial(_blank_site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "addresses.csv").write_text(ADDRESSES)
    rows = (f"C{n},2024-05-{n % 28 + 1:02} {n % 24:02}:10,ALARM,{100 + n % 150 * 2} OAK ST\n" for n in range(ROWS))
    (folder / "calls.csv").write_text("Call Number,Date,Call Type,Address\n" + "".join(rows))
    site = _blank_site.renewed()
    site.dmap("configure", "--timezone", "America/New_York")
    site.dmap("import", "addresses", folder / "addresses.csv")
    return Trial(site, folder / "calls.csv")


def test_two_imports_of_one_file_at_once_store_it_once(trial):
    both = [trial.start("raced"), trial.start("raced")]
    counts = sorted(json.loads(process.communicate()[0])["added"] for process in both)
    assert (counts, trial.stored("raced")) == ([0, ROWS], ROWS)


def test_a_killed_command_stores_nothing_and_is_shown_as_failed(trial):
    with trial.hold():
        process = trial.start("command")
        until(lambda: trial.ask(HELD))
        assert trial.answers() and trial.stored("command") == 0
        process.kill()
        process.communicate()
    until(lambda: trial.ask("SELECT status = 'failed' FROM jobs_run WHERE kind = 'import' ORDER BY id DESC"))
    assert trial.stored("command") == 0


def test_a_killed_workers_import_is_done_again(trial):
    with trial.hold():
        trial.queue("worker")
        until(lambda: trial.ask(HELD))
        ours = family(trial.site.pid)
        workers = [pid for pid, _, command in living() if pid in ours and "celery" in command and "imports" in command]
        assert workers
        for pid in workers:
            os.kill(pid, signal.SIGKILL)
        assert trial.answers() and trial.stored("worker") == 0
    assert until(lambda: trial.stored("worker"), 120) == ROWS


def test_an_import_outlives_a_killed_database(trial):
    holder = trial.hold()
    trial.queue("database")
    backend = until(lambda: trial.ask(HELD))
    for pid in (int((trial.site.folder / "run" / "postgres.pid").read_text()), backend):
        os.kill(pid, signal.SIGKILL)
    holder.close()
    assert until(lambda: trial.stored("database"), 120) == ROWS
    assert until(lambda: trial.ask("SELECT status = 'done' FROM jobs_run WHERE kind = 'import' ORDER BY id DESC"))
    assert trial.answers()
