"""The log files in a data folder, and what may be written to a log.

Logs are read by people with no clearance, and outlive a sealing. So they say what failed and where, never with what.
"""

import logging
import os
import re
import shutil
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dmap.runtime import faults
from dmap.runtime.folder import subfolder

LIMIT_BYTES = 20 << 20
# Statements, details and even an error's first line quote values. "log" ranks above "error" here, so PostgreSQL keeps
# its own events and crashes, and a failed statement is left to the log of the process that sent it.
POSTGRES_SETTINGS = {
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
}
# These loggers speak of processes and queues. Any other may be quoting a request or a file.
TRUSTED = re.compile(r"(dmap|kombu|multiprocessing|celery(?!\.redirected|\.app\.trace)|gunicorn\.access)\b")
GUNICORN_OPENINGS = re.compile(r"Worker \(pid:\d+\) [\w !?.]+|Invalid request from ip=[\da-f.:]*(?=: )")
ABOUT_CODE = (ImportError, NameError, SyntaxError)


def path(folder: Path, name: str) -> Path:
    return subfolder(folder, "logs") / f"{name}.log"


def trim(log: Path) -> None:
    """Move a long log's text to NAME.log.1. Writers hold the file open for appending, so it is emptied in place."""
    with suppress(OSError):  # a missing log or a full disk is no reason to stop
        if log.stat().st_size > LIMIT_BYTES:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)


def last_words(log: Path) -> str:
    """A sentence for an error message: the latest line that names a fault, and where to read more."""
    if faults.free_bytes(log.parent) < 1 << 20:  # so the log could not be written either
        return faults.FULL_DISK
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 8192))
        lines = [line.strip() for line in file.read().decode(errors="replace").splitlines() if line.strip()]
    named = [line for line in lines[-100:] if re.search(r"FATAL|PANIC|^[\w.]*(Error|Refusal)\b", line)]
    return f"Its log, {log}, says: {(named or lines or ['nothing'])[-1]}"


def route(request: Any) -> str:
    """A request's URL pattern with only its ids filled in: a path can hold a name, and a tile's numbers a place."""
    match = getattr(request, "resolver_match", None)
    if match is None:
        return "/static/" if request.path.startswith("/static/") else "(no route)"
    ids = {name: str(value) for name, value in match.kwargs.items() if isinstance(value, int) and name.endswith("_id")}
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda part: ids.get(part[1], f"<{part[1]}>"), match.route)


class Formatter(logging.Formatter):
    """Leaves out every text that could have come from a record or a user, unless DMAP_LOG_DETAIL=1 asks for it."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        if os.environ.get("DMAP_LOG_DETAIL") == "1":
            return super().format(record)
        line = f"{self.formatTime(record)} {record.levelname} {record.name} {_message(record)}"
        error = record.exc_info[1] if record.exc_info else None
        return "\n".join([line, *map(_trace, reversed(list(faults.causes(error))))])


def _message(record: logging.LogRecord) -> str:
    if hasattr(request := getattr(record, "request", None), "path"):
        return f"{getattr(record, 'status_code', '')} {route(request)}"
    if record.name == "py.warnings" and (found := re.match(r"\S+:\d+: \w+", record.getMessage())):
        return found[0]
    if record.name == "gunicorn.error" and (found := GUNICORN_OPENINGS.match(record.getMessage())):
        return found[0]
    if record.name == "celery.app.trace" and isinstance(record.args, Mapping):
        return f"Task {record.args.get('name')} {record.args.get('description', 'ended')}"
    is_trusted = TRUSTED.match(record.name) or (record.name == "gunicorn.error" and record.levelno == logging.INFO)
    if isinstance(record.msg, str) and (is_trusted or record.args):  # with no arguments, the values are already in it

        def shown(value: object) -> object:
            if isinstance(value, BaseException):
                return describe(value)
            return value if is_trusted or isinstance(value, int) else "..."

        with suppress(TypeError, ValueError, KeyError):
            if isinstance(record.args, Mapping):
                return record.msg % {name: shown(value) for name, value in record.args.items()}
            return record.msg % tuple(map(shown, record.args)) if record.args else record.msg
    return f"(text left out) from {record.pathname}:{record.lineno}"


def _trace(error: BaseException) -> str:
    frames = traceback.format_tb(error.__traceback__)
    return "".join(["Traceback (most recent call last):\n", *frames, describe(error)])


def describe(error: BaseException) -> str:
    """Its kind, and whatever else about it cannot be data."""
    details = [faults.explain(error)]
    if isinstance(error, ABOUT_CODE):
        details.append(str(error))
    if isinstance(error, OSError) and isinstance(error.errno, int):
        details.append(os.strerror(error.errno))
    if diagnosis := getattr(error, "diag", None):  # PostgreSQL's
        details += [diagnosis.sqlstate, diagnosis.table_name, diagnosis.column_name, diagnosis.constraint_name]
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return ": ".join([name, *filter(None, details)])
