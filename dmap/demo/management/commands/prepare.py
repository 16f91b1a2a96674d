"""Make the first accounts and, with --demo, load the invented city. `dmap up` does this itself."""

from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from dmap import commands
from dmap.accounts import users
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, User
from dmap.agency.models import Agency


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true")

    def handle(self, *args: Any, demo: bool, **options: Any) -> None:
        if demo:
            self._load_demo()
        lines = []
        for role in Role if demo else [Role.ADMIN]:
            user = User.objects.filter(username__iexact=role).first()
            if demo and user:  # passwords are not kept, so each start of the demo makes new ones to show
                lines.append((user, users.reset_password(user, Actor.system())))
            elif demo or not (user or User.objects.filter(role=Role.ADMIN).exists()):
                cleared = demo and role == Role.ANALYST
                user = User(username=role.value, role=role, sees_restricted=cleared, sees_persons=cleared)
                lines.append((user, users.save(user, Actor.system()) or ""))
        if not lines:
            self.stdout.write("Sign in with your account. For a new password: dmap user reset NAME")
            return
        self.stdout.write("Sign in as:")
        for user, password in lines:
            self.stdout.write(f"  {user.username:<8} password: {password}")

    def _load_demo(self) -> None:
        from dmap.demo import loading
        from dmap.demo.city import generate

        loading.check_folder()
        through = loading.loaded_through()
        if through is None or through < Agency.current().today - timedelta(1):
            self.stderr.write("Bringing the demo city up to today..." if through else "Building the demo city...", str)
            loading.load(generate())
