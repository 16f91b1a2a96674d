from typing import Any

from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.views import LoginView
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap.accounts import audit, users
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry, Role, User


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "The user name or password is wrong."}


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        user: Any = form.get_user()
        audit.log(Actor(user.username, Actor.of(self.request).origin, user.clearance), "sign in")
        return super().form_valid(form)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # A name that is nobody's is often a password typed into the wrong box, so it is not kept.
        account = User.objects.filter(username__iexact=form.cleaned_data.get("username", "")).first()
        audit.log(self.request, "sign in", account.username if account else "(unknown account)", outcome="failed")
        return super().form_invalid(form)


@allow(Role.OFFICER)
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    audit.log(request, "sign out")
    logout(request)
    return redirect("accounts:sign-in")


@allow(Role.OFFICER)
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(signed_in(request), request.POST or None)
    if form.is_valid():
        with transaction.atomic():
            audit.log(request, "change password")
            update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})


@allow(Role.ADMIN)
def accounts(request: HttpRequest, user_id: int | None = None) -> HttpResponse:
    account = get_object_or_404(User, id=user_id) if user_id else None
    resetting = account is not None and "reset" in request.POST
    form = users.AccountForm(None if resetting else request.POST or None, instance=account)
    form.fields["username"].disabled = account is not None  # the audit trail knows an account by its name
    password = None
    if account and resetting:
        password = users.reset_password(account, Actor.of(request))
        update_session_auth_hash(request, account)
    elif form.is_valid():
        password = users.save(form.instance, Actor.of(request))
        if password is None:
            messages.success(request, f"{form.instance.username} is changed.")
            return redirect("accounts:accounts")
    context = {"accounts": User.objects.all(), "account": account, "password": password, "whose": form.instance}
    context["form"] = users.AccountForm() if password and not account else form
    return render(request, "accounts/accounts.html", context)


@allow(Role.ADMIN)
def audit_trail(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("q", "").strip()
    audit.log(request, "read audit trail", text=wanted)
    entries = AuditEntry.objects.select_related("typed").order_by("-id")
    if wanted:
        entries = entries.filter(Q(who__iexact=wanted) | Q(action__icontains=wanted) | Q(subject__icontains=wanted))
    page = Paginator(entries, 100).get_page(request.GET.get("page"))
    return render(request, "accounts/audit.html", {"page": page, "wanted": wanted})
