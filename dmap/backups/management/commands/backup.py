"""Write the database, the stored files and the secret key to one file, while the site runs."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection

from dmap import commands
from dmap.backups import planning
from dmap.errors import Refusal
from dmap.runtime.backup import tables


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="or a folder, for a file named after the time")

    def handle(self, file: Path, **options: Any) -> None:
        connection.ensure_connection()
        if file.is_file() and file.stat().st_size and not tables.hold_data(connection.connection):
            raise Refusal(f"{settings.DATA} holds no data, so {file} was left alone. Check DMAP_DATA.")
        run = planning.run_here(str(file.absolute()))
        for warning in run.warnings:
            self.stderr.write(warning)
        self.stdout.write(run.outputs["summary"])
