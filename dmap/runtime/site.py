"""`dmap up`: runs the web server, the workers and the scheduler, and restarts whichever dies."""

import os
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from dmap.errors import Refusal
from dmap.runtime import child, locks, logs, parts
from dmap.runtime.address import Address
from dmap.runtime.child import Child
from dmap.runtime.folder import data_folder, subfolder
from dmap.runtime.services import Services

START_S = 120
RESTART_S = 5  # the least time between two starts of one program


def serve(host: str, port: int, demo: bool, source: Path | None) -> None:
    """Run until interrupted. `source` is the checkout, if DMAP is not installed."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    folder = data_folder(demo)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        notice = stack.enter_context(_only_site(folder))
        address = Address(host, port)
        stack.enter_context(address.socket)
        print(address.url(), file=notice, flush=True)
        services = stack.enter_context(Services(folder).running())
        environ = os.environ | services.environ() | address.environ() | ({"PYTHONPATH": str(source)} if source else {})
        # Passwords are shown only once, so they are shown even if the site then fails to start.
        with _printed_afterwards(folder) as held:
            _prepare(environ, folder, demo, held)
            parts.clear_scratch(folder)
            stack.enter_context(locks.exclusive(folder / "run" / "site.lock"))
            supervisor = Supervisor(services, address, environ)
            stack.callback(supervisor.stop)
            supervisor.start()
            held.write(_greeting(address, folder, demo, source).encode())
        supervisor.watch()
    _say("DMAP has stopped.")


class Supervisor:
    def __init__(self, services: Services, address: Address, environ: dict[str, str]) -> None:
        self._services = services
        self._address = address
        self._parts = {name: parts.launch(name, environ, address) for name in parts.PARTS}
        self._logs = {name: logs.path(services.folder, name) for name in self._parts}
        self._children: dict[str, Child] = {}
        self._started: dict[str, float] = {}

    def start(self) -> None:
        """Return once the site answers. The web server starts first, so that look-ups are back soonest."""
        self._launch("web")
        deadline = time.monotonic() + START_S
        while (status := self._address.health()) != 200:
            if self._children["web"].has_ended():
                raise Refusal(f"The web server did not start. {logs.last_words(self._logs['web'])}")
            if status not in (None, 503) or time.monotonic() > deadline:
                answer = f"status {status}" if status else f"no answer in {START_S} s"
                raise Refusal(f"The site's health check gave {answer}. {logs.last_words(self._logs['web'])}")
            time.sleep(0.1)
        for name in self._parts:
            if name != "web":
                self._launch(name)

    def watch(self) -> None:
        last_fault = ""
        while True:
            time.sleep(1)
            try:
                for name in self._services.ensure():
                    _say(f'"{name}" ended and was started again. Its log is {logs.path(self._services.folder, name)}')
                self._restart_ended()
                last_fault = ""
            except (Refusal, OSError) as fault:  # a full disk, say: it may pass, so keep trying
                if str(fault) != last_fault:
                    _say(last_fault := str(fault))
            for log in self._logs["web"].parent.glob("*.log"):
                logs.trim(log)

    def stop(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not leave the database running
        child.stop(self._children.values())

    def _restart_ended(self) -> None:
        for name, process in list(self._children.items()):
            if process.has_ended() and time.monotonic() > self._started[name] + RESTART_S:
                child.stop([process])
                _say(f'"{name}" ended and is being started again. {logs.last_words(self._logs[name])}')
                self._launch(name)

    def _launch(self, name: str) -> None:
        sockets = [self._address.socket.fileno()] if name == "web" else []
        with self._logs[name].open("ab") as log:
            run, part = self._services.folder / "run", self._parts[name]
            self._children[name] = Child(part.command, part.environ, run, log, log, keep_open=sockets)
        self._started[name] = time.monotonic()


@contextmanager
def _only_site(folder: Path) -> Iterator[IO[str]]:
    """Hold the folder's `up` lock. Its file tells a second `up` where the first is."""
    with (subfolder(folder, "run") / "up.lock").open("a+") as file:
        if not locks.try_exclusive(file):
            file.seek(0)
            raise Refusal(f"DMAP is already running on the data folder {folder}, at {file.read().strip()}")
        file.truncate(0)
        yield file


@contextmanager
def _printed_afterwards(folder: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile("a+b", buffering=0, dir=folder / "run") as held:
        try:
            yield held
        finally:
            held.seek(0)
            print(held.read().decode(), end="", flush=True)


def _prepare(environ: dict[str, str], folder: Path, demo: bool, output: IO[bytes]) -> None:
    process = Child([*parts.PYTHON, "dmap", "prepare", *(["--demo"] if demo else [])], environ, folder / "run", output)
    try:
        status = process.wait()
    finally:
        child.stop([process])
    if status < 0:
        raise Refusal(f"Preparing the site ended early ({signal.strsignal(-status)}). Run `dmap up` again.")
    if status:
        raise SystemExit(status)  # it has said why


def _greeting(address: Address, folder: Path, demo: bool, source: Path | None) -> str:
    lines = ["", f"DMAP is running at {address.url()}"]
    if address.https:
        lines.append(f"It answers to {', '.join(address.names)}. List any other names in DMAP_HOSTS.")
    lines.append(f"Data and logs are in {folder}")
    if demo and not os.environ.get("DMAP_DATA"):
        program = "python3 manage.py" if source else "dmap"
        lines.append(f"To run a command on the demo: DMAP_DATA={shlex.quote(str(folder))} {program} COMMAND")
    return "\n".join([*lines, "Ctrl-C stops it.\n"])


def _say(message: str) -> None:
    with suppress(OSError):  # a closed terminal is no reason to stop the site
        print(message, file=sys.stderr, flush=True)
