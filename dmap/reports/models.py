from pathlib import Path
from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.core.files.storage import default_storage
from django.db import models

from dmap.accounts.models import Cleared, User
from dmap.jobs.models import Run


class Packs(models.QuerySet["Pack"]):
    def open_to(self, user: User) -> Self:
        """Officers see only what has been published."""
        cleared = self.filter(sees_restricted__lte=user.sees_restricted, sees_persons__lte=user.sees_persons)
        return cleared if user.is_analyst else cleared.filter(published__isnull=False)


class Pack(Cleared):
    """A weekly pack. `plan` lists its sections in order; what each holds is kept as files in `folder`.

    Once it is published, a trigger refuses every change but its withdrawal.
    """

    class Status(models.TextChoices):
        DRAFT = "draft"
        HELD = "held"  # its schedule would not publish it
        PUBLISHED = "published"
        WITHDRAWN = "withdrawn"

    title = models.CharField(max_length=120, default="Weekly crime pack")
    ending = models.DateField()
    settings = models.JSONField(default=dict)  # see `weekly.scope.SettingsForm`
    plan = models.JSONField(default=list)  # see `weekly.plans`
    status = models.TextField(choices=Status, default=Status.DRAFT)
    reason = models.TextField(blank=True)  # why it was held or withdrawn
    who = models.TextField()  # who made it, and then who published it
    created = models.DateTimeField(auto_now_add=True)
    published = models.DateTimeField(null=True)
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_constraint=False)  # the latest that worked on it

    objects = Packs.as_manager()

    class Meta:
        ordering = ["-ending", "-id"]

    @property
    def folder(self) -> Path:
        return Path(default_storage.path(f"packs/{self.id}"))

    @property
    def is_open(self) -> bool:
        """To changes."""
        return self.status in (self.Status.DRAFT, self.Status.HELD)


class MailingList(Cleared):
    """Who is sent a link to each pack of this clearance."""

    addresses = ArrayField(models.TextField(), default=list)
