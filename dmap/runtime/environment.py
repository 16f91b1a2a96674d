"""A checkout's virtual environment. This runs before any package is installed, so it uses the standard library only."""

import hashlib
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from dmap.errors import Refusal
from dmap.runtime import locks


def update(venv: Path, lock_files: list[Path]) -> None:
    """Create the environment if need be, and install what has changed in the lock files. Nothing is removed."""
    if not _outdated(venv, lock_files):
        return
    try:
        venv.mkdir(exist_ok=True)
        with locks.exclusive(venv / "install.lock"):
            if not (venv / "bin" / "python").exists():
                _create(venv)
            if outdated := _outdated(venv, lock_files):
                _install(venv, outdated)
    except OSError as error:
        raise Refusal(f"Cannot build {venv} ({error.strerror}). Work in a copy that you can write to.") from error


def _outdated(venv: Path, lock_files: list[Path]) -> list[Path]:
    if not (venv / "bin" / "python").exists():
        return lock_files
    return [file for file in lock_files if not _stamp(venv, file).exists()]


def _stamp(venv: Path, lock_file: Path) -> Path:
    digest = hashlib.sha256(lock_file.read_bytes() + (venv / "pyvenv.cfg").read_bytes()).hexdigest()
    return venv / f"{lock_file.name}.{digest[:16]}"


def _create(venv: Path) -> None:
    from venv import EnvBuilder

    for link in (venv / "bin").glob("python*"):
        link.unlink()  # they lead to a Python that has since been removed
    EnvBuilder(symlinks=True).create(venv)


def _install(venv: Path, lock_files: list[Path]) -> None:
    print(f"Installing Python packages in {venv} (once)...", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        command = [f"{venv}/bin/python", str(_find_pip(Path(scratch))), "install", "--disable-pip-version-check"]
        options = ["--require-hashes", "--no-deps", "--no-compile", "--no-user", "--only-binary=:all:"]
        for file in lock_files:
            for stamp in venv.glob(f"{file.name}.*"):
                stamp.unlink()
            done = subprocess.run([*command, *options, "-r", file], capture_output=True, text=True)
            if done.returncode:
                said = [line for line in done.stderr.splitlines() if line.startswith("ERROR")] or [done.stderr]
                raise Refusal(
                    f"Could not install {file.name}: {' '.join(said[-1].split())}. "
                    "Check the network and the free space, or name a mirror in PIP_INDEX_URL."
                )
            _stamp(venv, file).touch()


def _find_pip(scratch: Path) -> Path:
    """A pip that the environment's Python can run in place. It is pip because an agency's mirror is set up for that."""
    if (spec := importlib.util.find_spec("pip")) and spec.origin:
        runner = Path(spec.origin).with_name("__pip-runner__.py")
        if runner.exists():
            return runner
    wheels = [*Path(shutil.__file__).with_name("ensurepip").glob("_bundled/pip-*.whl")]
    wheels += Path("/usr/share").glob("python*-wheels/pip-*.whl")
    if wheel := next(iter(wheels), None) or _wheel_from_apt(scratch):
        return wheel / "pip"
    raise Refusal("This Python has no pip. Install it (on Debian and Ubuntu: apt install python3-venv) and try again.")


def _wheel_from_apt(scratch: Path) -> Path | None:
    """Debian and Ubuntu leave pip out of Python, but anyone may download and unpack their package of it."""
    if not shutil.which("apt-get"):
        return None
    subprocess.run(["apt-get", "download", "python3-pip-whl"], cwd=scratch, capture_output=True)
    for package in scratch.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, scratch / "unpacked"], capture_output=True)
    return next(scratch.rglob("pip-*.whl"), None)
