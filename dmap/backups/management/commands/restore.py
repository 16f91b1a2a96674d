"""Rebuild an empty data folder or database from a backup."""

from argparse import ArgumentParser
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.management import call_command

from dmap import commands
from dmap.agency.filters import local
from dmap.agency.models import Agency
from dmap.backups import closures, restoring
from dmap.runtime.backup import archive
from dmap.runtime.services import Services


class Command(commands.Command):
    help = __doc__
    starts_services = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--replace", action="store_true", help="put it in place of the data that is here")
        choice.add_argument("--check", action="store_true", help="check the file and restore nothing")

    def handle(self, file: Path, replace: bool, check: bool, services: Services, **options: Any) -> None:
        with archive.opened(file.absolute()) as backup:
            restoring.check(backup)
            taken = datetime.fromisoformat(backup.manifest.taken)
            if check:
                self.stdout.write(f"{file} is a whole backup, taken {local(taken, Agency())}.")
                return
            with services.running(alone=True):
                owner_url = services.environ()["DMAP_OWNER_DATABASE_URL"]
                restoring.restore(backup, owner_url, replace, lambda stage: self.stderr.write(stage, str))
                self.stdout.write(
                    f"Restored the backup of {local(taken, Agency.current())} into {services.folder}\n"
                    "Everyone must sign in again. Accounts have the passwords, roles and clearances of that time.\n"
                    "Check that later seals are in `dmap seal list`, and that closed accounts and tokens are closed."
                )
                if closures.has_unfinished_seal():
                    call_command("seal", "finish", stdout=self.stdout)
