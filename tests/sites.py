"""A whole DMAP, started with `dmap up` as a user would: real database, web server, workers and scheduler."""

import re
import shlex
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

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


def command(folder, *arguments):
    """Run a command that must succeed, and return what it prints."""
    done = subprocess.run([*DMAP, *map(str, arguments)], env=environ(folder), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_example(name, folder, data):
    """Run one of the set-up scripts in the docs, with `dmap` standing for this checkout's."""
    script = f'dmap() {{ {shlex.join(DMAP)} "$@"; }}; . "$0"'
    path = ROOT / "docs" / "examples" / f"{name}.sh"
    done = subprocess.run(["bash", "-c", script, path], cwd=data, env=environ(folder), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def serving(folder, *options):
    printed = folder.with_name(f"{folder.name}.out")
    with printed.open("w") as output:
        process = subprocess.Popen(
            [*DMAP, "up", "--port", "0", *options], env=environ(folder), stdout=output, stderr=output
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
