import stat
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat

from dmap.accounts.models import Role
from dmap.backups import source
from dmap.backups.models import Plan
from dmap.jobs.kinds import Work, job
from dmap.jobs.models import Run
from dmap.runtime.backup import destination

KIND = "backup"
TITLE = "Backup"


@job(KIND, role=Role.ADMIN, queue="studies")
def back_up(work: Work) -> dict[str, Any]:
    """Takes a command's `path`. Without one it follows the plan: its folder, and how many to keep."""
    named, plan = work.run.parameters.get("path"), Plan.current()
    path = Path(named) if named else _folder(plan) / file_name(work.run)
    if named and path.is_dir():
        path /= file_name(work.run)
    source.write(path, work.progress, work.run.id)
    status = path.stat()
    if stat.S_IMODE(status.st_mode) & 0o077:
        work.warn(f"{path.parent} does not keep file permissions, so other accounts may be able to read the backup.")
    if not named:
        _remove_older(path, plan.keep, work)
    size = filesizeformat(status.st_size).replace("\xa0", " ")
    return {"file": str(path), "bytes": status.st_size, "summary": f"Backed up to {path} ({size})."}


def file_name(run: Run) -> str:
    return f"dmap-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{run.id}.dmap"


def _folder(plan: Plan) -> Path:
    return Path(plan.folder) if plan.folder else source.make_usual_folder()


def _remove_older(newest: Path, keep: int, work: Work) -> None:
    """Only what this installation's plan wrote there, so that a folder can be shared."""
    planned = Run.objects.filter(kind=KIND, status=Run.Status.DONE, by_command=False, outputs__has_key="file")
    written = (Path(name) for name in planned.order_by("-id").values_list("outputs__file", flat=True))
    try:
        for old in [path for path in written if path.parent == newest.parent and destination.is_backup(path)][
            keep - 1 :
        ]:
            old.unlink()
    except OSError as error:
        work.warn(f"The older backup {error.filename} could not be removed ({error.strerror}).")
