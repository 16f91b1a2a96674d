"""`dmap up`, with its real web server, workers and database."""

import http.client
import os
import re
import signal
import socket
import ssl
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

from tests.runtime.processes import DMAP, all_ended, dmap, environ, family, living, until


class Site:
    def __init__(self, process):
        self.process = process
        self.greeting = "".join(iter(self._line_before_the_last, ""))
        self.port = int(re.search(r"running at https?://[\w.]+:(\d+)/", self.greeting)[1])

    def _line_before_the_last(self):
        line = self.process.stdout.readline()
        return "" if line.startswith("Ctrl-C") else line

    def status(self, path="/health"):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as client, suppress(OSError):
            client.request("GET", path)
            return client.getresponse().status
        return None

    def programs(self):
        """The supervisor's own children."""
        return {pid: command for pid, parent, command in living() if parent == self.process.pid}


@contextmanager
def up(folder, port=0, **extra):
    command = [*DMAP, "up", f"--port={port}"]
    with subprocess.Popen(command, env=environ(folder, **extra), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Site(process)
        finally:
            process.terminate()


def kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def count_users(folder):
    return dmap(folder, "shell", "--verbosity=0", "-c", "print(User.objects.count())").stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("up")


def test_site_is_shared_mends_itself_and_stops_on_ctrl_c(folder):
    with up(folder) as site:
        assert site.greeting.lower().index("password") < site.greeting.index("running at")
        assert f"already running on the data folder {folder}" in dmap(folder, "up", "--port=0").stderr
        assert count_users(folder) == "1\n"
        assert site.status("/health?q=12+Elm") == 200
        access = until(lambda: re.findall("GET /health.*", (folder / "logs" / "web.log").read_text())[1:])
        assert "Elm" not in "".join(access)

        before = site.programs()
        assert len(before) == 7  # database, Redis, web server, three workers, scheduler
        first_processes = family(site.process.pid) - {site.process.pid}
        kill(before)
        until(lambda: len(site.programs().keys() - before.keys()) == 7)
        until(lambda: site.status() == 200)
        assert all_ended(first_processes)

        everything = family(site.process.pid)
        site.process.send_signal(signal.SIGINT)
        assert site.process.wait(60) == 0
        until(lambda: all_ended(everything), seconds=5)
    socket.create_server(("127.0.0.1", site.port)).close()  # the port is free again


def test_own_certificate_serves_https_and_the_next_start_recovers_from_kill_9(folder, tmp_path):
    certificate, key = str(tmp_path / "site.crt"), str(tmp_path / "site.key")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with up(folder, DMAP_TLS_CERT=certificate, DMAP_TLS_KEY=key) as site:
        trusting = ssl.create_default_context(cafile=certificate)
        with closing(http.client.HTTPSConnection("localhost", site.port, context=trusting)) as client:
            client.request("GET", "/health")
            response = client.getresponse()
        assert response.status == 200
        assert response.getheader("Strict-Transport-Security")

        servers = {pid for pid, command in site.programs().items() if "-P -m" not in command}
        rest = family(site.process.pid).difference(*map(family, servers))
        site.process.kill()
        until(lambda: all_ended(rest), seconds=10)
    with up(folder, site.port) as again:
        assert again.status() == 200
        kill([*family(again.process.pid), *(pid for server in servers for pid in family(server))])
    assert count_users(folder) == "1\n"
