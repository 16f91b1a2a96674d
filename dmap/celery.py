"""The Celery application. A task carries only a run's id; the database holds the rest."""

import os

from celery import Celery

os.environ["DJANGO_SETTINGS_MODULE"] = "dmap.settings"

SWEEP_S = 10

app = Celery("dmap")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_default_queue="studies",
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={
        task: {"task": task, "schedule": SWEEP_S, "options": {"expires": SWEEP_S, "queue": queue}}
        for task, queue in (("dmap.jobs.tasks.sweep", "studies"), ("dmap.imports.tasks.look_in_folders", "imports"))
    },
)
app.autodiscover_tasks()
