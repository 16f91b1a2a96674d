import time
from typing import Any

from django.core.cache import cache

from dmap.agency.models import Agency
from dmap.celery import SWEEP_S, app
from dmap.records import ahead, frames

STILL_S = 120  # so as not to compete with a series of imports or corrections
LONGEST_S = 900


@app.on_after_finalize.connect
def schedule(**signal: Any) -> None:
    app.add_periodic_task(SWEEP_S, read_ahead.s(), name=read_ahead.name, expires=SWEEP_S)


@app.task
def read_ahead() -> None:
    """Once for a new revision, and once more when it has settled. Both are done again after what they read expires."""
    agency = Agency.current()
    changed_s = max(agency.data_revision, agency.geobase_revision) / 1e6  # revisions are tied to the clock
    for is_settled in (False, True)[: 1 + (time.time() - changed_s > STILL_S)]:
        name = ahead.claim(agency, is_settled)
        if cache.add(name, "begun", LONGEST_S):
            if ahead.is_worthwhile():
                ahead.read(agency, is_settled=is_settled)
            cache.set(name, "done", frames.CACHE_S)
        if cache.get(name) != "done":
            return
