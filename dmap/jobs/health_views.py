"""The site's health for monitors and for admins, and the page for a request that failed."""

import sys
from contextlib import suppress

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views import defaults

from dmap.accounts.access import allow, public
from dmap.accounts.models import Role
from dmap.jobs import health
from dmap.runtime import faults


@public
def monitor(request: HttpRequest) -> HttpResponse:
    """503 if pages cannot be served, which suits a load balancer; with `?all`, if anything at all is wrong."""
    found = health.checks()
    status = health.status(found)
    passes = status == "ok" or (status == "degraded" and "all" not in request.GET)
    body = {"status": status, "checks": {check.name: check.is_well for check in found}}
    response = JsonResponse(body, status=200 if passes else 503)
    response._has_been_logged = True  # type: ignore[attr-defined]  # the access log has it, and it is no fault of the view
    return response


@allow(Role.ADMIN)
def screen(request: HttpRequest) -> HttpResponse:
    found = [*health.checks(), health.backups()]
    failing = sum(not check.is_well for check in found)
    return render(request, "jobs/health.html", {"checks": found, "failing": failing, "queues": health.queues()})


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It is used in place of middleware, which never sees an error in reading an upload."""
    message = faults.explain(sys.exception())
    if message is None:
        return defaults.server_error(request)
    with suppress(OSError):  # a browser shows no answer until it has sent its whole upload
        while request.read(1 << 20):
            pass
    status = 507 if message == faults.FULL_DISK else 503
    if request.path.startswith("/api/") or request.headers.get("Accept", "").startswith("application/json"):
        return JsonResponse({"error": message}, status=status)
    return HttpResponse(render_to_string("refusal.html", {"message": message}), status=status)
