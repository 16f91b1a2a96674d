from typing import Any

from celery.signals import worker_ready

from dmap.celery import app
from dmap.studies import declared


@app.task
def warm() -> None:
    for study in declared.STUDIES.values():
        if study.warm:
            study.warm()


@worker_ready.connect
def _warm_soon(**_: Any) -> None:
    if "studies" in app.amqp.queues.consume_from:
        warm.delay()
