"""Bring the database up to this version of DMAP, and do nothing else."""

from typing import Any

from dmap import __version__, commands


class Command(commands.Command):
    help = __doc__

    def handle(self, *args: Any, **options: Any) -> None:
        """`dmap` has migrated by now, as it does before every command."""
        self.stdout.write(f"The database is ready for DMAP {__version__}.")
