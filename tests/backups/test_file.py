"""The backup file and its staging, with no database."""

import errno
import os
import random
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from dmap.backups import restoring
from dmap.errors import Refusal
from dmap.runtime import folder
from dmap.runtime.backup import archive, destination, staging
from tests.backups.conftest import contents, written
from tests.runtime.processes import ROOT


def refusal(path):
    with pytest.raises(Refusal) as raised, archive.opened(path) as backup:
        restoring.check(backup)
    return str(raised.value)


def test_a_cut_or_a_changed_bit_is_noticed_anywhere(tmp_path):
    path = written(tmp_path / "whole")
    whole, chance = path.read_bytes(), random.Random(1)
    for place in [*range(0, len(whole), 7), len(whole) - 1]:
        changed = bytearray(whole)
        changed[place] ^= 1 << chance.randrange(8)
        for damaged in (whole[:place], changed):
            path.write_bytes(damaged)
            assert any(words in refusal(path) for words in ("is damaged", "not a DMAP backup", "has format"))
    path.write_bytes(whole[: len(whole) // 2])
    assert "its end is missing" in refusal(path)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"files": {"../secrets/x": b""}}, "leads outside"),
        ({"files": {"/etc/x": b""}}, "leads outside"),
        ({"folders": ["a/../../b"]}, "leads outside"),
        ({"secrets": ["secret-key", "../x"]}, "leads outside"),
        ({"secrets": ["secret-key", "dmap_owner"]}, "password of the database"),
        ({"secrets": []}, "secrets/secret-key"),
        ({"tables": {"absent": archive.Table(["id"], 0, {})}}, "tables/absent"),
        ({"version": "99.0.0"}, "newer DMAP (version 99.0.0)"),
        ({"migrations": ["records.9999_later"]}, "records.9999_later"),
    ],
)
def test_a_whole_file_that_must_not_be_restored_is_refused(tmp_path, fields, words):
    assert words in refusal(written(tmp_path / "file", **fields))


def test_later_format_and_other_files_are_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", 2)
        written(tmp_path / "file")
    assert "has format 2" in refusal(tmp_path / "file")
    assert "not a DMAP backup" in refusal(Path(__file__))
    assert "is not a file" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent")


@pytest.mark.parametrize("is_nameless", [True, False])
def test_it_is_private_from_the_first_byte_and_a_full_disk_keeps_the_last_one(tmp_path, monkeypatch, is_nameless):
    if not is_nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / f"{destination.DRAFT}abandoned").write_text("of a process that was killed")
    path = written(tmp_path / "nightly")
    before = contents(tmp_path)
    with pytest.raises(Refusal, match="no room for the backup"), destination.whole(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"begun")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert contents(tmp_path) == before and list(before) == ["nightly"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="elsewhere the next backup removes the draft")
def test_a_killed_backup_leaves_nothing(tmp_path):
    script = (
        "import os, pathlib, sys; from dmap.runtime.backup.destination import whole\n"
        "with whole(pathlib.Path(sys.argv[1])) as file: file.write(bytes(99999)); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "file"], cwd=ROOT).returncode == -9
    assert not list(tmp_path.iterdir())


def test_only_a_backup_is_overwritten(tmp_path):
    (tmp_path / "calls.csv").write_text("id\n1\n")
    (tmp_path / "link").symlink_to("calls.csv")
    for name in ("calls.csv", "link"):
        with pytest.raises(Refusal, match="not a DMAP backup"):
            written(tmp_path / name)
    with pytest.raises(Refusal, match="not a DMAP backup"), destination.whole(tmp_path / "late"):
        (tmp_path / "late").write_text("made meanwhile")
    with pytest.raises(Refusal, match="There is no folder"):
        written(tmp_path / "unmounted" / "file")
    assert ((tmp_path / "calls.csv").read_text(), (tmp_path / "late").read_text()) == ("id\n1\n", "made meanwhile")
    assert written(tmp_path / "file", version="1").read_bytes() != written(tmp_path / "file").read_bytes()


def test_putting_files_in_place_can_be_cut_off_after_any_step_and_repeated(tmp_path, monkeypatch):
    path = written(tmp_path / "file", {"imports/1/original": b"new", "top": b"new"})
    rename = Path.rename
    for last in range(1, 6):  # two old entries leave, that is noted, and two new ones arrive
        data = folder.prepare(tmp_path / f"data{last}")
        for name in ("imports/1/original", "runs/2/later"):
            (data / "files" / name).parent.mkdir(parents=True)
            (data / "files" / name).write_text("old")
        place, steps = staging.Staging(data, data / "files"), iter(range(last, -1, -1))
        with archive.opened(path) as backup:
            token = place.unpack(backup)

        def rename_then_die(old, new, steps=steps):
            rename(old, new)
            if next(steps) == 1:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "rename", rename_then_die)
            place.put_in_place()
        assert place.token() == token
        place.put_in_place()
        found = {name: (data / "files" / name).read_text() for name in contents(data / "files")}
        assert found == {"imports/1/original": "new", "top": "new"}
        assert folder.secret_key(data) == "backed-up key" and not place.exists()
