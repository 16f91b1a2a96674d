from django.db import models
from django.db.models.functions import Lower

from dmap.accounts.models import Clearance, Cleared
from dmap.errors import Refusal
from dmap.records import categories
from dmap.studies.forecast_models import Followed, Issued

__all__ = ["Followed", "Issued", "Operation"]


class Operation(Cleared):
    """A police operation, kept so that it can be evaluated again as data arrives.

    Its name and filters are typed, so it has the clearance of whoever typed them. Each clearance has its own names,
    since refusing one as taken would give it away.
    """

    name = models.TextField()
    summary = models.TextField()  # its records, dates and area, for people
    settings = models.JSONField()  # of the displacement study, as a run keeps them
    shape = models.TextField()  # the target in WKT as it was when recorded, since beats get redrawn
    who = models.TextField()
    at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-at"]
        constraints = [
            models.UniqueConstraint(Lower("name"), "sees_restricted", "sees_persons", name="one_operation_per_name")
        ]

    @classmethod
    def visible_to(cls, clearance: Clearance) -> list["Operation"]:
        """The latest first. Of those that share a name, only the one with the highest clearance."""
        rising = cls.objects.order_by("sees_restricted", "sees_persons")
        by_name = {one.name.lower(): one for one in rising if one.opens_for(clearance)}
        return sorted(by_name.values(), key=lambda one: one.at, reverse=True)

    @classmethod
    def named(cls, name: str, clearance: Clearance) -> "Operation | None":
        wanted = name.strip().lower()
        return next((one for one in cls.visible_to(clearance) if one.name.lower() == wanted), None) if wanted else None

    def opens_for(self, clearance: Clearance) -> bool:
        """It may also name a source code that has become restricted since."""
        try:
            for name in () if clearance.restricted else self.settings.get("category", ()):
                categories.codes_named(name.strip(), clearance)
        except Refusal:
            return False
        return clearance.covers(self.clearance)
