"""Show, set or apply the retention periods.

Without --yes, --set only shows what the periods would remove.
"""

from argparse import ArgumentParser
from typing import Any

from dmap import commands, phrases
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.sealing import retention
from dmap.sealing.forms import PeriodsForm


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands.add_set_option(parser, f"such as calls=7y, 18mo, 90d or forever; for {', '.join(retention.KEPT)}")
        parser.add_argument("--yes", action="store_true", help="save the periods")
        parser.add_argument("--apply", action="store_true", help="remove what is past its period now, not tonight")

    def handle(self, *args: Any, yes: bool, apply: bool, **options: Any) -> None:
        given, actor = commands.pairs("--set", options["set"]).dict(), Actor.system()
        if given and apply and not yes:
            raise Refusal("To apply new periods, confirm them with --yes.")
        chosen = commands.checked(PeriodsForm(retention.lengths() | given))
        for what, line in zip(retention.KEPT, retention.preview(chosen), strict=True):
            due = f"{line.count:,} from before {phrases.day(line.cutoff)} to remove" if line.cutoff else ""
            self.stdout.write(f"{what:<11}{line.period:<12}{due}".rstrip())
        if given and yes:
            retention.save(chosen, actor)
        if given:
            self.stdout.write("The periods are saved." if yes else "Nothing is saved yet. To save these, add --yes.")
        if apply:
            self.stdout.write(runner.run_here(retention.JOB, "Retention", actor, {}).outputs["summary"])
