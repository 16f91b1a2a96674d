"""Backups of a live installation, restored. What is expected is the installation itself, row by row."""

import subprocess
import threading
import zipfile
from pathlib import Path
from unittest.mock import Mock

import psycopg
import pytest
from django.conf import settings
from django.contrib.auth import authenticate
from django.core.cache import cache
from django.db import DatabaseError, connection, connections
from django.utils import timezone

from dmap import schema
from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry, User
from dmap.api import tokens
from dmap.api.models import Token
from dmap.backups import closures, restoring, source, staged
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.kinds import Work
from dmap.jobs.models import Run
from dmap.locations.models import Correction
from dmap.records.models import Batch, Record
from dmap.runtime import folder
from dmap.runtime.backup import archive, staging, tables, taking
from tests.backups.conftest import contents, rows, schema_of, written
from tests.imports.conftest import _town, exported, load, town  # noqa: F401
from tests.runtime.processes import DMAP, environ, until

# ruff: noqa: F811
MAY = 'id,date,offense,address\n1,2026-05-01 10:00,THEFT,100 OAK ST\n2,2026-05-02 11:00,THEFT,"Ñ\t\\N \\.\n DEPOT"\n'
JUNE = "id,date,offense,address\n1,2026-05-01 10:00,ROBBERY,102 OAK ST\n3,2026-06-03 12:00,THEFT,104 ELM ST\n"


def alike(restored, original):
    """Equal but for sessions, the restore's own audit entry, and the end of the backup's own run."""
    for name, added in (("accounts_auditentry", "restore"), ("accounts_audittext", ".dmap")):
        (extra,) = set(restored[name]) - set(original[name])
        assert added in extra
        restored[name].remove(extra)
    assert restored["django_session"] == []
    assert len(restored["jobs_run"]) == len(original["jobs_run"])
    for table in (restored, original):
        table["jobs_run"] = [row for row in table["jobs_run"] if ",backup," not in row]
    assert restored == original | {"django_session": []}


