"""Make, list or revoke tokens for the API."""

from argparse import ArgumentParser
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.accounts.models import User
from dmap.agency.filters import local
from dmap.agency.models import Agency
from dmap.api import tokens
from dmap.api.models import Token
from dmap.api.scopes import SCOPES
from dmap.errors import Refusal


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="print a new token, once", allow_abbrev=False).add_argument
        add("account", metavar="ACCOUNT")
        add("--scope", action="append", required=True, metavar="SCOPE[,SCOPE]", help=", ".join(SCOPES))
        add("--name", default="Made by command", help="what will use it")
        add("--grant", action="append", default=[], choices=tokens.GRANTS, help="a clearance of the account's")
        add("--days", default=tokens.USUAL_DAYS, help=f"until it expires: %(default)s, and at most {tokens.MOST_DAYS}")
        add("--per-minute", default=tokens.USUAL_PER_MINUTE, metavar="CALLS", help="default: %(default)s")
        actions.add_parser("list", help="everyone's, or one account's").add_argument(
            "account", nargs="?", metavar="ACCOUNT"
        )
        actions.add_parser("revoke", help="stop one for good").add_argument("number", type=int, metavar="NUMBER")

    def handle(self, *args: Any, action: str, **chosen: Any) -> None:
        {"add": self._add, "list": self._list, "revoke": self._revoke}[action](chosen)

    def _add(self, chosen: dict[str, Any]) -> None:
        """The secret alone goes to stdout, so that a script can take it."""
        given = {name: chosen[name] for name in ("name", "days", "per_minute")}
        given |= {"scopes": commands.listed(",".join(chosen["scope"])), "grants": chosen["grant"]}
        if unknown := sorted(set(given["scopes"]) - set(SCOPES)):
            raise Refusal(f'"{unknown[0]}" is not a scope. Choose from: {", ".join(SCOPES)}.')
        form = tokens.TokenForm(given, _account(chosen["account"]))
        commands.checked(form)
        token, secret = tokens.make(form, Actor.system())
        self.stderr.write(f"{_said(token, Agency.current())}\nIts secret is shown only now:", style_func=str)
        self.stdout.write(secret)

    def _list(self, chosen: dict[str, Any]) -> None:
        listed = _account(chosen["account"]).tokens if chosen["account"] else Token.objects
        agency = Agency.current()
        lines = [_said(token, agency) for token in listed.select_related("user")]
        self.stdout.write("\n".join(lines) or "There are none. Make one with: dmap token add ACCOUNT --scope SCOPE")

    def _revoke(self, chosen: dict[str, Any]) -> None:
        if not (token := Token.objects.filter(id=chosen["number"]).first()):
            raise Refusal(f"There is no token {chosen['number']}. See: dmap token list")
        tokens.revoke(token, Actor.system())
        self.stdout.write(f"Token {token.id} is revoked.")


def _account(name: str) -> User:
    if not (user := User.objects.filter(username__iexact=name).first()):
        raise Refusal(f'There is no account named "{name}". Make one with: dmap user add NAME')
    return user


def _said(token: Token, agency: Agency) -> str:
    sees = "".join(f", sees {name}" for name in tokens.GRANTS if getattr(token.clearance, name))
    return (
        f"Token {token.id} of {token.user.username} ({token.name}): {tokens.standing(token)}; "
        f"{' '.join(token.scopes)}{sees}; expires {local(token.expires, agency)}; "
        f"last used {local(token.used, agency) or 'never'}"
    )
