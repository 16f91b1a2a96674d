"""Starting runs when they come due. Turns that were missed while DMAP was stopped are made up by a single run."""

import calendar
from datetime import UTC, date, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from django.db import connection, transaction
from django.urls import reverse

from dmap.accounts import audit, inbox
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, Role, State, User
from dmap.agency.models import Agency
from dmap.jobs import kinds, runner
from dmap.jobs.models import Schedule

DAILY_LOCK = int.from_bytes(b"dmap-day")


def next_due(schedule: Schedule, agency: Agency) -> datetime:
    """A time that the clocks skip comes an hour later, and one that they repeat comes once."""
    zone = ZoneInfo(agency.timezone or "UTC")
    days = (schedule.since.astimezone(zone).date() + timedelta(ahead) for ahead in count())
    turns = (datetime.combine(day, schedule.at, zone).astimezone(UTC) for day in days if _falls_on(schedule, day))
    return next(turn for turn in turns if turn > schedule.since)


def _falls_on(schedule: Schedule, day: date) -> bool:
    if schedule.every == Schedule.Every.WEEK:
        return (day.isoweekday() - schedule.day) % 7 == 0
    last = calendar.monthrange(day.year, day.month)[1]
    return schedule.every == Schedule.Every.DAY or day.day == min(max(schedule.day, 1), last)


@transaction.atomic
def set_daily() -> None:
    """Give a schedule to each kind of run that is declared as daily."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [DAILY_LOCK])  # two schedulers take turns
    for name, kind in kinds.every_kind().items():
        if kind.daily and not Schedule.objects.filter(kind=name, user=None).exists():
            cleared = {"sees_restricted": True, "sees_persons": True}
            Schedule.objects.create(kind=name, title=name.capitalize(), every="day", at=kind.daily, **cleared)


@transaction.atomic
def start_due(now: datetime) -> None:
    """One whose last run is still open waits for it. So does one whose owner is locked, which anyone can cause."""
    agency = Agency.current()
    for schedule in Schedule.objects.select_for_update(skip_locked=True):
        if next_due(schedule, agency) > now or (schedule.run and not schedule.run.is_over):
            continue
        name = schedule.user.username if schedule.user else Actor.system().name
        actor = Actor(name, "schedule", schedule.clearance, schedule.user)
        fault, waits = _fault(schedule), schedule.user is not None and schedule.user.state == State.LOCKED
        if waits and fault == schedule.fault:
            continue
        schedule.since, schedule.fault = schedule.since if waits else now, fault
        if fault:
            audit.log(actor, f"start {schedule.kind}", f"schedule {schedule.id}", outcome="denied")
            _tell_admins(schedule)
        else:
            schedule.run = runner.submit(schedule.kind, schedule.title, actor, schedule.parameters)
        schedule.save()


def _fault(schedule: Schedule) -> str:
    """A schedule acts for whoever set it, so it may do no more than they still may."""
    user, kind = schedule.user, kinds.every_kind().get(schedule.kind)
    if kind is None:
        return "This version of DMAP has no such run."
    if user and not user.may_act:
        return f"The account of {user.username}, who set it, is {user.state}."
    if user and not (user.holds(kind.role) and user.clearance.covers(schedule.clearance)):
        return f"{user.username}, who set it, no longer has the role or the clearance for it."
    return ""


def _tell_admins(schedule: Schedule) -> None:
    """Its owner may have left, and then nobody would know why it has stopped."""
    if schedule.user:
        title = f"A schedule did not start ({schedule.title}). {schedule.fault}"
        for admin in User.objects.filter(role=Role.ADMIN, is_active=True):
            inbox.send(admin, title.removesuffix("."), reverse("staff:account", args=[schedule.user.id]), Clearance())
