"""A process that cannot outlive the one that started it."""

import os
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

# Standard input is a pipe that only the parent can write to. However the parent ends, even by kill -9, the pipe closes
# and a watcher kills the process group: the program, its workers and the watcher itself.
# The shell would give a background job /dev/null to read, so the pipe reaches it by way of descriptor 3.
WITH_LIFELINE = '{ (read -r _ <&3; kill -KILL 0) & } 3<&0; exec "$@" </dev/null'
GRACE_S = 3


class Child:
    def __init__(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        cwd: Path,
        stdout: IO[bytes],
        stderr: IO[bytes] | None = None,
        keep_open: Iterable[int] = (),
    ) -> None:
        watched, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", WITH_LIFELINE, "dmap", *command],
            stdin=watched,
            stdout=stdout,
            stderr=stderr,
            cwd=cwd,
            env=environ,
            pass_fds=tuple(keep_open),
            start_new_session=True,
        )
        os.close(watched)

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def wait(self) -> int:
        return self._process.wait()


def stop(children: Iterable[Child]) -> None:
    """Ask them all to end, and after a moment kill whatever is left of them."""
    children = list(children)
    deadline = time.monotonic() + GRACE_S
    try:
        for child in children:
            child._process.terminate()
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child._process.wait(max(0, deadline - time.monotonic()))
    finally:
        for child in children:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child._process.pid, signal.SIGKILL)
            child._lifeline.close()
            child.wait()
