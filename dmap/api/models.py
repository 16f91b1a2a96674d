from django.db import models
from django.utils import timezone

from dmap.accounts.models import Cleared, User
from dmap.records.models import Batch


class Token(Cleared):
    """Its scopes and clearance are upper limits: what its owner holds at the time of a call is one too."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=80)
    digest = models.TextField(unique=True)  # the secret is random and long, so a quick hash is enough
    scopes = models.JSONField()
    per_minute = models.IntegerField()
    created = models.DateTimeField(auto_now_add=True)
    expires = models.DateTimeField()
    revoked = models.DateTimeField(null=True)
    used = models.DateTimeField(null=True)  # to the minute
    uploads = models.ManyToManyField(Batch, related_name="+")

    class Meta:
        ordering = ["-id"]

    @property
    def state(self) -> str:
        return "revoked" if self.revoked else "expired" if self.expires <= timezone.now() else "live"


class Minute(models.Model):
    """A caller's calls in the minute that began with the first of them. See `limits`."""

    caller = models.TextField(primary_key=True)
    ends = models.DateTimeField()
    calls = models.IntegerField()
