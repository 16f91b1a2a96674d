"""The pages about one's own account."""

import time

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from dmap.accounts import factor, forms, passwords, sessions
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.accounts.signing_in import STEPS_S

NEW_PHONE = "new_phone"


@allow(Role.OFFICER)
def session(request: HttpRequest) -> HttpResponse:
    """How long the session has left. A POST, like any other, counts as activity."""
    return JsonResponse(sessions.clock(request, signed_in(request)))


@allow(Role.OFFICER)
@sensitive_post_parameters()
def change_password(request: HttpRequest) -> HttpResponse:
    user, actor = signed_in(request), Actor.of(request)
    form = forms.ChangePasswordForm(request.POST or None, user, actor, "change password")
    if not form.is_valid():
        return render(request, "accounts/password.html", {"form": form})
    passwords.choose(user, form.cleaned_data["new_password"], actor)
    update_session_auth_hash(request, user)
    messages.success(request, "Your password is changed, and you are signed out everywhere else.")
    return redirect("home")


@allow(Role.OFFICER)
@sensitive_post_parameters()
def second_factor(request: HttpRequest) -> HttpResponse:
    """Asks for both factors again, so that an unattended screen is not enough to take the account."""
    user, actor = signed_in(request), Actor.of(request)
    proof = forms.PasswordAndCodeForm if user.factor_key else forms.PasswordForm
    form = proof(request.POST or None, user, actor, "change second factor")
    if not form.is_valid():
        return render(request, "accounts/second_factor.html", {"form": form})
    if "codes" in request.POST and user.factor_key:
        return render(request, "accounts/recovery_codes.html", {"codes": factor.renew_recovery_codes(user, actor)})
    request.session[NEW_PHONE] = (factor.new_key(), time.time() + STEPS_S)
    return redirect("accounts:new-phone")


@allow(Role.OFFICER)
def new_phone(request: HttpRequest) -> HttpResponse:
    """The old phone works until the new one has given a code."""
    user = signed_in(request)
    key, until = request.session.get(NEW_PHONE, ("", 0))
    if time.time() > until:
        return redirect("accounts:second-factor")
    form = forms.EnrolForm(request.POST or None, user, key)
    if not form.is_valid():
        return render(request, "accounts/enrol.html", {"form": form})
    codes = factor.enrol(user, key, form.cleaned_data["code"], Actor.of(request))
    del request.session[NEW_PHONE]
    update_session_auth_hash(request, user)
    return render(request, "accounts/recovery_codes.html", {"codes": codes})
