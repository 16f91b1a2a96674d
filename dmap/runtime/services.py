"""Starts a data folder's private servers for the first command that needs them, and stops them after the last."""

import fcntl
import hashlib
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from dmap.errors import Refusal
from dmap.runtime import locks
from dmap.runtime.folder import prepare, secret, subfolder
from dmap.runtime.postgres import OWNER, SITE, Postgres
from dmap.runtime.programs import cache_folder
from dmap.runtime.redis import Redis, redis_urls

__all__ = ["OWN_SECRETS", "Services", "portable_secrets", "redis_urls", "running"]

OWN_SECRETS = (OWNER, SITE, "sockets")


class Services:
    """The database and Redis of one data folder: private ones, unless DATABASE_URL or REDIS_URL names the user's."""

    def __init__(self, folder: Path, durable: bool = True) -> None:
        self.folder = folder
        self._run = subfolder(folder, "run")
        self._sockets = _socket_folder(folder)
        self._servers = (Postgres(folder, self._sockets, durable), Redis(folder, self._sockets))
        self._needed: list[Postgres | Redis] = []
        self._environ = {
            "DMAP_DATA": str(folder),
            "MPLCONFIGDIR": os.environ.get("MPLCONFIGDIR") or str(folder / "cache" / "matplotlib"),
            "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or str(_shared_cache(folder) / "numba"),
        }
        postgres, redis = self._servers
        if url := os.environ.get("DATABASE_URL"):
            owner_url = os.environ.get("DMAP_OWNER_DATABASE_URL") or url
            self._environ |= {"DATABASE_URL": url, "DMAP_OWNER_DATABASE_URL": owner_url}
        else:
            self._needed.append(postgres)
        if url := os.environ.get("REDIS_URL"):
            redis_urls(url)  # refuses a malformed one before anything starts
            self._environ["REDIS_URL"] = url
        else:
            self._needed.append(redis)
        for server in self._needed:
            self._environ |= server.environ()

    def environ(self) -> dict[str, str]:
        """DMAP_DATA, DATABASE_URL (the site's role), DMAP_OWNER_DATABASE_URL (for migrations), REDIS_URL and so on."""
        return dict(self._environ)

    @contextmanager
    def running(self, alone: bool = False) -> Iterator[Self]:
        """`alone` refuses if another command is using the folder, and makes any that comes later wait."""
        with (self._run / "users.lock").open("a") as users:
            if not locks.try_soon(users, fcntl.LOCK_EX if alone else fcntl.LOCK_SH):
                if alone:
                    raise Refusal(f"The data folder {self.folder} is in use. Stop `dmap up` and other commands first.")
                print("Waiting for a restore to finish...", file=sys.stderr, flush=True)
                fcntl.flock(users, fcntl.LOCK_SH)
            try:
                self.ensure()
                yield self
            finally:
                fcntl.flock(users, fcntl.LOCK_UN)  # closing would not do, if a forked child still has the file open
                if self.folder.exists():
                    self._stop_if_unused()

    def ensure(self) -> list[str]:
        """Start whichever private servers are not running, and name them."""
        with locks.exclusive(self._run / "control.lock"):
            _make_private(self._sockets)
            return [server.name for server in self._needed if server.ensure()]

    def _stop_if_unused(self) -> None:
        with locks.exclusive(self._run / "control.lock"):
            if locks.is_held(self._run / "users.lock"):
                return
            for server in self._servers:
                server.stop()
            shutil.rmtree(self._sockets, ignore_errors=True)


def running(folder: Path, durable: bool = True) -> AbstractContextManager[Services]:
    """Use the folder's services. `durable=False` turns fsync off, for tests, if this call starts the database."""
    return Services(prepare(folder), durable).running()


def portable_secrets(folder: Path) -> dict[str, str]:
    """The secrets that belong with the data, and not with this folder's own servers."""
    names = sorted(path.name for path in subfolder(folder, "secrets").glob("[!.]*"))
    return {name: secret(folder, name) for name in names if name not in OWN_SECRETS}


def _shared_cache(folder: Path) -> Path:
    """Compiled code holds no data, so data folders share it where they can."""
    return cache_folder() if os.access(cache_folder(), os.W_OK) else folder / "cache"


def _socket_folder(folder: Path) -> Path:
    """In the data folder if the path suits a socket (about 100 bytes) and a URL; otherwise in /tmp.

    Every command must reach the same answer, so TMPDIR is not consulted. The secret keeps others from guessing it.
    """
    inside = folder / "run" / "sockets"
    if re.fullmatch(r"[\w./-]{1,80}", str(inside), re.ASCII):
        return inside
    digest = hashlib.sha256(bytes(folder) + secret(folder, "sockets").encode()).hexdigest()
    return Path("/tmp") / f"dmap-{digest[:24]}"


def _make_private(sockets: Path) -> None:
    sockets.mkdir(mode=0o700, exist_ok=True)
    status = sockets.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
        raise Refusal(f"{sockets} should be a folder of this account's, for DMAP's sockets. Remove it and try again.")
    sockets.chmod(0o700)
