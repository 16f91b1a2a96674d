import os
import subprocess

import pytest
import yaml

from dmap.errors import Refusal
from dmap.runtime import logs, parts, programs
from tests.deploying.containers import REQUIRED, TEXT

SERVICES = yaml.safe_load(TEXT)["services"]


def test_compose_has_every_part_checked_and_no_secret_of_its_own():
    assert all(SERVICES[name]["command"][:2] == ["part", name] for name in (*parts.PARTS, "migrate"))
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["migrate"]
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["proxy"]
    assert [name for name, service in SERVICES.items() if "OWNER" in str(service)] == ["postgres", "migrate"]
    for name in REQUIRED:
        assert TEXT.count("${" + name) == TEXT.count("${" + name + ":?")


def test_compose_runs_the_postgresql_that_backups_and_logs_expect():
    assert SERVICES["postgres"]["image"].startswith(f"postgis/postgis:{programs.POSTGRES_MAJOR}-")
    assert {f"--{name}={value}" for name, value in logs.POSTGRES_SETTINGS.items()} < {*SERVICES["postgres"]["command"]}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"DMAP_SECRET_KEY": ""}, "Set DMAP_SECRET_KEY"),
        ({"DMAP_SECRET_KEY": "secret"}, "50 characters"),
        ({"DMAP_FILES": "files"}, "full path"),
    ],
)
def test_a_part_will_not_start_on_a_key_or_files_of_its_own(monkeypatch, tmp_path, change, said):
    for name, value in (dict.fromkeys(parts.SHARED, "x" * 50) | {"DMAP_FILES": str(tmp_path)} | change).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Refusal, match=said):
        parts.main(["imports", "--check"])


def test_workers_give_way_and_never_hold_the_owners_password(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    studies = parts.launch("studies", {"DMAP_OWNER_DATABASE_URL": "x", "POLARS_MAX_THREADS": "3"}, None)
    assert studies.command[0] == "nice" and "--concurrency=4" in studies.command
    assert (studies.environ["OPENBLAS_NUM_THREADS"], studies.environ["POLARS_MAX_THREADS"]) == ("4", "3")  # 16 / 4
    assert "DMAP_OWNER_DATABASE_URL" not in studies.environ


def test_only_a_process_of_the_folders_own_database_is_lowered(tmp_path, monkeypatch):
    (tmp_path / "postgres").mkdir()
    usual = os.nice(0)
    monkeypatch.setattr(os, "nice", lambda _: 19)
    for place, expected in ((tmp_path, usual), (tmp_path / "postgres", 19)):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=place, start_new_session=True) as process:
            parts.lower_backend(process.pid, tmp_path)
            assert os.getpriority(os.PRIO_PROCESS, process.pid) == expected


def test_only_abandoned_working_files_are_cleared(tmp_path, monkeypatch):
    (work := tmp_path / "cache" / "scratch" / "work").mkdir(parents=True)
    parts.clear_scratch(tmp_path)
    assert work.exists()
    monkeypatch.setattr(parts, "SCRATCH_LIFE_S", -1)
    parts.clear_scratch(tmp_path)
    assert not work.exists()
