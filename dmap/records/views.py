from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dmap.accounts.access import allow
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.records import jobs


@allow(Role.ANALYST)
@require_POST
def export(request: HttpRequest) -> HttpResponse:
    """The Selection's keys and `format` may be in the URL or the body."""
    query = request.GET.copy()
    query.update(request.POST)
    query.pop("csrfmiddlewaretoken", None)
    return redirect("jobs:run", jobs.start_export(query, Actor.of(request)).id)
