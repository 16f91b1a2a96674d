from datetime import time
from typing import Any

from django.utils import timezone

from dmap.accounts.models import Role
from dmap.jobs.kinds import Work, job
from dmap.sealing import orders, retention
from dmap.sealing.models import Seal


@job(orders.PREVIEW, role=Role.ADMIN, queue="imports", page="sealing:of-run")
def preview(work: Work) -> dict[str, Any]:
    if seal := _seal_of(work):
        orders.preview(seal, work)
    return {}


@job(orders.SEAL, role=Role.ADMIN, queue="imports", page="sealing:of-run")
def carry_out(work: Work) -> dict[str, Any]:
    if seal := _seal_of(work):
        orders.carry_out(seal, work)
    return {}


def _seal_of(work: Work) -> Seal | None:
    chosen = Seal.objects.filter(id=work.run.parameters["seal"])
    chosen.update(run=work.run)
    return chosen.first()


@job(retention.JOB, role=Role.ADMIN, queue="imports", daily=time(3, 0))
def apply_retention(work: Work) -> dict[str, Any]:
    """It also does what seals have left undone."""
    orders.discard(Seal.objects.filter(created__lt=timezone.now() - orders.DRAFT_LIFE))
    orders.clean_waiting(work)
    summary = retention.apply(work)
    for seal in Seal.objects.filter(status=Seal.Status.ORDERED):
        if not seal.is_busy:
            orders.carry_out(seal, work)
    return {"summary": summary}
