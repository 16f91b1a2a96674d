#!/usr/bin/env python3
"""The `dmap` command for a checkout. It first brings .venv in line with the lock files, using only Python itself."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"


def main() -> None:
    if sys.version_info < (3, 11) or os.name != "posix":
        sys.exit(f"DMAP needs Python 3.11 or later on Linux, macOS or WSL. This is Python {sys.version.split()[0]}.")
    # Packages are compiled as they are first used, not all at installation, so what is compiled has to be kept.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    from dmap import cli
    from dmap.runtime import environment

    arguments = sys.argv[1:]
    if not cli.needs_packages(arguments):
        sys.exit(cli.main(arguments))
    locks = [ROOT / "requirements.lock"]
    if arguments[0] in cli.FOR_DEVELOPERS:
        locks.append(ROOT / "requirements-dev.lock")
    status = cli.exit_status(lambda: environment.update(VENV, locks))
    if status or Path(sys.prefix).resolve() == VENV.resolve():
        sys.exit(status or cli.main(arguments))
    # -P and PYTHONPATH, so that the package is the checkout's wherever the command is typed.
    os.execve(PYTHON, [str(PYTHON), "-P", "-m", "dmap", *arguments], {**os.environ, "PYTHONPATH": str(ROOT)})


if __name__ == "__main__":
    main()
