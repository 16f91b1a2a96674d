from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.contrib.postgres.fields import ArrayField
from django.db import models

from dmap import rows
from dmap.errors import Refusal


class Agency(models.Model):
    """The one row of settings."""

    class Units(models.TextChoices):
        FEET = "feet"
        METRES = "metres"

    class DateOrder(models.TextChoices):
        MDY = "mdy", "Month first (03/04 is 4 March)"
        DMY = "dmy", "Day first (03/04 is 3 April)"

    name = models.CharField(max_length=120, blank=True)
    timezone = models.CharField("time zone", max_length=64)
    units = models.CharField(max_length=6, choices=Units, default=Units.FEET)
    date_order = models.CharField(max_length=3, choices=DateOrder, default=DateOrder.MDY)
    forecasts_off = models.BooleanField("switch forecasting off", default=False, db_default=False)
    is_demo = models.BooleanField(default=False)
    # The centre of the local projection: set by the first geometry loaded, and never changed.
    centre_lon = models.FloatField(null=True)
    centre_lat = models.FloatField(null=True)
    # What address texts call this town, such as a suffix after a comma, as learnt from the records.
    towns = ArrayField(models.TextField(), default=list)
    geobase_revision = models.BigIntegerField(default=0)
    data_revision = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_agency")]

    @classmethod
    def current(cls) -> "Agency":
        return rows.by_key(cls, 1) or cls.objects.get_or_create(id=1)[0]

    @property
    def zone(self) -> ZoneInfo:
        if not self.timezone:
            raise Refusal(
                "The agency's time zone is not set. Set it under Settings, or with: dmap configure --timezone ZONE"
            )
        return ZoneInfo(self.timezone)

    @property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone or "UTC")).date()

    @property
    def revisions(self) -> str:
        """Part of every cache key, so that nothing is invalidated by hand."""
        return f"{self.geobase_revision}.{self.data_revision}"
