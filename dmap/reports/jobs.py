"""Importing a module declares its kinds of run."""

from dmap.reports import making  # noqa: F401
from dmap.reports.weekly import jobs  # noqa: F401
