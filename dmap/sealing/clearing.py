"""The last step of a seal and of retention: what the database no longer points to leaves the disk and the cache."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.core.cache import cache
from django.db import DatabaseError, InterfaceError

from dmap import bulk
from dmap.accounts.models import AuditText
from dmap.agency import revisions
from dmap.errors import Refusal
from dmap.imports import files
from dmap.jobs.kinds import Cancelled, Work
from dmap.locations.models import Location, Membership
from dmap.lookup.models import Caution
from dmap.records.models import Person, Record, Version
from dmap.sealing import outputs


@contextmanager
def changing(work: Work) -> Iterator[None]:
    """`revisions.writing`, and then the files of whichever state did not come to be are deleted."""
    try:
        with revisions.writing(work.wait):
            yield
    except BaseException:
        with suppress(DatabaseError, InterfaceError, Cancelled, Refusal, OSError):  # else the daily run does it
            _clear_files(work)
        raise
    _clear_files(work)


def _clear_files(work: Work) -> None:
    with revisions.writing(work.wait):  # so that a backup has the files that its database points to
        files.tidy_all()
        outputs.tidy()
    files.clear_scratch()


def clear_copies() -> None:
    """The planner's statistics hold sample values, and the cache holds pages of earlier revisions."""
    tables = (Record, Person, Version, Location, Membership, AuditText, Caution)
    bulk.execute(f"VACUUM (ANALYZE, TRUNCATE false) {', '.join(model._meta.db_table for model in tables)}")
    cache.clear()
