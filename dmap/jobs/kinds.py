"""The kinds of run. Each app declares its own in a module named `jobs`."""

import datetime
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from django.conf import settings
from django.utils.module_loading import autodiscover_modules

from dmap.accounts.models import Role
from dmap.jobs.models import Run
from dmap.runtime import faults

QUIET_S = 0.25
SHORT_S = 0.5  # a command that ends sooner shows no progress


class Cancelled(Exception):
    """Raised inside a job, at its next report of progress, once someone has cancelled it."""


class Work:
    """What a job is handed: its run, and a way to report that is seen even while its transaction is open."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._began = time.monotonic()
        self._reported = 0.0

    def progress(self, share: float, stage: str) -> None:
        is_new = stage != self.run.stage
        if not is_new and time.monotonic() - self._reported < QUIET_S:
            return
        self.run.stage, self._reported = stage, time.monotonic()
        self.require_room()
        if is_new and self.run.by_command and time.monotonic() - self._began > SHORT_S:
            print(f"{share:4.0%} {stage}", file=sys.stderr, flush=True)
        if (
            not Run.objects.using("aside")
            .filter(id=self.run.id, cancel_asked=False)
            .update(progress=share, stage=stage)
        ):
            raise Cancelled

    def require_room(self) -> None:
        if self.run.kind != "backup":  # which may go to another disk, and is most wanted when this one is full
            faults.require_room(settings.DATA, settings.MEDIA_ROOT)

    def wait(self, waited_s: float) -> None:
        """For `revisions.writing`: wait as long as it takes, and stay cancellable."""
        self.progress(0, "Waiting for another change to finish")

    def warn(self, text: str) -> None:
        self.run.warnings.append(text)


Function = Callable[[Work], dict[str, Any]]
Queue = Literal["imports", "studies", "quick"]  # "quick" is for what someone waits for, and never holds a study


@dataclass(frozen=True)
class Kind:
    function: Function
    role: Role
    queue: str
    page: str | None
    daily: datetime.time | None = None


_KINDS: dict[str, Kind] = {}


def job(
    name: str, *, role: Role, queue: Queue, page: str | None = None, daily: datetime.time | None = None
) -> Callable[[Function], Function]:
    """Declare a function that returns a run's outputs, as JSON. After a crash it is called again with the same run.

    `role` may open its runs, and `page` names the URL that shows one, given the run's id. With `daily` it runs by
    itself at that time on the agency's clock, with full clearance and no parameters.
    """

    def declare(function: Function) -> Function:
        _KINDS[name] = Kind(function, role, queue, page, daily)
        return function

    return declare


def kind(name: str) -> Kind:
    return _KINDS.get(name) or every_kind()[name]


@cache
def every_kind() -> dict[str, Kind]:
    autodiscover_modules("jobs")
    return _KINDS
