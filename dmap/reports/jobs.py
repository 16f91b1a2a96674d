"""Importing a module declares its kinds of run."""

from dmap.reports import making  # noqa: F401
