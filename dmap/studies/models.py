from django.db import models
from django.db.models.functions import Lower

from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.records import categories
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
    def visible_to(cls, clearance: Clearance) -> list["Operation"]:
        return [one for one in cls.objects.all() if one.opens_for(clearance)]

    @classmethod
    def named(cls, name: str, clearance: Clearance) -> "Operation | None":
        found = None if "\0" in name else cls.objects.filter(name__iexact=name.strip()).first()
        return found if found and found.opens_for(clearance) else None

    def opens_for(self, clearance: Clearance) -> bool:
        """It holds no records, but may name a restricted source code. A code can become so at any time."""
        try:
            for name in () if clearance.restricted else self.settings.get("category", ()):
                categories.codes_named(name.strip(), clearance)
        except Refusal:
            return False
        return True
