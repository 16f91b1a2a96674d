from typing import Any

from django.apps import AppConfig


class LookupConfig(AppConfig):
    name = "dmap.lookup"

    def ready(self) -> None:
        from dmap.agency.revisions import data_changed

        data_changed.connect(queue_watches)


def queue_watches(**signal: Any) -> None:
    from dmap.accounts.audit import Actor
    from dmap.jobs import runner
    from dmap.jobs.models import Run
    from dmap.lookup.models import Caution, Watch

    is_wanted = Watch.objects.exists() or Caution.objects.exists()
    if is_wanted and not Run.objects.filter(kind="watches", status=Run.Status.QUEUED).exists():
        runner.submit("watches", "Look for new activity at watched places", Actor.system("data change"), {})
