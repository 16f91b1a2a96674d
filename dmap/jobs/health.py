"""Whether each thing that the site depends on is working."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import Error, connection
from django.db.models import Count, Max, Min
from django.template.defaultfilters import filesizeformat, pluralize
from django.utils import timezone
from django.utils.timesince import timesince
from redis import RedisError

from dmap import __version__
from dmap.jobs import kinds, pulse, runner
from dmap.jobs.models import Run, Schedule
from dmap.runtime import faults, parts

LOW_BYTES = 1 << 30
LONG_WAIT = timedelta(hours=1)
OLD_BACKUP = timedelta(hours=30)  # a day, and time to make the next
VITAL = ("database", "redis")  # without these no page can be served
WORK = {
    "imports": ("Imports worker", "Imports and corrections wait"),
    "studies": ("Studies worker", "Studies wait"),
    "quick": ("Quick worker", "Reports and exports wait"),
    "scheduler": ("Scheduler", "Scheduled and interrupted runs wait"),
}


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    is_well: bool
    says: str


@dataclass
class Queue:
    name: str
    running: int = 0
    waiting: int = 0
    longest_wait: timedelta = timedelta()


def checks() -> list[Check]:
    try:
        pulses, redis = pulse.living(), Check("redis", "Redis", True, "Answers.")
    except RedisError:
        pulses, redis = [], Check("redis", "Redis", False, faults.NO_REDIS)
    try:
        database, backlog = _database(), [_backlog(queues())]
    except Error:
        database, backlog = Check("database", "Database", False, faults.NO_DATABASE), []
    return [database, redis, *(_part(name, pulses) for name in WORK), _disk(pulses), *backlog]


def backups() -> Check:
    """For admins only. A monitor is not told, since an agency may back up by other means."""
    made = Run.objects.filter(kind="backup", status=Run.Status.DONE).aggregate(last=Max("finished"))["last"]
    is_scheduled = Schedule.objects.filter(kind="backup").exists()
    last = f"The last was made {timesince(made)} ago." if made else "No backup has ever been made."
    plan = "One is scheduled every day." if is_scheduled else "No backup is scheduled."
    return Check(
        "backups", "Backups", bool(is_scheduled and made and timezone.now() - made < OLD_BACKUP), f"{last} {plan}"
    )


def status(found: list[Check]) -> str:
    failing = {check.name for check in found if not check.is_well}
    return "down" if failing.intersection(VITAL) else "degraded" if failing else "ok"


def queues() -> list[Queue]:
    found = {name: Queue(name) for name in parts.QUEUES}
    groups = Run.objects.filter(status__in=runner.OPEN, by_command=False, kind__in=kinds.every_kind()).order_by()
    for kind, state, count, oldest in groups.values_list("kind", "status").annotate(Count("id"), Min("created")):
        queue = found[kinds.kind(kind).queue]
        if state == Run.Status.RUNNING:
            queue.running += count
        else:
            queue.waiting += count
            queue.longest_wait = max(queue.longest_wait, timezone.now() - oldest)
    return list(found.values())


def _database() -> Check:
    with connection.cursor() as cursor:
        cursor.execute("SELECT sum(numbackends), current_setting('max_connections') FROM pg_stat_database")
        used, most = cursor.fetchone()
    return Check("database", "Database", True, f"Answers. {used} of its {most} connections are in use.")


def _part(name: str, pulses: list[pulse.Pulse]) -> Check:
    title, effect = WORK[name]
    own = [one for one in pulses if one.part == name]
    if not own:
        return Check(name, title, False, f"None has reported in for {parts.SILENT_S} s. {effect} until one starts.")
    if other := next((one for one in own if one.version != __version__), None):
        return Check(name, title, False, f"{other.host} runs DMAP {other.version}, and this site {__version__}.")
    places = sum(one.processes for one in own)
    room = "" if name == "scheduler" else f", for {places} run{pluralize(places)} at a time"
    return Check(name, title, True, f"Running on {', '.join(one.host for one in own)}{room}.")


def _disk(pulses: list[pulse.Pulse]) -> Check:
    places = [
        (faults.free_bytes(settings.DATA), "the data folder"),
        (faults.free_bytes(settings.MEDIA_ROOT), "uploads and results"),
        *((one.free_bytes, f"the data folder of {one.part} on {one.host}") for one in pulses),
    ]
    free, place = min(places, key=lambda one: one[0] >> 28)  # folders on one disk differ by moments, so name the first
    advice = "" if free >= LOW_BYTES else f" Free some: runs stop at {filesizeformat(faults.RESERVE_BYTES)}."
    return Check("disk", "Disk space", not advice, f"{filesizeformat(free)} free for {place}.{advice}")


def _backlog(found: list[Queue]) -> Check:
    waiting, longest = sum(queue.waiting for queue in found), max(queue.longest_wait for queue in found)
    wait = timesince(timezone.now() - longest) if longest >= timedelta(minutes=1) else "under a minute"
    says = f"{waiting:,} waiting, the oldest for {wait}." if waiting else "None."
    return Check("waiting", "Waiting runs", longest < LONG_WAIT, says)
