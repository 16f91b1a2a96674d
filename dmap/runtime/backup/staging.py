"""A backup's files and secrets, unpacked beside the present ones until the restored database has been committed.

That commit decides, and carries the staged token. Whoever next finds something staged puts it in place if the database
has its token, and discards it otherwise. Each step of either can be repeated, so a restore may be killed at any point.
"""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dmap.runtime.backup.archive import Reader
from dmap.runtime.folder import flush, keep_secret, subfolder


class Staging:
    def __init__(self, data: Path, files: Path) -> None:
        self._data = data
        self._files = files
        self._place = files / ".restore"  # inside, since the files may be a volume of their own
        self._token = self._place / "token"

    def exists(self) -> bool:
        return self._place.exists()

    def token(self) -> str | None:
        return self._token.read_text() if self._token.exists() else None

    def displaces_files(self) -> bool:
        return any(path.is_file() or any(file.is_file() for file in path.rglob("*")) for path in self._present())

    def unpack(self, backup: Reader) -> str:
        """Return the token that the database is to carry. It begins with the backup's checksum."""
        manifest, token = backup.manifest, backup.sha256 + secrets.token_hex(16)
        self._files.mkdir(mode=0o700, exist_ok=True)
        self._place.mkdir(mode=0o700)
        folders = [subfolder(self._place, name) for name in ("files", "secrets", "leaving")]
        folders += [subfolder(folders[0], name) for name in sorted(manifest.folders)]
        for name, written_ns in manifest.files.items():
            _write(folders[0] / name, backup.chunks(f"files/{name}"))
            os.utime(folders[0] / name, ns=(written_ns, written_ns))
        for name in manifest.secrets:
            _write(folders[1] / name, backup.chunks(f"secrets/{name}"))
        _write(self._token, [token.encode()])
        flush(*folders, self._place, self._files)
        return token

    def put_in_place(self) -> None:
        if (leaving := self._place / "leaving").exists():
            for path in self._present():
                path.rename(leaving / path.name)
            flush(leaving, self._files)
            leaving.rename(self._place / "left")
            flush(self._place)
        for path in list((self._place / "files").iterdir()):
            path.rename(self._files / path.name)
        for path in (self._place / "secrets").iterdir():
            keep_secret(self._data, path.name, path.read_text())
        flush(self._files)
        self.discard()

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            self._token.unlink()
            flush(self._place)
        shutil.rmtree(self._place, ignore_errors=True)

    def _present(self) -> list[Path]:
        return [path for path in self._files.glob("*") if path.name not in (self._place.name, "lost+found")]


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with os.fdopen(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
