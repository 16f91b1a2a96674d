"""A data folder that this version cannot use, and one that a restore has to itself."""

import json

import pytest

from dmap.errors import Refusal
from dmap.runtime import folder, versions
from dmap.runtime.services import Services
from tests.runtime.processes import dmap


def everything(place):
    return {
        path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [place, *place.rglob("*")]
    }


def stamp(**changes):
    return json.dumps(json.loads(versions.stamp()) | changes)


@pytest.mark.parametrize(
    ("name", "text", "words", "command"),
    [
        ("dmap-format", "2\n", "has format '2'", ["up", "--port", "0"]),
        ("dmap-version", stamp(version="10.0.0"), "newer DMAP (version 10.0.0)", ["backup", "file"]),
        ("dmap-version", stamp(migrations=["records.9999_later"]), "records.9999_later", ["up", "--port", "0"]),
        ("postgres/PG_VERSION", "17\n", "PostgreSQL 17 database", ["restore", "file", "--replace"]),
        ("postgres/PG_VERSION", "99\n", "PostgreSQL 99 database", ["up", "--port", "0"]),
    ],
)
def test_folder_of_another_version_is_refused_and_left_byte_for_byte(tmp_path, name, text, words, command):
    (folder.prepare(tmp_path) / "postgres").mkdir()
    (tmp_path / name).write_text(text)
    tmp_path.chmod(0o750)
    before = everything(tmp_path)
    done = dmap(tmp_path, *command)
    assert done.returncode == 1 and words in done.stderr and "left untouched" in done.stderr
    assert everything(tmp_path) == before


def test_folder_of_this_or_an_earlier_version_is_taken(tmp_path):
    for text in (versions.stamp(), stamp(version="0.0.9", migrations=["records.0001_initial"])):
        (folder.prepare(tmp_path) / "dmap-version").write_text(text)
        assert folder.prepare(tmp_path) == tmp_path


def test_a_restore_does_not_start_beside_another_command(services):
    with pytest.raises(Refusal, match="is in use"), Services(services.folder).running(alone=True):
        pass
