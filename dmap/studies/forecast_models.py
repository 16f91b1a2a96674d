"""What the live scorecard and retraining keep."""

from django.db import models

from dmap.accounts.models import Cleared, User
from dmap.jobs.models import Run


class Issued(models.Model):
    """A forecast as it was first made, before its period's data was complete. It is never changed."""

    series = models.TextField()  # a digest of its settings and its clearance
    first = models.DateField()  # of its period
    cells = models.BinaryField()  # as `live.CELL`
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["series", "first"], name="one_forecast_per_period")]


class Followed(Cleared):
    """A forecast that is made again whenever a period becomes complete, for whoever last asked for it."""

    series = models.TextField(unique=True)
    title = models.TextField()
    settings = models.JSONField()
    user = models.ForeignKey(User, models.CASCADE, null=True)  # none: it was asked for from the command line
    asked = models.DateTimeField(auto_now=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True)  # the latest retraining
    fault = models.TextField(blank=True)  # why the last change of data started none

    class Meta:
        ordering = ["-asked"]
