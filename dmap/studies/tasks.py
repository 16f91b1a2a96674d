import os
from pathlib import Path
from typing import Any

from celery.signals import worker_ready
from django.conf import settings

from dmap.celery import app
from dmap.runtime import locks
from dmap.studies import declared


@app.task
def warm() -> None:
    """Compile now what the first analyst would wait for, unless a worker that shares the cache is doing so."""
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or settings.SCRATCH)
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "warming.lock").open("a") as lock:
        if locks.try_exclusive(lock):
            for study in declared.STUDIES.values():
                if study.warm:
                    study.warm()


@worker_ready.connect
def _warm_soon(**_: Any) -> None:
    if "studies" in app.amqp.queues.consume_from:
        warm.delay()
