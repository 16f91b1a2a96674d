import stat

import pytest

from dmap.errors import Refusal
from dmap.runtime import folder, logs


def test_new_folder_is_private_and_keeps_its_secret(tmp_path):
    made = folder.prepare(tmp_path / "a" / "data")
    assert stat.S_IMODE(made.stat().st_mode) == 0o700
    assert folder.secret_key(made) == folder.secret_key(folder.prepare(made))
    assert folder.secret_key(made) != folder.secret_key(folder.prepare(tmp_path / "other"))


def test_demo_has_its_own_folder_unless_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert folder.data_folder(demo=True) != folder.data_folder()
    monkeypatch.setenv("DMAP_DATA", str(tmp_path / "named"))
    assert folder.data_folder(demo=True) == tmp_path / "named"


def test_folder_that_holds_someones_files_under_our_names_is_left_alone(tmp_path):
    (tmp_path / "logs").mkdir()
    with pytest.raises(Refusal, match='already holds "logs"'):
        folder.prepare(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]


def test_file_is_no_folder(tmp_path):
    (tmp_path / "calls.csv").touch()
    with pytest.raises(Refusal, match="it is a file"):
        folder.prepare(tmp_path / "calls.csv")


def test_folder_of_a_later_version_is_refused(tmp_path):
    (tmp_path / folder.FORMAT_FILE).write_text("99\n")
    with pytest.raises(Refusal, match="has format '99'"):
        folder.prepare(tmp_path)


def test_long_log_is_set_aside_under_a_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LIMIT_BYTES", 3)
    log = logs.path(tmp_path, "site")
    with log.open("a") as writer:
        print("before", file=writer, flush=True)
        logs.trim(log)
        print("after", file=writer, flush=True)
    assert (log.with_suffix(".log.1").read_text(), log.read_text()) == ("before\n", "after\n")
