"""The search box and the address page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.locations.matching import Matcher
from dmap.maps.listing import when
from dmap.records import categories
from dmap.records.models import Record


@allow(Role.OFFICER)
def search(request: HttpRequest) -> HttpResponse:
    return render(request, "lookup/search.html")


@allow(Role.OFFICER)
def address(request: HttpRequest) -> HttpResponse:
    typed = request.GET.get("q", "")
    key = request.GET.get("key") or Matcher().match(typed).key
    audit.log(request, "view address", text=typed or key)
    rows = Record.objects.visible_to(signed_in(request).clearance).filter(location__key=key).exclude(location__key="")
    records = list(rows.order_by("-start")[:100])
    codes = categories.describe(record.codeset_id for record in records)
    entries = [(record, when(record, Agency.current().zone), codes[record.codeset_id]) for record in records]
    return render(request, "lookup/search.html", {"key": key or typed, "entries": entries})
