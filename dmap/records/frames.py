"""Frames that are worked out once for each revision of the data, and shared through the cache."""

import hashlib
import io
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import polars as pl
from django.core.cache import cache
from django.db import connection

from dmap import bulk
from dmap.agency.models import Agency

CACHE_S = 24 * 3600
MOST_HELD, MOST_SMALL = 64, 2000
_request: ContextVar[dict[Any, Any] | None] = ContextVar("frames", default=None)
_held: dict[tuple, tuple[str, pl.DataFrame]] = {}
_small: dict[Any, tuple[str, Any]] = {}


@contextmanager
def remembering() -> Iterator[None]:
    """Within it, or in a function that it decorates, each frame is fetched once. Change no data meanwhile."""
    token = _request.set({})
    try:
        yield
    finally:
        _request.reset(token)


def once(name: Any, make: Callable[[], Any]) -> Any:
    if (known := _request.get()) is None:
        return make()
    if name not in known:
        known[name] = make()
    return known[name]


def agency() -> Agency:
    return once("agency", Agency.current)


def revisions() -> str:
    return agency().revisions


def cached(identity: tuple, make: Callable[[], pl.DataFrame], *, of_geobase: bool = False) -> pl.DataFrame:
    """`identity` must hold all that the frame depends on, clearance included, apart from the revisions.

    A frame that is `of_geobase` reads no record and no location, and so outlasts their imports.
    """
    key = _key(identity, of_geobase)
    return once(key, lambda: _shared(key, make))


def held(identity: tuple, make: Callable[[], pl.DataFrame], *, of_geobase: bool = False) -> pl.DataFrame:
    """As `cached`, for a frame that most requests need: this process keeps it too.

    A stamp in the cache says that it is still the one, since a restored database can repeat its revisions.
    """
    key = _key(identity, of_geobase)

    def fetch() -> pl.DataFrame:
        stamp = str(cache.get_or_set(f"{key}:stamp", lambda: uuid.uuid4().hex, CACHE_S))
        if (kept := _held.get(identity)) is None or kept[0] != stamp:
            if len(_held) >= MOST_HELD:
                _held.clear()
            kept = _held[identity] = stamp, _shared(key, make)
        return kept[1]

    return once(key, fetch)


def kept_here(name: Any, make: Callable[[], Any]) -> Any:
    """As `once`, for something small that this process keeps from one request to the next, until the data changes."""
    if _request.get() is None:
        return make()
    stamp = once("stamp", lambda: cache.get_or_set(f"stamp:{revisions()}", lambda: uuid.uuid4().hex, CACHE_S))
    if (found := _small.get(name)) is None or found[0] != stamp:
        if len(_small) >= MOST_SMALL:
            _small.clear()
        found = _small[name] = stamp, make()
    return found[1]


@contextmanager
def alone(name: str) -> Iterator[None]:
    """One at a time under this name, on all machines, so that those who want the same thing wait for the first.

    Nobody waits for a process of lower priority, which may be slow to get the processor, or within a transaction.
    """
    if connection.in_atomic_block:
        yield
        return
    number = int.from_bytes(hashlib.sha256(f"{os.nice(0)}:{name}".encode()).digest()[:8], signed=True)
    bulk.execute("SELECT pg_advisory_lock(%s)", [number])
    try:
        yield
    finally:
        bulk.execute("SELECT pg_advisory_unlock(%s)", [number])


def _shared(key: str, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    if (saved := cache.get(key)) is None:
        with alone(key):
            if (saved := cache.get(key)) is None:
                frame, buffer = make(), io.BytesIO()
                frame.write_ipc(buffer)
                cache.set(key, buffer.getvalue(), CACHE_S)
                return frame
    return pl.read_ipc(io.BytesIO(saved))


def _key(identity: tuple, of_geobase: bool) -> str:
    revision = agency().geobase_revision if of_geobase else revisions()
    return f"frame:{revision}:{hashlib.sha256(repr(identity).encode()).hexdigest()}"
