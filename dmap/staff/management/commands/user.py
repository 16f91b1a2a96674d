"""Add or change accounts, one at a time or from a roster, or let one sign in again."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from dmap import commands
from dmap.accounts import factor, users
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, User
from dmap.errors import Refusal
from dmap.staff.forms import AccountForm


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add", "change", "disable", "unlock", "reset", "roster"])
        parser.add_argument("name", help="the account or, for roster, the file")
        parser.add_argument(
            "--role", choices=Role.values, help="a new account is an officer unless this says otherwise"
        )
        parser.add_argument("--full-name")
        parser.add_argument("--grant", action="append", default=[], choices=list(users.GRANTS), help="what to give")
        parser.add_argument("--revoke", action="append", default=[], choices=list(users.GRANTS), help="what to take")
        parser.add_argument("--second-factor", action="store_true", help="reset this, and not the password")
        parser.add_argument("--dry-run", action="store_true", help="show what a roster would do")

    def handle(self, *args: Any, action: str, name: str, second_factor: bool, dry_run: bool, **options: Any) -> None:
        changed = {field: options[field] for field in ("role", "full_name") if options[field] is not None}
        changed |= {users.GRANTS[word]: flag == "grant" for flag in ("grant", "revoke") for word in options[flag]}
        if second_factor and action != "reset":
            raise Refusal("--second-factor goes with: dmap user reset NAME")
        if dry_run and action != "roster":
            raise Refusal("--dry-run goes with: dmap user roster FILE")
        if action != "roster":
            self.stdout.write(_act(action, name, changed, second_factor))
        elif changed:
            raise Refusal("A roster gives roles and clearances in its own columns. Leave out the options.")
        else:
            self._load_roster(Path(name), dry_run)

    def _load_roster(self, path: Path, dry_run: bool) -> None:
        from dmap.imports import files
        from dmap.staff import roster

        with files.opened(path) as upload:
            read = roster.read(upload)
        lines = roster.load(read, Actor.system(), dry_run=dry_run)
        for note in read.notes:
            self.stderr.write(note, str)
        for line in lines:
            said = f"Row {line.row}: {line.username} {line.outcome}" + (f" ({line.detail})" if line.detail else "")
            self.stdout.write(said + (f"  password: {line.password}" if line.password else ""))
        self.stdout.write(f"{roster.summary(lines)}." + " Nothing was stored." * dry_run)


@transaction.atomic
def _act(action: str, name: str, changed: dict[str, Any], second_factor: bool) -> str:
    user, actor = User(username=name) if action == "add" else User.objects.named(name), Actor.system()
    if user is None:
        raise Refusal(f'There is no account named "{name}". Make one with: dmap user add NAME')
    commands.checked(AccountForm.changing(user, changed))
    password = users.save(user, actor)
    if action == "unlock":
        users.enable(user, actor)
    elif action == "disable":
        users.disable(user, actor)
    elif second_factor:
        factor.reset(user, actor)
    elif action == "reset":
        password = users.reset_password(user, actor)
    who = f"{user.username} ({user.role}{'' if user.may_act else f', {user.state}'})"
    if second_factor:
        return f"{who} will set up a phone at the next sign-in."
    return (
        f"{who}  password: {password}" if password else f"{who} {'may sign in' if action == 'unlock' else 'is saved'}."
    )
