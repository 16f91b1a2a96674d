from django.db import models
from django.db.models.functions import Lower

from dmap.studies.forecast_models import Followed, Issued

__all__ = ["Followed", "Issued", "Operation"]


class Operation(models.Model):
    """A police operation, kept so that it can be evaluated again as data arrives."""

    name = models.TextField()
    summary = models.TextField()  # its records, dates and area, for people
    settings = models.JSONField()  # of the displacement study, as a run keeps them
    shape = models.TextField()  # the target in WKT as it was when recorded, since beats get redrawn
    who = models.TextField()
    at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-at"]
        constraints = [models.UniqueConstraint(Lower("name"), name="one_operation_per_name")]

    @classmethod
    def named(cls, name: str) -> "Operation | None":
        return None if "\0" in name else cls.objects.filter(name__iexact=name.strip()).first()
