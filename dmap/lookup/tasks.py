"""Reads the busiest places after each change, so that no officer waits for their first reading."""

from typing import Any

from django.core.cache import cache
from django.db.models import Count

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.celery import SWEEP_S, app
from dmap.lookup import history, premises, sites
from dmap.records.models import Record

BUSY = 1000  # records; fewer are read in a few milliseconds
LONGEST_S = 900


@app.on_after_finalize.connect
def schedule(**signal: Any) -> None:
    app.add_periodic_task(SWEEP_S, read_ahead.s(), name=read_ahead.name, expires=SWEEP_S)


@app.task
def read_ahead() -> None:
    """Waits until the data has stood still for one turn, so as not to compete with a series of imports."""
    agency = Agency.current()
    before = cache.get("read-ahead:seen")
    cache.set("read-ahead:seen", agency.revisions, None)
    if before in (None, agency.revisions) and cache.add(f"read-ahead:{agency.revisions}", True, LONGEST_S):
        read_busiest(agency)
        cache.touch(f"read-ahead:{agency.revisions}", history.CACHE_S // 2)


def read_busiest(agency: Agency) -> None:
    _ = premises.ties(agency).properties
    counts = Record.objects.exclude(location__key="").values("location__key").annotate(records=Count("*"))
    for key in counts.filter(records__gte=BUSY).order_by("-records").values_list("location__key", flat=True):
        if Agency.current().revisions != agency.revisions:
            return
        for clearance in (Clearance(), Clearance(restricted=True)):
            site, _ = sites.by_key(key, clearance, agency)
            history.of(site.rest_of_parcel, clearance, agency)
