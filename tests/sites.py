"""A whole DMAP, started with `dmap up` as a user would: real database, web server, workers and scheduler."""

import copy
import re
import shutil
import signal
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
import redis

from dmap.runtime.services import Services, redis_urls
from tests import forking
from tests.runtime.processes import DMAP, ROOT, environ, until


@dataclass
class Site:
    url: str  # with no slash at its end
    folder: Path
    pid: int
    passwords: dict = field(default_factory=dict)

    def dmap(self, *arguments):
        return command(self.folder, *arguments)

    def account(self, role, *clearances):
        """The name of an account with this role and these clearances ("restricted", "persons"), made on first use."""
        name = "-".join(["test", role, *clearances])
        if name not in self.passwords:
            grants = [word for clearance in clearances for word in ("--grant", clearance)]
            self.passwords[name] = self.dmap("user", "add", name, "--role", role, *grants).split()[-1]
        return name


def command(folder, *arguments, cwd="."):
    """Run a command that must succeed, and return what it prints."""
    done = forking.run(folder, arguments, cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def whole_command(folder, *arguments):
    """For timing: unlike `command`, it starts Python and loads the libraries, as a user's does."""
    subprocess.run([*DMAP, *map(str, arguments)], env=environ(folder), capture_output=True, check=True)


def run_example(name, folder, data):
    """Run one of the set-up scripts in the docs, with `dmap` standing for this checkout's."""
    script = r"""dmap() { printf '%s\0' "$@"; echo; }; . "$0" """
    lines = subprocess.check_output(["bash", "-c", script, ROOT / "docs" / "examples" / f"{name}.sh"], cwd=data)
    return "".join(command(folder, *line.split("\0")[:-1], cwd=data) for line in lines.decode().splitlines())


@contextmanager
def serving(folder, *options, **variables):
    printed = folder.with_name(f"{folder.name}.out")
    with printed.open("w") as output:
        process = subprocess.Popen(
            [*DMAP, "up", "--port", "0", *options], env=environ(folder, **variables), stdout=output, stderr=output
        )
    try:
        until(lambda: process.poll() is not None or "Ctrl-C" in printed.read_text(), 600)
        text = printed.read_text()
        assert process.poll() is None, text
        url = re.search(r"http://[\d.]+:\d+", text)[0]
        yield Site(url, folder, process.pid, dict(re.findall(r"(\w+) +password: (\S+)", text)))
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(120)


class Blank:
    """A site that has just started on a new folder, and can be taken back to that moment while it runs."""

    def __init__(self, site):
        self._site, self._is_used = site, False
        self._environ = Services(site.folder).environ()
        self._copy_database("dmap", "blank")

    def renewed(self):
        if self._is_used:
            until(self._is_idle, 120)
            self._copy_database("blank", "dmap")
            with redis.from_url(redis_urls(self._environ["REDIS_URL"])[1]) as cache:
                cache.flushdb()
            for name in ("files", "backups", "incoming"):
                for path in (self._site.folder / name).glob("*"):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        until(self._is_idle, 120)
        self._is_used = True
        return copy.deepcopy(self._site)

    def _is_idle(self):
        with suppress(OSError, psycopg.OperationalError), psycopg.connect(self._environ["DATABASE_URL"]) as database:
            urllib.request.urlopen(f"{self._site.url}/health", timeout=60).close()
            return not database.execute("SELECT FROM jobs_run WHERE status IN ('queued', 'running')").rowcount
        return False

    def _copy_database(self, source, target):
        with psycopg.connect(self._environ["DMAP_OWNER_DATABASE_URL"], dbname="postgres", autocommit=True) as owner:
            owner.execute("ALTER DATABASE dmap ALLOW_CONNECTIONS false")
            owner.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'dmap_site'")
            owner.execute(f"DROP DATABASE IF EXISTS {target}")
            owner.execute(f"CREATE DATABASE {target} TEMPLATE {source} STRATEGY FILE_COPY")
            owner.execute("ALTER DATABASE dmap ALLOW_CONNECTIONS true")
