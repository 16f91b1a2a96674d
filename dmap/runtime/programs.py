"""Installs PostgreSQL, PostGIS and Redis from conda-forge into a cache folder that all data folders share.

`python -m dmap.runtime.programs` writes the lock file afresh.
"""

import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from dmap.errors import Refusal
from dmap.runtime import locks

if TYPE_CHECKING:
    from rattler import RepoDataRecord

POSTGRES_MAJOR = "18"
SPECS = (f"postgresql {POSTGRES_MAJOR}.*", "postgis 3.6.*", "redis-server 8.*")
LOCK_FILE = Path(__file__).with_name("programs-linux-64.lock")
OLDEST_LINUX = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}  # as for the Python wheels


def cache_folder() -> Path:
    return Path(os.environ.get("DMAP_CACHE") or platformdirs.user_cache_path("dmap")).expanduser().resolve()


def installed() -> Path:
    """The folder of executables, installed first if need be."""
    cache = cache_folder()
    prefix = cache / f"programs-{platform.machine()}-{hashlib.sha256(LOCK_FILE.read_bytes()).hexdigest()[:12]}"
    complete = prefix / "complete"
    if not complete.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with locks.exclusive(cache / "install.lock"):
                if not complete.exists():
                    _install(prefix, downloads=cache / "downloads")
                    complete.touch()
        except OSError as error:
            raise Refusal(f"Cannot write to {cache} ({error.strerror}). Set DMAP_CACHE to another folder.") from error
    return prefix / "bin"


def _channel() -> str:
    return os.environ.get("DMAP_CONDA_CHANNEL") or "conda-forge"


def _install(prefix: Path, downloads: Path) -> None:
    import asyncio

    import rattler

    print(f"Installing PostGIS and Redis in {prefix.parent} (about 105 MB, once)...", file=sys.stderr, flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
            records = _locked_records()
        else:
            records = asyncio.run(rattler.solve([_channel()], SPECS, virtual_packages=rattler.VirtualPackage.detect()))
        asyncio.run(rattler.install(records, prefix, downloads, execute_link_scripts=False, show_progress=False))
    except Exception as error:  # rattler's errors share no narrower base
        raise Refusal(
            f"Could not install PostGIS and Redis: {' '.join(str(error).split())}. Check the network and the free "
            "space, or name a mirror in DMAP_CONDA_CHANNEL, or your own servers in DATABASE_URL and REDIS_URL."
        ) from error


def _locked_records() -> "list[RepoDataRecord]":
    import rattler

    channel = rattler.Channel(_channel()).base_url
    records = []
    for line in LOCK_FILE.read_text().splitlines():
        if line.startswith("#"):
            continue
        sha256, path = line.split()
        subdir, file_name = path.split("/")
        name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
        )
        records.append(rattler.RepoDataRecord(package, file_name, channel + path, channel))
    return records


def _write_lock_file() -> None:
    import asyncio

    import rattler

    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in OLDEST_LINUX.items()
    ]
    records = asyncio.run(rattler.solve([_channel()], SPECS, platforms=["linux-64", "noarch"], virtual_packages=system))
    records.sort(key=lambda record: record.file_name)
    lines = [f"{(record.sha256 or b'').hex()}  {record.subdir}/{record.file_name}\n" for record in records]
    LOCK_FILE.write_text("# conda-forge packages. Written by: python -m dmap.runtime.programs\n" + "".join(lines))


if __name__ == "__main__":
    _write_lock_file()
