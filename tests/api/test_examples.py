"""The examples of docs/api.md, run by bash and curl over a real connection."""

import json
import os
import re
import shlex
import shutil
import subprocess
import threading
import time

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.test.testcases import QuietWSGIRequestHandler

from dmap.accounts.models import User
from tests.runtime.processes import ROOT


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="the examples need curl and jq")
def test_the_examples_work(town, dmap, work, tmp_path):
    first, *rest = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)).splitlines()
    User.objects.create(username="alex", role="admin")
    secret = dmap(*shlex.split(re.fullmatch(r"DMAP_TOKEN=\$\(dmap (.*)\)", first)[1])).strip()
    with ThreadedWSGIServer(("127.0.0.1", 0), QuietWSGIRequestHandler) as server, (tmp_path / "out").open("w") as out:
        server.set_app(WSGIHandler())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        environ = {
            "PATH": os.environ["PATH"],
            "DMAP_TOKEN": secret,
            "DMAP_URL": f"http://127.0.0.1:{server.server_port}",
        }
        script = ["timeout", "300", "bash", "-euo", "pipefail", "-c", "\n".join(rest)]
        with subprocess.Popen(script, cwd=tmp_path, env=environ, stdout=out, stderr=out) as shell:
            while shell.poll() is None:
                work()
                time.sleep(0.05)
        server.shutdown()
    printed = (tmp_path / "out").read_text()
    assert shell.returncode == 0 and "curl:" not in printed, printed
    # The planted truth of conftest.py.
    assert "-87.9998" in printed and '"latest": "Noise"' in printed, printed
    assert '{"read":1,"added":1,' in printed and printed.endswith('"undone"\n')
    assert len((tmp_path / "features.ndjson").read_text().splitlines()) == 4
    assert len((tmp_path / "calls.csv").read_text().splitlines()) == 1 + 4
    assert json.loads((tmp_path / "result.json").read_text())["parameters"]["category"] == ["burglary", "robbery"]
