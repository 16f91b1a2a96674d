from datetime import time

from django.db import models
from django.utils import timezone


class Plan(models.Model):
    """The one row that says how backups are made from the site. While `is_on`, a `Schedule` starts them."""

    is_on = models.BooleanField("back up every day", default=False)
    at = models.TimeField("time", default=time(3))
    folder = models.CharField(max_length=1000, blank=True)  # blank: the usual one
    keep = models.PositiveSmallIntegerField("backups to keep", default=7)
    since = models.DateTimeField(default=timezone.now)  # when it was switched on, or its time changed
    warned = models.DateTimeField(null=True)  # when admins were last told of trouble

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_backup_plan")]

    @classmethod
    def current(cls) -> "Plan":
        return cls.objects.get_or_create(id=1)[0]
