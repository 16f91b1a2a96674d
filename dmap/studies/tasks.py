import os
from pathlib import Path
from typing import Any

from celery.signals import worker_ready
from django.conf import settings

from dmap.celery import app
from dmap.runtime import locks
from dmap.studies import declared


@app.task
def warm(turn: int = 0) -> None:
    """Compile now what the first analyst would wait for, unless a worker that shares the cache is doing so.

    Each study is a task of its own, so that a run queued meanwhile waits for one of them at most.
    """
    warmers = [study.warm for study in declared.STUDIES.values() if study.warm]
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or settings.SCRATCH)
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "warming.lock").open("a") as lock:
        if not locks.try_exclusive(lock):
            return
        warmers[turn]()
    if turn + 1 < len(warmers):
        warm.delay(turn + 1)


@worker_ready.connect
def _warm_soon(**_: Any) -> None:
    if "studies" in app.amqp.queues.consume_from:
        warm.delay()
