"""The steps of signing in. The session stays anonymous until the last is passed, so it opens nothing halfway."""

import time
from typing import Any

from django.contrib import messages
from django.contrib.auth import login, logout
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render, resolve_url
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from dmap.accounts import audit, factor, forms, passwords, sessions
from dmap.accounts.access import allow, public
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, UseNotice, User
from dmap.agency.models import Agency

PROGRESS = "signing_in"
STEPS_S = 15 * 60  # long enough to install an authenticator app
FEW_RECOVERY_CODES = 3


@public
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    form = forms.SignInForm(request.POST or None, Actor.of(request))
    wanted = request.POST.get("next", request.GET.get("next", ""))
    if not form.is_valid():
        context = {"form": form, "next": wanted, "notice": UseNotice.wording()}
        return render(request, "accounts/sign_in.html", context)
    if request.user.is_authenticated:
        audit.log(request, "sign out")
    logout(request)
    is_safe = wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    progress = {
        "user": form.user.id,
        "hash": form.user.get_session_auth_hash(),
        "until": time.time() + STEPS_S,
        "next": wanted if is_safe and wanted.startswith("/") else resolve_url("home"),
        "has_code": False,
    }
    if not form.user.factor_key and _is_open_demo(request):
        return _finish(request, form.user, progress, "none, in the demo")
    audit.log(_actor(request, form.user), "give password", "use notice acknowledged")
    request.session[PROGRESS] = progress
    return redirect("accounts:sign-in-step")


@public
@sensitive_post_parameters()
@transaction.atomic
def step(request: HttpRequest) -> HttpResponse:
    """Whichever is due: the code, a password of the user's own, or setting up the second factor."""
    if not (progress := request.session.get(PROGRESS)):
        return redirect("home" if request.user.is_authenticated else "accounts:sign-in")
    user = User.objects.select_for_update(no_key=True).filter(id=progress["user"]).first()
    if not user or not user.may_act or user.get_session_auth_hash() != progress["hash"]:
        return _start_again(request, "The account was locked or changed while you were signing in.")
    if time.time() > progress["until"]:
        return _start_again(request, "Signing in took too long. Start again.")
    if user.factor_key and not progress["has_code"]:
        return _ask_code(request, user, progress)
    if user.has_generated_password:
        return _ask_new_password(request, user, progress)
    return _enrol(request, user, progress)


@allow(Role.OFFICER)
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    audit.log(request, "sign out")
    logout(request)
    return redirect("accounts:sign-in")


def _ask_code(request: HttpRequest, user: User, progress: dict[str, Any]) -> HttpResponse:
    form = forms.CodeForm(request.POST or None, user, Actor.of(request))
    if form.is_valid():
        request.session.cycle_key()
        return _go_on(request, user, progress | {"has_code": True})
    if not user.may_act:
        return _start_again(request, "The account is now locked. Ask a watch commander or an admin to release it.")
    return render(request, "accounts/code.html", {"form": form})


def _ask_new_password(request: HttpRequest, user: User, progress: dict[str, Any]) -> HttpResponse:
    form = forms.NewPasswordForm(request.POST or None, user, Actor.of(request))
    if not form.is_valid():
        return render(request, "accounts/first_password.html", {"form": form})
    passwords.choose(user, form.cleaned_data["new_password"], _actor(request, user))
    return _go_on(request, user, progress | {"hash": user.get_session_auth_hash()})


def _enrol(request: HttpRequest, user: User, progress: dict[str, Any]) -> HttpResponse:
    if "key" not in progress:
        request.session[PROGRESS] = progress = progress | {"key": factor.new_key()}
    form = forms.EnrolForm(request.POST or None, user, progress["key"])
    if not form.is_valid():
        return render(request, "accounts/enrol.html", {"form": form})
    codes = factor.enrol(user, form.key, form.cleaned_data["code"], _actor(request, user))
    _finish(request, user, progress, "newly set up")
    return render(request, "accounts/recovery_codes.html", {"codes": codes, "next": progress["next"]})


def _go_on(request: HttpRequest, user: User, progress: dict[str, Any]) -> HttpResponse:
    if not progress["has_code"] or (user.has_generated_password and not _is_open_demo(request)):
        request.session[PROGRESS] = progress
        return redirect("accounts:sign-in-step")
    if (left := len(user.recovery_hashes)) <= FEW_RECOVERY_CODES:
        messages.warning(request, f"Recovery codes left: {left}. Make new ones under your name, in “Second factor”.")
    return _finish(request, user, progress, "given")


@transaction.atomic
def _finish(request: HttpRequest, user: User, progress: dict[str, Any], second_factor: str) -> HttpResponse:
    audit.log(_actor(request, user), "sign in", f"second factor {second_factor}")
    User.objects.filter(id=user.id).update(failures=[])
    request.session.flush()
    login(request, user)
    request.session[sessions.DEMO] = not user.factor_key
    return redirect(progress["next"])


def _start_again(request: HttpRequest, reason: str) -> HttpResponse:
    request.session.flush()
    messages.error(request, reason)
    return redirect("accounts:sign-in")


def _is_open_demo(request: HttpRequest) -> bool:
    """A demo folder takes no file but its own, so it holds only invented records."""
    return sessions.is_local(request) and Agency.current().is_demo


def _actor(request: HttpRequest, user: User) -> Actor:
    return Actor(user.username, Actor.of(request).origin, user.clearance, user)
