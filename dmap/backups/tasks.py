"""The scheduler itself looks for trouble, so admins hear of it even when no worker is running."""

from django.utils import timezone

from dmap.backups import planning
from dmap.jobs.scheduler import CHORES

CHORES[lambda: planning.warn_admins(timezone.now())] = 60
