"""Run an analysis, and write its findings, tables and pictures to a folder."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dmap import commands, phrases
from dmap.accounts.audit import Actor
from dmap.jobs import runner
from dmap.outputs import files
from dmap.studies import declared, jobs, naming, results


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help=", ".join(declared.STUDIES))
        keys = "; ".join(f"{name}: {' '.join(study.form.own_keys())}" for name, study in declared.STUDIES.items())
        commands.add_set_option(parser, f"a key of the selection (records category from to area ...) or of {keys}")
        parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="made if it does not exist")

    def handle(self, name: str, out: Path, **options: Any) -> None:
        study, actor = declared.named(name), Actor.system()
        query = commands.pairs("--set", options["set"])
        study.form.take_paths(query)
        form = study.form(query, clearance=actor.clearance)
        commands.checked(form)
        files.make_folder(out)
        run = jobs.start(study, form, actor, runner.run_here)
        results.write_folder(run, out)
        findings = naming.Names.of(run).findings(results.load(run).findings)
        said = [*findings.says, *findings.cautions, *findings.left_out, *run.outputs["coverage"]]
        for sentence in [*[phrases.INVENTED] * run.outputs["invented"], *said, f"Written to {out}"]:
            self.stdout.write(sentence)
