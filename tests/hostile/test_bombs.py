"""Each way of uploading refuses a bomb by name, within a real limit on memory and on processor time."""

import io
import json
import re
import subprocess
import sys
from functools import cache

import pytest
from django.conf import settings

from dmap.errors import Refusal
from tests.hostile.bombs import BOMBS, HEADER, ROW
from tests.hostile.capped import ROUTES
from tests.imports.conftest import _town  # noqa: F401
from tests.runtime.processes import ROOT, environ

# All routes share one reader, so one route meets every bomb and the others meet three.
EVERYWHERE = ("bomb.zip", "far-corner.xlsx", "endless.gpkg")
TRIED = [("areas" if ".geojson" in name else "records", name) for name in BOMBS] + [
    (route, name) for route in ROUTES if route not in ("records", "areas") for name in EVERYWHERE
]


@cache
def bomb(name):
    return BOMBS[name][0]()


@pytest.fixture(scope="module")
def upload(_town, database_copy, services, tmp_path_factory):  # noqa: F811
    """Gives the words of the page that the user ends on."""
    if sys.platform != "linux":
        pytest.skip("Only Linux enforces the limit on memory.")
    folder = tmp_path_factory.mktemp("bombs")
    with database_copy(_town) as database:
        variables = services.environ() | {"DMAP_FILES": str(settings.MEDIA_ROOT), "POLARS_MAX_THREADS": "2"}
        variables["DATABASE_URL"] = variables["DATABASE_URL"].removesuffix("dmap") + database
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
        command = [sys.executable, "-m", "tests.hostile.capped"]
        with subprocess.Popen(command, env=environ(services.folder, **variables), **pipes) as process:

            def send(route, name, content):
                (folder / name).write_bytes(content)
                print(json.dumps([route, str(folder / name)]), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield send


def test_an_ordinary_file_is_read_within_the_limits(upload):
    rows = b"".join(b"%d" % number + ROW for number in range(5000))
    assert "Read 5,000 Added 5,000" in upload("records", "calls.csv", HEADER + rows)


@pytest.mark.parametrize(("route", "name"), TRIED)
def test_a_bomb_is_refused_by_name(upload, route, name):
    said = upload(route, name, bomb(name))
    assert re.search(rf"{re.escape(name)} (?=is|has|holds|unpacks|was)[^.]*({BOMBS[name][1]})", said), said


@pytest.mark.parametrize("url", sorted({url for url, _, _ in ROUTES.values()}))
def test_an_oversized_upload_is_refused_unread(db, client_as, url):
    body = io.BytesIO(b"--x\r\n" * 1000)
    declared = {"CONTENT_TYPE": "multipart/form-data; boundary=x", "CONTENT_LENGTH": str(9 << 30), "wsgi.input": body}
    answer = client_as("admin").request(REQUEST_METHOD="POST", PATH_INFO=url, **declared)
    assert (answer.status_code, body.tell()) == (413, 0) and b"over the limit" in answer.content


@pytest.mark.parametrize(
    "command",
    [
        "import incidents {}",
        "geocode {} --out {}.csv",
        "analyze regression --set table={} --out {}.out",
        "categories import {}",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_command_refuses_an_oversized_file_before_copying_it(_town, database_copy, dmap, tmp_path, command):  # noqa: F811
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(9 << 30)  # a hole, which takes no room
    with database_copy(_town), pytest.raises(Refusal, match=r"huge\.csv is (larger than|over)"):
        dmap(*(word.format(tmp_path / "huge.csv") for word in command.split()))
