"""Reading ahead: after each change a worker fills the cache, so that the first user does not have to.

Each app names what is worth it in a module `reading_ahead`, with a function `steps` like `Steps`.
"""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from django.apps import apps
from django.db.models import Sum
from django.utils.module_loading import module_has_submodule

from dmap.accounts.models import Clearance, User
from dmap.agency.models import Agency
from dmap.records import frames
from dmap.records.models import Coverage

FEWEST_RECORDS = 100_000  # with fewer, no first view is slow
# Given the clearances in use, and whether the data has stood still for a while, so that rarer pages may be read too.
Steps = Callable[[list[Clearance], bool], Iterator[Callable[[], Any]]]


def is_worthwhile() -> bool:
    return Coverage.objects.aggregate(all=Sum("records", default=0))["all"] >= FEWEST_RECORDS


def claim(agency: Agency, is_settled: bool) -> str:
    """The name in the cache of a reading that has been begun."""
    return f"read-ahead:{agency.revisions}:{is_settled}"


def read(agency: Agency, *, is_settled: bool) -> None:
    """Stops as soon as the data changes again."""
    held = {False, *User.objects.filter(is_active=True, sees_restricted=True).values_list("sees_restricted", flat=True)}
    clearances = [Clearance(restricted=restricted) for restricted in sorted(held)]
    for app in apps.get_app_configs():
        if module_has_submodule(app.module, "reading_ahead"):
            steps: Steps = import_module(f"{app.name}.reading_ahead").steps
            for step in steps(clearances, is_settled):
                if Agency.current().revisions != agency.revisions:
                    return
                with frames.remembering():
                    step()


def queue() -> None:
    if is_worthwhile():
        from dmap.celery import app  # slow to import

        app.send_task("dmap.records.tasks.read_ahead", expires=60, retry=False)
