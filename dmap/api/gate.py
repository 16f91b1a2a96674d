"""What every call passes through, before its body is read: the token, the rate limit, and the audit trail."""

import copy
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from http import HTTPMethod
from typing import Any, NoReturn, cast
from urllib.parse import unquote_plus

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt

from dmap.accounts import audit
from dmap.accounts.access import by_token
from dmap.accounts.audit import Actor
from dmap.accounts.models import User
from dmap.api import errors, limits, tokens
from dmap.api.errors import Failure
from dmap.api.models import Token
from dmap.api.scopes import SCOPES

BAD_PER_MINUTE = 20
OUTCOMES = {401: "denied", 403: "denied", 429: "limited"}
_REFUSED = {
    "unknown": "Send a token in the header Authorization: Bearer TOKEN. This call had none that DMAP knows.",
    "revoked": "This token was revoked.",
    "expired": "This token has expired. Make another.",
    "suspended": "This token's account is disabled, locked or dormant. Ask an admin.",
}
View = Callable[..., HttpResponseBase]


class Call(HttpRequest):
    """The type of a request that the gate has let in."""

    token: Token
    user: User  # the owner, with only the clearance that the token has too
    actor: Actor  # the same, and its origin names the token
    scopes: list[str]  # those of the token's that the owner's role allows now
    typed: str  # for the audit trail; a route adds what was in the body


class _Flood(Failure):
    """Logging each of these would let a stranger fill the audit trail, from which nothing can be deleted."""


def guarded(view: View) -> View:
    def gate(request: HttpRequest, **named: Any) -> HttpResponseBase:
        call = cast(Call, request)
        request.user = AnonymousUser()  # a session counts for nothing here
        call.actor, call.typed = Actor.of(request), _typed(request, named)
        try:
            _admit(call)
            response = view(request, **named)
            if response.status_code == 405:
                raise Failure(405, f"This path takes {response['Allow']}.", {"Allow": response["Allow"]})
        except _Flood as flood:
            return errors.answer(request, flood)
        except Exception as error:
            response = errors.answer(request, error)
        try:
            _log(call, named, response.status_code)
        except Exception as error:  # what is not logged is not answered
            return errors.answer(request, error)
        return response

    return by_token(csrf_exempt(gate))


def _typed(request: HttpRequest, named: dict[str, Any]) -> str:
    """Decoded, so that a search of the audit trail, and sealing, can find a name in it. Not parsed, which can fail."""
    query = request.META.get("QUERY_STRING", "").encode("latin-1", "replace").decode(errors="replace")
    return " ".join([*(one for one in named.values() if isinstance(one, str)), unquote_plus(query)])


def _admit(call: Call) -> None:
    scheme, _, secret = call.headers.get("Authorization", "").partition(" ")
    token = tokens.find(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        _turn_away(f"address {call.actor.origin[:100]}", "unknown")
    call.token, owner = token, _lowered(token)
    call.actor = replace(call.actor, name=owner.username, origin=f"{call.actor.origin} (token {token.id})")
    if (standing := tokens.standing(token)) != "live":
        _turn_away(f"dead token {token.id}", standing)
    calls, left_s = limits.count(f"token {token.id}")
    if calls > token.per_minute:
        raise Failure(429, f"This token may make {token.per_minute:,} calls a minute.", {"Retry-After": str(left_s)})
    if not token.used or timezone.now() - token.used > timedelta(minutes=1):
        Token.objects.filter(id=token.id).update(used=timezone.now())
    call.user, call.actor = owner, replace(call.actor, clearance=owner.clearance, user=owner)
    call.scopes = [name for name in token.scopes if owner.holds(SCOPES[name].role)]
    if "\0" in call.typed:
        raise Failure(400, "The link holds a NUL character. Remove it and try again.")


def _turn_away(caller: str, standing: str) -> NoReturn:
    calls, left_s = limits.count(caller)
    if calls > BAD_PER_MINUTE:
        failure = Failure if calls == BAD_PER_MINUTE + 1 else _Flood
        raise failure(429, f"Too many refused calls. {_REFUSED[standing]}", {"Retry-After": str(left_s)})
    raise Failure(401, _REFUSED[standing], {"WWW-Authenticate": "Bearer"})


def _lowered(token: Token) -> User:
    """Pages' functions take a user, and go by this one's clearance as by any other's."""
    owner = copy.copy(token.user)
    owner.sees_restricted &= token.sees_restricted
    owner.sees_persons &= token.sees_persons
    owner.save = None  # type: ignore[assignment]  # it would lower the account itself
    return owner


def _log(call: Call, named: dict[str, Any], status: int) -> None:
    match = call.resolver_match
    route = match.route if match and match.url_name != "unknown" else "api/(no such route)"
    for name, value in named.items():
        route = route.replace(f"<int:{name}>", str(value))
    method = call.method if call.method in HTTPMethod.__members__ else "OTHER"
    whose = f"token {call.token.id}" if hasattr(call, "token") else "no token"
    outcome = "done" if status < 400 else OUTCOMES.get(status, "refused" if status < 500 else "failed")
    text = tokens.SECRET.sub("(a token)", call.typed.strip())
    audit.log(call.actor, "api", f"{whose}: {method} /{route} {status}", text=text, outcome=outcome)
