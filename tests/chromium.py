"""A Chromium for playwright to drive: the system's, or else one fetched without root into DMAP's cache folder.

Its headless shell takes half the processor time of the whole browser. `python -m tests.chromium` fetches that.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from dmap.runtime import locks
from dmap.runtime.programs import cache_folder

SHELL = "chromium-headless-shell"
ON_PATH = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


@cache
def executable():
    """The path to give playwright as `executable_path`. Without one the test skips; in CI it fails."""
    if named := os.environ.get("DMAP_CHROMIUM"):
        return named
    found = next(filter(_works, map(shutil.which, (SHELL, _launcher(), *ON_PATH, ON_MACOS))), None) or fetched()
    if not found:
        import pytest  # fetching alone runs before this is installed

        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is missing and could not be fetched. Install it, or set DMAP_CHROMIUM to its path.")
    return str(found)


def _launcher():
    return cache_folder() / SHELL / "launch"


def fetched():
    launcher = _launcher()
    folder = launcher.parent
    folder.mkdir(parents=True, exist_ok=True)
    with locks.exclusive(folder / "install.lock"):
        if _works(launcher):
            return launcher
        for fetch in (_from_apt, _from_playwright):
            script = fetch(folder)
            if script:
                launcher.write_text(f"#!/bin/sh\n{script}\n")
                launcher.chmod(0o755)
                if _works(launcher):
                    return launcher
    return None


def _works(path):
    """Ubuntu's chromium-browser, for one, may be only a script that says to install a snap."""
    return bool(path) and os.access(path, os.X_OK) and _succeeds(path, "--version")


def _succeeds(*command, **options):
    return subprocess.run(command, capture_output=True, **options).returncode == 0


def _from_apt(folder):
    """Debian's package and whichever libraries the system lacks, unpacked and not installed."""
    if not shutil.which("apt-get"):
        return None
    root = folder / "debian"
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("lists", "archives"):
            Path(scratch, name, "partial").mkdir(parents=True)
        apt = ["apt-get", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}", "-oDebug::NoLocking=1"]
        _succeeds(*apt, "update")  # one unreachable source fails it, and need not matter
        wanted = (SHELL, "chromium-common", "fonts-dejavu-core")
        if not _succeeds(
            *apt, "install", "--download-only", "--reinstall", "--yes", "--no-install-recommends", *wanted
        ):
            return None
        for package in Path(scratch, "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    fonts = root / "fonts.conf"
    fonts.write_text(f"<fontconfig><dir>{root}/usr/share/fonts</dir><cachedir>{root}/cache</cachedir></fontconfig>")
    libraries = ":".join(sorted({str(path.parent) for path in root.rglob("*.so*")}))
    environ = [f"LD_LIBRARY_PATH={libraries}", f"FONTCONFIG_FILE={fonts}"]
    return f'exec env {shlex.join([*environ, str(root / "usr/lib/chromium" / SHELL)])} "$@"'


def _from_playwright(folder):
    browsers = folder / "playwright"
    environ = os.environ | {"PLAYWRIGHT_BROWSERS_PATH": str(browsers)}
    _succeeds(sys.executable, "-m", "playwright", "install", "--only-shell", "chromium", env=environ)
    program = next((path for path in browsers.rglob("*headless?shell") if path.is_file()), None)
    return program and f'exec {shlex.quote(str(program))} "$@"'


if __name__ == "__main__" and not (os.environ.get("DMAP_CHROMIUM") or shutil.which(SHELL)):
    fetched()
