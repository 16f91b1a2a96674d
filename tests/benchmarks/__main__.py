"""`dmap bench [NAME [OPTION]...]`: one benchmark, or all of them with their defaults."""

import importlib
import os
import platform
import sys
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py") if "\ndef main(argv" in path.read_text())
ALIASES = {"import": "imports", "geocoder": "geocoding"}


def run(arguments):
    names = [ALIASES.get(arguments[0], arguments[0])] if arguments else NAMES
    if not set(names) <= set(NAMES):
        print(f"usage: dmap bench [{'|'.join(NAMES)}] [--help]", file=sys.stderr)
        return 0 if arguments[0] in ("-h", "--help") else 2
    os.environ["DMAP_NO_SAFETY_BACKUP"] = "1"  # the cities can be made again
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}")
    for name in names:
        print(f"\n== {name}")
        if status := importlib.import_module(f"tests.benchmarks.{name}").main(arguments[1:]):
            return status
    return 0


sys.exit(run(sys.argv[1:]))
