from collections import Counter

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap.accounts import audit, factor, lockout, users
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, State, UseNotice, User
from dmap.errors import Refusal
from dmap.staff.forms import AccountForm, NoticeForm

ACTIONS = {
    "enable": (users.enable, "{} may sign in again."),
    "disable": (users.disable, "{} is disabled, and signed out."),
    "factor": (factor.reset, "{} will set up a phone at the next sign-in."),
}


@allow(Role.ADMIN)
def listing(request: HttpRequest) -> HttpResponse:
    wanted, state = request.GET.get("q", "").strip(), request.GET.get("state", "")
    found = User.objects.all()
    for word in wanted.split()[:10]:
        found = found.filter(Q(username__icontains=word) | Q(full_name__icontains=word) | Q(role__iexact=word))
    counts = Counter(user.state for user in found)
    shown = [user for user in found if state in ("", user.state)]
    context = {
        "page": Paginator(shown, 100).get_page(request.GET.get("page")),
        "states": [(each, counts[each]) for each in State],
        "wanted": wanted,
        "state": state,
    }
    return render(request, "staff/accounts.html", context)


@allow(Role.ADMIN)
def account(request: HttpRequest, user_id: int | None = None) -> HttpResponse:
    """Adds an account, or changes one."""
    stored = None if user_id is None else get_object_or_404(User, id=user_id)
    form = AccountForm(request.POST or None, instance=stored and User.objects.get(id=stored.id))
    if form.is_valid():
        try:
            if password := users.save(form.instance, Actor.of(request)):
                return _show_password(request, form.instance, password)
            messages.success(request, f"{form.instance.username} is saved.")
            return redirect("staff:accounts")
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "staff/account.html", {"form": form, "account": stored})


@allow(Role.ADMIN)
@require_POST
def act(request: HttpRequest, user_id: int) -> HttpResponse:
    user, action = get_object_or_404(User, id=user_id), request.POST.get("action", "")
    if user == request.user:  # or an unattended screen would be enough to take an admin's account
        raise Refusal("Change your own password and second factor from the menu under your name.")
    if action == "password":
        return _show_password(request, user, users.reset_password(user, Actor.of(request)))
    if action not in ACTIONS:
        raise Refusal("Nothing was done. Reload the account's page, and use one of its buttons.")
    do, said = ACTIONS[action]
    do(user, Actor.of(request))
    messages.success(request, said.format(user.username))
    return redirect("staff:account", user.id)


@allow(Role.OFFICER)
def locked(request: HttpRequest) -> HttpResponse:
    """For a watch commander, who can undo a lock and nothing else."""
    if not signed_in(request).may_release:
        raise PermissionDenied
    if request.method == "POST":
        user = User.objects.named(request.POST.get("name", "").replace("\0", ""))
        if user and user.locked_at:  # else it would clear the count of failures, with no entry in the audit trail
            lockout.release(user, Actor.of(request))
            messages.success(request, f"{user.username} is released.")
        return redirect("staff:locked")
    latest = User.objects.exclude(locked_at=None).order_by("-locked_at")
    return render(request, "staff/locked.html", {"locked": [user for user in latest if user.state == State.LOCKED]})


@allow(Role.ADMIN)
def notice(request: HttpRequest) -> HttpResponse:
    form = NoticeForm(request.POST or None, initial={"text": UseNotice.wording()})
    if not form.is_valid():
        return render(request, "staff/notice.html", {"form": form})
    with transaction.atomic():
        UseNotice.objects.update_or_create(id=1, defaults=form.cleaned_data)
        audit.log(request, "change use notice", UseNotice.wording())
    messages.success(request, "The notice is saved.")
    return redirect("staff:notice")


def _show_password(request: HttpRequest, user: User, password: str) -> HttpResponse:
    return render(request, "staff/password.html", {"account": user, "password": password})
