"""Running the real command, and watching what it starts."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
DMAP = [sys.executable, "-P", "-m", "dmap"]


def environ(folder, **extra):
    """Workers keep their priority, or other tests would starve them."""
    return os.environ | {"DMAP_DATA": str(folder), "PYTHONPATH": str(ROOT), "DMAP_NICE": "0"} | extra


def dmap(folder, *arguments, **extra):
    return subprocess.run(
        [*DMAP, *arguments], env=environ(folder, **extra), capture_output=True, text=True, timeout=120
    )


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def living():
    """(id, parent's id, command line) of each process that is not a zombie."""
    listing = subprocess.check_output(["ps", "-Awwo", "pid=,ppid=,stat=,args="], text=True)
    rows = [line.split(None, 3) for line in listing.splitlines()]
    return [(int(row[0]), int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")]


def family(pid):
    """The process and all its descendants."""
    processes, members = living(), [pid]
    for member in members:
        members.extend(child for child, parent, _ in processes if parent == member)
    return set(members)


def all_ended(pids):
    return not pids & {pid for pid, _, _ in living()}
