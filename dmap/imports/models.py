"""What every import must know, in order to keep out what is sealed or expired."""

import secrets
from datetime import date

from django.db import models


class HashKey(models.Model):
    """The key of the hashes below. It is in the database, so that every process and every backup has the same."""

    key = models.BinaryField()

    @classmethod
    def current(cls) -> bytes:
        return bytes(cls.objects.get_or_create(id=1, defaults={"key": secrets.token_bytes(32)})[0].key)


class Mark(models.Model):
    """One way to recognise something sealed; see `withholding.marks`."""

    seal = models.IntegerField()
    digest = models.TextField(db_collation="C")
    hint = models.IntegerField()
    lasting = models.BooleanField()  # else it only finds what people typed, and goes when the seal is done
    in_force = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["seal", "digest"], name="one_mark_per_seal")]


class ExpiredCase(models.Model):
    """Dates the persons of a case whose reports have gone, and keeps any part that arrives later restricted."""

    digest = models.UUIDField(primary_key=True)
    day = models.DateField()
    restricted = models.BooleanField()


class Period(models.Model):
    """How long one kind of thing is kept."""

    what = models.TextField(primary_key=True)
    length = models.TextField(blank=True)  # such as 90d, 18mo or 7y; nothing is for ever

    @staticmethod
    def cutoff(length: str, today: date) -> date:
        """The first day that is kept."""
        import polars as pl  # every command loads the models

        return pl.Series([today]).dt.offset_by(f"-{length}").item()

    @classmethod
    def cutoffs(cls, today: date) -> dict[str, date]:
        return {one.what: cls.cutoff(one.length, today) for one in cls.objects.exclude(length="")}
