"""The parts of a site and how each is started. `dmap up` runs them all, and `dmap part NAME` runs one alone."""

import argparse
import os
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dmap.errors import Refusal
from dmap.runtime.address import Address
from dmap.runtime.folder import data_folder, subfolder
from dmap.runtime.services import Services

PYTHON = (sys.executable, "-P", "-m")
QUEUES = ("imports", "studies", "quick")
PARTS = ("web", *QUEUES, "scheduler")
NICENESS = {"imports": 17, "studies": 19, "quick": 15}  # the web server stays at 0, so look-ups come first
WORKER_KB = 1 << 20  # a worker that a job has grown past this is replaced afterwards, which returns the memory
CONNECTION_NAME = "dmap part"  # how each part's entries in pg_stat_activity begin
PULSE_S = 5  # how often a worker or scheduler reports in
SILENT_S = 30  # and after how long it counts as gone
SCRATCH_LIFE_S = 86400
SHARED = ("DATABASE_URL", "REDIS_URL", "DMAP_SECRET_KEY", "DMAP_FILES")
SHORTEST_KEY = 50  # Django's own minimum


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environ: dict[str, str]


def launch(name: str, environ: Mapping[str, str], address: Address | None, processes: int | None = None) -> Launch:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes = processes or {"imports": 1, "quick": 3}.get(name, min(max(cores, 2), 4))
    # Left alone, each library in each process starts a thread for every core.
    threads = str(max(cores // processes, 1) if name == "studies" else 1)
    defaults = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), threads)
    defaults["PGCONNECT_TIMEOUT"] = "10"
    celery = [*PYTHON, "celery", "--app=dmap.celery", "--quiet"]
    if name == "web":
        assert address
        command = _web(address, processes)
        defaults["POLARS_MAX_THREADS"] = str(max(cores // processes, 1))
    elif name == "scheduler":
        command = [*celery, "beat", "--scheduler=dmap.jobs.scheduler:Scheduler"]
    else:
        command = [*celery, "worker", f"--queues={name}", f"--hostname={name}@%h", f"--concurrency={processes}"]
        command += [
            f"--max-memory-per-child={WORKER_KB}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        if environ.get("DMAP_NICE") != "0":
            command = [*_behind_the_site(NICENESS[name]), *command]
        defaults["POLARS_MAX_THREADS"] = str(max(cores // 2, 2))
        defaults["PGOPTIONS"] = "-c max_parallel_workers_per_gather=1"  # a parallel helper is not made nice
    whole = defaults | dict(environ) | {"DMAP_PART": name, "PGAPPNAME": f"{CONNECTION_NAME} {name}"}
    whole.pop("DMAP_OWNER_DATABASE_URL", None)
    return Launch(command, whole | (address.environ() if address else {}))


def _web(address: Address, processes: int) -> list[str]:
    from dmap.runtime import weblog

    # A threaded worker reports in from its main thread, so no request, however long its upload, counts as a hang.
    command = [*PYTHON, "gunicorn", "dmap.wsgi", f"--bind=fd://{address.socket.fileno()}", "--no-control-socket"]
    command += ["--worker-class=gthread", f"--workers={processes}", "--threads=8", "--timeout=120"]
    command += ["--graceful-timeout=1", "--limit-request-line=8190", "--logger-class=dmap.runtime.weblog.Logger"]
    command += ["--preload"]  # so nothing may connect, or start polars's threads, merely by being imported
    command += ["--access-logfile=-", f"--access-logformat={weblog.ACCESS_FORMAT}"]
    if address.tls_files:
        command += [f"--certfile={address.tls_files[0]}", f"--keyfile={address.tls_files[1]}"]
    return command


def _behind_the_site(niceness: int) -> list[str]:
    """A command prefix that lowers the priority for the processor and the disk."""
    disk = ["ionice", "--ignore", "--class=2", "--classdata=7"] if shutil.which("ionice") else []
    return ["nice", "-n", str(niceness), *disk]


def lower_session() -> None:
    if os.getsid(0) == os.getpid():  # or else the session is someone's terminal
        _lower(os.getpid())


def lower_backend(pid: int, folder: Path) -> None:
    """Give the database process that serves this one the same priority, if it is of this data folder's own server."""
    with suppress(OSError):
        if os.nice(0) and Path(f"/proc/{pid}/cwd").samefile(folder / "postgres"):
            os.setpriority(os.PRIO_PROCESS, pid, os.nice(0))
            _lower(pid)  # each has a session of its own


def _lower(pid: int) -> None:
    """Linux may share the processor among sessions first, and then `nice` counts only within one. See sched(7)."""
    for _ in range(10):  # the kernel takes one such change in 100 ms, from the whole machine
        try:
            Path(f"/proc/{pid}/autogroup").write_text(str(os.nice(0)))
        except BlockingIOError:
            time.sleep(0.11)
            continue
        except OSError:
            pass
        return


def pulse_file(folder: Path, name: str) -> Path:
    return subfolder(folder, "run") / f"{name}.pulse"


def clear_scratch(folder: Path) -> None:
    """Remove the working files that a killed process left behind."""
    for path in (folder / "cache" / "scratch").glob("*"):
        with suppress(OSError):
            if time.time() - max(one.lstat().st_ctime for one in (path, *path.rglob("*"))) > SCRATCH_LIFE_S:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def main(options: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="dmap part", description="Run one part of a site that spans several machines."
    )
    parser.add_argument("name", choices=[*PARTS, "migrate"])
    parser.add_argument("--host", default="127.0.0.1", help="for web: address to listen on")
    parser.add_argument("--port", default=8000, type=int, help="for web; default: 8000")
    parser.add_argument("--processes", type=int, choices=range(1, 65), metavar="N", help="for web and the workers")
    parser.add_argument("--check", action="store_true", help="start nothing; fail unless the part is running well here")
    chosen = parser.parse_args(options)
    _require_shared()
    folder = data_folder()
    if chosen.check:
        _check(chosen.name, folder, chosen.host, chosen.port)
        return
    environ = os.environ | Services(folder).environ()
    if chosen.name == "migrate":
        os.execve(sys.executable, [*PYTHON, "dmap", "upgrade"], environ)
    address = Address(chosen.host, chosen.port) if chosen.name == "web" else None
    if address:
        address.socket.set_inheritable(True)
        print(f"DMAP is running at {address.url()}", flush=True)
    clear_scratch(folder)
    part = launch(chosen.name, environ, address, chosen.processes)
    os.execvpe(part.command[0], part.command, part.environ)


def _require_shared() -> None:
    """Without these a part would quietly make its own, and work on something other than the rest do."""
    if missing := [name for name in SHARED if not os.environ.get(name)]:
        raise Refusal(f"Set {' and '.join(missing)}, the same for every part. On one machine, `dmap up` needs none.")
    if len(os.environ["DMAP_SECRET_KEY"]) < SHORTEST_KEY:
        raise Refusal(f"DMAP_SECRET_KEY needs {SHORTEST_KEY} characters or more. Make one with: openssl rand -hex 32")
    files = Path(os.environ["DMAP_FILES"])
    if not (files.is_absolute() and files.is_dir() and os.access(files, os.W_OK)):
        raise Refusal(
            f"DMAP_FILES is {files}. It must be the full path of a shared folder that this account can write to."
        )


def _check(name: str, folder: Path, host: str, port: int) -> None:
    if name == "web":
        if (status := Address(host, port, listen=False).health(seconds=10)) != 200:
            raise Refusal(f"The web server gave {f'status {status}' if status else 'no answer'} on port {port}.")
    elif not (pulse := pulse_file(folder, name)).exists() or time.time() - pulse.stat().st_mtime > SILENT_S:
        raise Refusal(f'"{name}" has not reported in for {SILENT_S} s.')
