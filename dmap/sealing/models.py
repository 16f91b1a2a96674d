from django.db import models
from django.urls import reverse

from dmap.jobs.models import Run


class Seal(models.Model):
    """An order to seal. It holds no name and no number: what it seals is known only by its marks."""

    class Status(models.TextChoices):
        DRAFT = "draft", "Preview"
        ORDERED = "ordered", "Unfinished"
        DONE = "done", "Sealed"

    of = models.TextField()  # "case" or "person"
    status = models.TextField(choices=Status, default=Status.DRAFT)
    reference = models.CharField(max_length=120, blank=True)
    who = models.TextField()
    created = models.DateTimeField(auto_now_add=True)
    ordered = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)  # for the first time, since a restore can repeat it
    run = models.ForeignKey(Run, models.SET_NULL, null=True)  # the latest that worked on it
    counts = models.JSONField(default=dict)  # of what went or would go, by `orders.COUNTS`
    listed = models.JSONField(default=dict)  # for the preview, the ids of those things
    reach = models.JSONField(default=dict)  # until it is done, which outputs may list them; see `outputs.Reach`

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("sealing:seal", args=[self.id])

    @property
    def is_busy(self) -> bool:
        return self.run is not None and not self.run.is_over
