"""The `dmap` command, run as a user runs it."""

import shutil
import signal
import subprocess
import sys

import psycopg
import pytest

from dmap.runtime import locks
from dmap.runtime.services import running
from tests.runtime.processes import DMAP, ROOT, dmap, environ

WHO = "from django.db import connection as c; print(c.cursor().execute('SELECT current_user').fetchone()[0])"


def shell(code):
    return ["shell", "--verbosity=0", "--command", code]


@pytest.fixture(scope="module")
def first_use(tmp_path_factory):
    """Two commands that start together on a new folder, so both find the schema missing."""
    folder = tmp_path_factory.mktemp("command")
    both = [subprocess.Popen([*DMAP, *shell(WHO)], env=environ(folder), stdout=subprocess.PIPE) for _ in range(2)]
    return folder, [(command.communicate()[0], command.returncode) for command in both]


@pytest.fixture
def folder(first_use):
    return first_use[0]


def test_first_commands_migrate_once_then_act_as_the_site(first_use):
    folder, results = first_use
    assert results == [(b"dmap_site\n", 0)] * 2
    assert dmap(folder, "migrate", "--check").returncode == 0
    assert not locks.is_held(folder / "run" / "postgres.pid")


def test_overview_describes_each_command_with_no_package_installed(tmp_path):
    bare = [sys.executable, "-S", ROOT / "manage.py", "--help"]
    lines = subprocess.check_output(bare, env=environ(tmp_path / "data"), text=True).splitlines()
    described = {line.split()[0] for line in lines if line.startswith("  ") and len(line.split()) > 2}
    assert described == {"up", "part", "test", "bench"} | {
        path.stem for path in ROOT.glob("dmap/*/*/commands/[!_]*.py")
    }
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", ["up", "configure"])
def test_help_for_a_command_touches_nothing(tmp_path, name):
    assert dmap(tmp_path / "data", name, "--help").stdout.startswith(f"usage: dmap {name}")
    assert not (tmp_path / "data").exists()


def test_misuse_starts_no_database(tmp_path):
    assert dmap(tmp_path, "confgure").stderr.startswith('There is no command "confgure". Did you mean "configure"?')
    assert dmap(tmp_path, "configure", "--colour").returncode == 2
    assert not (tmp_path / "postgres").exists()


def test_refusal_is_one_line(folder):
    done = dmap(folder, *shell("from dmap.errors import Refusal; raise Refusal('Not so.\\nDo this.')"))
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "Not so. Do this.\n")


@pytest.mark.parametrize(
    ("end", "status", "said"),
    [
        (lambda command: command.send_signal(signal.SIGTERM), -signal.SIGINT, b"Interrupted.\n"),
        (lambda command: command.stdout.close(), 141, b""),
    ],
    ids=["interrupted", "broken pipe"],
)
def test_command_cut_short_stops_its_services_without_a_traceback(folder, end, status, said):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*DMAP, *shell("while True: print('row')")], env=environ(folder), **pipes) as command:
        command.stdout.readline()
        end(command)
        assert (command.communicate()[1], command.returncode) == (said, status)
    assert not locks.is_held(folder / "run" / "postgres.pid")


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        ("INSERT INTO django_migrations VALUES (DEFAULT, 'auth', '9999_later', now())", "migration auth.9999_later"),
        ("ALTER TABLE django_session DROP expire_date", "lacks django_session.expire_date"),
    ],
)
def test_database_of_another_version_is_refused(folder, tmp_path, change, sign):
    shutil.copytree(folder, tmp_path / "copy")
    with running(tmp_path / "copy") as services:
        with psycopg.connect(services.environ()["DMAP_OWNER_DATABASE_URL"]) as owner:
            owner.execute(f"{change}; COMMENT ON TABLE django_migrations IS 'another version'")
        assert sign in dmap(tmp_path / "copy", *shell(WHO)).stderr


def test_upgrade_waits_until_the_site_has_stopped(folder):
    assert dmap(folder, "migrate", "sessions", "zero").returncode == 0
    with locks.exclusive(folder / "run" / "site.lock"):
        assert "Stop `dmap up` first" in dmap(folder, *shell(WHO)).stderr
    counted = dmap(folder, *shell("from django.contrib.sessions.models import Session; print(Session.objects.count())"))
    assert counted.stdout == "0\n"
