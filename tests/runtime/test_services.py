import os
import shutil
import signal
from contextlib import suppress

import psycopg
import pytest
import redis

from dmap.errors import Refusal
from dmap.runtime import locks
from dmap.runtime.services import redis_urls, running
from tests.runtime.processes import family


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A path too long and too odd for a socket, with one row stored."""
    folder = tmp_path_factory.mktemp("services") / ("Analyst's données " * 6)
    with running(folder, durable=False) as services:
        sql(services, "CREATE TABLE kept AS SELECT 7 AS value", role="DMAP_OWNER_DATABASE_URL")
    return folder


def sql(services, statement, role="DATABASE_URL"):
    with psycopg.connect(services.environ()[role]) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def is_running(folder, name):
    return locks.is_held(folder / "run" / f"{name}.pid")


def test_last_one_out_stops_the_services(folder):
    with running(folder) as first:
        with running(folder) as second:
            assert second.environ() == first.environ()
        assert sql(first, "SELECT ST_Distance('POINT(0 0)'::geometry, 'POINT(3 4)')") == 5
        assert redis.from_url(first.environ()["REDIS_URL"]).ping()
    assert not is_running(folder, "postgres")
    assert not is_running(folder, "redis")


@pytest.mark.parametrize("statement", ["DROP TABLE kept", "TRUNCATE kept", "SET ROLE dmap_owner", "CREATE TABLE t ()"])
def test_site_role_has_rows_but_not_the_schema(folder, statement):
    with running(folder) as services:
        assert sql(services, "SELECT value FROM kept") == 7
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql(services, statement)


@pytest.mark.parametrize("whole_family", [False, True])
def test_committed_row_survives_a_killed_database(folder, whole_family):
    with running(folder) as services:
        sql(services, "INSERT INTO kept VALUES (8)")
        server = int((folder / "run" / "postgres.pid").read_text())
        for pid in family(server) if whole_family else [server]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    with running(folder) as services:
        assert sql(services, "DELETE FROM kept WHERE value = 8 RETURNING value") == 8


def test_copy_of_a_stopped_folder_works(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    with running(tmp_path / "copy") as services:
        assert sql(services, "SELECT value FROM kept") == 7


def test_own_servers_replace_the_private_ones(folder, tmp_path, monkeypatch):
    with running(folder) as theirs:
        for name in ("DATABASE_URL", "REDIS_URL"):
            monkeypatch.setenv(name, theirs.environ()[name])
        with running(tmp_path) as services:
            assert sql(services, "SELECT value FROM kept") == 7
        assert not (tmp_path / "postgres").exists()
        assert is_running(folder, "postgres")


def test_database_that_cannot_start_is_explained(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    (tmp_path / "copy" / "postgres" / "postgresql.auto.conf").write_text("work_mem = 'plenty'\n")
    with pytest.raises(Refusal, match=r"postgres did not start.*postgresql\.auto\.conf"), running(tmp_path / "copy"):
        pass


@pytest.mark.parametrize(
    ("given", "broker", "cache"),
    [
        ("redis://queue:6379", "redis://queue:6379/0", "redis://queue:6379/1"),
        ("rediss://q/4", "rediss://q/4?ssl_cert_reqs=required", "rediss://q/5?ssl_cert_reqs=required"),
        ("unix:///run/r.sock?db=2", "redis+socket:///run/r.sock?virtual_host=2", "unix:///run/r.sock?db=3"),
    ],
)
def test_queue_and_cache_get_separate_databases(given, broker, cache):
    assert redis_urls(given) == (broker, cache)
