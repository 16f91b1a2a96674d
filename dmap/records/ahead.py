"""Reading ahead: after each change a worker fills the cache, so that the first user does not have to.

Each app names what is worth it in a module `reading_ahead`, with a function `steps` like `Steps`.
"""

import logging
import os
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Sum
from django.utils.module_loading import module_has_submodule

from dmap.accounts.models import Clearance, User
from dmap.agency.models import Agency
from dmap.records import frames
from dmap.records.models import Coverage

FEWEST_RECORDS = 100_000  # with fewer, no first view is slow
MOST_BEFORE_COMMIT = 3_000_000  # with more, reading would take longer than a small import does
# Given the clearances in use, and whether the data has stood still for a while, so that rarer pages may be read too.
Steps = Callable[[list[Clearance], bool], Iterator[Callable[[], Any]]]


def is_worthwhile() -> bool:
    return _records() >= FEWEST_RECORDS


def _records() -> int:
    return Coverage.objects.aggregate(all=Sum("records", default=0))["all"]


def claim(agency: Agency, is_settled: bool) -> str:
    """The name in the cache of a reading that has been begun."""
    return f"read-ahead:{agency.revisions}:{is_settled}"


def read(agency: Agency, *, is_settled: bool) -> None:
    for app in apps.get_app_configs():
        if module_has_submodule(app.module, "reading_ahead"):
            _take(app.name, agency, is_settled)


def read_before_commit(app: str) -> None:
    """Last thing in a worker's change, so that it is in the cache by the time that anyone can see it.

    A revision is never used twice, so what is cached for a change that then fails is never read.
    """
    if os.environ.get("DMAP_PART") and FEWEST_RECORDS <= _records() <= MOST_BEFORE_COMMIT:
        try:
            with transaction.atomic():
                _take(app, Agency.current(), is_settled=False)
        except Exception:  # the change is worth more than the cache
            logging.getLogger(__name__).exception("Could not read ahead")


def _take(app: str, agency: Agency, is_settled: bool) -> None:
    """Stops as soon as the data changes again."""
    steps: Steps = import_module(f"{app}.reading_ahead").steps
    held = {False, *User.objects.filter(is_active=True, sees_restricted=True).values_list("sees_restricted", flat=True)}
    for step in steps([Clearance(restricted=restricted) for restricted in sorted(held)], is_settled):
        if Agency.current().revisions != agency.revisions:
            return
        with frames.remembering():
            step()


def queue() -> None:
    if is_worthwhile():
        from dmap.celery import app  # slow to import

        app.send_task("dmap.records.tasks.read_ahead", expires=60, retry=False)
