"""The data folder, which holds everything that one installation stores."""

import os
import secrets
import stat
import tempfile
from pathlib import Path

import platformdirs

from dmap.errors import Refusal
from dmap.runtime import versions

FORMAT = 1
FORMAT_FILE = "dmap-format"
# Names that DMAP writes to or clears. A folder that already uses one for something else cannot be adopted.
RESERVED_NAMES = ("cache", "files", "logs", "postgres", "run", "secrets")


def data_folder(demo: bool = False) -> Path:
    """DMAP_DATA, or else the agency's or the demo's folder in the user's data directory, made ready for use."""
    named = os.environ.get("DMAP_DATA")
    return prepare(Path(named) if named else platformdirs.user_data_path("dmap") / ("demo" if demo else "agency"))


def prepare(folder: Path) -> Path:
    """Create or check a data folder, close it to other accounts and return its absolute path."""
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid != os.geteuid():
            raise Refusal(
                f"The data folder {folder} belongs to another account. "
                "Run DMAP as that account, or set DMAP_DATA to a folder of your own."
            )
        # Listed before the format file is looked for, since a command running alongside writes that file first.
        taken = [name for name in RESERVED_NAMES if os.path.lexists(folder / name)]
        if not (folder / FORMAT_FILE).exists():
            _check_harmless(folder, taken)
            _write_once(folder / FORMAT_FILE, f"{FORMAT}\n")
        found = (folder / FORMAT_FILE).read_text().strip()
        if found != str(FORMAT):
            raise Refusal(
                f"The data folder {folder} has format {found!r}, and this version of DMAP reads format {FORMAT}. "
                "It was left untouched. Use the version that wrote it, or a later one."
            )
        versions.check(folder)
        if stat.S_IMODE(status.st_mode) != 0o700:
            folder.chmod(0o700)
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise Refusal(f"Cannot use {folder} as the data folder ({reason}). Set DMAP_DATA to another.") from error
    return folder


def subfolder(folder: Path, name: str) -> Path:
    path = folder / name
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def secret_key(folder: Path) -> str:
    """Django's SECRET_KEY."""
    return os.environ.get("DMAP_SECRET_KEY") or secret(folder, "secret-key")


def secret(folder: Path, name: str) -> str:
    """A random value, made on first use and kept in the data folder."""
    path = subfolder(folder, "secrets") / name
    if not path.exists():
        _write_once(path, secrets.token_urlsafe(48))
    return path.read_text().strip()


def keep_secret(folder: Path, name: str, value: str) -> None:
    write_whole(subfolder(folder, "secrets") / name, value)


def write_whole(path: Path, text: str) -> None:
    """Readers see the old text or the new, even after a crash."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".new-", delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    flush(path.parent)


def flush(*paths: Path) -> None:
    """Make these files, or the names in these folders, reach the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _check_harmless(folder: Path, taken: list[str]) -> None:
    if folder.stat().st_mode & stat.S_ISVTX or folder in (Path("/"), Path(os.environ.get("HOME", "/"))):
        problem = "has other uses, and DMAP would close it to every other account"
    elif taken:
        problem = f'is not DMAP\'s and already holds "{taken[0]}", which DMAP would write to'
    else:
        return
    raise Refusal(f"The folder {folder} {problem}. Set DMAP_DATA to a new folder, such as {folder / 'dmap-data'}.")


def _write_once(path: Path, text: str) -> None:
    """The file appears whole or not at all, and of two writers the first wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".new-") as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return
