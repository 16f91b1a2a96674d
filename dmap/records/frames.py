"""Frames that are worked out once for each revision of the data, and shared through the cache."""

import hashlib
import io
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import polars as pl
from django.core.cache import cache

from dmap.agency.models import Agency

CACHE_S = 24 * 3600
MOST_HELD = 16
_request: ContextVar[dict[Any, Any] | None] = ContextVar("frames", default=None)
_held: dict[tuple, tuple[str, pl.DataFrame]] = {}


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


def revisions() -> str:
    return once("revisions", lambda: Agency.current().revisions)


def cached(identity: tuple, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """`identity` must hold all that the frame depends on, clearance included, apart from the revisions."""

    def fetch() -> pl.DataFrame:
        if (saved := cache.get(key)) is not None:
            return pl.read_ipc(io.BytesIO(saved))
        frame, buffer = make(), io.BytesIO()
        frame.write_ipc(buffer)
        cache.set(key, buffer.getvalue(), CACHE_S)
        return frame

    return once(key := _key(identity), fetch)


def held(identity: tuple, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """As `cached`, for a large frame that most requests need: this process keeps it too.

    A stamp in the cache says that it is still the one, since a restored database can repeat its revisions.
    """
    stamp = str(cache.get_or_set(f"{_key(identity)}:stamp", uuid.uuid4().hex, CACHE_S))
    if (kept := _held.get(identity)) is None or kept[0] != stamp:
        if len(_held) >= MOST_HELD:
            _held.clear()
        kept = _held[identity] = stamp, cached(identity, make)
    return kept[1]


def _key(identity: tuple) -> str:
    return f"frame:{revisions()}:{hashlib.sha256(repr(identity).encode()).hexdigest()}"
