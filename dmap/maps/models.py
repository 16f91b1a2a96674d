from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.http import QueryDict
from django.urls import reverse

from dmap.accounts.models import User


class SavedViews(models.QuerySet["SavedView"]):
    def open_to(self, user: User) -> Self:
        return self.filter(Q(owner=user) | Q(shared=True))


class SavedView(models.Model):
    """A question, and never its answer: whoever opens it sees the records that their own clearance allows."""

    name = models.CharField(max_length=120)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="saved_views")
    query = models.TextField()  # as in the map's address; `described.describe(view.parameters, ...)` draws it
    shared = models.BooleanField(default=False)  # listed for everyone
    saved = models.DateTimeField(auto_now=True)

    objects = SavedViews.as_manager()

    class Meta:
        ordering = [Lower("name"), "id"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_view_per_name")]

    def get_absolute_url(self) -> str:
        return f"{reverse('maps:map')}?{self.query}"

    @property
    def parameters(self) -> QueryDict:
        return QueryDict(self.query)
