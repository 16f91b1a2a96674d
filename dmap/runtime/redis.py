"""The private Redis: a job queue and a cache. It saves nothing, because the database records every job."""

import signal
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from dmap.errors import Refusal
from dmap.runtime import programs
from dmap.runtime.server import Server, memory_mb


class Redis(Server):
    name = "redis"
    stop_signal = signal.SIGKILL  # there is nothing to flush, and SIGTERM waits for a 100 ms timer

    def __init__(self, folder: Path, sockets: Path) -> None:
        super().__init__(folder, sockets / "redis.sock")

    def environ(self) -> dict[str, str]:
        return {"REDIS_URL": f"unix://{self.socket_path}"}

    def prepare(self) -> list[str]:
        settings = {
            "port": "0",
            "unixsocket": str(self.socket_path),
            "unixsocketperm": "700",
            "dir": str(self.socket_path.parent),
            "save": "",
            "maxmemory": f"{min(memory_mb() // 16, 1024)}mb",
            "maxmemory-policy": "volatile-lru",  # evicts cache entries, which expire, and never queued jobs
            "loglevel": "warning",
        }
        options = [word for name, value in settings.items() for word in (f"--{name}", value)]
        return [str(programs.installed() / "redis-server"), *options]


def redis_urls(url: str) -> tuple[str, str]:
    """One Redis address as (Celery's broker URL, Django's cache URL).

    The cache takes the database after the broker's, so that clearing it drops no job.
    """
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query))
    on_socket = parts.scheme == "unix"
    number = options.pop("db", "") or ("" if on_socket else parts.path.strip("/")) or "0"
    if parts.scheme not in ("unix", "redis", "rediss") or not number.isdecimal():
        raise Refusal("REDIS_URL must look like redis://HOST:PORT/0, rediss://HOST:PORT/0 or unix://PATH.")
    broker, cache = int(number), int(number) + 1
    if on_socket:
        place = parts.netloc + parts.path
        return (
            f"redis+socket://{place}?{urlencode(options | {'virtual_host': broker})}",
            f"unix://{place}?{urlencode(options | {'db': cache})}",
        )
    if parts.scheme == "rediss":
        options.setdefault("ssl_cert_reqs", "required")  # without it Celery accepts any certificate
    query = f"?{urlencode(options)}" if options else ""
    return f"{parts.scheme}://{parts.netloc}/{broker}{query}", f"{parts.scheme}://{parts.netloc}/{cache}{query}"
