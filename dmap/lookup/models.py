"""Cautions and watches. Each keeps its address beside its key, so that it can follow when the geobase changes."""

from django.db import models

from dmap.accounts.models import Message, User
from dmap.geobase.models import Area


class Caution(models.Model):
    """Never changed or deleted: it expires, or someone ends it."""

    key = models.TextField(db_index=True)
    address = models.TextField()
    unit = models.CharField(max_length=40, blank=True)
    parcel = models.TextField(blank=True, db_index=True)
    text = models.CharField("what officers should know", max_length=200)
    reason = models.CharField(max_length=500)
    author = models.TextField()
    written = models.DateTimeField(auto_now_add=True)
    expires = models.DateField()  # its last day
    ended = models.DateTimeField(null=True)
    ended_by = models.TextField(blank=True)


class Watch(models.Model):
    """Of an address, a circle or an area."""

    user = models.ForeignKey(User, models.CASCADE)
    label = models.TextField()
    key = models.TextField(blank=True)
    address = models.TextField(blank=True)
    unit = models.TextField(blank=True)
    lon = models.FloatField(null=True)
    lat = models.FloatField(null=True)
    radius_m = models.FloatField(default=0)
    area = models.ForeignKey(Area, models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    seen_through = models.BigIntegerField()  # a record id; there is one writer, so later imports have higher ones


class Notice(models.Model):
    """A watch's new records. It holds only a range of ids, so it shows what may be seen when it is read."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="notice")
    watch = models.ForeignKey(Watch, models.CASCADE)
    first_record = models.BigIntegerField()
    last_record = models.BigIntegerField()
