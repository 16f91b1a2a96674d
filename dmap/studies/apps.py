from typing import Any

from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "dmap.studies"

    def ready(self) -> None:
        from dmap.agency.revisions import data_changed

        data_changed.connect(queue_retraining)


def queue_retraining(**signal: Any) -> None:
    from dmap.accounts.audit import Actor
    from dmap.jobs import runner
    from dmap.jobs.models import Run
    from dmap.studies.models import Followed

    if Followed.objects.exists() and not Run.objects.filter(kind="retraining", status=Run.Status.QUEUED).exists():
        runner.submit("retraining", "Look for forecasts to make again", Actor.system("data change"), {})
