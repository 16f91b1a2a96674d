"""The Celery application. A task carries only a run's id; the database holds the rest."""

import gc
import logging
import os
from typing import Any

from celery import Celery, signals

from dmap.runtime import parts

os.environ["DJANGO_SETTINGS_MODULE"] = "dmap.settings"
os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks import every view; the test suite runs them
if os.environ.get("DMAP_PART", "web") != "web":
    gc.disable()  # until it has started: importing makes many objects and no garbage

SWEEP_S = 10
WATCHING = "dmap.imports.tasks.look_in_folders"

app = Celery("dmap")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_default_queue="quick",
    task_routes={"dmap.studies.*": {"queue": "studies"}, "dmap.imports.*": {"queue": "imports"}},
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={WATCHING: {"task": WATCHING, "schedule": SWEEP_S, "options": {"expires": SWEEP_S}}},
)
app.autodiscover_tasks()


@signals.setup_logging.connect
def _keep_djangos_logging(**_: Any) -> None:
    """With a receiver here, Celery sets up no logging of its own, which would quote exceptions."""
    logging.captureWarnings(True)
    logging.getLogger("dmap").setLevel(logging.INFO)


@signals.worker_init.connect
@signals.beat_init.connect
def _collect_again(**_: Any) -> None:
    gc.freeze()
    gc.enable()


@signals.worker_init.connect
def _give_way(**_: Any) -> None:
    from django.conf import settings
    from django.db.backends.signals import connection_created

    def lower_backend(connection: Any, **_: Any) -> None:
        parts.lower_backend(connection.connection.info.backend_pid, settings.DATA)

    parts.lower_session()
    connection_created.connect(lower_backend, weak=False)
