"""Files in the watched folders that mention something sealed."""

import time
from contextlib import suppress
from pathlib import Path

from dmap.errors import Refusal
from dmap.imports import watching
from dmap.imports.withholding import rules, searching
from dmap.imports.withholding.marks import Marks
from dmap.jobs.kinds import Work
from dmap.records.models import Source


def find(marks: Marks) -> dict[Path, Source]:
    found = {}
    for source in Source.objects.filter(kind__in=rules.KINDS):
        for path in filter(watching.is_plain, watching.folder_of(source).rglob("*")):
            with suppress(FileNotFoundError):
                if marks.mentions(path.name) or searching.may_mention(marks, path):
                    found[path] = source
    return found


def clear(marks: Marks, work: Work) -> int:
    """One that would have been imported is taken now, to be cleaned as an upload. The others are deleted."""
    found, began = find(marks), time.monotonic()
    for path, source in found.items():
        with suppress(FileNotFoundError):  # its turn came meanwhile
            while not watching.is_still(path):
                if time.monotonic() - began > 4 * watching.STILL_S:
                    raise Refusal(
                        "A file is still being written to a watched folder. Finish the seal when it is whole."
                    )
                work.progress(0, "Waiting for a file in a watched folder")
                time.sleep(1)
            if watching.is_draft(path) or path.parent != watching.folder_of(source):
                path.unlink()
            else:
                watching.take(source, path)
    return len(found)
