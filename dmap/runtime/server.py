"""A private server process, shared by every command that uses its data folder."""

import os
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from dmap.errors import Refusal
from dmap.runtime import locks, logs
from dmap.runtime.folder import subfolder

PATIENCE_S = 900  # replaying the log of a large import after a crash, or the last checkpoint, can take minutes
POLL_S = 0.005
# Nothing of the caller's environment reaches a server: PG*, PROJ_DATA and LD_LIBRARY_PATH would each mislead it.
ENVIRON = {"LC_ALL": "C", "PATH": os.defpath, "PROJ_NETWORK": "OFF", "TZ": "UTC"}


class Server(ABC):
    """The server and its children inherit a file lock, so it is held exactly while one of them lives.

    A process id alone proves nothing after a crash or a reboot. Callers of `ensure` and `stop` take turns.
    """

    name: str
    stop_signal: signal.Signals

    def __init__(self, folder: Path, socket_path: Path) -> None:
        self.folder = folder
        self.socket_path = socket_path
        self.lock_path = subfolder(folder, "run") / f"{self.name}.pid"
        self.log_path = logs.path(folder, self.name)
        self._process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str]:
        """Get the files ready while no server runs, and return the command that starts one."""

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(5)
            return probe.connect_ex(str(self.socket_path)) == 0

    def ensure(self) -> bool:
        """Return once the server answers, and say whether it had to be started."""
        deadline = time.monotonic() + PATIENCE_S
        started = False
        while time.monotonic() < deadline:
            if not self._is_alive():
                if started:
                    raise Refusal(f"{self.name} did not start. {logs.last_words(self.log_path)}")
                self._start()
                started = True
            elif self.is_ready():
                return started
            elif not started:
                self.clear_remains()
            time.sleep(POLL_S)
        raise Refusal(f"{self.name} did not answer in {PATIENCE_S} s. {logs.last_words(self.log_path)}")

    def stop(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while self._is_alive() and time.monotonic() < deadline:
            if not self.send(self.stop_signal):
                self.clear_remains()
            time.sleep(POLL_S)
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)

    def clear_remains(self) -> None:
        """End a server that is alive but can never answer, because its socket was deleted."""
        if not self.socket_path.exists():
            self.send(self.stop_signal)

    def send(self, number: int) -> bool:
        """Signal the main process, and say whether there was one."""
        try:
            os.kill(int(self.lock_path.read_text()), number)
        except (ProcessLookupError, ValueError):
            return False
        return True

    def _is_alive(self) -> bool:
        if self._process:
            self._process.poll()  # reaps it
        return locks.is_held(self.lock_path)

    def _start(self) -> None:
        command = self.prepare()
        self.socket_path.unlink(missing_ok=True)
        logs.trim(self.log_path)
        with self.lock_path.open("w") as lock, self.log_path.open("ab") as log:
            locks.try_exclusive(lock)
            # The process records its own id, so no moment exists at which killing this one would lose it.
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', self.lock_path, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=ENVIRON,
                pass_fds=[lock.fileno()],
                start_new_session=True,  # Ctrl-C on one command must not stop a server that another is using
            )


def memory_mb() -> int:
    """The machine's memory, or the container's limit if that is less."""
    size = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        size = min(size, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return size >> 20
