"""Deny by default: a view that does not say who may use it is refused to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from dmap.accounts import audit, sessions
from dmap.accounts.models import Role, User
from dmap.errors import Refusal

View = TypeVar("View", bound=Callable[..., HttpResponseBase])
PUBLIC = "public"
TOKEN = "token"
LARGEST_UPLOAD = 8 << 30
LARGEST_FORM = 2 << 20


def allow(role: Role) -> Callable[[View], View]:
    """Open a view to this role and those above it."""
    return lambda view: _open(view, role)


def public(view: View) -> View:
    return _open(view, PUBLIC)


def by_token(view: View) -> View:
    """Mark a view of the API, which checks a token and the size itself before it reads the body."""
    return _open(view, TOKEN)


def _open(view: View, rule: str) -> View:
    view.__dict__["open_to"] = rule
    return view


def signed_in(request: HttpRequest) -> User:
    """The user of a view that `allow` guards."""
    return cast(User, request.user)


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable, args: Any, kwargs: Any) -> HttpResponse | None:
        rule = getattr(view, "open_to", None)
        if rule == TOKEN:
            return None
        may_upload = rule in (Role.ANALYST, Role.ADMIN)
        size, limit = request.headers.get("Content-Length", ""), LARGEST_UPLOAD if may_upload else LARGEST_FORM
        if size.isdecimal() and int(size) > limit:
            message = f"That is over the limit of {filesizeformat(limit)}. Compress the file, or split it by year."
            return render(request, "refusal.html", {"message": message}, status=413)
        if isinstance(request.user, User):
            sessions.check(request, request.user)
        if rule == PUBLIC:
            return None
        if not isinstance(request.user, User):
            if "HX-Request" in request.headers:
                return HttpResponseClientRefresh()
            if _wants_json(request):
                return JsonResponse({"error": "You are signed out. Reload the page to sign in."}, status=401)
            return redirect_to_login(request.get_full_path())
        if rule is None or not request.user.holds(rule):
            audit.log(request, "open page", request.path, outcome="denied")
            raise PermissionDenied
        if any("\0" in value for _, values in request.GET.lists() for value in values) or "\0" in request.path:
            return self.process_exception(request, Refusal("The link holds a NUL character. Remove it and try again."))
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, PermissionDenied):
            audit.log(request, "open page", request.path, outcome="denied")
        if not isinstance(error, Refusal):
            return None
        if _wants_json(request):
            return JsonResponse({"error": str(error)}, status=400)
        return render(request, "refusal.html", {"message": str(error)}, status=400)

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _wants_json(request: HttpRequest) -> bool:
    return request.headers.get("Accept", "").startswith("application/json")
