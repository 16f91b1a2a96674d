"""When a session ends: after 30 idle minutes, after 12 hours, or once its account may no longer act."""

import ipaddress
import time
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.sessions.backends.base import UpdateError
from django.http import HttpRequest

from dmap.accounts import audit
from dmap.accounts.models import User

IDLE_S = 30 * 60
LONGEST_S = 12 * 3600
NOTED_EVERY_S = 50  # activity is stored no oftener; static/js/session.js reports it once a minute
DEMO = "is_demo"  # marks a session that began without a second factor
BACKGROUND = {"accounts:session", "jobs:progress", "outputs:tile"}


def start_clock(request: HttpRequest, **signal: Any) -> None:
    request.session["began"] = request.session["seen"] = time.time()


def clock(request: HttpRequest, user: User) -> dict[str, Any]:
    """The seconds `left`, and whether it is idleness that will end the session."""
    last = request.session.get("began", 0) + LONGEST_S
    idle = last if user.in_vehicle else request.session.get("seen", 0) + IDLE_S
    return {"left": min(last, idle) - time.time(), "idles": idle < last}


def check(request: HttpRequest, user: User) -> None:
    """Sign out a session that is over, and otherwise note that its user is there."""
    if reason := _reason_to_end(request, user):
        audit.log(request, "sign out", reason)
        logout(request)
        messages.info(request, f"You were signed out {reason}.")
    elif time.time() - request.session["seen"] > NOTED_EVERY_S and _is_activity(request):
        request.session["seen"] = time.time()
        with suppress(UpdateError):  # signed out in another tab this instant
            request.session.save()  # now, since an upload may outlast the session
        request.session.modified = False


def is_local(request: HttpRequest) -> bool:
    """Whether the site serves only this machine, and this request did not come through a proxy."""
    is_relayed = any(name in request.headers for name in ("Forwarded", "Via", "X-Forwarded-For", "X-Real-IP"))
    if settings.SESSION_COOKIE_SECURE or settings.BEHIND_PROXY or is_relayed:
        return False
    try:
        return ipaddress.ip_address(request.META.get("REMOTE_ADDR", "")).is_loopback
    except ValueError:
        return False


def _reason_to_end(request: HttpRequest, user: User) -> str | None:
    if not user.may_act:
        return f"because the account is {user.state}"
    if request.session.get(DEMO) and not is_local(request):
        return "because the demo now needs a second factor"
    now = clock(request, user)
    if now["left"] > 0:
        return None
    return f"after {IDLE_S // 60} idle minutes" if now["idles"] else f"after {LONGEST_S // 3600} hours"


def _is_activity(request: HttpRequest) -> bool:
    """Opening a page or sending a form. Scripts' requests are not, so the page itself reports keys and clicks."""
    if request.method == "POST":
        return True
    if "Sec-Fetch-Mode" in request.headers:
        return "Sec-Fetch-User" in request.headers
    is_scripted = "HX-Request" in request.headers or "application/json" in request.headers.get("Accept", "")
    return not is_scripted and getattr(request.resolver_match, "view_name", "") not in BACKGROUND
