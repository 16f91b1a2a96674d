"""Write the mapping of source codes to a CSV file or workbook, or apply one."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.imports import category_files


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["export", "import"])
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, action: str, file: Path, **options: Any) -> None:
        if action == "export":
            self.stdout.write(f"Codes written to {file}: {category_files.write(file, Actor.system()):,}.")
        else:
            self.stdout.write(category_files.read(file, file.name, Actor.system()))
