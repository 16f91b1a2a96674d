"""Backups: the command, the run and its schedule."""
