"""Write a report: the weekly pack, the dossier on an address, or its distance from schools."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.outputs import files
from dmap.reports.kinds import REPORTS


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help=", ".join(REPORTS))
        commands.add_set_option(parser, "; ".join(f"{name}: {report.keys}" for name, report in REPORTS.items()))
        endings = "; ".join(f"{name}: {' '.join(report.endings)}" for name, report in REPORTS.items())
        parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=endings)

    def handle(self, name: str, out: Path, **options: Any) -> None:
        if not (report := REPORTS.get(name)):
            raise Refusal(f'There is no report "{name}". Choose from: {", ".join(REPORTS)}.')
        if out.suffix.lower() not in report.endings:
            raise Refusal(
                f'The {name} report cannot be written as "{out.name}". End it with {" or ".join(report.endings)}'
            )
        files.check_place(out)
        for sentence in [
            *report.write(commands.pairs("--set", options["set"]), Actor.system(), out),
            f"Written to {out}",
        ]:
            self.stdout.write(sentence)
