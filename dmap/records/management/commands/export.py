"""Write calls, incidents or arrests to a table or a GIS file."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.outputs import files
from dmap.records.selection import NOUNS
from dmap.records.weighing import WeighingForm


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=NOUNS)
        commands.add_set_option(parser, "a key of the selection, such as category=burglary or from=2024-01-01")
        parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=" ".join(files.WRITERS))

    def handle(self, kind: str, out: Path, **options: Any) -> None:
        files.check(out)
        actor, query = Actor.system(), commands.pairs("--set", options["set"])
        if query.setdefault("records", kind) != kind:
            raise Refusal(f"The command exports {kind}, but records={query['records']} was set. Leave that key out.")
        form = WeighingForm(query, clearance=actor.clearance)
        commands.checked(form)
        selection = form.selection()
        parameters = {"selection": selection.query().urlencode(), "path": str(out.absolute())}
        run = runner.run_here("export", f"Export. {selection.describe()}", actor, parameters)
        self.stdout.write(f"{run.outputs['summary']} Written to {out}")
