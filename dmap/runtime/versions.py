"""Which DMAP and PostgreSQL a data folder needs. It is told from plain files, since starting a server changes some."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from dmap import __version__
from dmap.errors import Refusal
from dmap.runtime.programs import POSTGRES_MAJOR

STAMP_FILE = "dmap-version"
PACKAGE = Path(__file__).parents[1]


def stamp() -> str:
    """This version and its migrations, for STAMP_FILE."""
    return json.dumps({"version": __version__, "migrations": _migrations()}, indent=1) + "\n"


def is_newer(version: str) -> bool:
    return _release(version) > _release(__version__)


def check(folder: Path) -> None:
    """Refuse a folder that this version cannot use, and write nothing."""
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):  # without a stamp, the database is asked later
        found = json.loads((folder / STAMP_FILE).read_text())
        unknown = sorted(set(found["migrations"]) - set(_migrations()))
        if is_newer(found["version"]) or unknown:
            sign = f"version {found['version']}" + (f", with the migration {unknown[0]}" if unknown else "")
            raise Refusal(
                f"The data folder {folder} was last used by a newer DMAP ({sign}) than this one ({__version__}), "
                "and was left untouched. Use that version, or restore an older backup into a new folder."
            )
    with suppress(FileNotFoundError, NotADirectoryError):
        major = (folder / "postgres" / "PG_VERSION").read_text().strip()
        if major != POSTGRES_MAJOR and not os.environ.get("DATABASE_URL"):
            raise Refusal(
                f"The data folder {folder} holds a PostgreSQL {major} database, and this DMAP runs PostgreSQL "
                f"{POSTGRES_MAJOR}. It was left untouched. Run `dmap backup FILE` with the DMAP that made it, "
                "then set DMAP_DATA to a new folder and run `dmap restore FILE` with this one."
            )


def _migrations() -> list[str]:
    return sorted(f"{path.parts[-3]}.{path.stem}" for path in PACKAGE.glob("*/migrations/[!_]*.py"))


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
