"""The backups that a seal cannot reach, so that an admin knows which to destroy."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings

from dmap.accounts.models import AuditText
from dmap.jobs.models import Run
from dmap.runtime.backup import archive, destination

UNDER_WAY = "The one that is being written now"


def before(moment: datetime) -> list[tuple[datetime, str]]:
    """When each was taken, and where it is. One that was begun before that moment counts, whenever it ends."""
    runs = Run.objects.filter(kind="backup")
    written = runs.filter(outputs__has_key="file").values_list("outputs__file", flat=True)
    restored = AuditText.objects.filter(entry__action="restore").values_list("text", flat=True)
    paths = {Path(name) for name in (*written, *restored)}
    with suppress(OSError):  # those from before an upgrade or a restore have no run
        paths.update(destination.usual_folder(settings.DATA).glob("*.dmap"))
    found = [(archive.taken(path), str(path)) for path in paths]
    found += [(run.started, UNDER_WAY) for run in runs.filter(status=Run.Status.RUNNING)]
    return sorted((taken, where) for taken, where in found if taken and taken < moment)
