"""Starting, claiming and finishing runs. The database is the truth; Celery only says which run to look at."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import User
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs import kinds
from dmap.jobs.models import Run
from dmap.runtime import faults

RUN_LOCKS = 2
MOST_ATTEMPTS = 3
MESSAGE_LIFE_S = 60  # the sweep sends a waiting run again, so old messages need not pile up
OPEN = (Run.Status.QUEUED, Run.Status.RUNNING)
logger = logging.getLogger(__name__)


def submit(kind: str, title: str, actor: Actor, parameters: dict[str, Any]) -> Run:
    """Queue a run for a worker."""
    run = _create(kind, title, actor, parameters, by_command=False)
    transaction.on_commit(lambda: _send(run), robust=True)  # if Redis is down, the sweep sends it later
    return run


def run_here(kind: str, title: str, actor: Actor, parameters: dict[str, Any]) -> Run:
    """Execute a run in this process, as commands do, and raise what it raises."""
    with transaction.atomic():  # claimed before the sweep can see it and take it for lost
        run = _create(kind, title, actor, parameters, by_command=True)
        _try_lock(run.id)
    try:
        _perform(run)
    except kinds.Cancelled:
        raise Refusal("The run was cancelled from the site.") from None
    finally:
        _unlock(run.id)
    return run


def execute(run_id: int) -> None:
    """A worker's part. A run that is over or in other hands is left alone, so redelivery is harmless."""
    with _claimed(run_id) as run:
        if run is None or _gave_up(run):
            return
        logger.info("Run %d (%s) starts, attempt %d", run.id, run.kind, run.attempts + 1)
        began = time.monotonic()
        try:
            with suppress(Refusal, kinds.Cancelled):
                _perform(run)
        finally:
            outcome = run.status if run.is_over else "interrupted"
            logger.info("Run %d (%s) is %s after %.1f s", run.id, run.kind, outcome, time.monotonic() - began)


def sweep() -> None:
    """Send again each run that nobody is working on, or end it if another try is pointless."""
    for run_id in Run.objects.filter(status__in=OPEN).order_by("id").values_list("id", flat=True):
        with _claimed(run_id) as run:
            if run is None or _gave_up(run):
                continue
        _send(run)


def _gave_up(run: Run) -> bool:
    """End a claimed run that nobody should try again."""
    if run.kind not in kinds.every_kind():
        _finish(run, Run.Status.FAILED, "This version of DMAP has no such run.")
    elif run.by_command:
        _finish(run, Run.Status.FAILED, "The run was interrupted. Start it again.")
    elif run.attempts >= MOST_ATTEMPTS:
        advice = "An admin should check the memory, the disk space and the logs; then start it again."
        _finish(run, Run.Status.FAILED, f"The run was interrupted {run.attempts} times. {advice}")
    return run.is_over


def cancel(run: Run, actor: Actor) -> None:
    audit.log(actor, "cancel run", f"run {run.id}")
    Run.objects.filter(id=run.id, status__in=OPEN).update(cancel_asked=True)
    with _claimed(run.id) as idle:
        if idle:
            _finish(idle, Run.Status.CANCELLED)


def open_to(user: User) -> QuerySet[Run]:
    """The runs that this user's role and clearance allow."""
    return Run.objects.filter(
        kind__in=[name for name, kind in kinds.every_kind().items() if user.holds(kind.role)],
        sees_restricted__lte=user.sees_restricted,
        sees_persons__lte=user.sees_persons,
    )


@transaction.atomic
def _create(kind: str, title: str, actor: Actor, parameters: dict[str, Any], by_command: bool) -> Run:
    run = Run.objects.create(
        kind=kind,
        title=title,
        user=actor.user,
        who=actor.name,
        origin=actor.origin,
        sees_restricted=actor.clearance.restricted,
        sees_persons=actor.clearance.persons,
        parameters=parameters,
        by_command=by_command,
    )
    audit.log(actor, f"start {kind}", f"run {run.id}", text=title)
    return run


def _send(run: Run) -> None:
    from dmap.celery import app  # commands never need Celery, which is slow to import

    queue = kinds.kind(run.kind).queue
    app.send_task("dmap.jobs.tasks.execute", [run.id], queue=queue, expires=MESSAGE_LIFE_S, retry=False)


def _perform(run: Run) -> None:
    Run.objects.filter(id=run.id).update(
        status=Run.Status.RUNNING,
        started=timezone.now(),
        attempts=F("attempts") + 1,
        revisions=Agency.current().revisions,
    )
    run.refresh_from_db()
    try:
        if run.cancel_asked:
            raise kinds.Cancelled
        work = kinds.Work(run)
        work.require_room()
        run.outputs = kinds.kind(run.kind).function(work)
    except Refusal as refusal:
        _finish(run, Run.Status.FAILED, str(refusal))
        raise
    except (kinds.Cancelled, KeyboardInterrupt):
        _finish(run, Run.Status.CANCELLED)
        raise
    except Exception as error:
        # With the connection went the claim and the transaction, so the run is lost, and the sweep's to repeat.
        fault = faults.explain(error)
        if _connection_is_lost() or (fault in (faults.NO_DATABASE, faults.NO_REDIS) and not run.by_command):
            logger.info("Run %d was cut off: %s", run.id, error)
            raise Refusal(fault or faults.NO_DATABASE) from error
        if fault:
            logger.info("Run %d failed: %s", run.id, error)
            with suppress(DatabaseError):  # with no room even for that, the sweep ends it later
                _finish(run, Run.Status.FAILED, fault)
            raise Refusal(fault) from error
        cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
        _finish(run, Run.Status.FAILED, f"The run failed ({cause}). The worker's log has more.")
        raise
    _finish(run, Run.Status.DONE)


def _connection_is_lost() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND classid = %s", [RUN_LOCKS])
            return cursor.fetchone() is None
    except (DatabaseError, InterfaceError):
        return True


@transaction.atomic
def _finish(run: Run, status: Run.Status, error: str = "") -> None:
    run.status, run.error, run.finished = status, error, timezone.now()
    run.save(update_fields=["status", "error", "finished", "outputs", "warnings"])
    if status != Run.Status.DONE:
        audit.log(run.actor, f"end {run.kind}", f"run {run.id}", outcome=status)


@contextmanager
def _claimed(run_id: int) -> Iterator[Run | None]:
    """The run, if it is open and nobody else holds it. The lock dies with its holder's connection."""
    if not _try_lock(run_id):
        yield None
        return
    try:
        yield Run.objects.filter(id=run_id, status__in=OPEN).first()
    finally:
        _unlock(run_id)


@contextmanager
def alone(name: bytes) -> Iterator[bool]:
    """Says whether this is the only process, on any machine, inside a block with this name of up to 8 bytes."""
    key = int.from_bytes(name)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [key])
        is_alone = cursor.fetchone()[0]
    try:
        yield is_alone
    finally:
        if is_alone:
            with suppress(DatabaseError, InterfaceError), connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


def _try_lock(run_id: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s, %s)", [RUN_LOCKS, run_id])
        return cursor.fetchone()[0]


def _unlock(run_id: int) -> None:
    with suppress(DatabaseError, InterfaceError), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_unlock(%s, %s)", [RUN_LOCKS, run_id])
