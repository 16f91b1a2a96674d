"""Import files of records or of the geobase: all of them, or none."""

import json
from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.imports import files, jobs, loading
from dmap.imports.options import COUNTS, from_flags
from dmap.outputs import files as outputs
from dmap.records.models import Batch

SHOWN_REJECTIONS = 5


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("kind", choices=loading.KINDS, metavar="KIND", help=", ".join(loading.KINDS))
        add("paths", nargs="+", type=Path, metavar="FILE")
        add("--source", metavar="NAME", help="the feed that records belong to; ids are compared within one source")
        add("--layer", metavar="NAME", help="the layer to fill or, for attributes, the area layer described")
        many: dict[str, Any] = {"action": "append", "default": []}
        add("--column", **many, metavar="FIELD=COLUMN[,COLUMN]", help="what is not named is detected; FIELD= is none")
        add("--crs", help="of the coordinates, such as EPSG:2248")
        add("--where", **many, metavar="COLUMN=VALUE[,VALUE]", help="import only such rows")
        add("--keep", **many, metavar="COLUMN[,COLUMN]", help="other columns to keep, show and filter by")
        add("--date-order", choices=["mdy", "dmy", "ymd"])
        add("--times", choices=["local", "utc"], help="how to read times, whatever the file says")
        add("--sheet", metavar="NAME", help="of a workbook, or a layer or file inside an archive")
        add("--as-of", type=date.fromisoformat, metavar="DATE", help="when it was extracted; the later file prevails")
        add(
            "--replace",
            nargs=2,
            type=date.fromisoformat,
            metavar=("FROM", "TO"),
            help="drop other records in this range",
        )
        add("--yes", action="store_true", help="go ahead although much would be removed or overwritten")
        add("--year", type=int, help="of an attribute table")
        add("--population", metavar="COLUMN", help="of an attribute table")
        add("--label", **many, metavar="COLUMN=LABEL", help="a readable name for an attribute")
        add("--missing", **many, metavar="CODE", help="a number that means no data in an attribute table")
        add("--rejected", type=Path, metavar="FILE", help="write the rejected rows here, with their reasons")
        add("--dry-run", action="store_true", help="report what would happen, and change nothing")
        add("--json", action="store_true", help="print the counts as one JSON object")

    def handle(self, *args: Any, kind: str, paths: list[Path], dry_run: bool, **chosen: Any) -> None:
        if chosen["replace"] and len(paths) > 1:
            raise Refusal("--replace takes one file, since each would replace those before it.")
        if chosen["rejected"]:
            outputs.check(chosen["rejected"])
        name = chosen["layer"] or chosen["source"]
        options, actor = from_flags(chosen, named=bool(name)), Actor.system()
        batches: list[Batch] = []
        try:
            for path in paths:
                with files.opened(path) as upload:
                    batches.append(loading.receive(kind, upload, name, options, actor))
        except BaseException:
            _discard(batches)
            raise
        try:
            jobs.start_import(batches, actor, commit=not dry_run, here=True)
            for batch in batches:
                batch.refresh_from_db()
            self._report(batches, dry_run, chosen["json"])
            if chosen["rejected"]:
                outputs.write_table(pl.concat(map(files.rejected, batches), how="diagonal"), chosen["rejected"])
        finally:
            if dry_run:
                _discard(batches)

    def _report(self, batches: list[Batch], dry_run: bool, as_json: bool) -> None:
        """With --json, the sentences go to stderr and the one object to stdout."""
        prose = self.stderr if as_json else self.stdout
        reports = [batch.report or {} for batch in batches]
        for batch, report in zip(batches, reports, strict=True):
            heading = "Dry run" if dry_run else f"Import {batch.id}"
            lines = [f"{heading}, {batch.file_name} into {batch.source_name}: {loading.summary(report)}."]
            if report["located"] or report["unlocated"]:
                lines.append(f"{report['located']:,} located, {report['unlocated']:,} unlocated.")
            lines += report["notes"] + [f"{text}: {count:,}" for text, count in report["tallies"].items()]
            lines += [f"Warning: {text}" for text in report["warnings"] + report["doubts"]]
            lines += files.rejected(batch, SHOWN_REJECTIONS)["Reason for rejection"].to_list()
            if report["rejected"] - report["withheld"] > SHOWN_REJECTIONS:
                lines.append("The site's page for this import, or --rejected FILE, gives every rejected row.")
            prose.write("\n  ".join(lines), style_func=str)
        if as_json:
            totals = {name: sum(report[name] for report in reports) for name in (*COUNTS, "removed", "skipped")}
            self.stdout.write(json.dumps(totals | {"imports": [] if dry_run else [batch.id for batch in batches]}))


def _discard(batches: list[Batch]) -> None:
    for batch in batches:
        files.discard(batch)
