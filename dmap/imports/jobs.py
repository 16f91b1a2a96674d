from typing import Any

from django.db import transaction

from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.imports import loading
from dmap.jobs import runner
from dmap.jobs.kinds import Work, job
from dmap.jobs.models import Run
from dmap.records.models import Batch


@job("import", role=Role.ADMIN, queue="imports", page="imports:run")
def import_batches(work: Work) -> dict[str, Any]:
    chosen = Batch.objects.filter(id__in=work.run.parameters["batches"]).order_by("id")
    chosen.update(run=work.run)
    loading.load(list(chosen), work, work.run.parameters["commit"])
    return {}


@job("undo", role=Role.ADMIN, queue="imports", page="imports:run")
def undo_batch(work: Work) -> dict[str, Any]:
    chosen = Batch.objects.filter(id__in=work.run.parameters["batches"])
    chosen.update(run=work.run)
    return {"summary": loading.undo(chosen.get(), work)}


def is_busy(batch: Batch) -> bool:
    return batch.run is not None and not batch.run.is_over


def start_import(batches: list[Batch], actor: Actor, *, commit: bool = True, here: bool = False) -> Run:
    title = f"{'Import' if commit else 'Preview'} {', '.join(batch.file_name for batch in batches[:3])}"
    return _start("import", title, batches, actor, here, commit=commit)


def start_undo(batch: Batch, actor: Actor, *, here: bool = False) -> Run:
    return _start("undo", f"Undo the import of {batch.file_name}", [batch], actor, here)


def _start(kind: str, title: str, batches: list[Batch], actor: Actor, here: bool, **parameters: object) -> Run:
    ids = [batch.id for batch in batches]
    if here:
        return runner.run_here(kind, title, actor, {"batches": ids, **parameters})
    with transaction.atomic():  # else a quick worker locks the batches first, and this waits for the whole import
        run = runner.submit(kind, title, actor, {"batches": ids, **parameters})
        Batch.objects.filter(id__in=ids).update(run=run)
    return run
