import secrets

from django.db import models
from django.utils import timezone

from dmap import __version__
from dmap.accounts.audit import Actor
from dmap.accounts.models import Cleared, User


def new_seed() -> int:
    return secrets.randbits(31)


def this_version() -> str:
    return __version__


class Run(Cleared):
    """One piece of long work, with all that is needed to repeat it. It opens only for those with its clearance."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"
        WITHDRAWN = "withdrawn"  # its files were erased, by sealing or retention

    kind = models.TextField()
    title = models.TextField()
    user = models.ForeignKey(User, models.SET_NULL, null=True)
    who = models.TextField()
    origin = models.TextField()
    parameters = models.JSONField(default=dict)
    seed = models.IntegerField(default=new_seed)
    version = models.TextField(default=this_version)
    revisions = models.TextField(blank=True)
    by_command = models.BooleanField(default=False)

    status = models.TextField(choices=Status, default=Status.QUEUED, db_index=True)
    attempts = models.SmallIntegerField(default=0)
    cancel_asked = models.BooleanField(default=False)
    progress = models.FloatField(default=0)
    stage = models.TextField(blank=True)
    warnings = models.JSONField(default=list)
    error = models.TextField(blank=True)
    outputs = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    @property
    def is_over(self) -> bool:
        return self.status not in (self.Status.QUEUED, self.Status.RUNNING)

    @property
    def actor(self) -> Actor:
        return Actor(self.who, self.origin, self.clearance, self.user)

    def file_name(self, name: str) -> str:
        """Where one of the run's files lies in Django's storage."""
        return f"runs/{self.id}/{name}"


class Schedule(Cleared):
    """A run that starts itself, on the agency's clock and with this clearance. See `schedules`."""

    class Every(models.TextChoices):
        DAY = "day"
        WEEK = "week"
        MONTH = "month"

    kind = models.TextField()
    title = models.TextField()
    parameters = models.JSONField(default=dict)
    user = models.ForeignKey(User, models.CASCADE, null=True)  # none: it was set from the command line
    every = models.TextField(choices=Every, default=Every.WEEK)
    day = models.SmallIntegerField(default=1)  # of the week, from Monday, or of the month
    at = models.TimeField()
    since = models.DateTimeField(default=timezone.now)  # when it was set, or last came due
    run = models.ForeignKey(Run, models.SET_NULL, null=True)  # the latest that it started
    fault = models.TextField(blank=True)  # why it started nothing when it last came due

    class Meta:
        ordering = ["id"]
