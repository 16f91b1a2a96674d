"""Add lon, lat, match and matched_address to any table of addresses."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.jobs import runner
from dmap.outputs import files


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="FIELD=COLUMN[,COLUMN]",
            help="where a field is, if it is not detected: address, number, street, cross_street, zip, zone and so on",
        )
        parser.add_argument("--sheet", metavar="NAME", help="the sheet or layer, in a file that has several")
        parser.add_argument(
            "--town", action="append", default=[], metavar="NAME", help="another name that the file gives this town"
        )
        parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=" ".join(files.WRITERS))

    def handle(self, file: Path, out: Path, **options: Any) -> None:
        files.check(out)
        parameters = {
            "name": file.name,
            "file": str(file.absolute()),
            "columns": commands.lists("--column", options["column"]),
            "sheet": options["sheet"],
            "towns": options["town"],
            "path": str(out.absolute()),
        }
        run = runner.run_here("geocode", f"Geocode {file.name}", Actor.system(), parameters)
        self.stdout.write(f"{run.outputs['summary']} Written to {out}")
