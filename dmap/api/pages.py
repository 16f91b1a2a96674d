"""The pages about the API. They go by the session, as other pages do, and no token opens them."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.api import tokens
from dmap.api.models import Token
from dmap.api.routes import about

MOST_ENDED = 20


@allow(Role.OFFICER)
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html", {"description": about.description()})


@allow(Role.ANALYST)
def own_tokens(request: HttpRequest) -> HttpResponse:
    user, made = signed_in(request), {}
    form = tokens.TokenForm(request.POST or None, user)
    if form.is_valid():
        made = dict(zip(("made", "secret"), tokens.make(form, Actor.of(request)), strict=True))
        form = tokens.TokenForm(None, user)
    context = {"form": form, "listed": _listed(Token.objects.filter(user=user)), **made}
    return render(request, "api/tokens.html", context, status=400 if form.errors else 200)


@allow(Role.ADMIN)
def all_tokens(request: HttpRequest) -> HttpResponse:
    return render(request, "api/tokens.html", {"listed": _listed(Token.objects.all()), "everyones": True})


@allow(Role.ANALYST)
@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = signed_in(request)
    token = get_object_or_404(Token.objects.all() if user.is_admin else user.tokens.all(), id=token_id)
    tokens.revoke(token, Actor.of(request))
    messages.success(request, f"Token {token.id} ({token.name}) is revoked.")
    return redirect("api:all-tokens" if user.is_admin and "everyones" in request.POST else "api:tokens")


def _listed(among: QuerySet[Token]) -> list[tuple[Token, str]]:
    """All that could be used, and then the latest of the rest."""
    found = list(among.select_related("user"))
    live, ended = ([token for token in found if (token.state == "live") == wanted] for wanted in (True, False))
    return [(token, tokens.standing(token)) for token in (*live, *ended[:MOST_ENDED])]
