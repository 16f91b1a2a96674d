"""What a worker does: execute runs, and report in."""

from typing import Any

from celery import bootsteps
from django.conf import settings

from dmap.celery import app
from dmap.jobs import pulse, runner
from dmap.runtime import parts


@app.task
def execute(run_id: int) -> None:
    runner.execute(run_id)


class Reporting(bootsteps.StartStopStep):
    """On the loop that takes messages, so a worker that has stopped taking them falls silent."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timers: tuple[Any, ...] = ()

    def start(self, consumer: Any) -> None:
        def report() -> None:
            for queue in app.amqp.queues.consume_from:
                pulse.send(queue, consumer.pool.num_processes)

        report()
        self.timers = (
            consumer.timer.call_repeatedly(parts.PULSE_S, report),
            consumer.timer.call_repeatedly(3600, parts.clear_scratch, (settings.DATA,)),
        )

    def stop(self, consumer: Any) -> None:
        for timer in self.timers:
            timer.cancel()


app.steps["consumer"].add(Reporting)
