"""Seal a case or a person for good, list the seals, or finish interrupted ones.

Without --yes it only shows what would go.
"""

from argparse import ArgumentParser
from datetime import date
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.sealing import orders, previews, subjects
from dmap.sealing.models import Seal


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["case", "person", "list", "finish"])
        parser.add_argument("text", nargs="?", default="", metavar="WHICH", help="a number, a name or an id")
        parser.add_argument("--born", type=date.fromisoformat, metavar="DATE", help="the person's birth date")
        parser.add_argument("--case", default="", metavar="NUMBER", help="a case of theirs, to tell namesakes apart")
        parser.add_argument("--order", default="", metavar="REFERENCE", help="the order's reference; it names no one")
        parser.add_argument("--yes", action="store_true", help="seal it, which cannot be undone")

    def handle(self, *args: Any, action: str, **chosen: Any) -> None:
        actor = Actor.system()
        if action == "list":
            for seal in Seal.objects.exclude(status=Seal.Status.DRAFT).reverse():
                said = (seal.id, f"{seal.ordered:%Y-%m-%d}", seal.of, seal.get_status_display(), seal.reference)
                self.stdout.write("\t".join(map(str, said)))
        elif action == "finish":
            for seal in (unfinished := Seal.objects.filter(status=Seal.Status.ORDERED).reverse()):
                self._carry_out(seal, actor)
            if not unfinished:
                self.stdout.write("No seal is unfinished.")
        else:
            self._seal(_subject(action, chosen), chosen, actor)

    def _seal(self, subject: subjects.Subject, chosen: dict[str, Any], actor: Actor) -> None:
        seal = orders.draft([subject.token], actor)
        try:
            if chosen["yes"]:
                if not chosen["order"]:
                    raise Refusal("Give the order's reference with --order.")
                orders.order(seal, chosen["order"], actor)
                self._carry_out(seal, actor)
                return
            orders.start(seal, actor, runner.run_here)
            self.stdout.write(f"{subject.label}. {subject.detail}")
            self._list(seal)
            self._tally("In all:", seal)
            self.stdout.write("Nothing is sealed yet. To go ahead, add --order REFERENCE --yes.")
        finally:
            orders.discard(Seal.objects.filter(id=seal.id))

    def _carry_out(self, seal: Seal, actor: Actor) -> None:
        orders.start(seal, actor, runner.run_here)
        self._tally(f"Seal {seal.id} is done. Earlier backups still hold the data.", seal)
        self._list(seal)

    def _list(self, seal: Seal) -> None:
        for listing in previews.listings(seal):
            rows = ["  ".join(map(str, row)) for row in listing.rows]
            more = [f"and {listing.more:,} more"] if listing.more else []
            self.stdout.write("\n  ".join([f"{listing.title}:", *rows, *more]))

    def _tally(self, heading: str, seal: Seal) -> None:
        lines = [f"{label}: {count:,}" for label, count in orders.tally(seal)]
        self.stdout.write(
            "\n  ".join([heading, *(lines or ["Nothing stored matches, but imports are checked for it."])])
        )


def _subject(of: str, chosen: dict[str, Any]) -> subjects.Subject:
    text = chosen["text"]
    found = subjects.find_cases(text) if of == "case" else subjects.find_persons(text, chosen["born"], chosen["case"])
    if not found:
        raise Refusal("No stored person matches. To seal someone who is not stored, give their full name and --born.")
    if len(found) > 1 and found[0].token != f"case:{text}":
        listed = " ".join(f"({number}) {one.label}: {one.detail}" for number, one in enumerate(found[:10], 1))
        advice = "Choose on the site." if of == "case" else "Give the id, --born or --case, or choose on the site."
        raise Refusal(f"Several match. {listed} {advice}")
    return found[0]
