"""Undo an import, leaving the data as if that file had never been loaded."""

from argparse import ArgumentParser
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.imports import jobs
from dmap.records.models import Batch


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("which", metavar="IMPORT", help="its number, or the name of its file")

    def handle(self, *args: Any, which: str, **options: Any) -> None:
        live = Batch.objects.filter(status=Batch.Status.LIVE)
        found = list(Batch.objects.filter(id=int(which)) if which.isdecimal() else live.filter(file_name=which))
        if len(found) != 1:
            known = "; ".join(f"{batch.id} ({batch.file_name})" for batch in found or live[:10]) or "there are none"
            raise Refusal(f'"{which}" does not name one import. Give one of these numbers: {known}.')
        self.stdout.write(jobs.start_undo(found[0], Actor.system(), here=True).outputs["summary"])
