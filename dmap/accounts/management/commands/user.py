"""Add an account, change it, let it sign in again, or give it a new password."""

from argparse import ArgumentParser
from typing import Any

from django.forms import model_to_dict

from dmap import commands
from dmap.accounts import users
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, User
from dmap.errors import Refusal

CLEARANCES = ("restricted", "persons")


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add", "change", "unlock", "reset"])
        parser.add_argument("name")
        parser.add_argument(
            "--role", choices=Role.values, help="a new account is an officer unless this says otherwise"
        )
        parser.add_argument("--grant", action="append", default=[], choices=CLEARANCES, help="a clearance to give")
        parser.add_argument("--revoke", action="append", default=[], choices=CLEARANCES, help="a clearance to take")

    def handle(self, *args: Any, action: str, name: str, role: str | None, **options: Any) -> None:
        user = User(username=name) if action == "add" else User.objects.filter(username__iexact=name).first()
        if user is None:
            raise Refusal(f'There is no account named "{name}". Make one with: dmap user add NAME')
        values = model_to_dict(user, users.AccountForm.Meta.fields) | {"role": role or user.role}
        values |= {f"sees_{clearance}": True for clearance in options["grant"]}
        values |= {f"sees_{clearance}": False for clearance in options["revoke"]}
        values["is_active"] = user.is_active or action == "unlock"
        commands.checked(users.AccountForm(values, instance=user))
        password = users.save(user, Actor.system())
        if action == "reset":
            password = users.reset_password(user, Actor.system())
        self.stdout.write(f"{user.username} ({user.role})" + (f"  password: {password}" if password else " is saved."))
