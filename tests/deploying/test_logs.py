"""A planted name goes into each kind of failure, and must come out of none. PostgreSQL's log is in test_topology."""

import logging
import warnings

import polars as pl
import pytest
from django.db import connection

from dmap.celery import app
from dmap.jobs import tasks, views
from dmap.runtime import logs

PLANTED = "Zebulon"


@pytest.fixture
def logged(caplog, monkeypatch):
    def read():
        monkeypatch.setenv("DMAP_LOG_DETAIL", "1")
        assert PLANTED in "".join(map(logs.Formatter().format, caplog.records))
        monkeypatch.delenv("DMAP_LOG_DETAIL")
        text = "\n".join(map(logs.Formatter().format, caplog.records))
        assert PLANTED not in text
        return text

    return read


def fail(*_):
    try:
        connection.cursor().execute("SELECT %s::int", [PLANTED])
    except Exception:
        pl.Series([PLANTED]).cast(pl.Int8)


def test_a_failed_page_logs_its_route_and_causes(db, client_as, monkeypatch, logged):
    monkeypatch.setattr(views, "run_or_404", fail)
    client = client_as("analyst")
    client.raise_request_exception = False
    assert client.get(f"/runs/7/?q={PLANTED}").status_code == 500
    text = logged()
    assert "500 /runs/7/" in text and "InvalidTextRepresentation: 22P02" in text and "in fail" in text
    assert text.endswith("polars.exceptions.InvalidOperationError")


def test_a_failed_task_logs_where_it_failed(db, monkeypatch, logged):
    monkeypatch.setattr(tasks.runner, "execute", fail)
    app.tasks[tasks.execute.name].apply([1])
    text = logged()
    assert "Task dmap.jobs.tasks.execute raised unexpected" in text and "in fail" in text


def test_other_libraries_messages_and_warnings_are_left_out(logged):
    library = logging.getLogger("library")
    library.error(f"Cannot read {PLANTED}")
    library.error("Row %d has %r", 12, PLANTED)
    logging.getLogger("dmap.imports").error("Cannot take files: %s", PermissionError(13, "Denied", PLANTED))
    logging.getLogger("py.warnings").warning(warnings.formatwarning(PLANTED, UserWarning, "reader.py", 5))
    text = logged()
    for kept in ("test_logs.py:", "Row 12 has", "PermissionError: Permission denied", "reader.py:5: UserWarning"):
        assert kept in text
