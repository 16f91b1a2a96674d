"""Workers and schedulers report in through Redis, so that any web server can tell which of them are alive."""

import json
import logging
import socket
from dataclasses import asdict, dataclass
from functools import cache

import redis
from django.conf import settings

from dmap import __version__
from dmap.runtime import faults, parts

KEY = "dmap:pulses"
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pulse:
    part: str
    host: str
    processes: int
    version: str
    free_bytes: int
    at: float  # on Redis's clock, since those of two machines can differ


@cache
def _redis() -> redis.Redis:
    return redis.Redis.from_url(str(settings.CACHES["default"]["LOCATION"]), socket_timeout=3, socket_connect_timeout=3)


def _now() -> float:
    return _redis().time()[0]


def send(part: str, processes: int = 1) -> None:
    try:
        pulse = Pulse(part, socket.gethostname(), processes, __version__, faults.free_bytes(settings.DATA), _now())
        _redis().hset(KEY, _name(part), json.dumps(asdict(pulse)))
        parts.pulse_file(settings.DATA, part).touch()
    except (redis.RedisError, OSError) as error:
        logger.warning("Could not report in: %s", error)


def _name(part: str) -> str:
    return f"{part} {socket.gethostname()} {settings.DATA}"


def living() -> list[Pulse]:
    """Raises if Redis does not answer."""
    now, found = _now(), []
    for name, text in sorted(_redis().hgetall(KEY).items()):
        if now - (pulse := Pulse(**json.loads(text))).at <= parts.SILENT_S:
            found.append(pulse)
        else:
            _redis().hdel(KEY, name)
    return found
