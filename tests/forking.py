"""Commands forked from a process that has the libraries loaded, which is most of what starting one costs.

Each still reads its own environment and sets Django up for itself. tests/runtime starts commands from nothing.
"""

import atexit
import gc
import json
import os
import subprocess
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.runtime.processes import ROOT, environ

LIBRARIES = (
    "django.contrib.postgres.fields django.core.management django.db.migrations django.forms django.template "
    "django.urls django.views.generic geocoding polars psycopg pyogrio pyproj redis scipy.spatial"
)
_threads = threading.local()  # a parent runs one command at a time


def run(folder, arguments, cwd="."):
    """As `subprocess.run` would run `dmap` on this data folder, capturing its output as text."""
    if not hasattr(_threads, "parent"):
        _threads.parent = subprocess.Popen(
            [sys.executable, "-m", __name__], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        atexit.register(_threads.parent.communicate)
    arguments = [*map(str, arguments)]
    with TemporaryDirectory() as scratch:
        outputs = [f"{scratch}/out", f"{scratch}/err"]
        request = [arguments, environ(folder), str(Path(cwd).resolve()), outputs]
        print(json.dumps(request), file=_threads.parent.stdin, flush=True)
        status = int(_threads.parent.stdout.readline())
        return subprocess.CompletedProcess(arguments, status, *(Path(one).read_text() for one in outputs))


def _serve():
    from dmap.runtime import geolibs

    gc.disable()
    before = dict(os.environ)
    geolibs.load()
    added = dict(os.environ.items() - before.items())
    for name in LIBRARIES.split():
        import_module(name)
    gc.freeze()
    for line in sys.stdin:
        arguments, variables, cwd, outputs = json.loads(line)
        if not (child := os.fork()):
            _become(arguments, variables | added, cwd, outputs)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become(arguments, variables, cwd, outputs):
    status = 1
    try:
        for number, path in enumerate([os.devnull, *outputs]):
            os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(variables)
        gc.enable()
        status = import_module("dmap.cli").main(arguments)
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(bool(leaving.code))
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve()
