"""The Backups screen, the daily backup, and what admins are told."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from dmap.accounts.models import AuditEntry, Message
from dmap.backups import planning
from dmap.backups.models import Plan
from dmap.jobs import schedules
from dmap.jobs.models import Run


def plan(client, folder, **changes):
    return client.post("/backups/", {"is_on": "on", "at": "03:00", "folder": str(folder), "keep": 2} | changes)


def test_daily_backups_keep_the_newest_and_touch_nothing_else(db, client_as, dmap, work, tmp_path):
    admin = client_as("admin")
    assert plan(admin, tmp_path).status_code == 302
    dmap("backup", tmp_path)
    by_hand = set(tmp_path.iterdir())
    admin.post("/backups/now/")
    admin.post("/backups/now/")  # a second click starts no second one
    work()
    for days in (1, 2):
        schedules.start_due(timezone.now() + timedelta(days))
        work()
    runs = list(planning.runs())
    assert [run.status for run in runs] == ["done"] * 4
    assert {str(path) for path in set(tmp_path.iterdir()) - by_hand} == {run.outputs["file"] for run in runs[:2]}
    assert by_hand < set(tmp_path.iterdir())
    assert runs[0].outputs["file"] in admin.get("/backups/").text
    assert admin.get(f"/runs/{runs[0].id}/download/").status_code == 404
    assert AuditEntry.objects.filter(action="start backup").count() == 4

    plan(admin, tmp_path, is_on="")
    assert planning.next_due() is None


def test_a_folder_that_the_site_serves_or_uses_is_refused(db, client_as, tmp_path):
    admin = client_as("admin")
    (tmp_path / "link").symlink_to(settings.STATICFILES_DIRS[0])
    used = [*settings.STATICFILES_DIRS, tmp_path / "link", f"{settings.MEDIA_ROOT}/runs/1", settings.INCOMING]
    for folder in [*used, "relative", "/a\nb", "/a\0b"]:
        assert "errorlist" in plan(admin, folder).text, folder
    assert not Plan.current().is_on


def test_admins_are_told_once_of_a_failure(db, client_as, work, tmp_path):
    admin, _ = client_as("admin"), client_as("analyst")
    plan(admin, tmp_path / "unmounted")
    admin.post("/backups/now/")
    work()
    for _ in range(2):
        planning.warn_admins(timezone.now())
    assert list(Message.objects.values_list("user", "title")) == [(admin.user.id, "A backup failed")]
    assert "There is no folder" in admin.get("/backups/").text


@pytest.mark.parametrize(("status", "told"), [("queued", [0, 1, 1, 2]), ("done", [0, 0, 0, 1])])
def test_admins_are_told_daily_while_a_backup_is_overdue(db, client_as, tmp_path, status, told):
    """Six hours after its turn. One that finished makes the next day's turn the one that counts."""
    plan(client_as("admin"), tmp_path)
    due = planning.next_due()
    Run.objects.create(kind="backup", status=status, finished=due + timedelta(minutes=1) if status == "done" else None)
    counts = []
    for hours in (5, 7, 20, 32):
        planning.warn_admins(due + timedelta(hours=hours))
        counts.append(Message.objects.filter(title__contains="overdue").count())
    assert counts == told
