"""Celery's scheduler, which also does the upkeep itself, so that no queue of long runs can hold that up.

It keeps no file: schedules live in the database. Two at once do no harm.
"""

import logging
import time
from collections.abc import Callable
from typing import Any

from celery import beat
from django.core.management import call_command
from django.db import close_old_connections
from django.utils import timezone

from dmap.jobs import pulse, runner, schedules
from dmap.runtime.parts import PULSE_S

logger = logging.getLogger(__name__)
CHORES: dict[Callable[[], object], float] = {  # each with the seconds between its turns
    lambda: pulse.send("scheduler"): PULSE_S,
    runner.sweep: PULSE_S,
    schedules.set_daily: 3600,
    lambda: schedules.start_due(timezone.now()): PULSE_S,
    lambda: call_command("clearsessions"): 3600,
}


class Scheduler(beat.Scheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._due: dict[Callable[[], object], float] = {}
        super().__init__(*args, **kwargs)

    def tick(self, *args: Any, **kwargs: Any) -> float:
        for chore, every_s in CHORES.items():
            if time.monotonic() >= self._due.get(chore, 0):
                try:
                    close_old_connections()
                    chore()
                except Exception:
                    logger.exception("Upkeep failed, and will be tried again")
                    every_s = PULSE_S
                self._due[chore] = time.monotonic() + every_s
        return min(super().tick(*args, **kwargs), max(min(self._due.values()) - time.monotonic(), 0))
