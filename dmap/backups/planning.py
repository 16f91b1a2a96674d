"""The daily backup: its schedule, and telling admins when it fails or does not happen."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from dmap.accounts import audit, inbox
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, Role, User
from dmap.agency.models import Agency
from dmap.backups import jobs
from dmap.backups.models import Plan
from dmap.jobs import runner, schedules
from dmap.jobs.models import Run, Schedule

GRACE = timedelta(hours=6)
REMINDER = timedelta(days=1)


def runs() -> QuerySet[Run]:
    return Run.objects.filter(kind=jobs.KIND)


@transaction.atomic
def save(plan: Plan, actor: Actor) -> None:
    """The schedule belongs to no account, so backups go on when the admin who set it has left."""
    before = Plan.objects.select_for_update().get(id=plan.id)
    if (plan.is_on, plan.at) != (before.is_on, before.at):
        plan.since = timezone.now()
        Schedule.objects.filter(kind=jobs.KIND).delete()
        if plan.is_on:
            Schedule.objects.create(kind=jobs.KIND, title="Daily backup", every=Schedule.Every.DAY, at=plan.at)
    plan.save()
    subject = f"daily at {plan.at:%H:%M}" if plan.is_on else "off"
    audit.log(actor, "schedule backup", f"{subject}, keep {plan.keep}", text=plan.folder)


@transaction.atomic
def start(actor: Actor) -> None:
    """Start a backup, unless one is under way."""
    Plan.objects.select_for_update().get(id=Plan.current().id)
    if not runs().filter(status__in=runner.OPEN).exists():
        runner.submit(jobs.KIND, jobs.TITLE, _uncleared(actor), {})


def run_here(path: str) -> Run:
    return runner.run_here(jobs.KIND, jobs.TITLE, _uncleared(Actor.system()), {"path": path})


def _uncleared(actor: Actor) -> Actor:
    """The run shows no record and offers no download, so every admin may open it."""
    return Actor(actor.name, actor.origin, Clearance(), actor.user)


def next_due() -> datetime | None:
    schedule = Schedule.objects.filter(kind=jobs.KIND).first()
    return schedules.next_due(schedule, Agency.current()) if schedule else None


def missed(plan: Plan, now: datetime) -> datetime | None:
    """The turn since which there has been no backup, if it is long past."""
    if not plan.is_on:
        return None
    good = runs().filter(status=Run.Status.DONE).first()
    since = max(plan.since, good.finished) if good and good.finished else plan.since
    due = schedules.next_due(Schedule(every=Schedule.Every.DAY, at=plan.at, since=since), Agency.current())
    is_catching_up = runs().filter(status__in=runner.OPEN, created__gt=now - GRACE).exists
    return due if now > due + GRACE and not is_catching_up() else None


@transaction.atomic
def warn_admins(now: datetime) -> None:
    """Of each failure once, and of an overdue backup once a day."""
    plan = Plan.objects.select_for_update().get(id=Plan.current().id)
    last = runs().exclude(status__in=runner.OPEN).first()
    if (
        last
        and last.status == Run.Status.FAILED
        and last.finished
        and not (plan.warned and plan.warned >= last.finished)
    ):
        title, now = "A backup failed", max(now, last.finished)
    elif not (plan.warned and now < plan.warned + REMINDER) and missed(plan, now):
        title = "The daily backup is overdue"
    else:
        return
    for admin in User.objects.filter(role=Role.ADMIN, is_active=True):
        inbox.send(admin, title, reverse("backups:backups"), Clearance())
    plan.warned = now
    plan.save(update_fields=["warned"])