def test_the_command_rebuilds_an_empty_database_and_folder_after_being_killed(demo, dmap, owner_url, tmp_path):
    """Over DATABASE_URL, with the site's role for the backup and the owner's for the restore."""
    dmap("analyze", "aoristic", "--out", tmp_path / "study")
    Correction.objects.create(text="THE DEPOT", kind=Correction.Kind.ALIAS, target="OAK ST", who="someone")
    dmap("backup", tmp_path / "demo.dmap")
    original, files, shape = rows(), contents(), schema_of(owner_url())
    assert original["records_record"] and original["locations_correction"] and any("runs/" in name for name in files)

    name = f"{connection.settings_dict['NAME']}_restored"
    owner = f"{owner_url()}_restored"
    site = owner.replace(f"dmap_owner:{folder.secret(settings.DATA, 'dmap_owner')}", "dmap_site:{}")
    site = site.format(folder.secret(settings.DATA, "dmap_site"))
    with psycopg.connect(owner_url(), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE dmap STRATEGY FILE_COPY")
        with psycopg.connect(owner) as emptied:
            tables.drop(emptied)
        assert rows(owner) == {}
        command = [*DMAP, "restore", tmp_path / "demo.dmap"]
        there = {
            "DATABASE_URL": site,
            "DMAP_OWNER_DATABASE_URL": owner,
            "REDIS_URL": settings.CACHES["default"]["LOCATION"],
        }
        there = environ(tmp_path / "new", **there)
        with subprocess.Popen(command, env=there, stderr=subprocess.PIPE, text=True) as killed:
            assert "Making the tables\n" in killed.stderr
            killed.kill()
        done = subprocess.run(command, env=there, capture_output=True, text=True)
        assert done.stdout.startswith("Restored the backup"), done.stderr
        alike(rows(site), original)
        assert schema_of(owner) == shape
        assert contents(tmp_path / "new" / "files") == files
        assert folder.secret_key(tmp_path / "new") == settings.SECRET_KEY
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_backup_during_an_import_replaces_later_data_and_works_on(
    town, load, exported, dmap, restore, client_as, tmp_path, monkeypatch
):
    monkeypatch.delenv("DMAP_NO_SAFETY_BACKUP", raising=False)
    load(MAY)
    may = exported("id", "address", "category")
    password = dmap("user", "add", "ann", "--role", "analyst").split()[-1]
    signed_in, path = client_as("admin"), tmp_path / "during.dmap"
    assert signed_in.get("/backups/").status_code == 200
    queued = runner.submit("undo", "Undo May", Actor.system(), {"batches": [Batch.objects.latest("id").id]})

    def back_up():
        dmap("backup", path)
        connections.close_all()

    backing_up, progress = threading.Thread(target=back_up), Work.progress

    def begin_backup_halfway(work, share, stage):
        if stage == "Saving" and work.run.kind == "import":  # every row is written, and none is committed
            backing_up.start()
            until(Run.objects.using("aside").filter(kind="backup", stage__startswith="Waiting").exists)
            assert not path.exists()
        progress(work, share, stage)

    with monkeypatch.context() as patch:
        patch.setattr(Work, "progress", begin_backup_halfway)
        load(JUNE)
        backing_up.join()
    june, files, batch = rows()["records_record"], contents(), Batch.objects.latest("id")

    load("id,date,offense,address\n4,2026-07-01 10:00,THEFT,100 OAK ST\n")
    cache.set("stale", "July")
    later = rows(), contents()
    with pytest.raises(Refusal, match="already holds data"):
        restore(path)

    def fail(stage):
        if stage == "Making the tables":
            connection.connection.execute("DROP TABLE records_version")
            raise OSError(28, "No space left on device")

    with pytest.raises(Refusal, match=r"No space left on device.*as it was"):
        restore(path, replace=True, say=fail)
    assert (rows(), contents()) == later

    # It dies between its commit and the moving of its files, and the next command finishes it.
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(staging.Staging, "put_in_place", Mock(side_effect=KeyboardInterrupt))
        restore(path, replace=True)
    restore(path)
    assert not staged.staging().exists()

    assert (rows()["records_record"], contents()) == (june, files)
    assert cache.get("stale") is None
    assert signed_in.get("/backups/").status_code == 302
    assert authenticate(username="ann", password=password)
    assert not Run.objects.filter(status__in=runner.OPEN).exists()
    assert Run.objects.get(kind="backup").status == "done"
    assert Run.objects.values_list("status", "error").get(id=queued.id) == ("failed", restoring.UNFINISHED)
    for forbidden in (
        "UPDATE accounts_auditentry SET who = ''",
        "TRUNCATE accounts_auditentry CASCADE",
        "DROP TABLE jobs_run",
    ):
        with pytest.raises(DatabaseError), connection.cursor() as cursor:
            cursor.execute(forbidden)
    dmap("undo", batch.id)
    assert exported("id", "address", "category") == may
    with archive.opened(max(source.usual_folder().glob("before-restore-*"))) as kept:
        assert kept.manifest.tables["records_record"].rows == len(later[0]["records_record"]) == 4


def test_replacing_the_data_with_a_backup_reopens_no_seal_token_or_account(
    town, load, dmap, restore, tmp_path, monkeypatch
):
    monkeypatch.setenv("DMAP_BACKUPS", str(tmp_path))  # away from those of other tests
    cases = "Case Number,Date,Offense,Address\n" + "".join(f"{n},2026-05-01 10:00,THEFT,100 OAK ST\n" for n in (71, 72))
    load(cases)
    dmap("user", "add", "ann", "--role", "analyst")
    Token.objects.create(user=User.objects.get(), digest="d", scopes=[], per_minute=1, expires=timezone.now())
    dmap("backup", tmp_path / "file")
    dmap("seal", "case", "71", "--order", "Order 1", "--yes")
    tokens.revoke(Token.objects.get(), Actor.system())
    dmap("user", "disable", "ann")

    restore(tmp_path / "file", replace=True)
    assert Token.objects.get().state == "revoked" and User.objects.get().state == "disabled"
    assert closures.has_unfinished_seal()
    said = dmap("seal", "finish")
    assert str(tmp_path / "file") in said and "before-restore" not in said  # only the first holds the case
    assert "Sealed\tOrder 1" in dmap("seal", "list") and load(cases)["rejected"] == 1
    assert list(Record.objects.values_list("key", flat=True)) == ["72"]


def test_a_mistyped_data_folder_does_not_overwrite_last_nights_backup(db, dmap, tmp_path):
    last_night = written(tmp_path / "file").read_bytes()
    with pytest.raises(Refusal, match="holds no data"):
        dmap("backup", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == last_night


def test_restore_refuses_a_database_that_is_in_use(db, restore, owner_url, tmp_path, monkeypatch):
    monkeypatch.setattr(restoring, "LEAVING_S", 0)
    path = written(tmp_path / "file")
    with psycopg.connect(owner_url()), pytest.raises(Refusal, match="in use"):
        restore(path, replace=True)


@pytest.mark.parametrize("most_open", [0, 500])
def test_files_agree_with_the_snapshot_whatever_happens_to_them(db, tmp_path, monkeypatch, most_open):
    files = Path(settings.MEDIA_ROOT)
    (files / ".dmap-draft").mkdir(parents=True)
    for name in ("sealed", "pack", ".dmap-draft/export"):
        (files / name).write_text("before")
    fix = taking._fix_snapshot

    def fix_amid_changes(*arguments):
        if not (files / "study").exists():
            (files / "study").write_text("finished just before")
        fix(*arguments)
        (files / "pack").unlink(missing_ok=True)  # the first snapshot would still have its row

    def seal_later(share, stage):
        if (files / "sealed").exists():
            (files / "sealed").unlink()
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_try_advisory_xact_lock(1, 0)")
                assert cursor.fetchone() == (True,)  # writers are no longer kept waiting
            AuditEntry.objects.create(who="later", action="seal")

    for name, value in {"_fix_snapshot": fix_amid_changes, "PAUSE_S": 0, "MOST_OPEN": most_open}.items():
        monkeypatch.setattr(taking, name, value)
    source.write(tmp_path / "file", seal_later)
    with zipfile.ZipFile(tmp_path / "file") as backup:
        stored = {name: backup.read(name) for name in backup.namelist() if name.startswith("files/")}
        assert stored == {"files/sealed": b"before", "files/study": b"finished just before"}
        assert b"later" not in backup.read("tables/accounts_auditentry") and not (files / "sealed").exists()


def test_an_upgrade_backs_up_the_old_schema_first_and_that_backup_restores(
    db, dmap, restore, owner_url, tmp_path, monkeypatch
):
    dmap("user", "add", "ann", "--role", "admin")
    with schema.as_owner(owner_url()), connection.cursor() as cursor:
        cursor.execute("DROP TABLE backups_plan; DELETE FROM django_migrations WHERE app = 'backups'")
        schema.forget(tmp_path)
    old = rows()
    monkeypatch.delenv("DMAP_NO_SAFETY_BACKUP", raising=False)
    monkeypatch.setenv("DMAP_BACKUPS", str(backups := tmp_path / "backups"))
    with pytest.raises(Refusal, match=r"upgrade was not begun.*There is no folder"):
        schema.update(settings.DATA, owner_url())
    assert rows() == old

    backups.mkdir()
    for name in ("before-upgrade-1.dmap", "before-upgrade-2.dmap", "weekly.dmap"):
        (backups / name).touch()
    schema.update(settings.DATA, owner_url())
    assert "backups_plan" in rows() and len(list(backups.iterdir())) == 3 and (backups / "weekly.dmap").exists()
    (kept,) = (path for path in backups.iterdir() if path.stat().st_size)

    monkeypatch.setenv("DMAP_NO_SAFETY_BACKUP", "1")
    restore(kept, replace=True)
    assert "backups_plan" in rows() and rows()["accounts_user"] == old["accounts_user"]
    assert not list(backups.glob("before-restore-*"))
