from django.utils import timezone

from dmap.celery import app
from dmap.jobs import runner, schedules


@app.task
def execute(run_id: int) -> None:
    runner.execute(run_id)


@app.task
def sweep() -> None:
    runner.sweep()
    schedules.start_due(timezone.now())
